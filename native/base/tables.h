// Named flat arrays: the only form in which the core is told about a tokenizer.
//
// The bytes may come from a damaged file. Whoever takes an array checks every index stored in it,
// once, so that the loops which use it need no checks.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tokenloom {

// Ids are below this, so that one fits in 24 bits beside a byte and all ones can mean "none".
inline constexpr uint32_t kIdLimit = (1u << 24) - 1;

struct TableError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A view of the arrays whose names start with one prefix. It owns nothing: the arrays must outlive
// everything that was built from them.
class Tables {
 public:
  using Arrays = std::map<std::string, std::span<const std::byte>, std::less<>>;

  explicit Tables(const Arrays& arrays, std::string prefix = "")
      : arrays_(&arrays), prefix_(std::move(prefix)) {}

  Tables scope(const std::string& name) const { return Tables(*arrays_, prefix_ + name + "."); }

  // Whether there is an array or a scope of this name.
  bool has(const std::string& name) const;

  // The scopes "name.0", "name.1" and so on.
  std::vector<Tables> list(const std::string& name) const;

  template <typename T>
  std::span<const T> array(const std::string& name) const {
    const auto bytes = find(name);
    const bool aligned = reinterpret_cast<uintptr_t>(bytes.data()) % alignof(T) == 0;
    require(bytes.size() % sizeof(T) == 0 && (aligned || bytes.empty()), name);
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  template <typename T>
  std::span<const T> array(const std::string& name, size_t size) const {
    const auto values = array<T>(name);
    require(values.size() == size, name);
    return values;
  }

  // An integer from `least` to `most`, both included.
  int64_t integer(const std::string& name, int64_t least, int64_t most) const;
  bool flag(const std::string& name) const { return integer(name, 0, 1) != 0; }
  std::string_view text(const std::string& name) const;

  // Throws TableError, naming the array, unless `sound`.
  void require(bool sound, std::string_view name) const {
    if (!sound) reject(name);
  }
  [[noreturn]] void reject(std::string_view name) const;

 private:
  std::span<const std::byte> find(const std::string& name) const;

  const Arrays* arrays_;
  std::string prefix_;
};

}  // namespace tokenloom
