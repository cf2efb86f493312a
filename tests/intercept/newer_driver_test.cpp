#include "harness/scenario_suite.h"

namespace harness {
namespace {

const Environment kNewer{{"CUDAGUARD_MODE", "full"}, {"SIM_DRIVER", "99000"}};

SCENARIO_CASES(NewerDriver, {"ordered_by_unknown_function", {"race/unordered"}, {}, kNewer},
               {"ordered_by_unknown_symbol", {"race/unordered"}, {}, kNewer},
               {"ordered_by_newer_host_function", {"race/unordered"}, {}, kNewer},
               {"ordered_by_graphics", {"race/unordered"}, {}, kNewer},
               {"race_of_copy_with_attributes", {"race/unordered"}, {"offsets 1020 to 1023"}, kNewer});

TEST(NewerDriver, CoverageNamesTheFunction) {
  SIMULATOR_ONLY();
  Environment environment = kNewer;
  environment["CUDAGUARD_COVERAGE"] = "1";
  const std::string scenarios = program("scenarios");
  const Outcome called = run_harmlessly({scenarios, "ordered_by_unknown_function", "near"}, environment);
  EXPECT_THAT(called.err, HasSubstr("cannot follow cuStreamOfTomorrow\n"));
  EXPECT_THAT(called.out, Not(HasSubstr("result 1")));
  EXPECT_THAT(run_harmlessly({scenarios, "ordered_by_unknown_function"}, environment).err,
              HasSubstr("not called: cuStreamOfTomorrow\n"));
}

}  // namespace
}  // namespace harness
