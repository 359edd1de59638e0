// The text of each id, and the edits that are then made to the joined text. Immutable.
// tokenloom._compiler.decoding builds the tables.
#pragma once

#include <array>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "base/tables.h"
#include "decode/edit.h"

namespace tokenloom::decode {

// The bytes of every id, for one position in a row: the middle, first, last, or alone.
class Spellings {
 public:
  Spellings() = default;
  Spellings(const Tables& tables, size_t id_count);

  std::string_view operator[](size_t id) const {
    return {bytes_.data() + starts_[id], starts_[id + 1] - starts_[id]};
  }

 private:
  std::span<const uint32_t> starts_;
  std::string_view bytes_;
};

// The bits of the table "traits".
enum Trait : uint8_t {
  kSpecial = 1,
  kUnused = 2,  // The id has no token, and is passed over.
  kBlank = 4,   // CTC's blank: it separates repeated tokens, and has no text.
  kByte = 8,    // It stands for one raw byte.
};

// An id's spelling in the middle of a row, laid out so that one fixed-size copy writes it.
struct alignas(16) Slot {
  static constexpr uint8_t kSizeBits = 0x0F;
  static constexpr uint8_t kSpecial = 0x10;
  static constexpr uint8_t kIrregular = 0x20;  // Too long, not whole characters, or unused.

  char bytes[15];
  uint8_t tag;
};

struct Decoder {
  explicit Decoder(const Tables& tables);

  // Throws std::out_of_range for an id outside the vocabulary.
  uint8_t traits_of(int64_t id) const {
    if (static_cast<uint64_t>(id) >= traits.size()) throw std::out_of_range("unknown id");
    return traits[id];
  }

  std::string_view spell(size_t id, bool is_first, bool is_last) const {
    return places[is_first + 2 * is_last][id];
  }

  // The bytes of one id in the middle of a row, after the replacements that it holds whole.
  std::string bytes_of(size_t id) const;

  std::span<const uint8_t> traits;
  std::array<Spellings, 4> places;  // Middle, first, last, and alone.
  bool spells_last_apart;  // Whether any id has other bytes at the end of a row than in the middle.
  std::vector<Slot> slots;

  // For CTC, else empty: a number by id. A token with the same number as the last is dropped.
  std::span<const uint32_t> repeat_kinds;
  // Whether each byte of a broken character becomes U+FFFD, or all of them become one. If each
  // does, a token without text also ends a character.
  bool replaces_each_byte;
  // A character that is deleted from byte tokens at the start of a row. May be empty.
  std::string_view opening_marker;

  std::vector<Edit> edits;
  size_t edits_before_clean_up;
};

}  // namespace tokenloom::decode
