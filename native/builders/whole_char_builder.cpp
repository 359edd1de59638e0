#include <map>

#include "builders/builders.h"

namespace tokenloom {
namespace {

// A merge that reaches over one edge of a character, and the byte it needs on the other side.
struct Crossing {
  uint32_t rank;
  uint8_t neighbour;
};

// By the token on the character's side, in order of rank.
using Crossings = std::vector<std::vector<Crossing>>;

class WholeCharBuilder {
 public:
  WholeCharBuilder(const MergeTable& merges, std::span<const MergeRule> rules,
                   std::span<const uint32_t> byte_ids, std::span<const TokenEdges> edges)
      : merges_(merges), byte_ids_(byte_ids), leftward_(edges.size()), rightward_(edges.size()) {
    for (uint32_t place = 0; place < rules.size(); ++place) {
      const MergeRule rule = rules[place];
      const uint32_t rank = merges.ids.empty() ? rule.merged : place;
      const uint8_t before = edges[rule.left].last;
      const uint8_t after = edges[rule.right].first;
      if (utf8::is_continuation(after)) continue;
      if (after >= 0x80) leftward_[rule.right].push_back({rank, before});
      if (before >= 0x80) rightward_[rule.left].push_back({rank, after});
    }
    number({});
  }

  WholeChar describe(uint32_t code) {
    uint8_t bytes[4];
    std::vector<uint32_t> parts;
    for (const uint8_t byte : std::span(bytes, utf8::write(code, bytes))) {
      if (byte_ids_[byte] == kNoId) return {};
      parts.push_back(byte_ids_[byte]);
    }
    ByteSet before{};
    ByteSet after{};
    const auto note_crossings = [&](uint32_t below) {
      add_crossings(leftward_[parts.front()], below, before);
      add_crossings(rightward_[parts.back()], below, after);
    };
    uint32_t last_rank = 0;
    while (parts.size() > 1) {
      const auto [rank, at] = first_merge(parts);
      if (rank == kNoRank) return {};
      note_crossings(rank);
      last_rank = std::max(last_rank, rank);
      parts[at] = merges_.id_of(rank);
      parts.erase(parts.begin() + at + 1);
    }
    note_crossings(last_rank);  // These would run too early if it were whole from the start.
    if (sets_.size() + 2 > UINT16_MAX) return {};
    return {parts[0] + 1, number(before), number(after)};
  }

  std::vector<ByteSet> sets() const { return sets_; }

 private:
  // Its rank and its place.
  std::pair<uint32_t, size_t> first_merge(const std::vector<uint32_t>& parts) const {
    std::pair<uint32_t, size_t> best{kNoRank, 0};
    for (size_t at = 0; at + 1 < parts.size(); ++at) {
      best = std::min(best, {merges_.rank(parts[at], parts[at + 1]), at});
    }
    return best;
  }

  static void add_crossings(const std::vector<Crossing>& crossings, uint32_t below, ByteSet& set) {
    for (const Crossing crossing : crossings) {
      if (crossing.rank >= below) break;
      set[crossing.neighbour] = 1;
    }
  }

  uint16_t number(const ByteSet& set) {
    const auto [entry, is_new] = numbers_.emplace(set, sets_.size());
    if (is_new) sets_.push_back(set);
    return entry->second;
  }

  const MergeTable& merges_;
  std::span<const uint32_t> byte_ids_;
  Crossings leftward_;
  Crossings rightward_;
  std::vector<ByteSet> sets_;
  std::map<ByteSet, uint16_t> numbers_;
};

}  // namespace

void add_neighbours(const Strings& tokens, Neighbours& neighbours) {
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Bytes token = tokens[i];
    uint32_t left = kNoId;  // Also for a byte that is not part of a whole character.
    for (size_t at = 0, length; at < token.size(); at += std::max<size_t>(length, 1)) {
      length = utf8::valid_length(&token[at], token.size() - at);
      const uint32_t right = length == 0 ? kNoId : utf8::read(&token[at]).code;
      if (left != kNoId && right != kNoId) neighbours.add(left, right);
      left = right;
    }
  }
}

BuiltWholeChars build_whole_chars(const MergeTable& merges, std::span<const MergeRule> rules,
                                  std::span<const uint32_t> byte_ids,
                                  std::span<const TokenEdges> edges,
                                  std::span<const uint32_t> code_points) {
  WholeCharBuilder builder(merges, rules, byte_ids, edges);
  BuiltWholeChars built;
  for (const uint32_t code : code_points) built.chars.push_back(builder.describe(code));
  built.sets = builder.sets();
  return built;
}

}  // namespace tokenloom
