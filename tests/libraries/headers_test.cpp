// The tables of NVIDIA's libraries, against the headers of several releases.
#include <fnmatch.h>

#include <fstream>

#include "harness/library_wheels.h"
#include "libraries/tables/signatures.h"
#include "libraries/tables/statuses.h"

namespace harness {
namespace {

namespace fs = std::filesystem;
using namespace cudaguard;

struct Declaration {
  std::string result;
  std::string name;
  std::vector<std::string> parameters;
};

fs::path toolkit_headers() {
  const fs::path nvcc(trim(run({"sed", "-n", "s/^NVCC:FILEPATH=//p", built("CMakeCache.txt")}).out));
  return fs::canonical(nvcc).parent_path().parent_path() / "include";
}

std::vector<fs::path> header_folders() {
  std::vector<fs::path> folders{toolkit_headers()};
  for (const auto& entry : fs::recursive_directory_iterator(library_wheels())) {
    if (entry.path().filename() == "include") folders.push_back(entry);
  }
  return folders;
}

// A C file that includes the folder's headers. cuSOLVER's need cuBLAS's and cuSPARSE's, of its own CUDA release.
Command compiler_for(const fs::path& folder) {
  std::ofstream source(scratch() / "all.c");
  for (const char* header : {"cublas_v2.h", "cublasLt.h", "cublasXt.h", "cudnn.h", "cufftXt.h", "cusparse.h",
                             "cusolverDn.h", "cusolverSp.h", "cusolverRf.h", "cusolverMg.h", "curand.h", "nccl.h"}) {
    if (fs::exists(folder / header)) source << "#include <" << header << ">\n";
  }
  Command command{"gcc", "-w", "all.c", "-I", folder};
  for (const char* needed :
       {"nvidia-cublas-cu12==12.4.5.8/nvidia/cublas", "nvidia-cusparse-cu12==12.3.1.170/nvidia/cusparse"})
    command.insert(command.end(), {"-I", library_wheels() / needed / "include"});
  command.insert(command.end(), {"-I", toolkit_headers()});
  return command;
}

// GCC lists each prototype as "/* cublas_api.h:1:NC */ extern cublasStatus_t cublasCreate_v2 (cublasHandle_t *);"
std::vector<Declaration> declarations_in(const fs::path& folder) {
  Command command = compiler_for(folder);
  command.insert(command.end(), {"-fsyntax-only", "-aux-info", "prototypes"});
  const Outcome compiled = run(command);
  EXPECT_EQ(compiled.status, 0) << compiled.err;
  const std::string prototypes = contents(scratch() / "prototypes");
  std::vector<Declaration> declarations;
  for (const std::string_view line : split(prototypes, "\n")) {
    const size_t start = line.find("*/ extern ");
    const size_t open = line.find(" (", start);
    if (start == std::string_view::npos) continue;
    const size_t name = line.find_last_of(" *", open - 1) + 1;
    Declaration declared{std::string(trim(line.substr(start + 10, name - start - 10))),
                         std::string(line.substr(name, open - name))};
    for (const std::string_view type : split(line.substr(open + 2, line.rfind(')') - open - 2), ","))
      declared.parameters.emplace_back(trim(type));
    if (library_of_function(declared.name)) declarations.push_back(std::move(declared));
  }
  return declarations;
}

// A condition in C on the parameter's type.
std::string condition_for(ParameterKind kind, const std::string& type, bool has_wide_sizes) {
  const auto is_integer_of = [&](int bytes) {
    return text("__builtin_classify_type(({0})0) < 5 && sizeof({0}) == {1}", type, bytes);
  };
  switch (kind) {
    case ParameterKind::size:
    case ParameterKind::integer: return is_integer_of(has_wide_sizes ? 8 : 4);
    case ParameterKind::wide: return is_integer_of(8);
    case ParameterKind::choice: return is_integer_of(4);
    case ParameterKind::letter: return is_integer_of(1);
    case ParameterKind::operation: return contains(type, "Operation_t") ? "1" : "0";
    case ParameterKind::type: return contains(type, "cudaDataType") ? "1" : "0";
    default: return text("__builtin_classify_type(({})0) == 5", type);
  }
}

TEST(RealLibraries, HaveTheSignaturesOfTheTable) {
  WHEELS_ONLY();
  std::set<std::string> names;
  for (const fs::path& folder : header_folders()) {
    SCOPED_TRACE(folder);
    std::string assertions;
    for (const auto& [result, name, types] : declarations_in(folder)) {
      names.emplace(plain_function_name(name));
      const bool is_status = result.ends_with("Status_t") || result == "cufftResult" || result == "ncclResult_t";
      EXPECT_TRUE(is_status || !returns_status(name)) << name << " returns " << result;
      EXPECT_LE(types.size(), kMostLibraryArguments) << name;
      const std::vector<LibraryParameter> parameters = signature_of(name).parameters;
      ASSERT_LE(parameters.size(), std::min(types.size(), kMostNamedArguments)) << name;
      for (size_t index = 0; index < parameters.size(); index++) {
        assertions += text("_Static_assert({}, \"{} of {}\");\n",
                           condition_for(parameters[index].kind, types[index], name.ends_with("_64")),
                           parameters[index].name, name);
      }
    }
    Command command = compiler_for(folder);
    std::ofstream(scratch() / "all.c", std::ios::app) << assertions;
    command.emplace_back("-fsyntax-only");
    const Outcome compiled = run(command);
    EXPECT_EQ(compiled.status, 0) << compiled.err;
  }
  for (const std::string_view pattern : signature_patterns()) {
    const auto matches = [&](const std::string& name) {
      return fnmatch(std::string(pattern).c_str(), name.c_str(), 0) == 0;
    };
    EXPECT_TRUE(std::ranges::any_of(names, matches)) << pattern << " is in no release";
  }
}

TEST(RealLibraries, HaveNoStatusThatIsNotKnown) {
  WHEELS_ONLY();
  size_t checked = 0;
  for (const fs::path& folder : header_folders()) {
    Command command = compiler_for(folder);
    command.insert(command.end(), {"-E", "-P"});
    const std::string source = run(command).out;
    const std::vector<std::string_view> rows = split(source, ",{}");
    for (const std::string_view row : rows) {
      const std::vector<std::string_view> sides = split(row, "=");
      const std::string name(trim(sides.front()));
      const bool is_status =
          contains(name, "_STATUS_") || (name.starts_with("nccl") && contains_any(name, "Error|Invalid")) ||
          (name.starts_with("CUFFT_") && contains_any(name, "INVALID|FAIL|NOT_|NO_|ERROR|MISSING|UNALIGNED"));
      if (sides.size() != 2 || !is_status ||
          !starts_with_any(name, "CUBLAS|CUDNN|CUFFT|CUSPARSE|CUSOLVER|CURAND|nccl") || name.ends_with("SUCCESS") ||
          contains(name, " "))
        continue;
      char* end = nullptr;
      const std::string digits(trim(sides[1]));
      const int64_t code = std::strtol(digits.c_str(), &end, 0);
      if (*end != '\0') continue;  // another name for one that is checked
      checked++;
      const auto is_it = [&](const LibraryStatus& status) { return status.name == name && status.code == code; };
      EXPECT_TRUE(std::ranges::any_of(library_statuses(), is_it)) << name << " = " << code << " in " << folder;
    }
  }
  EXPECT_GT(checked, library_statuses().size());
}

}  // namespace
}  // namespace harness
