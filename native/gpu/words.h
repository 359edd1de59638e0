// The second pass over the text: normalizes, splits and matches, one word at a time.
// A word belongs to the thread in whose stripe it starts, however far it runs on.
#pragma once

#include "../shared/hashed_word_piece.h"
#include "../shared/word_piece.h"
#include "tile.h"

namespace tokenloom::gpu {

// A model has `most_chars`, `unknown`, and a `matcher()` whose `match` splits a normalized word.
struct TrieModel {
  int64_t most_chars, unknown;
  Trie trie;
  TrieNode continuation;

  TOKENLOOM_DEVICE WordPieceMatcher matcher() const {
    return {trie, continuation, static_cast<size_t>(most_chars)};
  }
};

struct HashedModel {
  int64_t most_chars, unknown;
  const uint64_t* slots;
  uint64_t multiplier, shift, continuation;

  TOKENLOOM_DEVICE HashedWordPieceMatcher matcher() const {
    const KeyTable table{slots, multiplier, static_cast<uint32_t>(shift)};
    return {table, continuation, static_cast<size_t>(most_chars)};
  }
};

// Room for BERT's longest word, 100 characters, in any script.
inline constexpr uint32_t kWordBytes = 400;

struct Word {
  uint32_t begin, end;  // In the source.
  uint32_t bytes;       // Normalized. Past kWordBytes they are counted but not kept.
  uint32_t chars;
};

// Finds the source of each piece of a word. The pieces must come in order.
struct SourceWalk {
  uint32_t begin, end;  // Of the latest letter.
  uint32_t passed;      // The normalized bytes up to its end.

  TOKENLOOM_DEVICE Span span_of(const Tile& tile, uint32_t piece_begin, uint32_t piece_end) {
    pass(tile, piece_begin + 1);
    const int32_t start = begin;
    pass(tile, piece_end);
    return {start, static_cast<int32_t>(end)};
  }

  TOKENLOOM_DEVICE void pass(const Tile& tile, uint32_t bytes) {
    while (passed < bytes) {
      const Letter letter = tile.letter(end);
      begin = end;
      end += letter.bytes;
      passed += letter.image_bytes;
    }
  }
};

// A thread for each stripe.
template <typename Model>
struct MatchWords {
  Tile tile;
  Model model;

  // The search for a word is a loop of its own, so that a warp's threads match words in step.
  TOKENLOOM_DEVICE void run(int64_t stripe) const {
    uint8_t normalized[kWordBytes];
    const uint32_t end = tile.stripe_end(stripe);
    uint32_t at = tile.first_char(stripe);
    if (at >= end) return;
    Kind kind = kind_before(at);
    while (find_word(at, end, kind)) {
      const Word word = read_word(at, kind, normalized);
      match(word, normalized);
      at = word.end;
    }
  }

  // Of the last letter before `begin` that the normalizer keeps.
  TOKENLOOM_DEVICE Kind kind_before(uint32_t begin) const {
    for (uint32_t at = begin; at > 0 && !tile.row_starts[at] && !tile.taken[at - 1];) {
      if (begin - at >= tile.reach) {
        tile.give_up(begin);
        break;
      }
      at = tile.lead_of(at - 1);
      const Kind kind = tile.letter(at).kind;
      if (kind != Kind::kDeleted) return kind;
    }
    return Kind::kSpace;
  }

  // Moves `at` to the next word's start, keeping `kind` as that of the latest letter.
  TOKENLOOM_DEVICE bool find_word(uint32_t& at, uint32_t end, Kind& kind) const {
    while (at < end) {
      const Letter letter = tile.letter(at);
      const Kind before = tile.row_starts[at] ? Kind::kSpace : kind;
      kind = tile.taken[at] ? Kind::kSpace : letter.kind == Kind::kDeleted ? before : letter.kind;
      if (kind == Kind::kAlone && letter.kind == kind) return true;
      if (kind >= Kind::kWord && kind != before) return true;
      at += letter.bytes;
    }
    return false;
  }

  // A word that is too long is unknown whatever follows, so only aligning needs its true end.
  TOKENLOOM_DEVICE Word read_word(uint32_t begin, Kind kind, uint8_t* normalized) const {
    Word word{begin, begin, 0, 0};
    uint32_t at = begin;
    do {
      const Letter letter = tile.letter(at);
      if (letter.kind != kind && letter.kind != Kind::kDeleted) break;
      for (uint32_t i = 0; i < letter.image_bytes; ++i, ++word.bytes) {
        const uint8_t byte = letter.image[i];
        if (word.bytes < kWordBytes) normalized[word.bytes] = byte;
        word.chars += !utf8::is_continuation(byte);
      }
      at += letter.bytes;
      if (letter.kind == kind) word.end = at;
      if (kind == Kind::kAlone || (word.chars > model.most_chars && !tile.aligned())) break;
    } while (may_go_on(begin, at));
    return word;
  }

  TOKENLOOM_DEVICE bool may_go_on(uint32_t begin, uint32_t at) const {
    if (at == tile.size || tile.row_starts[at] || tile.taken[at]) return false;
    if (at - begin < tile.reach) return true;
    tile.give_up(begin);
    return false;
  }

  TOKENLOOM_DEVICE void match(const Word& word, const uint8_t* normalized) const {
    if (word.chars > model.most_chars) return add_unknown(word);
    if (word.bytes > kWordBytes) return tile.give_up(word.begin);
    uint32_t slot = word.begin;
    SourceWalk source{word.begin, word.begin, 0};
    const auto emit = [&](uint32_t id, size_t begin, size_t end) {
      if (slot == word.end) return;  // Only a damaged trie has more pieces than the word has bytes.
      if (tile.aligned()) tile.slot_spans[slot] = source.span_of(tile, begin, end);
      tile.slots[slot++] = id;
    };
    if (!model.matcher().match(normalized, word.bytes, emit)) return add_unknown(word);
    tile.add_word(word.begin, slot - word.begin);
  }

  TOKENLOOM_DEVICE void add_unknown(const Word& word) const {
    if (model.unknown == kNoId) return tile.give_up(word.begin);
    tile.add_whole_word(model.unknown, word.begin, word.end);
  }
};

}  // namespace tokenloom::gpu
