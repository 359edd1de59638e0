#include <numeric>

#include "builders/builders.h"

namespace tokenloom {
namespace {

constexpr size_t kPairsPerBucket = 3;

using Bucket = std::span<MergeTable::Slot>;

// Groups `merges` by bucket, fullest first, keeping of each pair only its last merge.
std::vector<Bucket> fill_buckets(const MergeTable& table, std::span<const MergeRule> rules,
                                 std::vector<MergeTable::Slot>& merges) {
  const auto pair_of = [](const MergeRule& rule) {
    return MergeTable::pair(rule.left, rule.right);
  };
  std::vector<uint32_t> starts(table.pilots.size() + 1);
  for (const MergeRule& rule : rules) ++starts[table.bucket(MergeTable::hash(pair_of(rule))) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  merges.resize(rules.size());
  std::vector<Bucket> buckets;
  for (size_t i = 0; i < table.pilots.size(); ++i)
    buckets.emplace_back(merges.data() + starts[i], 0);
  for (uint32_t rank = 0; rank < rules.size(); ++rank) {
    const uint64_t pair = pair_of(rules[rank]);
    Bucket& bucket = buckets[table.bucket(MergeTable::hash(pair))];
    const size_t at = std::ranges::find(bucket, pair, &MergeTable::Slot::pair) - bucket.begin();
    bucket = {bucket.data(), std::max(bucket.size(), at + 1)};
    bucket[at] = {pair, {rank, rules[rank].merged}};
  }
  std::ranges::stable_sort(buckets, std::greater{}, &Bucket::size);
  return buckets;
}

// Takes a free slot for every pair of the bucket, or none.
bool try_pilot(const MergeTable& table, Bucket bucket, uint16_t pilot, std::vector<bool>& taken) {
  const auto slot = [&](size_t i) { return table.slot(MergeTable::hash(bucket[i].pair), pilot); };
  size_t placed = 0;
  for (; placed < bucket.size() && !taken[slot(placed)]; ++placed) taken[slot(placed)] = true;
  if (placed == bucket.size()) return true;
  while (placed > 0) taken[slot(--placed)] = false;
  return false;
}

bool try_build(std::span<const MergeRule> rules, BuiltMerges& built) {
  const MergeTable table{built.pilots, built.slots};
  std::vector<MergeTable::Slot> merges;
  std::vector<bool> taken(built.slots.size());
  for (const Bucket bucket : fill_buckets(table, rules, merges)) {
    uint16_t pilot = 0;
    while (!try_pilot(table, bucket, pilot, taken)) {
      if (++pilot == 0) return false;
    }
    for (const MergeTable::Slot& merge : bucket) {
      const uint64_t hash = MergeTable::hash(merge.pair);
      built.pilots[table.bucket(hash)] = pilot;
      built.slots[table.slot(hash, pilot)] = merge;
    }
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

BuiltMerges build_merge_table(std::span<const MergeRule> rules) {
  size_t buckets = rules.size() / kPairsPerBucket + 1;
  size_t slots = rules.size() + rules.size() / 8 + 8;
  for (;; buckets += buckets / 2 + 1, slots += slots / 2) {
    BuiltMerges built{std::vector<uint16_t>(buckets), std::vector(slots, MergeTable::kFree)};
    if (try_build(rules, built)) return built;
  }
}

}  // namespace tokenloom
