#include "gpu/fatbin.h"

#include <random>

#include "harness/process.h"

namespace cudaguard {
namespace {

using testing::ElementsAre;

std::string plugin_fatbin() {
  const std::string file = harness::contents(harness::program("libplugin.so"));
  return file.substr(file.find("\x50\xED\x55\xBA"));
}

TEST(Fatbin, ListsWhatNvccPutInIt) {
  EXPECT_EQ(contents_text(image_contents(reader_of(plugin_fatbin()), 0)),
            "machine code for sm_90 and PTX for compute_90");
}

TEST(Fatbin, ABareCubinGivesItsArchitecture) {
  const std::string fatbin = plugin_fatbin();
  EXPECT_THAT(image_contents(reader_of(fatbin), fatbin.find("\177ELF")), ElementsAre(Code{CodeKind::machine, 90}));
}

TEST(Fatbin, PtxIsReadWhateverItsSpacingAndComments) {
  const std::string ptx = "// .target sm_10\r\n\r\n  .version\t8.7 // x\r\n.target  sm_100f, debug\r\n";
  EXPECT_THAT(image_contents(reader_of(ptx), 0), ElementsAre(Code{CodeKind::ptx, 100, 'f', 87}));
  EXPECT_THAT(image_contents(reader_of("hello"), 0), testing::IsEmpty());
}

TEST(Fatbin, DamageNeverYieldsMoreCodeThanThereWas) {
  const std::string whole = plugin_fatbin().substr(0, 8192);
  std::mt19937 random(1);
  for (int round = 0; round < 2000; round++) {
    std::string damaged = whole.substr(0, random() % whole.size() + 1);
    for (int flip = 0; flip < 4; flip++)
      damaged[random() % std::min<size_t>(damaged.size(), 96)] = static_cast<char>(random());
    EXPECT_LE(image_contents(reader_of(damaged), 0).size(), 2);
    int fatbins = 0;
    for_each_fatbin(reader_of(damaged), 0, damaged.size(), [&](const Fatbin&) { fatbins++; });
    EXPECT_LE(fatbins, 1);
  }
}

TEST(Architecture, CodeRunsWhereNvidiaSaysItDoes) {
  EXPECT_TRUE(runs_on({CodeKind::machine, 80}, 86));
  EXPECT_FALSE(runs_on({CodeKind::machine, 86}, 80));
  EXPECT_FALSE(runs_on({CodeKind::machine, 80}, 90));
  EXPECT_TRUE(runs_on({CodeKind::ptx, 80}, 120));
  EXPECT_FALSE(runs_on({CodeKind::ptx, 90, 'a'}, 100));
  EXPECT_FALSE(runs_on({CodeKind::machine, 100, 'a'}, 103));
  EXPECT_TRUE(runs_on({CodeKind::machine, 100, 'f'}, 103));
  EXPECT_FALSE(runs_on({CodeKind::ptx, 100, 'f'}, 120));
}

TEST(Architecture, PtxVersionsFollowCudaVersions) {
  for (const auto& [cuda, ptx] : {std::pair{11080, 78}, {12040, 84}, {12080, 87}, {12090, 88}, {13000, 90}}) {
    EXPECT_EQ(newest_ptx_version(cuda), ptx);
    EXPECT_EQ(cuda_version_for_ptx(ptx), cuda);
  }
}

}  // namespace
}  // namespace cudaguard
