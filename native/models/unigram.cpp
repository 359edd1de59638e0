#include "models/unigram.h"

#include <bit>
#include <limits>
#include <numeric>

#include "base/interrupt.h"

namespace tokenloom {
namespace {

constexpr double kUnreached = -std::numeric_limits<double>::infinity();
// Pieces are found for this many starts at a time, so that they stay in the processor's cache.
constexpr size_t kWindowBytes = 2048;

// `pieces` holds the characters that are known, in order.
void add_unknown_chars(Bytes window, Buffer<TrieWalk>& pieces) {
  const size_t known = pieces.size();
  uint32_t at = 0;
  for (size_t i = 0; i <= known; ++i) {
    for (const size_t gap_end = i < known ? pieces[i].start : window.size(); at < gap_end; ++at) {
      if (utf8::is_continuation(window[at])) continue;
      pieces.push_back({at, at + utf8::length_from_lead(window[at]), 0, 0});
    }
    if (i < known) at = pieces[i].end;
  }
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
  interruptible_fill(std::span(scratch.lattice), Node{kUnreached, {1, 0}});
  for (size_t i = 0; i < words.size(); ++i) scratch.lattice[words.place(i)].score = 0;
  InterruptCheck interrupts;
  for (size_t at = 0; at < text.size(); at += kWindowBytes) {
    const Bytes window = text.subspan(at, std::min(kWindowBytes, text.size() - at));
    find_pieces(window, scratch.walks);
    sort_edges(window, scratch);
    relax(scratch.edges, &scratch.lattice[at]);
    interrupts.reach(at);
  }
}

// Finds the pieces that start in the window. They may end past it.
void Unigram::find_pieces(Bytes window, TrieWalks& walks) const {
  walks.found.clear();
  walks.active.clear();
  TrieWalk* next = walks.active.room(window.size());
  const TrieNode root = trie_.root();
  for (uint32_t at = 0; at < window.size(); ++at) {
    *next = TrieWalk::from(root, at);
    next += !utf8::is_continuation(window[at]);
  }
  walks.active.set_end(next);
  const size_t chars = walks.active.size();
  walks.step(trie_, window.data());
  if (walks.found.size() != chars) add_unknown_chars(window, walks.found);
  walks.finish(trie_, window.data());
}

// A stable counting sort by start, which also reads the scores.
void Unigram::sort_edges(Bytes window, Scratch& scratch) const {
  scratch.edge_places.resize(window.size() + 1);
  scratch.edges.resize(scratch.walks.found.size());
  uint32_t* const places = scratch.edge_places.data();
  Edge* const edges = scratch.edges.data();
  const double* const scores = scores_.data();
  const uint32_t unknown = unknown_;
  std::fill_n(places, window.size() + 1, 0);
  for (const TrieWalk& key : scratch.walks.found) {
    __builtin_prefetch(scores + key.entry);
    ++places[key.start + 1];
  }
  std::partial_sum(places, places + window.size(), places);
  for (const TrieWalk& key : scratch.walks.found) {
    const uint32_t id = key.entry != 0 ? key.entry - 1 : unknown;
    edges[places[key.start]++] = {scores[key.entry], {key.end - key.start, id}, key.start};
  }
}

}  // namespace tokenloom
