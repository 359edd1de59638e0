#include "models/bpe.h"

namespace tokenloom {

// A word's first symbols. An unknown one is held back, so that the next can fuse with it.
template <bool Aligned>
class Bpe::Symbols {
 public:
  Symbols(Scratch& scratch, uint32_t unknown) : scratch_(scratch), unknown_(unknown) {}

  void add(uint32_t id, ByteRange cover, bool may_join = true) {
    release_unknown();
    add_before_unknown(id, cover, may_join);
  }

  // The reference puts fallback bytes ahead of a held unknown, and ids must follow it.
  void add_before_unknown(uint32_t id, ByteRange cover, bool may_join = true) {
    Merger::Writer(scratch_.merger, 1).add(id, may_join && scratch_.merger.size() != first_);
    if constexpr (Aligned) scratch_.covers.push_back(cover);
  }

  void hold_unknown(ByteRange cover, bool fuse) {
    if (!fuse) release_unknown();
    held_ = {held_.end != 0 ? held_.begin : cover.begin, cover.end};
  }

  void release_unknown() {
    if (held_.end != 0) [[unlikely]] {
      add_before_unknown(needed_unknown(unknown_), std::exchange(held_, {}));
    }
  }

 private:
  Scratch& scratch_;
  const size_t first_ = scratch_.merger.size();
  uint32_t unknown_;
  ByteRange held_{};
};

Bpe::Bpe(const Tables& tables)
    : merges_(MergeTable::take(tables.scope("merges"))),
      units_are_bytes_(tables.flag("units_are_bytes")),
      fallback_(tables),
      prefix_(tables.array<uint8_t>("prefix")),
      suffix_(tables.array<uint8_t>("suffix")),
      unknown_(take_optional_id(tables, "unknown")),
      drops_unknown_(tables.flag("drops_unknown")),
      fuses_unknown_(tables.flag("fuses_unknown")) {
  for (size_t place = 0; place < units_.size(); ++place) {
    const size_t form = place & ((prefix_.empty() ? 0 : 1) | (suffix_.empty() ? 0 : 2));
    units_[place] = form < place ? units_[form]
                                 : take_map<uint32_t>(
                                       tables, "units." + std::to_string(form),
                                       [](uint32_t e) { return e <= kIdLimit; });
  }
  if (prefix_.empty() && suffix_.empty()) {
    ascii_ranks_.resize(kAscii * kAscii);
    for (size_t pair = 0; pair < ascii_ranks_.size(); ++pair) {
      ascii_ranks_[pair] = merges_.rank(units_[0][pair / kAscii] - 1, units_[0][pair % kAscii] - 1);
    }
  }
  if (tables.has("whole_words")) whole_words_ = WordIndex::take(tables.scope("whole_words"));
  for (size_t i = 0; whole_words_ && i < whole_words_->words.size(); ++i) {
    if (!whole_words_->words[i].empty())
      whole_word_sketches_[sketch_of(whole_words_->words[i])] = true;
  }
  if (tables.has("neighbours")) neighbours_ = tables.array<Neighbours>("neighbours", 1).data();
  if (tables.has("whole_chars")) whole_chars_.emplace(tables.scope("whole_chars"));
  tables.require(neighbours_ || !whole_chars_, "neighbours");
}

// A hash of the size and four of the bytes, which takes no branch.
inline size_t Bpe::sketch_of(Bytes word) {
  const size_t size = word.size();
  const uint64_t sample = size << 32 | uint32_t{word[size / 4]} << 24 | word[size / 2] << 16 |
                          word[size * 3 / 4] << 8 | word.back();
  return reduce(sample * kOddA >> 32, kSketches);
}

template <bool Aligned>
void Bpe::search(const Words& words, Scratch& scratch) const {
  Merger& merger = scratch.merger;
  merger.clear();
  scratch.covers.clear();
  scratch.firsts.resize(words.size() + 1);
  scratch.firsts[0] = 0;
  for (size_t i = 0; i < words.size(); ++i) {
    uint32_t id = words.added_id(i);
    if (id == kNoId && whole_words_ && whole_word_sketches_[sketch_of(words[i])])
      id = whole_words_->find(words[i]);
    if (id == kNoId) [[likely]] {
      add_word<Aligned>(words[i], scratch);
    } else {
      Symbols<Aligned>(scratch, unknown_).add(id, {0, words[i].size()});
    }
    if (merger.size() > INT32_MAX) throw TextError("a word has more than 2**31 symbols; split it");
    scratch.firsts[i + 1] = merger.size();
  }
  merger.merge_all(merges_);
}

void Bpe::write_all(Buffer<int32_t>& ids, size_t* word_ends, Scratch& scratch) const {
  const std::span<const uint32_t> symbols = scratch.merger.symbols();
  const size_t earlier = ids.size();
  int32_t* const out = ids.room(symbols.size());
  scratch.tokens_before.resize(symbols.size() + 1);
  uint32_t* const tokens_before = scratch.tokens_before.data();
  uint32_t count = 0;
  in_interruptible_parts(symbols.size(), [&](size_t begin, size_t size) {
    for (size_t at = begin; at < begin + size; ++at) {
      const uint32_t symbol = symbols[at];
      tokens_before[at] = count;
      out[count] = symbol;
      count += symbol < Merger::kMergedAway;
    }
  });
  tokens_before[symbols.size()] = count;
  ids.set_end(out + count);
  for (const uint32_t end : std::span(scratch.firsts).subspan(1)) {
    *word_ends++ = earlier + tokens_before[end];
  }
}

void Bpe::write(const Words&, size_t word, WordTokens<true>& out, Scratch& scratch) const {
  const std::span<const uint32_t> symbols = scratch.merger.symbols();
  InterruptCheck interrupts;
  for (size_t at = scratch.firsts[word], end = scratch.firsts[word + 1]; at < end;) {
    const uint32_t id = symbols[at];
    ByteRange cover = scratch.covers[at];
    while (++at < end && symbols[at] >= Merger::kMergedAway) {
      cover.begin = std::min(cover.begin, scratch.covers[at].begin);
      cover.end = std::max(cover.end, scratch.covers[at].end);
    }
    out.add(id, cover.begin, cover.end);
    interrupts.reach(at);
  }
}

// In the quickest way that fits the word.
template <bool Aligned>
inline void Bpe::add_word(Bytes word, Scratch& scratch) const {
  const size_t first = scratch.merger.size();
  if (add_ascii<Aligned>(word, scratch)) return;
  if (whole_chars_) {
    if (add_whole_chars<Aligned>(word, scratch)) return;
    scratch.merger.drop_from(first);
    if constexpr (Aligned) scratch.covers.resize(first);
  }
  add_units<Aligned>(word, scratch);
}

// For a short word whose bytes are all ASCII and have tokens. Its first pairs need no hashing.
template <bool Aligned>
inline bool Bpe::add_ascii(Bytes word, Scratch& scratch) const {
  constexpr size_t kLongest = 24;  // A longer word gains more from being divided into runs.
  if (ascii_ranks_.empty() || word.size() > kLongest || word.back() >= kAscii) return false;
  const size_t first = scratch.merger.size();
  const uint32_t* const units = units_[0].values;
  const uint32_t* const ranks = ascii_ranks_.data();
  uint32_t all_bytes = 0, all_ids = units[word.back()] - 1;
  {
    Merger::Writer out(scratch.merger, word.size());
    out.end_run_if(true);
    for (size_t at = 0; at + 1 < word.size(); ++at) {
      const size_t left = word[at] % kAscii, right = word[at + 1] % kAscii;
      all_bytes |= word[at];
      all_ids |= units[left] - 1;
      out.add_ranked(units[left] - 1, ranks[left * kAscii + right]);
    }
    out.add_ranked(units[word.back()] - 1, kNoRank);
  }
  if (all_bytes >= kAscii || all_ids == kNoId) [[unlikely]] {
    scratch.merger.drop_from(first);
    return false;
  }
  for (size_t at = 0; Aligned && at < word.size(); ++at) scratch.covers.push_back({at, at + 1});
  return true;
}

// Gives up, with false, at a byte that has no token.
template <bool Aligned>
[[gnu::noinline]] bool Bpe::add_whole_chars(Bytes word, Scratch& scratch) const {
  constexpr size_t kLongestChar = 4;
  const WholeChars chars = *whole_chars_;
  const Neighbours& neighbours = *neighbours_;
  const uint8_t* const bytes = word.data();
  uint8_t before = WholeChars::kNothingBefore;
  uint32_t whole_before = kNoId;  // The code of the character before, if that is whole.
  for (size_t at = 0;; check_interrupt()) {
    const size_t pause = std::min(word.size(), at + InterruptCheck::kStride);
    Merger::Writer out(scratch.merger, pause - at + kLongestChar);
    while (at < pause) {
      const utf8::Char next = utf8::read(bytes + at);
      const size_t end = at + next.bytes;
      if (const uint32_t id = chars.find(before, next.code, bytes[end]); id != kNoId) [[likely]] {
        out.add(id, whole_before != kNoId ? neighbours.may_have(whole_before, next.code)
                                          : (at != 0) & chars.may_join(before, bytes[at]));
        if constexpr (Aligned) scratch.covers.push_back({at, end});
        whole_before = next.code;
      } else if (next.bytes == LoneChars::kBytes &&
                 !((at != 0) & chars.may_join(before, bytes[at])) &&
                 !((end != word.size()) & chars.may_join(bytes[end - 1], bytes[end])) &&
                 lone_chars_.add(next.code, merges_, units_[0], out)) {
        for (; Aligned && at < end; ++at) scratch.covers.push_back({at, at + 1});
        whole_before = kNoId;
      } else {
        for (; at < end; before = bytes[at++]) {
          const uint32_t entry = units_[0].at(bytes[at]);
          if (entry == 0) return false;
          out.add(entry - 1, (at != 0) & chars.may_join(before, bytes[at]));
          if constexpr (Aligned) scratch.covers.push_back({at, at + 1});
        }
        whole_before = kNoId;
      }
      before = bytes[end - 1];
      at = end;
    }
    if (at >= word.size()) return true;
  }
}

template <bool Aligned>
[[gnu::noinline]] void Bpe::add_units(Bytes word, Scratch& scratch) const {
  Symbols<Aligned> symbols(scratch, unknown_);
  const Neighbours* const neighbours = units_are_bytes_ ? nullptr : neighbours_;
  uint32_t known_before = kNoId;  // The code of the unit before, if that has a token.
  InterruptCheck interrupts;
  for (size_t at = 0, end; at < word.size(); at = end) {
    interrupts.reach(at);
    const auto unit = units_are_bytes_ ? utf8::Char{word[at], 1} : utf8::read(word.data() + at);
    end = at + unit.bytes;
    if (const uint32_t entry = units_[(at > 0) | (end == word.size()) << 1][unit.code]) [[likely]] {
      const bool is_sure = neighbours != nullptr && known_before != kNoId;
      symbols.add(entry - 1, {at, end}, !is_sure || neighbours->may_have(known_before, unit.code));
      known_before = unit.code;
    } else {
      add_missing(word, {at, end}, symbols);
      known_before = kNoId;
    }
  }
  symbols.release_unknown();
}

template <bool Aligned>
void Bpe::add_missing(Bytes word, ByteRange unit, Symbols<Aligned>& symbols) const {
  const Bytes spelling[] = {unit.begin > 0 ? prefix_ : Bytes{},
                            word.subspan(unit.begin, unit.end - unit.begin),
                            unit.end == word.size() ? suffix_ : Bytes{}};
  if (std::ranges::all_of(spelling, [&](Bytes part) { return fallback_.spells(part); })) {
    for (const Bytes part : spelling) {
      for (const uint8_t byte : part) symbols.add_before_unknown(fallback_[byte], unit);
    }
  } else if (!drops_unknown_) {
    symbols.hold_unknown(unit, fuses_unknown_);
  }
}

template <bool Aligned>
std::span<const uint32_t> Bpe::first_symbols(Bytes word, Scratch& scratch) const {
  scratch.covers.clear();
  if (!Aligned && !ascii_ranks_.empty()) {  // Most words are ASCII that has tokens.
    const uint32_t* const units = units_[0].values;
    scratch.firsts.resize(word.size());
    uint32_t all_bytes = 0, all_ids = 0;
    for (size_t at = 0; at < word.size(); ++at) {
      all_bytes |= word[at];
      all_ids |= scratch.firsts[at] = units[word[at] % kAscii] - 1;
    }
    if (all_bytes < kAscii && all_ids != kNoId) return scratch.firsts;
  }
  scratch.merger.clear();
  add_units<Aligned>(word, scratch);
  return scratch.merger.symbols();
}

template std::span<const uint32_t> Bpe::first_symbols<false>(Bytes, Scratch&) const;
template std::span<const uint32_t> Bpe::first_symbols<true>(Bytes, Scratch&) const;
template void Bpe::search<false>(const Words&, Scratch&) const;
template void Bpe::search<true>(const Words&, Scratch&) const;

}  // namespace tokenloom
