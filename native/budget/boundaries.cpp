#include "budget/boundaries.h"

namespace tokenloom::budget {
namespace {

constexpr uint8_t kPunctuation = kStop | kUnspacedStop | kUnspacedComma | kCloser;
constexpr uint32_t kMostClosers = 8;  // After a stop.

bool is_ascii_alphanumeric(uint32_t code) { return (code | 0x20) - 'a' < 26 || code - '0' < 10; }

// Looking for line ends is most of the work here, so it skips runs that can have none.
constexpr uint32_t kRun = 16;

template <typename Unit>
bool is_printable_ascii(const Unit* run) {
  Unit others = 0;
#pragma GCC unroll 1  // Unrolled, it would not be vectorized.
  for (uint32_t i = 0; i < kRun; ++i) others |= Unit(run[i] - ' ') > '~' - ' ';
  return others == 0;
}

}  // namespace

std::optional<Gap> Boundaries::last_gap(Strength least, uint32_t floor, uint32_t place,
                                        uint32_t ceiling) const {
  InterruptCheck interrupts;
  for (uint32_t at = std::min(place, text_.size - 1); at > floor; --at) {
    interrupts.reach(place - at);
    if (least >= Strength::kLine && !has_role(at, kSpace)) at = last_line_end(floor, at);
    const bool is_space = has_role(at, kSpace);
    while (is_space && at > floor && has_role(at - 1, kSpace)) --at;
    if (at == floor) break;
    const auto gap = is_space ? gap_of_spaces(at, ceiling) : gap_without_spaces(at);
    if (gap && gap->strength >= least) return gap;
  }
  return std::nullopt;
}

// Or `floor`, if there is none after that.
uint32_t Boundaries::last_line_end(uint32_t floor, uint32_t place) const {
  return text_.with_units([&](auto* units) {
    const CodePointMap<uint8_t> roles = rules_.roles;
    while (place > floor) {
      const uint32_t stop = place - std::min(place - floor, kRun);
      if (place - stop == kRun && is_printable_ascii(units + stop + 1)) place = stop;
      for (; place > stop; --place) {
        if (roles[units[place]] & kLineEnd) return place;
      }
    }
    return floor;
  });
}

std::optional<Gap> Boundaries::gap_of_spaces(uint32_t begin, uint32_t ceiling) const {
  uint32_t end = begin, line_start = 0, line_ends = 0;
  for (ceiling = std::min(ceiling, text_.size); end < ceiling && has_role(end, kSpace); ++end) {
    if (!has_role(end, kLineEnd)) continue;
    const bool completes_crlf = code_at(end) == '\n' && code_at(end - 1) == '\r';
    line_ends += !completes_crlf + has_role(end, kParagraphEnd);
    line_start = end + 1;
  }
  if (end == text_.size) return std::nullopt;
  if (line_ends)
    return Gap{begin, line_start, line_ends > 1 ? Strength::kParagraph : Strength::kLine};
  const uint32_t last = before_closers(begin);
  const bool is_stop = has_role(last, kStop | kUnspacedStop) && !ends_abbreviation(last);
  return Gap{begin, end, is_stop ? Strength::kSentence : Strength::kWord};
}

std::optional<Gap> Boundaries::gap_without_spaces(uint32_t place) const {
  if (!has_role(place - 1, kPunctuation) || has_role(place, kPunctuation)) return std::nullopt;
  const uint32_t last = before_closers(place);
  if (!has_role(last, kUnspacedStop | kUnspacedComma)) return std::nullopt;
  return Gap{place, place, has_role(last, kUnspacedStop) ? Strength::kSentence : Strength::kWord};
}

// The last character before `place` that is no closer.
uint32_t Boundaries::before_closers(uint32_t place) const {
  const uint32_t floor = place - std::min(place, kMostClosers + 1);
  do --place;
  while (place > floor && has_role(place, kCloser));
  return place;
}

bool Boundaries::ends_abbreviation(uint32_t period) const {
  if (code_at(period) != '.') return false;
  for (size_t i = 0; i < rules_.abbreviations.size(); ++i) {
    const Bytes word = rules_.abbreviations[i];
    size_t same = 0;
    while (same < std::min<size_t>(word.size(), period) &&
           code_at(period - 1 - same) == word[word.size() - 1 - same]) {
      ++same;
    }
    if (same == word.size() &&
        (same == period || !is_ascii_alphanumeric(code_at(period - 1 - same)))) {
      return true;
    }
  }
  return false;
}

uint32_t Boundaries::cluster_start(uint32_t place, uint32_t floor) const {
  return place == text_.size ? place : cluster_at(place, floor, place + 1).begin;
}

uint32_t Boundaries::next_cluster_start(uint32_t place, uint32_t floor, uint32_t ceiling) const {
  if (place >= ceiling) return ceiling;
  const Cluster cluster = cluster_at(place, floor, ceiling);
  return cluster.begin == place ? place : cluster.end;
}

// Clusters can be told apart only from the start of one. This goes back to a place where one starts
// whatever came earlier: after a line feed, or between two characters that cluster as letters do.
Boundaries::Cluster Boundaries::cluster_at(uint32_t place, uint32_t floor, uint32_t ceiling) const {
  const auto is_plain = [&](uint32_t at) {
    return rules_.graphemes.treats_alike(code_at(at), 'a');
  };
  uint32_t begin = place;
  while (begin > floor && code_at(begin - 1) != '\n' && !(is_plain(begin - 1) && is_plain(begin))) {
    --begin;
  }
  for (InterruptCheck interrupts(begin);; interrupts.reach(begin)) {
    const uint32_t end = cluster_end(begin, ceiling);
    if (end > place) return {begin, end};
    begin = end;
  }
}

uint32_t Boundaries::cluster_end(uint32_t begin, uint32_t ceiling) const {
  const Dfa& dfa = rules_.graphemes;
  uint32_t state = dfa.start(), end = begin + 1;
  for (uint32_t at = begin; at < ceiling; ++at) {
    const Dfa::Move move = dfa.move(state, dfa.class_of(code_at(at)));
    if (move.ends_match && at > begin) end = at;
    if ((state = move.state) == Dfa::kDead) return end;
  }
  return dfa.matches_at_end(state) ? ceiling : end;
}

}  // namespace tokenloom::budget
