// Builders of the tables that are as large as a vocabulary. The compiler calls them.
#pragma once

#include <optional>
#include <vector>

#include "base/lookups.h"
#include "engine/seed_table.h"
#include "models/merge_table.h"
#include "models/neighbours.h"
#include "models/whole_chars.h"
#include "models/word_index.h"

namespace tokenloom {

// In each of these, a key that occurs twice takes its last value.

std::vector<TrieNode> build_trie(const Strings& keys, std::span<const uint32_t> values);

std::vector<WordIndex::Slot> build_word_slots(const Strings& words);

// The two ids merge into the third. A merge's rank is its place in the list.
struct MergeRule {
  uint32_t left;
  uint32_t right;
  uint32_t merged;
};

// The places of a merge's two parts among the vocabulary's pieces.
struct MergeParts {
  uint32_t left;
  uint32_t right;
};

// The first `prefix_bytes` of a right part are dropped when the two are joined. A result that is
// not in `vocabulary` gives kNoId.
std::vector<MergeRule> resolve_merges(const WordIndex& vocabulary,
                                      std::span<const MergeParts> merges, size_t prefix_bytes);

// The fields of a MergeTable, but for its ids.
struct BuiltMerges {
  std::vector<MergeTable::Slot> slots;
  uint32_t id_count;
  uint32_t homes;
  uint32_t multiplier;
};

BuiltMerges build_merge_table(std::span<const MergeRule> rules, uint32_t id_count,
                              bool ranks_are_ids);

// Word i is symbols[splits[i], splits[i + 1]). Returns them as Merger leaves them. A symbol that
// is not below the table's id_count merges with nothing.
std::vector<uint32_t> merge_words(const MergeTable& merges, std::span<const uint32_t> symbols,
                                  std::span<const uint32_t> splits);

struct BuiltWholeChars {
  std::vector<WholeChar> chars;  // One for each code point that was given.
  std::vector<ByteSet> sets;
};

// The first and last byte of a token.
struct TokenEdges {
  uint8_t first;
  uint8_t last;
};

// `byte_ids` has kNoId for a byte without a token. `edges` covers every id in the rules.
BuiltWholeChars build_whole_chars(const MergeTable& merges, std::span<const MergeRule> rules,
                                  std::span<const uint32_t> byte_ids,
                                  std::span<const TokenEdges> edges,
                                  std::span<const uint32_t> code_points);

// Adds the characters that stand side by side in some token.
void add_neighbours(const Strings& tokens, Neighbours& neighbours);

// The slots of a SeedTable (engine/seed_table.h), from running the pipeline of `tables` on each
// candidate. Where two want the same slot, the earlier gets it.
std::vector<SeedTable::Slot> build_seeds(const Tables& tables, const Strings& candidates);

// The tables of a FusedSplitter (pipeline/fused_splitter.h).
struct BuiltSplitter {
  std::vector<uint8_t> classes;
  std::vector<uint16_t> transitions;
  size_t width;
  uint32_t marker;
};

// Nothing, if the pipeline of `tables` does more than split even a plain lowercase word.
std::optional<BuiltSplitter> build_splitter(const Tables& tables);

}  // namespace tokenloom
