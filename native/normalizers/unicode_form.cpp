#include "normalizers/unicode_form.h"

#include <utility>

namespace tokenloom {
namespace {

namespace hangul {
constexpr uint32_t kSyllable = 0xAC00, kLead = 0x1100, kVowel = 0x1161, kTail = 0x11A7;
constexpr uint32_t kLeads = 19, kVowels = 21, kTails = 28;  // Tail 0 is "no tail".
constexpr uint32_t kSyllables = kLeads * kVowels * kTails;

uint32_t composite(uint32_t first, uint32_t second) {
  if (first - kLead < kLeads && second - kVowel < kVowels) {
    return kSyllable + ((first - kLead) * kVowels + second - kVowel) * kTails;
  }
  const bool lacks_tail = first - kSyllable < kSyllables && (first - kSyllable) % kTails == 0;
  return lacks_tail && second - kTail - 1 < kTails - 1 ? first + second - kTail : 0;
}
}  // namespace hangul

bool is_scalar_value(uint32_t code) { return code < kCodePoints && code - 0xD800 >= 0x800; }

}  // namespace

UnicodeForm::UnicodeForm(const Tables& tables)
    : decompositions_(take_strings(tables, "decompositions")),
      compositions_(tables.array<Composition>("compositions")) {
  properties_ = take_map<Properties>(tables, "properties", [&](Properties properties) {
    return properties.decomposition <= decompositions_.size();
  });
  for (size_t i = 0; i < decompositions_.size(); ++i) {
    const Bytes parts = decompositions_[i];
    tables.require(utf8::is_valid(parts.data(), parts.size()), "decompositions");
  }
  tables.require(std::ranges::all_of(compositions_, is_scalar_value, &Composition::composite),
                 "compositions");
}

// Only the segments that fail Unicode's quick check are taken apart.
template <bool Aligned>
TextView<Aligned> UnicodeForm::apply(TextView<Aligned> text, Text<Aligned>& scratch,
                                     Context&) const {
  Editor<Aligned> editor(text, scratch);
  Buffer<Item> items;
  size_t segment = 0;
  uint8_t previous_class = 0;
  InterruptCheck interrupts;
  for (size_t at = 0; at < text.size; interrupts.reach(at)) {
    const auto [code, bytes] = text.char_at(at);
    const Properties properties = properties_[code];
    if (properties.opens_segment()) segment = at;
    at += bytes;
    const uint8_t before = std::exchange(previous_class, properties.combining_class);
    const bool disordered = previous_class != 0 && previous_class < before;
    if (!properties.may_change() && !disordered) [[likely]]
      continue;

    at = segment_end(text.bytes(), at);
    decompose(text.slice(segment, at).bytes(), items);
    reorder(items);
    if (!compositions_.empty()) compose(items);
    write(items, text.slice(segment, at), editor.replace(segment, at));
  }
  return editor.finish();
}

size_t UnicodeForm::segment_end(Bytes text, size_t at) const {
  for (InterruptCheck interrupts(at); at < text.size(); interrupts.reach(at)) {
    const utf8::Char next = utf8::read(text.data() + at);
    if (properties_[next.code].opens_segment()) break;
    at += next.bytes;
  }
  return at;
}

void UnicodeForm::decompose(Bytes segment, Buffer<Item>& items) const {
  using namespace hangul;
  const auto add = [&](uint32_t code, bool first) {
    items.push_back({code, first, properties_[code].combining_class});
  };
  items.clear();
  InterruptCheck interrupts;
  for (size_t at = 0; at < segment.size(); interrupts.reach(at)) {
    const auto [code, bytes] = utf8::read(segment.data() + at);
    at += bytes;
    if (const uint32_t syllable = code - kSyllable; syllable < kSyllables) {
      add(kLead + syllable / (kVowels * kTails), true);
      add(kVowel + syllable / kTails % kVowels, false);
      if (syllable % kTails != 0) add(kTail + syllable % kTails, false);
    } else if (const uint16_t entry = properties_[code].decomposition; entry != 0) {
      const Bytes parts = decompositions_[entry - 1];
      for (size_t i = 0; i < parts.size(); i += utf8::length_from_lead(parts[i])) {
        add(utf8::read(parts.data() + i).code, i == 0);
      }
    } else {
      add(code, true);
    }
  }
}

void UnicodeForm::reorder(Buffer<Item>& items) {
  const auto is_starter = [](const Item& item) { return item.combining_class == 0; };
  for (Item* run = items.begin(); run != items.end();) {
    run = std::find_if_not(run, items.end(), is_starter);
    const std::span marks(run, std::find_if(run, items.end(), is_starter));
    if (!std::ranges::is_sorted(marks, {}, &Item::combining_class)) {
      InterruptCheck interrupts;
      size_t comparisons = 0;
      std::ranges::stable_sort(marks, [&](const Item& a, const Item& b) {
        interrupts.reach(++comparisons);
        return a.combining_class < b.combining_class;
      });
    }
    run += marks.size();
  }
}

void UnicodeForm::compose(Buffer<Item>& items) const {
  Item* out = items.begin();
  Item* starter = nullptr;
  InterruptCheck interrupts;
  for (const Item item : items) {
    interrupts.reach(out - items.begin());
    const bool reaches_starter =
        starter != nullptr &&
        (out - 1 == starter || out[-1].combining_class < item.combining_class);
    if (reaches_starter && properties_[item.code].combines_backward()) {
      if (const uint32_t code = composite(starter->code, item.code)) {
        starter->code = code;
        starter->sources += item.sources;
        continue;
      }
    }
    if (item.combining_class == 0) starter = out;
    *out++ = item;
  }
  items.set_end(out);
}

// 0 if the two do not compose.
uint32_t UnicodeForm::composite(uint32_t first, uint32_t second) const {
  const auto parts = [](const Composition& c) { return std::pair(c.first, c.second); };
  const auto found = std::ranges::lower_bound(compositions_, std::pair(first, second), {}, parts);
  if (found != compositions_.end() && parts(*found) == std::pair(first, second)) {
    return found->composite;
  }
  return hangul::composite(first, second);
}

template <bool Aligned>
void UnicodeForm::write(const Buffer<Item>& items, TextView<Aligned> segment, Text<Aligned>& out) {
  size_t next = 0;
  InterruptCheck interrupts;
  for (const Item& item : items) {
    interrupts.reach(&item - items.begin());
    const size_t source = item.sources == 0 && next > 0 ? next - 1 : next;
    out.append(item.code, segment.span_at(std::min(source, segment.size - 1)));
    for (size_t i = 0; Aligned && i < item.sources && next < segment.size; ++i) {
      next += utf8::length_from_lead(segment.data[next]);
    }
  }
}

template TextView<false> UnicodeForm::apply(TextView<false>, Text<false>&, Context&) const;
template TextView<true> UnicodeForm::apply(TextView<true>, Text<true>&, Context&) const;

}  // namespace tokenloom
