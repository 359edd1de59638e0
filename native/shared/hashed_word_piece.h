// WordPiece over a vocabulary that holds a 48-bit key for each token, and no strings.
//
// The table is not the file's. That one takes four 64-bit remainders and two dependent loads to
// look a key up, and a GPU has no integer divider, so _compiler/models/hashed.py lays the same
// keys out again for one multiplication and a short linear probe.
#pragma once

#include "utf8.h"

namespace tokenloom {

// A key is the sdbm hash of a token's code points. Only its low 48 bits count.
namespace token_key {

inline constexpr uint64_t kFactor = 65599;
inline constexpr uint64_t kInverse = 0xDF24161E8E7AEFBF;
static_assert(kFactor * kInverse == 1);

TOKENLOOM_SHARED uint64_t with(uint64_t key, uint32_t code) { return key * kFactor + code; }
TOKENLOOM_SHARED uint64_t without(uint64_t key, uint32_t code) { return (key - code) * kInverse; }

}  // namespace token_key

// Invariant: every home is a slot, and the last slot is empty, so that every probe ends.
struct KeyTable {
  static constexpr uint32_t kIdBits = 16;
  static constexpr uint64_t kIdMask = (uint64_t{1} << kIdBits) - 1;

  const uint64_t* slots;  // The key above the id, or 0 if empty.
  uint64_t multiplier;
  uint32_t shift;

  TOKENLOOM_SHARED uint32_t find(uint64_t key) const {
    const uint64_t wanted = key << kIdBits;
    for (const uint64_t* slot = slots + (wanted * multiplier >> shift); *slot != 0; ++slot) {
      if ((*slot & ~kIdMask) == wanted) return static_cast<uint32_t>(*slot & kIdMask);
    }
    return kNoId;
  }
};

struct HashedWordPieceMatcher {
  KeyTable table;
  uint64_t continuation;  // The key of the continuing prefix, "##".
  size_t most_chars;

  // Calls `emit(id, begin, end)` for each piece. If it returns false, those pieces are void and
  // the whole word is unknown.
  template <typename Emit>
  TOKENLOOM_SHARED bool match(const uint8_t* word, size_t size, Emit emit) const {
    if (size > most_chars && utf8::count_chars(word, size) > most_chars) return false;
    for (size_t at = 0; at < size;) {
      uint64_t key = extend(at == 0 ? 0 : continuation, word + at, word + size);
      size_t end = size;
      uint32_t id = table.find(key);
      while (id == kNoId) {
        const utf8::Char last = utf8::read_before(word + end);
        end -= last.bytes;
        if (end == at) return false;
        key = token_key::without(key, last.code);
        id = table.find(key);
      }
      emit(id, at, end);
      at = end;
    }
    return true;
  }

  static TOKENLOOM_SHARED uint64_t extend(uint64_t key, const uint8_t* p, const uint8_t* end) {
    while (p < end) {
      const utf8::Char next = utf8::read(p);
      key = token_key::with(key, next.code);
      p += next.bytes;
    }
    return key;
  }
};

}  // namespace tokenloom
