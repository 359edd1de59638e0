// Applies merges to a word's symbols: the lowest rank first, and of equal ranks the leftmost.
#pragma once

#include "buffer.h"
#include "models/merge_table.h"

namespace tokenloom {

struct Symbol {
  uint32_t id;
  uint32_t next;      // The next symbol still standing; past the last one, the number of symbols.
  uint32_t previous;  // Meaningless for symbol 0, which always stands.
  uint32_t merged;    // The id it would form with the next.
};

// Given the ids of one or more symbols, leaves a chain from symbol 0. `keys` is scratch.
void merge_symbols(const MergeTable& merges, std::span<Symbol> symbols, Buffer<uint64_t>& keys);

}  // namespace tokenloom
