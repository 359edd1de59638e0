#include "models/word_piece.h"

namespace tokenloom {

WordPiece::WordPiece(const Tables& tables) : unknown_(take_optional_id(tables, "unknown")) {
  const Trie trie = take_trie(tables, "trie", kIdLimit);
  const Bytes prefix = tables.array<uint8_t>("prefix");
  matcher_ = {trie, trie.follow(prefix.data(), prefix.size()),
              static_cast<size_t>(tables.integer("most_chars", 0, INT64_MAX))};
}

// Finds the first piece of every word, then the second piece of those that go on, and so forth.
void WordPiece::find_pieces(const Words& words, Scratch& scratch) const {
  const uint8_t* text = words.text().data();
  scratch.pieces.resize(words.text().size());
  scratch.starts.resize(words.size());
  Match* pieces = scratch.pieces.data();
  uint32_t* starts = scratch.starts.data();

  size_t count = 0;
  for (size_t i = 0; i < words.size(); ++i) {
    const Bytes word = words[i];
    pieces[words.place(i)].bytes = 0;
    starts[count] = words.place(i);
    count += word.size() <= matcher_.most_chars ||
             utf8::count_chars(word.data(), word.size()) <= matcher_.most_chars;
  }
  InterruptCheck interrupts;
  for (TrieNode from = matcher_.trie.root(); count != 0; from = matcher_.continuation) {
    interrupts.reach(starts[0]);
    TrieWalks& walks = scratch.walks;
    walks.found.clear();
    walks.active.resize(count);
    for (size_t i = 0; i < count; ++i) walks.active[i] = TrieWalk::from(from, starts[i]);
    walks.finish(matcher_.trie, text);
    for (const TrieWalk& key : walks.found) {
      pieces[key.start] = {key.end - key.start, key.entry - 1};  // The longest comes last.
    }
    for (const uint32_t start : std::span(starts, std::exchange(count, 0))) {
      const uint32_t next = start + pieces[start].bytes;
      pieces[next].bytes = 0;
      starts[count] = next;
      count += (next != start) & (text[next] != Words::kSeparator);
    }
  }
}

}  // namespace tokenloom
