#include "pipeline/fused_splitter.h"

#include "base/hash.h"

namespace tokenloom {
namespace {

// `bytes` holds four bytes of text. Anything but a character of up to three bytes reads as a
// surrogate, whose class gives up.
utf8::Char read_checked(uint32_t bytes) {
  constexpr uint32_t kSurrogate = 0xD800;
  if ((bytes & 0x80) == 0) return {bytes & 0x7F, 1};
  if ((bytes & 0xC0C0F0) == 0x8080E0) {
    const uint32_t code = (bytes & 0x0F) << 12 | (bytes >> 2 & 0xFC0) | (bytes >> 16 & 0x3F);
    return {code < 0x800 ? kSurrogate : code, 3};
  }
  const uint32_t code = (bytes & 0x1F) << 6 | (bytes >> 8 & 0x3F);
  return {(bytes & 0xC0E0) != 0x80C0 || code < 0x80 ? kSurrogate : code, 2};
}

}  // namespace

FusedSplitter::FusedSplitter(const Tables& tables) {
  const auto classes = tables.array<uint8_t>("classes", kCodes);
  const auto transitions = tables.array<uint16_t>("transitions");
  const size_t width = tables.integer("width", kEndOfText + 1, 256);
  tables.require(std::ranges::max(classes) < width, "classes");
  tables.require(transitions.size() >= 2 * width &&
                     (std::ranges::max(transitions) >> kFlagBits) + width <= transitions.size(),
                 "transitions");
  // These make sure that it accepts only UTF-8, whatever else the tables say.
  const auto is_zero = [](auto value) { return value == 0; };
  tables.require(std::ranges::all_of(classes.subspan(0xD800, 0x800), is_zero), "classes");
  for (size_t at = 0; at < transitions.size(); ++at) {
    const uint16_t entry = transitions[at];
    const bool must_give_up = at < width || at % width == kGivesUp;
    tables.require(must_give_up ? entry == 0 : (entry >> kFlagBits) % width == 0, "transitions");
  }
  classes_ = classes.data();
  transitions_ = transitions.data();
  start_ = width;
  marks_ = std::ranges::any_of(transitions, [](uint16_t entry) { return entry & kWritesMarker; });
  marker_bytes_ = utf8::write(tables.integer("marker", 0, kCodePoints - 1), marker_) - marker_;
}

template <bool Marks>
bool FusedSplitter::split(Bytes text, WordList& out) const {
  const uint32_t marker = load<uint32_t>(marker_), marker_bytes = marker_bytes_;
  const uint8_t* const classes = classes_;
  const uint16_t* const transitions = transitions_;
  // At worst a separator and a marker come with every byte. The last character is stored as four
  // bytes.
  out.text.room((2 + sizeof marker) * text.size() + 5);
  uint8_t* const bytes = out.text.data();
  Word* const first = out.words.room(text.size() + 2);

  // The first word is open from the outset, so its first character does not have kStartsWord.
  Word* word = first;
  size_t end = out.text.size();
  uint32_t entry = start_ << kFlagBits;
  const uint8_t* at = text.data();
  const uint8_t* const stop = at + text.size();
  word->bytes.begin = end;
  do {
    const uint32_t four = load<uint32_t>(at);
    const utf8::Char next = read_checked(four);
    entry = (transitions + classes[next.code])[entry >> kFlagBits];
    const size_t starts = entry & kStartsWord;
    bytes[end] = Words::kSeparator;
    end += starts;
    word[1].bytes.begin = end;
    word += starts;
    if constexpr (Marks) {
      store(bytes + end, marker);
      end += marker_bytes & -(entry / kWritesMarker & 1);
    }
    store(bytes + end, four);
    end += next.bytes & -(entry / kKeepsChar & 1);
    at += next.bytes;
  } while (at < stop);
  if (at > stop || transitions[(entry >> kFlagBits) + kEndOfText] == 0) return false;

  bytes[end] = Words::kSeparator;
  word[1].bytes.begin = end + 1;
  for (Word* each = first; each <= word; ++each) {
    if (each->bytes.begin + 1 >= each[1].bytes.begin) return false;  // A word is never empty.
    *each = {{each->bytes.begin, each[1].bytes.begin - 1}, kNoId, 0};
  }
  out.text.resize(end + 1);
  out.words.set_end(word + 1);
  return true;
}

template bool FusedSplitter::split<false>(Bytes, WordList&) const;
template bool FusedSplitter::split<true>(Bytes, WordList&) const;

}  // namespace tokenloom
