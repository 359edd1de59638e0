#include <map>

#include "builders/builders.h"
#include "pipeline/fused_splitter.h"

namespace tokenloom {
namespace {

// All that the steps can tell about a character.
struct Traits {
  std::vector<uint8_t> classes;  // In each Split step.
  bool is_ascii = false;
  bool is_space = false;

  bool operator==(const Traits&) const = default;
};

// Split steps, among which one may be MarkSpaces.
struct Steps {
  std::vector<const Split*> splits;
  const MarkSpaces* marks = nullptr;
  size_t splits_before_marks = SIZE_MAX;

  Traits traits_of(uint32_t code) const {
    Traits traits{{}, code < 0x80, code == ' '};
    for (const Split* split : splits) traits.classes.push_back(split->class_of(code));
    return traits;
  }
};

struct State {
  std::vector<Split::Progress> splits;
  bool has_marked = false;  // Whether any character has reached MarkSpaces.
  bool has_word = false;

  auto operator<=>(const State&) const = default;
};

// Whether the character could matter to a step before the pre-tokenizers, or to a cut.
bool needs_whole_pipeline(const Pipeline& pipeline, uint32_t code) {
  const auto is_unsafe = [&](const auto& step) {
    return code >= 0x80 && step.unsafe_ends && step.unsafe_ends[code];
  };
  const auto is_unsafe_if_present = [&](const auto& step) { return step && is_unsafe(*step); };
  return (code & ~0x7FFu) == 0xD800 || pipeline.steps_acting_on(code) != 0 ||
         is_unsafe_if_present(pipeline.raw_tokens) ||
         is_unsafe_if_present(pipeline.normalized_tokens) ||
         std::ranges::any_of(pipeline.normalizers, is_unsafe) ||
         std::ranges::any_of(pipeline.pre_tokenizers, is_unsafe) || is_unsafe(pipeline.model);
}

// Passes a character through splits [first, end). Gives nothing if the automaton must give up.
std::optional<Split::Verdict> pass(const Steps& steps, size_t first, size_t end,
                                   const Traits& traits, bool starts, State& state) {
  for (size_t i = first; i < std::min(end, steps.splits.size()); ++i) {
    if (starts && !steps.splits[i]->finish(state.splits[i])) return std::nullopt;
    const auto verdict = steps.splits[i]->read(state.splits[i], traits.classes[i]);
    if (!verdict || !verdict->keeps) return verdict;
    starts = verdict->starts;
  }
  return Split::Verdict{starts, true};
}

// Returns the flags of the character's entry, or nothing to give up.
std::optional<uint16_t> read_char(const Steps& steps, const Traits& traits, State& state) {
  const size_t middle = steps.splits_before_marks;
  std::optional<Split::Verdict> verdict = pass(steps, 0, middle, traits, false, state);
  uint16_t flags = FusedSplitter::kKeepsChar;
  if (verdict && verdict->keeps && steps.marks != nullptr) {
    const bool starts = !std::exchange(state.has_marked, true) || verdict->starts;
    const bool marks = traits.is_space || (starts && steps.marks->always_prefixes());
    const Traits written = marks ? steps.traits_of(steps.marks->marker_code()) : traits;
    verdict = pass(steps, middle, SIZE_MAX, written, starts, state);
    if (marks && (!verdict || !verdict->keeps)) return std::nullopt;
    if (marks) flags = FusedSplitter::kWritesMarker | (traits.is_space ? 0 : flags);
    if (marks && !traits.is_space) {  // An entry cannot say more than that the two go together.
      const auto second = pass(steps, middle, SIZE_MAX, traits, false, state);
      if (!second || !second->keeps || second->starts) return std::nullopt;
    }
  }
  // After a non-ASCII character that is dropped, the cut would have to be checked.
  if (!verdict || (!verdict->keeps && !traits.is_ascii)) return std::nullopt;
  if (!verdict->keeps) return 0;
  const bool follows_word = std::exchange(state.has_word, true);
  return flags | (verdict->starts && follows_word ? FusedSplitter::kStartsWord : 0);
}

bool can_end(const Steps& steps, State state) {
  for (size_t i = 0; i < steps.splits.size(); ++i) {
    if (!steps.splits[i]->finish(state.splits[i])) return false;
  }
  return true;
}

// Fills in `built.classes`, and returns the traits of each class. The first two have none.
std::vector<Traits> classify(const Pipeline& pipeline, const Steps& steps, BuiltSplitter& built) {
  constexpr size_t kFirstClass = FusedSplitter::kEndOfText + 1;
  std::vector<Traits> classes(kFirstClass);
  size_t latest = 0;
  built.classes.assign(FusedSplitter::kCodes, FusedSplitter::kGivesUp);
  for (uint32_t code = 0, before = 0; code < FusedSplitter::kCodes; ++code) {
    if (needs_whole_pipeline(pipeline, code)) continue;
    if (steps.marks && code == steps.marks->marker_code() && code != ' ') continue;
    const auto is_alike = [&](const Split* each) {
      return each->class_of(code) == each->class_of(before);
    };
    if (before < 0x80 || !std::ranges::all_of(steps.splits, is_alike)) {
      const Traits traits = steps.traits_of(code);
      latest = std::find(classes.begin() + kFirstClass, classes.end(), traits) - classes.begin();
      if (latest == classes.size()) classes.push_back(traits);
    }
    built.classes[before = code] = latest;
  }
  return classes;
}

std::optional<Steps> steps_of(const Pipeline& pipeline) {
  constexpr size_t kMostSteps = 8;
  if (pipeline.pre_tokenizers.size() > kMostSteps) return std::nullopt;
  Steps steps;
  for (const auto& step : pipeline.pre_tokenizers) {
    const Split* const split = std::get_if<Split>(&step.action);
    const MarkSpaces* const marks = std::get_if<MarkSpaces>(&step.action);
    if (split != nullptr && split->can_stream()) {
      steps.splits.push_back(split);
    } else if (marks != nullptr && steps.marks == nullptr) {
      steps.marks = marks;
      steps.splits_before_marks = steps.splits.size();
    } else {
      return std::nullopt;
    }
  }
  return steps;
}

}  // namespace

std::optional<BuiltSplitter> build_splitter(const Tables& tables) {
  constexpr size_t kMostEntries = UINT16_MAX >> FusedSplitter::kFlagBits;
  const Pipeline pipeline(tables);
  const std::optional<Steps> steps = steps_of(pipeline);
  if (!steps || needs_whole_pipeline(pipeline, ' ') || needs_whole_pipeline(pipeline, 'a')) {
    return std::nullopt;
  }
  BuiltSplitter built;
  built.marker = steps->marks ? steps->marks->marker_code() : ' ';
  const std::vector<Traits> classes = classify(pipeline, *steps, built);
  const size_t width = built.width = classes.size();

  // A breadth-first search. states[i] has the row after i others and that of giving up.
  std::vector<State> states{{std::vector<Split::Progress>(steps->splits.size())}};
  std::map<State, size_t> rows{{states[0], width}};
  for (size_t done = 0; done < states.size(); ++done) {
    if (width > 256 || (states.size() + 1) * width > kMostEntries) return std::nullopt;
    built.transitions.resize((done + 2) * width);
    uint16_t* const row = &built.transitions[(done + 1) * width];
    row[FusedSplitter::kEndOfText] = can_end(*steps, states[done]);
    for (size_t each = FusedSplitter::kEndOfText + 1; each < width; ++each) {
      State next = states[done];
      const std::optional<uint16_t> flags = read_char(*steps, classes[each], next);
      if (!flags) continue;
      const auto [place, is_new] = rows.emplace(next, (states.size() + 1) * width);
      if (is_new) states.push_back(next);
      row[each] = place->second << FusedSplitter::kFlagBits | *flags;
    }
  }
  return built;
}

}  // namespace tokenloom
