#include <map>
#include <unordered_map>

#include "builders/builders.h"

namespace tokenloom {
namespace {

// For each token, the bytes that it can begin and end with, as far as merges can form it.
struct Edges {
  ByteSet first{};
  ByteSet last{};
};

class WholeCharBuilder {
 public:
  WholeCharBuilder(const MergeTable& merges, std::span<const uint32_t> byte_ids)
      : merges_(merges), byte_ids_(byte_ids) {}

 private:
  const MergeTable& merges_;
  std::span<const uint32_t> byte_ids_;
};

}  // namespace
}  // namespace tokenloom
