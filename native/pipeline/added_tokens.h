// Finds added tokens in text, leftmost and longest first.
#pragma once

#include <array>

#include "normalizers/edges.h"
#include "pipeline/text.h"

namespace tokenloom {

class AddedTokens {
 public:
  explicit AddedTokens(const Tables& tables)
      : tokens_(tables.array<Token>("tokens")),
        trie_(take_trie(tables, "trie", tokens_.size())),
        whitespace_(take_map<uint8_t>(tables, "whitespace")),
        word_chars_(take_optional_set(tables, "word_chars")) {
    const auto sound = [&](Token t) { return t.id < kIdLimit && (word_chars_ || !t.single_word); };
    tables.require(std::ranges::all_of(tokens_, sound), "tokens");
    for (int byte = 0; byte < 256; ++byte) {
      TrieNode node = trie_.root();
      starts_token_[byte] = !utf8::is_continuation(byte) && trie_.step(node, byte);
    }
  }

  bool may_act_on(uint32_t code) const {
    uint8_t bytes[4];
    const Bytes character(bytes, utf8::write(code, bytes));
    TrieNode node = trie_.root();
    return std::ranges::all_of(character, [&](uint8_t byte) { return trie_.step(node, byte); });
  }

  // Calls `on_text(range)` and `on_token(id, range)` in order. No range is empty.
  template <typename OnText, typename OnToken>
  void split(Bytes text, bool ignore_special, OnText on_text, OnToken on_token) const {
    size_t done = 0;
    size_t spaces_end = 0;  // Kept so that a long run of spaces is walked once.
    InterruptCheck interrupts;
    for (size_t at = 0; at < text.size(); interrupts.reach(at)) {
      const TrieMatch match = match_at(text, at);
      ByteRange range{at, at + match.bytes};
      at += std::max<size_t>(match.bytes, 1);
      if (match.bytes == 0) [[likely]]
        continue;

      const Token token = tokens_[match.value];
      if (token.special && ignore_special) continue;
      if (token.single_word && touches_word(text, range)) continue;
      if (token.lstrip) {
        range.begin = std::max(done, skip_backward(text, range.begin, done, whitespace_));
      }
      if (token.rstrip) {
        range.end = spaces_end = skip_forward(text, std::max(range.end, spaces_end), whitespace_);
      }
      if (range.begin >= range.end) continue;  // It lay in spaces that the token before took.
      if (done < range.begin) on_text(ByteRange{done, range.begin});
      on_token(token.id, range);
      done = range.end;
    }
    if (done < text.size()) on_text(ByteRange{done, text.size()});
  }

 private:
  struct Token {
    uint32_t id;
    uint8_t special, single_word, lstrip, rstrip;
  };

  TrieMatch match_at(Bytes text, size_t at) const {
    if (!starts_token_[text[at]]) [[likely]]
      return {kNoId, 0};
    const TrieMatch match = trie_.longest(trie_.root(), text.data() + at, text.size() - at);
    const size_t end = at + match.bytes;
    const bool splits_char = end < text.size() && utf8::is_continuation(text[end]);
    return splits_char ? TrieMatch{kNoId, 0} : match;  // Only a damaged trie can.
  }

  bool touches_word(Bytes text, ByteRange range) const {
    return (range.begin > 0 && word_chars_[utf8::read_before(text.data() + range.begin).code]) ||
           (range.end < text.size() && word_chars_[utf8::read(text.data() + range.end).code]);
  }

  std::span<const Token> tokens_;
  Trie trie_;
  CodePointSet whitespace_;
  CodePointSet word_chars_;
  std::array<bool, 256> starts_token_;
};

}  // namespace tokenloom
