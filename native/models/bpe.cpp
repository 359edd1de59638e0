#include "models/bpe.h"

namespace tokenloom {

// A word's first symbols. An unknown one is held back, so that the next can fuse with it.
template <bool Aligned>
class Bpe::Symbols {
 public:
  Symbols(Scratch& scratch, uint32_t unknown) : scratch_(scratch), unknown_(unknown) {}

  void add(uint32_t id, ByteRange cover) {
    release_unknown();
    add_before_unknown(id, cover);
  }

  // The reference puts fallback bytes ahead of a held unknown, and ids must follow it.
  void add_before_unknown(uint32_t id, ByteRange cover) {
    scratch_.merger.add(id);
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
  uint32_t unknown_;
  ByteRange held_{};
};

Bpe::Bpe(const Tables& tables)
    : merges_(MergeTable::take(tables.scope("merges"))),
      filter_(merges_),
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
  if (prefix_.empty() && suffix_.empty()) ascii_.emplace(merges_, units_[0]);
  if (tables.has("whole_words")) whole_words_ = WordIndex::take(tables.scope("whole_words"));
  if (tables.has("whole_chars")) whole_chars_.emplace(tables.scope("whole_chars"));
}

template <bool Aligned>
void Bpe::search(const Words& words, Scratch& scratch) const {
  Merger& merger = scratch.merger;
  merger.clear();
  scratch.firsts.resize(words.size());
  if (whole_words_) whole_words_->find_all(words, scratch.lookups);
  for (size_t i = 0; i < words.size(); ++i) {
    if (words.is_added(i)) continue;
    scratch.firsts[i] = merger.size();
    add_word<Aligned>(words[i], whole_words_ ? scratch.lookups[i].id : kNoId, scratch);
    if (merger.size() > INT32_MAX) throw TextError("a word has more than 2**31 symbols; split it");
  }
  merger.merge_all(merges_, filter_.view());
}

// In the quickest way that fits the word.
template <bool Aligned>
inline void Bpe::add_word(Bytes word, uint32_t whole_id, Scratch& scratch) const {
  Merger& merger = scratch.merger;
  const size_t first = merger.size();
  if constexpr (Aligned) scratch.covers.resize(first);
  Symbols<Aligned> symbols(scratch, unknown_);
  if (whole_id != kNoId) {
    symbols.add(whole_id, {0, word.size()});
  } else if (ascii_ && merger.add_ascii_word(*ascii_, word)) {
    for (size_t at = 0; Aligned && at < word.size(); ++at) scratch.covers.push_back({at, at + 1});
    return;
  } else if (!whole_chars_ || !add_whole_chars<Aligned>(word, scratch)) {
    merger.drop_word(first);
    if constexpr (Aligned) scratch.covers.resize(first);
    add_units(word, symbols);
    symbols.release_unknown();
  }
  merger.end_word();
}

// Gives up, with false, at a byte that has no token.
template <bool Aligned>
[[gnu::noinline]] bool Bpe::add_whole_chars(Bytes word, Scratch& scratch) const {
  constexpr size_t kLongestChar = 4;
  const WholeChars chars = *whole_chars_;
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
        if (whole_before != kNoId) out.end_run_if(!chars.may_join(whole_before, next.code));
        out.add(id);
        if constexpr (Aligned) scratch.covers.push_back({at, end});
        whole_before = next.code;
      } else {
        for (; at < end; ++at) {
          const uint32_t entry = units_[0].at(bytes[at]);
          if (entry == 0) return false;
          out.add(entry - 1);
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
void Bpe::add_units(Bytes word, Symbols<Aligned>& symbols) const {
  InterruptCheck interrupts;
  for (size_t at = 0, end; at < word.size(); at = end) {
    interrupts.reach(at);
    const auto unit = units_are_bytes_ ? utf8::Char{word[at], 1} : utf8::read(word.data() + at);
    end = at + unit.bytes;
    if (const uint32_t entry = units_[(at > 0) | (end == word.size()) << 1][unit.code]) [[likely]] {
      symbols.add(entry - 1, {at, end});
    } else {
      add_missing(word, {at, end}, symbols);
    }
  }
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

template void Bpe::search<false>(const Words&, Scratch&) const;
template void Bpe::search<true>(const Words&, Scratch&) const;

}  // namespace tokenloom
