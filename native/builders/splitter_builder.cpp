#include <map>

#include "builders/builders.h"
#include "pipeline/fused_splitter.h"

namespace tokenloom {
namespace {

using Splits = std::vector<const Split*>;

// All that the steps can tell about a character: its class in each, and whether it is ASCII.
using Traits = std::vector<uint8_t>;

struct State {
  std::vector<Split::Progress> steps;
  bool has_word = false;

  auto operator<=>(const State&) const = default;
};

// Whether the character could matter to anything but the Split steps' automata.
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

// Passes a character down the steps. Returns the entry's flags, or nothing to give up.
std::optional<uint16_t> read_char(const Splits& splits, const Traits& traits, State& state) {
  bool starts = false;
  for (size_t i = 0; i < splits.size(); ++i) {
    if (starts && !splits[i]->finish(state.steps[i])) return std::nullopt;
    const std::optional<Split::Verdict> verdict = splits[i]->read(state.steps[i], traits[i]);
    if (!verdict) return std::nullopt;
    // After a non-ASCII character that is dropped, the cut would have to be checked.
    if (!verdict->keeps) return traits.back() ? std::optional<uint16_t>(0) : std::nullopt;
    starts = verdict->starts;
  }
  const bool follows_word = std::exchange(state.has_word, true);
  return FusedSplitter::kKeepsChar | (starts && follows_word ? FusedSplitter::kStartsWord : 0);
}

bool can_end(const Splits& splits, State state) {
  for (size_t i = 0; i < splits.size(); ++i) {
    if (!splits[i]->finish(state.steps[i])) return false;
  }
  return true;
}

// Fills in `built.classes`, and returns the traits of each class. The first two have none.
std::vector<Traits> classify(const Pipeline& pipeline, const Splits& splits, BuiltSplitter& built) {
  std::vector<Traits> classes(FusedSplitter::kEndOfText + 1);
  Traits traits(splits.size() + 1);
  size_t latest = FusedSplitter::kGivesUp;
  built.classes.assign(FusedSplitter::kCodes, FusedSplitter::kGivesUp);
  for (uint32_t code = 0; code < FusedSplitter::kCodes; ++code) {
    if (needs_whole_pipeline(pipeline, code)) continue;
    for (size_t i = 0; i < splits.size(); ++i) traits[i] = splits[i]->class_of(code);
    traits.back() = code < 0x80;
    if (classes[latest] != traits) latest = std::ranges::find(classes, traits) - classes.begin();
    if (latest == classes.size()) classes.push_back(traits);
    built.classes[code] = latest;
  }
  return classes;
}

}  // namespace

std::optional<BuiltSplitter> build_splitter(const Tables& tables) {
  constexpr size_t kMostSteps = 8, kMostEntries = UINT16_MAX >> FusedSplitter::kFlagBits;
  const Pipeline pipeline(tables);
  Splits splits;
  for (const auto& step : pipeline.pre_tokenizers) {
    splits.push_back(std::get_if<Split>(&step.action));
    if (splits.back() == nullptr || !splits.back()->can_stream()) return std::nullopt;
  }
  if (splits.size() > kMostSteps || needs_whole_pipeline(pipeline, ' ') ||
      needs_whole_pipeline(pipeline, 'a')) {
    return std::nullopt;
  }
  BuiltSplitter built;
  const std::vector<Traits> classes = classify(pipeline, splits, built);
  const size_t width = built.width = classes.size();

  // A breadth-first search. states[i] has the row after i others and that of giving up.
  std::vector<State> states{{std::vector<Split::Progress>(splits.size())}};
  std::map<State, size_t> rows{{states[0], width}};
  for (size_t done = 0; done < states.size(); ++done) {
    if (width > 256 || (states.size() + 1) * width > kMostEntries) return std::nullopt;
    built.transitions.resize((done + 2) * width);
    uint16_t* const row = &built.transitions[(done + 1) * width];
    row[FusedSplitter::kEndOfText] = can_end(splits, states[done]);
    for (size_t each = FusedSplitter::kEndOfText + 1; each < width; ++each) {
      State next = states[done];
      const std::optional<uint16_t> flags = read_char(splits, classes[each], next);
      if (!flags) continue;
      const auto [place, is_new] = rows.emplace(next, (states.size() + 1) * width);
      if (is_new) states.push_back(next);
      row[each] = place->second << FusedSplitter::kFlagBits | *flags;
    }
  }
  return built;
}

}  // namespace tokenloom
