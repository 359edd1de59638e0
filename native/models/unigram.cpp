#include "models/unigram.h"

#include <bit>
#include <limits>
#include <numeric>

#include "interrupt.h"

namespace tokenloom {
namespace {

constexpr double kUnreached = -std::numeric_limits<double>::infinity();
// Pieces are found for this many starts at a time, so that they stay in the processor's cache.
constexpr size_t kWindowBytes = 2048;

bool starts_char(uint8_t byte) {
  return !utf8::is_continuation(byte) & (byte != Words::kSeparator);
}

// Offers each edge, in order of their starts, to the node where it ends.
void relax(std::span<const Unigram::Edge> edges, Unigram::Node* lattice) {
  for (const Unigram::Edge& edge : edges) {
    const double score = lattice[edge.start].score + edge.score;
    Unigram::Node& to = lattice[edge.start + edge.piece.bytes];
    const auto held = std::bit_cast<uint64_t>(to.piece);
    const uint64_t change =
        (held ^ std::bit_cast<uint64_t>(edge.piece)) & -uint64_t{score > to.score};
    to = {std::max(to.score, score), std::bit_cast<Unigram::LastPiece>(held ^ change)};
  }
}

}  // namespace

Unigram::Unigram(const Tables& tables)
    : scores_(tables.array<double>("scores")),
      trie_(take_trie(tables, "trie", std::max<size_t>(scores_.size(), 1) - 1)),
      unknown_(take_optional_id(tables, "unknown")),
      fallback_(tables) {
  tables.require(!scores_.empty(), "scores");
}

void Unigram::fill_lattice(const Words& words, Scratch& scratch) const {
  const Bytes text = words.text();
  scratch.lattice.resize(text.size());
  // A node that nothing reaches, as with damaged scores, still leads back to the start.
  paced_fill(std::span(scratch.lattice), Node{kUnreached, {1, 0}});
  for (size_t i = 0; i < words.size(); ++i) scratch.lattice[words.place(i)].score = 0;
  Pacer pacer;
  for (size_t at = 0; at < text.size(); at += kWindowBytes) {
    const Bytes window = text.subspan(at, std::min(kWindowBytes, text.size() - at));
    find_edges(window, scratch);
    sort_edges(window, scratch);
    relax(scratch.edges, &scratch.lattice[at]);
    pacer.reach(at);
  }
}

// Finds the pieces that start in the window. They may end past it.
void Unigram::find_edges(Bytes window, Scratch& scratch) const {
  TrieWalk* const walks = scratch.walks.room(window.size());
  const uint32_t root = trie_.root().base;
  size_t chars = 0;
  for (uint32_t at = 0; at < window.size(); ++at) {
    walks[chars] = {root, at};
    chars += starts_char(window[at]);
  }
  scratch.walks.resize(chars);
  walk_together(trie_, window.data(), scratch);

  size_t known_chars = 0;
  for (const FoundKey key : scratch.keys) {
    if (key.bytes > 4) break;
    known_chars += key.bytes == utf8::length_from_lead(window[key.start]);
  }
  if (known_chars == chars) return;
  // Its score is below every piece's and it is offered last, so it never displaces a known one.
  FoundKey* unknown = scratch.keys.room(window.size());
  for (uint32_t at = 0; at < window.size(); ++at) {
    *unknown = {at, utf8::length_from_lead(window[at]), 0};
    unknown += starts_char(window[at]);
  }
  scratch.keys.set_end(unknown);
}

// A stable counting sort by start, which also reads the scores.
void Unigram::sort_edges(Bytes window, Scratch& scratch) const {
  scratch.edge_places.resize(window.size() + 1);
  scratch.edges.resize(scratch.keys.size());
  uint32_t* const places = scratch.edge_places.data();
  Edge* const edges = scratch.edges.data();
  const double* const scores = scores_.data();
  const uint32_t unknown = unknown_;
  std::fill_n(places, window.size() + 1, 0);
  for (const FoundKey key : scratch.keys) {
    __builtin_prefetch(scores + key.entry);
    ++places[key.start + 1];
  }
  std::partial_sum(places, places + window.size(), places);
  for (const FoundKey key : scratch.keys) {
    const uint32_t id = key.entry != 0 ? key.entry - 1 : unknown;
    edges[places[key.start]++] = {scores[key.entry], {key.bytes, id}, key.start};
  }
}

}  // namespace tokenloom
