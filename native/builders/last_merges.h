// Recovers the merges of a vocabulary that has only ranks, as tiktoken's have.
#pragma once

#include "builders/builders.h"

namespace tokenloom {

// `tokens` are distinct, and in order of rank. For each, the places of the two tokens that merging
// its bytes joins last. Both are kNoId for a single byte, and where merging never arrives at it.
std::vector<MergeParts> find_last_merges(const Strings& tokens);

}  // namespace tokenloom
