// Declares tests, and checks things in them.
#pragma once

#include <map>
#include <optional>
#include <stdexcept>
#include <string>

namespace tokenloom::test {

class Case;

struct Test {
  enum Scope { kOnce, kUsualCases, kAllCases };
  Scope scope;
  void (*run)(const Case&);
};

inline std::map<std::string, Test>& tests() {
  static std::map<std::string, Test> all;
  return all;
}

inline void check(bool holds, const char* condition, const char* file, int line) {
  if (!holds) throw std::logic_error(file + (":" + std::to_string(line)) + ": " + condition);
}

// The exception of this type that `work` throws, if it does.
template <typename Error, typename Work>
std::optional<Error> thrown(Work work) {
  try {
    work();
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

}  // namespace tokenloom::test

#define CHECK(...) check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

// The body reads its case as `given`. Tests whose names start with threads_ also run under TSan.
#define TEST(name, scope)                                                          \
  void name(const Case&);                                                          \
  const auto name##_entry = tests().emplace(#name, Test{Test::scope, name}).first; \
  void name([[maybe_unused]] const Case& given)
