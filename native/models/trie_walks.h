// Follows a trie from many places in a text at once, a character at a time for all of them.
//
// One walk alone waits for memory at every step and mispredicts its end. Here the steps of a level
// are independent, and they branch only on a character's length, which rarely changes.
#pragma once

#include "models/words.h"

namespace tokenloom {

// It has read text[start, end).
struct TrieWalk {
  uint32_t start;
  uint32_t end;
  uint32_t base;   // Of the node that it has reached; 0 if it can go no further.
  uint32_t entry;  // One more than the value of the key that it has read; 0 if that is no key.

  static TrieWalk from(TrieNode node, uint32_t start) { return {start, start, node.base, 0}; }

  void read_char(Trie trie, const uint8_t* text) {
    const uint8_t* const bytes = text + end;
    TrieNode node = trie.nodes[base ^ bytes[0]];
    uint32_t alive = -uint32_t{node.label() == bytes[0]} & -uint32_t{bytes[0] != Words::kSeparator};
    const auto read_continuation = [&](size_t i) {
      node = trie.nodes[(node.base & alive) ^ bytes[i]];
      alive &= -uint32_t{node.label() == bytes[i]};
      ++end;
    };
    if (bytes[0] >= 0xC0) {
      read_continuation(1);
      if (bytes[0] >= 0xE0) read_continuation(2);
      if (bytes[0] >= 0xF0) read_continuation(3);
    }
    *this = {start, end + 1, node.base & alive, node.entry() & alive};
  }
};

struct TrieWalks {
  Buffer<TrieWalk> active;
  Buffer<TrieWalk> found;  // Each as it was when it had read a key. Shorter keys come first.

  // Moves every active walk on by a character. None passes a separator.
  void step(Trie trie, const uint8_t* text) {
    // A loop of its own, so short that many of its reads are under way at once.
    for (TrieWalk& walk : active) {
      TrieWalk moved = walk;
      moved.read_char(trie, text);
      walk = moved;
    }
    TrieWalk* key = found.room(active.size());
    TrieWalk* kept = active.data();
    for (const TrieWalk& walk : active) {
      const bool is_key = walk.entry != 0, goes_on = walk.base != 0;
      // Its next node. One that has stopped may be past the end of the text.
      __builtin_prefetch(&trie.nodes[walk.base ^ text[walk.end - !goes_on]]);
      *kept = *key = walk;
      key += is_key;
      kept += goes_on;
    }
    found.set_end(key);
    active.set_end(kept);
  }

  void finish(Trie trie, const uint8_t* text) {
    while (!active.empty()) step(trie, text);
  }
};

}  // namespace tokenloom
