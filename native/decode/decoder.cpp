#include "decode/decoder.h"

#include <algorithm>

#include "decode/characters.h"

namespace tokenloom::decode {
namespace {

Slot make_slot(std::string_view spelling, uint8_t traits) {
  Slot slot{};
  if ((traits & kUnused) || spelling.size() > sizeof slot.bytes || !is_utf8(spelling)) {
    slot.tag = Slot::kIrregular;
  } else {
    std::ranges::copy(spelling, slot.bytes);
    slot.tag = spelling.size() | (traits & kSpecial ? Slot::kSpecial : 0);
  }
  return slot;
}

}  // namespace

Spellings::Spellings(const Tables& tables, size_t id_count)
    : starts_(tables.array<uint32_t>("starts", id_count + 1)), bytes_(tables.text("bytes")) {
  tables.require(std::ranges::is_sorted(starts_) && starts_.back() == bytes_.size(), "starts");
}

Decoder::Decoder(const Tables& tables)
    : traits(tables.array<uint8_t>("traits")),
      replaces_each_byte(tables.flag("replaces_each_byte")),
      opening_marker(tables.text("opening_marker")) {
  tables.require(is_utf8(opening_marker), "opening_marker");
  if (tables.has("repeat_kinds")) {
    repeat_kinds = tables.array<uint32_t>("repeat_kinds", traits.size());
  }

  const std::vector<Tables> spellings = tables.list("spellings");
  const auto choices = tables.array<uint8_t>("places", places.size());
  for (size_t place = 0; place < places.size(); ++place) {
    tables.require(choices[place] < spellings.size(), "places");
    places[place] = Spellings(spellings[choices[place]], traits.size());
  }

  spells_last_apart = choices[2] != choices[0];

  slots.reserve(traits.size());
  for (size_t id = 0; id < traits.size(); ++id) {
    slots.push_back(make_slot(spell(id, false, false), traits[id]));
  }

  for (const Tables& edit : tables.list("edits")) edits.emplace_back(edit);
  edits_before_clean_up = edits.size();
  for (const Tables& edit : tables.list("clean_up")) edits.emplace_back(edit);
}

std::string Decoder::bytes_of(size_t id) const {
  if (traits[id] & kUnused) return {};
  std::string bytes(spell(id, false, false));
  for (const Edit& edit : std::span(edits).first(edits_before_clean_up)) {
    Edit::Progress progress;
    if (!edit.strips()) edit.apply(bytes, progress, /*is_last=*/true);
  }
  return bytes;
}

}  // namespace tokenloom::decode
