// native_tests CASE_FOLDER [PREFIX] runs the tests whose names start with the prefix.
#include <chrono>
#include <cstdio>

#include "case.h"
#include "check.h"

namespace tokenloom::test {
namespace {

using Cases = std::map<std::string, Case>;

bool passes(const std::string& name, const Test& test, const Cases& cases) {
  const auto start = std::chrono::steady_clock::now();
  int runs = 0, failures = 0;
  for (const auto& [case_name, given] : cases) {
    if (test.scope == Test::kOnce && runs > 0) break;
    if (test.scope == Test::kUsualCases && !case_name.starts_with("usual_")) continue;
    ++runs;
    try {
      test.run(given);
    } catch (const std::exception& error) {
      std::printf("     %s: %s\n", case_name.c_str(), error.what());
      ++failures;
    }
  }
  const bool passed = runs > 0 && failures == 0;
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::printf("%s %s (%d, %.1f s)\n", passed ? "ok  " : "FAIL", name.c_str(), runs,
              seconds.count());
  std::fflush(stdout);
  return passed;
}

int run(const std::filesystem::path& folder, const std::string& prefix) {
  Cases cases;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    cases.try_emplace(file.path().stem().string(), file.path());
  }
  std::printf("Instruction sets:");
  for (const InstructionSet& set : instruction_sets())
    std::printf(" %s", std::string(set.name).c_str());
  std::printf("\n");

  int passed = 0, failed = 0;
  for (const auto& [name, test] : tests()) {
    if (name.starts_with(prefix)) ++(passes(name, test, cases) ? passed : failed);
  }
  std::printf("%d passed, %d failed\n", passed, failed);
  return failed > 0 || passed == 0;
}

}  // namespace
}  // namespace tokenloom::test

int main(int count, char** arguments) {
  if (count == 2 || count == 3) {
    return tokenloom::test::run(arguments[1], count == 3 ? arguments[2] : "");
  }
  std::fprintf(stderr, "usage: native_tests CASE_FOLDER [PREFIX]\n");
  return 2;
}
