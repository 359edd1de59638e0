// Where a reader would divide a text. _budget/boundaries.py says which characters do what.
#pragma once

#include "base/lookups.h"
#include "engine/source.h"
#include "pipeline/dfa.h"

namespace tokenloom::budget {

// What a boundary ends, from the weakest. Each is also a boundary of all weaker kinds.
enum class Strength : uint8_t { kCodePoint, kCharacter, kWord, kSentence, kLine, kParagraph };

// What a character can do at a boundary, as bits.
enum Role : uint8_t {
  kSpace = 1,
  kLineEnd = 2,         // Also a space. Two in one gap end a paragraph.
  kParagraphEnd = 4,    // Also a line end.
  kStop = 8,            // Ends a sentence if a space follows.
  kUnspacedStop = 16,   // Ends a sentence whatever follows, as in Chinese.
  kUnspacedComma = 32,  // Likewise ends a word.
  kCloser = 64,         // A closing quote or bracket, which stays with the stop before it.
};

struct BoundaryRules {
  explicit BoundaryRules(const Tables& tables)
      : graphemes(tables.scope("graphemes")),
        roles(take_map<uint8_t>(tables, "roles")),
        abbreviations(take_strings(tables, "abbreviations")) {}

  Dfa graphemes;
  CodePointMap<uint8_t> roles;
  Strings abbreviations;  // ASCII words after which a period ends no sentence.
};

// What separates two words, sentences, lines or paragraphs: a run of white space, or nothing at all
// after a Chinese stop or comma.
struct Gap {
  uint32_t begin;
  uint32_t end;  // After its last line end if it has one, so that an indent stays with its line.
  Strength strength;
};

class Boundaries {
 public:
  Boundaries(const BoundaryRules& rules, const Source& text) : rules_(rules), text_(text) {}

  // The last gap of at least this strength that begins after `floor`, and at or before `place`.
  // White space that ends the text separates nothing, and is no gap. Nothing from `ceiling` on is
  // read, so a gap that reaches that far is judged by its start.
  std::optional<Gap> last_gap(Strength least, uint32_t floor, uint32_t place,
                              uint32_t ceiling) const;

  // A cluster is a character as a reader sees it: an extended grapheme cluster of UAX #29.
  // The start of the one that holds `place`, given that one starts at `floor`.
  uint32_t cluster_start(uint32_t place, uint32_t floor) const;
  // `place` itself if a cluster starts there, or else the start of the next, or else `ceiling`.
  uint32_t next_cluster_start(uint32_t place, uint32_t floor, uint32_t ceiling) const;

  uint32_t code_at(uint32_t place) const {
    return text_.with_units([&](auto* units) -> uint32_t { return units[place]; });
  }

 private:
  struct Cluster {
    uint32_t begin, end;
  };

  bool has_role(uint32_t place, uint8_t roles) const {
    return rules_.roles[code_at(place)] & roles;
  }
  uint32_t last_line_end(uint32_t floor, uint32_t place) const;
  std::optional<Gap> gap_of_spaces(uint32_t begin, uint32_t ceiling) const;
  std::optional<Gap> gap_without_spaces(uint32_t place) const;
  uint32_t before_closers(uint32_t place) const;
  bool ends_abbreviation(uint32_t period) const;
  Cluster cluster_at(uint32_t place, uint32_t floor, uint32_t ceiling) const;
  uint32_t cluster_end(uint32_t begin, uint32_t ceiling) const;

  const BoundaryRules& rules_;
  const Source text_;
};

}  // namespace tokenloom::budget
