#include "builders/builders.h"
#include "models/merging.h"

namespace tokenloom {
namespace {

constexpr size_t kHomesPerMerge = 2;

// False if some merge finds no slot near enough to its home.
bool try_build(std::span<const MergeRule> rules, bool ranks_are_ids, BuiltMerges& built) {
  constexpr size_t kAhead = 16;
  const MergeTable table{{}, {}, built.id_count, built.homes, built.multiplier};
  std::vector<MergeTable::Address> addresses(rules.size() + kAhead);
  uint32_t last_home = 0;
  for (size_t rank = 0; rank < rules.size(); ++rank) {
    addresses[rank] = table.unbounded_address(rules[rank].left, rules[rank].right);
    last_home = std::max(last_home, addresses[rank].home);
  }
  built.slots.assign(last_home + 2 * MergeTable::kMostProbes, {});
  for (uint32_t rank = 0; rank < rules.size(); ++rank) {
    __builtin_prefetch(&built.slots[addresses[rank + kAhead].home]);
    const auto [home, tag] = addresses[rank];
    const std::span probes(&built.slots[home], MergeTable::kMostProbes);
    const auto slot = std::ranges::find_if(
        probes, [tag](MergeTable::Slot each) { return each.rank() == kNoRank || each.tag == tag; });
    if (slot == probes.end()) return false;
    *slot = {tag, (slot->rank_and_filter & ~kNoRank) | (ranks_are_ids ? rules[rank].merged : rank)};
    if (slot != probes.begin()) probes[0].rank_and_filter |= MergeTable::Slot::filter_bit(tag);
  }
  return true;
}

}  // namespace

std::vector<MergeRule> resolve_merges(const WordIndex& vocabulary,
                                      std::span<const MergeParts> merges, size_t prefix_bytes) {
  std::vector<MergeRule> rules(merges.size());
  std::vector<uint8_t> joined;
  for (size_t i = 0; i < rules.size(); ++i) {
    const Bytes left = vocabulary.words[merges[i].left];
    const Bytes right = vocabulary.words[merges[i].right];
    joined.assign(left.begin(), left.end());
    joined.insert(joined.end(), right.begin() + std::min(prefix_bytes, right.size()), right.end());
    rules[i] = {vocabulary.ids[merges[i].left], vocabulary.ids[merges[i].right],
                vocabulary.find(joined)};
  }
  return rules;
}

BuiltMerges build_merge_table(std::span<const MergeRule> rules, uint32_t id_count,
                              bool ranks_are_ids) {
  BuiltMerges built{{}, id_count, uint32_t(kHomesPerMerge * rules.size()), kOddA >> 32};
  while (!try_build(rules, ranks_are_ids, built)) {
    built.homes += built.homes / 8;
    built.multiplier = mix(built.multiplier) >> 32 | 1;
  }
  return built;
}

std::vector<uint32_t> merge_words(const MergeTable& merges, std::span<const uint32_t> symbols,
                                  std::span<const uint32_t> splits) {
  constexpr size_t kWordsAtOnce = 512;
  std::vector<uint32_t> merged;
  merged.reserve(symbols.size());
  Merger merger;
  for (size_t first = 0; first + 1 < splits.size(); first += kWordsAtOnce) {
    const size_t end = std::min(first + kWordsAtOnce, splits.size() - 1);
    merger.clear();
    {
      Merger::Writer out(merger, splits[end] - splits[first]);
      for (size_t word = first; word < end; ++word) {
        for (size_t at = splits[word]; at < splits[word + 1]; ++at) {
          out.add(symbols[at],
                  at != splits[word] && std::max(symbols[at - 1], symbols[at]) < merges.id_count);
        }
      }
    }
    merger.merge_all(merges);
    merged.insert(merged.end(), merger.symbols().begin(), merger.symbols().end());
  }
  return merged;
}

}  // namespace tokenloom
