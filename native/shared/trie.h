// A double-array trie over bytes. Built by native/builders/trie_builder.cpp.
//
// A node's child along byte b is at index `base ^ b`, if the label there is b. No two nodes with
// children share a base, so the label alone proves the edge. Leaves have base 0, and no label in
// the first 256 nodes matches from there.
#pragma once

#include "portable.h"

namespace tokenloom {

struct TOKENLOOM_GPU_ALIGNED TrieNode {
  uint32_t base;
  uint32_t entry_and_label;

  TOKENLOOM_SHARED uint8_t label() const { return entry_and_label & 0xFF; }
  // One more than the value of the key that ends here; 0 if none does.
  TOKENLOOM_SHARED uint32_t entry() const { return entry_and_label >> 8; }
};

struct TrieMatch {
  uint32_t value;  // kNoId if there is no match.
  size_t bytes;
};

struct Trie {
  const TrieNode* nodes = nullptr;

  TOKENLOOM_SHARED TrieNode root() const { return nodes[0]; }

  // Moves `node` along `byte`. After a failure it is no longer a node of this path.
  TOKENLOOM_SHARED bool step(TrieNode& node, uint8_t byte) const {
    node = nodes[node.base ^ byte];
    return node.label() == byte;
  }

  // The node that `key` leads to, or a leaf without a value.
  TOKENLOOM_SHARED TrieNode follow(const uint8_t* key, size_t size) const {
    TrieNode node = root();
    for (size_t i = 0; i < size; ++i) {
      if (!step(node, key[i])) return {0, 0};
    }
    return node;
  }

  // The longest non-empty prefix of `text` that completes a key, starting from `node`.
  TOKENLOOM_SHARED TrieMatch longest(TrieNode node, const uint8_t* text, size_t size) const {
    uint32_t entry = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < size && step(node, text[i]);) {
      ++i;
      bytes = node.entry() ? i : bytes;
      entry = node.entry() ? node.entry() : entry;
    }
    return {entry - 1, bytes};
  }
};

}  // namespace tokenloom
