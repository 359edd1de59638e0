#include "base/tables.h"

namespace tokenloom {

bool Tables::has(const std::string& name) const {
  const std::string inside = prefix_ + name + ".";
  const auto next = arrays_->lower_bound(inside);
  return arrays_->contains(prefix_ + name) ||
         (next != arrays_->end() && next->first.starts_with(inside));
}

std::vector<Tables> Tables::list(const std::string& name) const {
  const int64_t count = integer(name + ".count", 0, static_cast<int64_t>(arrays_->size()));
  std::vector<Tables> items;
  for (int64_t i = 0; i < count; ++i) items.push_back(scope(name + "." + std::to_string(i)));
  return items;
}

int64_t Tables::integer(const std::string& name, int64_t least, int64_t most) const {
  const int64_t value = array<int64_t>(name, 1)[0];
  require(least <= value && value <= most, name);
  return value;
}

std::string_view Tables::text(const std::string& name) const {
  const auto bytes = array<char>(name);
  return {bytes.data(), bytes.size()};
}

void Tables::reject(std::string_view name) const {
  throw TableError("the table '" + prefix_ + std::string(name) + "' is damaged");
}

std::span<const std::byte> Tables::find(const std::string& name) const {
  const auto found = arrays_->find(prefix_ + name);
  if (found == arrays_->end()) throw TableError("the table '" + prefix_ + name + "' is missing");
  return found->second;
}

}  // namespace tokenloom
