#include "models/bpe.h"

namespace tokenloom {

// A word's first symbols. An unknown one is held back, so that the next can fuse with it.
template <bool Aligned>
class Bpe::Symbols {
 public:
  Symbols(Scratch& scratch, uint32_t unknown) : scratch_(scratch), unknown_(unknown) {
    if constexpr (Aligned) scratch.covers.resize(scratch.merger.symbols.size());
  }

  void add(uint32_t id, Piece cover) {
    release_unknown();
    add_before_unknown(id, cover);
  }

  // The reference puts fallback bytes ahead of a held unknown, and ids must follow it.
  void add_before_unknown(uint32_t id, Piece cover) {
    scratch_.merger.symbols.extend(1)->id = id;
    if constexpr (Aligned) scratch_.covers.push_back(cover);
  }

  void hold_unknown(Piece cover, bool fuse) {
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
  Piece held_{};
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
  if (whole_words_) hash_words(words, scratch.hashes);
  for (size_t i = 0; i < words.size(); ++i) {
    if (words.is_added(i)) continue;
    scratch.firsts[i] = merger.symbols.size();
    Symbols<Aligned> symbols(scratch, unknown_);
    const uint32_t id = whole_words_ ? whole_words_->find(words[i], scratch.hashes[i]) : kNoId;
    if (id != kNoId) {
      symbols.add(id, {0, words[i].size()});
    } else if (ascii_ && merger.add_ascii_word(*ascii_, words[i])) {
      for (size_t at = 0; Aligned && at < words[i].size(); ++at)
        scratch.covers.push_back({at, at + 1});
      continue;
    } else {
      add_units(words[i], symbols);
      symbols.release_unknown();
    }
    if (merger.symbols.size() > INT32_MAX) {
      throw TextError("a word has more than 2**31 symbols; split it");
    }
    merger.end_word(merges_, filter_.view(), scratch.firsts[i]);
  }
  merger.merge_all(merges_, filter_.view());
}

// Also asks for the memory that looking them up will read.
void Bpe::hash_words(const Words& words, Buffer<uint64_t>& hashes) const {
  hashes.resize(words.size());
  for (size_t i = 0; i < words.size(); ++i) {
    hashes[i] = hash_bytes(words[i].data(), words[i].size());
    __builtin_prefetch(&whole_words_->slots[whole_words_->home(hashes[i])]);
  }
}

template <bool Aligned>
void Bpe::add_units(Bytes word, Symbols<Aligned>& symbols) const {
  constexpr uint8_t kFirstLead = 0xC0;
  Pacer pacer;
  for (size_t at = 0, end; at < word.size(); at = end) {
    pacer.reach(at);
    if (word[at] >= kFirstLead && whole_chars_) {
      const utf8::Char character = utf8::read(word.data() + at);
      end = at + character.bytes;
      if (const uint32_t id = whole_chars_->find(word, at, character); id != kNoId) {
        symbols.add(id, {at, end});
        continue;
      }
    }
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
void Bpe::add_missing(Bytes word, Piece unit, Symbols<Aligned>& symbols) const {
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
