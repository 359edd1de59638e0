// Follows a trie from many places in a text at once, a byte at a time for all of them.
//
// One walk alone waits for memory at every step and mispredicts its end. Here the steps of a level
// are independent and none branches.
#pragma once

#include "models/words.h"

namespace tokenloom {

struct TrieWalk {
  uint32_t base;  // Of the node that it has reached.
  uint32_t start;
};

struct FoundKey {
  uint32_t start;
  uint32_t bytes;
  uint32_t entry;  // One more than the key's value.
};

struct WalkScratch {
  Buffer<TrieWalk> walks;
  Buffer<TrieNode> nodes;
  Buffer<FoundKey> keys;
};

// Finds every key that the walks complete before the next separator, shorter keys first. It uses
// up the walks.
inline void walk_together(Trie trie, const uint8_t* text, WalkScratch& scratch) {
  TrieWalk* const walks = scratch.walks.data();
  TrieNode* const nodes = scratch.nodes.room(scratch.walks.size());
  scratch.keys.clear();
  size_t count = scratch.walks.size();
  for (uint32_t bytes = 1; count != 0; ++bytes, ++text) {
    // A loop of its own, so short that dozens of its reads are under way at once.
    for (size_t i = 0; i < count; ++i) nodes[i] = trie.nodes[walks[i].base ^ text[walks[i].start]];
    FoundKey* found = scratch.keys.room(count);
    size_t kept = 0;
    for (size_t i = 0; i < count; ++i) {
      const uint32_t start = walks[i].start;
      const TrieNode node = nodes[i];
      const bool stepped = (node.label() == text[start]) & (node.label() != Words::kSeparator);
      *found = {start, bytes, node.entry()};
      found += stepped & (node.entry() != 0);
      walks[kept] = {node.base, start};
      kept += stepped & (node.base != 0);
    }
    scratch.keys.set_end(found);
    count = kept;
  }
  scratch.walks.clear();
}

}  // namespace tokenloom
