// The first pass over the text: finds added tokens, and the characters that are left to the CPU.
//
// The CPU takes added tokens from left to right. Here every thread takes the longest one at each
// of its characters, which comes to the same unless two overlap. Then the CPU does the row.
#pragma once

#include "../shared/trie.h"
#include "tile.h"

namespace tokenloom::gpu {

struct TOKENLOOM_GPU_ALIGNED AddedToken {
  uint32_t id;
  uint32_t hard_modes;  // The kinds of call in which only the CPU can apply its options.
};

struct AddedTokens {
  Trie trie;  // Without nodes if there are no such tokens.
  const AddedToken* tokens;
};

// A thread for each stripe.
struct Survey {
  Tile tile;
  AddedTokens raw, normalized;
  int64_t mode;

  TOKENLOOM_DEVICE void run(int64_t stripe) const {
    uint32_t char_starts = 0;
    for (uint32_t at = tile.first_char(stripe), end = tile.stripe_end(stripe); at < end;) {
      const Letter letter = tile.letter(at);
      if (letter.kind == Kind::kHard) tile.give_up(at);
      if (raw.trie.nodes) take(raw, at, find_raw(at));
      if (normalized.trie.nodes) {
        for (uint32_t skipped = 0; skipped < full_size(letter); ++skipped) {
          take(normalized, at, find_normalized(at, skipped));
        }
      }
      char_starts |= 1u << at % kStripeBytes;
      at += letter.bytes;
    }
    if (tile.aligned()) tile.chars.words[stripe] = char_starts;
  }

  struct Found {
    uint32_t entry;  // Of the trie; 0 if nothing was found.
    uint32_t end;
    bool splits_letter;
  };

  TOKENLOOM_DEVICE Found find_raw(uint32_t begin) const {
    Found found{};
    TrieNode node = raw.trie.root();
    for (uint32_t at = begin; raw.trie.step(node, tile.text[at]);) {
      ++at;
      if (node.entry()) found = {node.entry(), at, false};
      if (!may_go_on(begin, at)) break;
    }
    return found;
  }

  // In the normalized text, from `skipped` bytes into what the first letter becomes.
  TOKENLOOM_DEVICE Found find_normalized(uint32_t begin, uint32_t skipped) const {
    Found found{};
    TrieNode node = normalized.trie.root();
    uint32_t at = begin;
    do {
      const Letter letter = tile.letter(at);
      const uint32_t size = full_size(letter);
      for (uint32_t i = at == begin ? skipped : 0; i < size; ++i) {
        if (!normalized.trie.step(node, full_image(letter, i))) return found;
        if (node.entry()) found = {node.entry(), at + letter.bytes, skipped > 0 || i + 1 < size};
      }
      at += letter.bytes;
    } while (may_go_on(begin, at));
    return found;
  }

  TOKENLOOM_DEVICE bool may_go_on(uint32_t begin, uint32_t at) const {
    if (at == tile.size || tile.row_starts[at]) return false;
    if (at - begin < tile.reach) return true;
    tile.give_up(begin);
    return false;
  }

  TOKENLOOM_DEVICE void take(const AddedTokens& added, uint32_t begin, Found found) const {
    if (found.entry == 0) return;
    const AddedToken token = added.tokens[found.entry - 1];
    if (found.splits_letter || (token.hard_modes & mode)) return tile.give_up(begin);
    for (uint32_t at = begin; at < found.end; ++at) {
      if (tile.taken.claim(at)) tile.give_up(at);
    }
    tile.add_whole_word(token.id, begin, found.end);
  }

  // The image with the spaces around it.
  static TOKENLOOM_DEVICE uint32_t full_size(const Letter& letter) {
    return letter.image_bytes + 2 * letter.spaced_out;
  }

  static TOKENLOOM_DEVICE uint8_t full_image(const Letter& letter, uint32_t i) {
    const uint32_t inner = i - letter.spaced_out;  // The first space wraps round, past any size.
    return inner < letter.image_bytes ? letter.image[inner] : ' ';
  }
};

}  // namespace tokenloom::gpu
