// The table builders. Each reads its arguments from tables and returns plain arrays.
#include "builders/builders.h"

#include "engine/source.h"
#include "python/arrays.h"
#include "python/bindings.h"
#include "python/held_tables.h"
#include "python/texts.h"

namespace tokenloom::python {
namespace {

// The items' bytes, as an array of `Element`.
template <typename Element, typename T>
nb::object to_array(const std::vector<T>& items) {
  return copy_to_array<Element, T>(items, {items.size() * sizeof(T) / sizeof(Element)});
}

nb::dict pack_strings(const nb::list& strings) {
  const CallTexts texts(nb::make_tuple(strings), {}, {}, Position::kRowStart);
  Buffer<uint8_t> bytes;
  Buffer<uint32_t> splits(1, 0);
  for (const Source& text : texts.texts()) {
    text.append_utf8(bytes);
    if (bytes.size() > kLongestText) throw std::invalid_argument("a vocabulary is past 2 GiB");
    splits.push_back(bytes.size());
  }
  nb::dict packed;
  packed["bytes"] = move_to_array<uint8_t>(bytes, {bytes.size()});
  packed["splits"] = move_to_array<uint32_t>(splits, {splits.size()});
  return packed;
}

nb::object trie(const Tables& tables) {
  const Strings keys = take_strings(tables, "keys");
  return to_array<uint32_t>(build_trie(keys, tables.array<uint32_t>("values", keys.size())));
}

nb::object word_slots(const Tables& tables) {
  return to_array<uint32_t>(build_word_slots(take_strings(tables, "words")));
}

nb::object merge_rules(const Tables& tables) {
  return to_array<uint32_t>(resolve_merges(WordIndex::take(tables.scope("vocabulary")),
                                           take_strings(tables, "parts"),
                                           tables.text("prefix").size()));
}

nb::object merge_table(const Tables& tables) {
  const BuiltMerges built = build_merge_table(tables.array<MergeRule>("rules"));
  return nb::make_tuple(to_array<uint16_t>(built.pilots), to_array<uint64_t>(built.slots));
}

nb::object whole_chars(const Tables& tables) {
  const BuiltWholeChars built =
      build_whole_chars(MergeTable::take(tables.scope("merges")), tables.array<MergeRule>("rules"),
                        tables.array<uint32_t>("byte_ids", 256), tables.array<TokenEdges>("edges"),
                        tables.array<uint32_t>("code_points"));
  return nb::make_tuple(to_array<uint64_t>(built.chars), to_array<uint64_t>(built.sets));
}

nb::object neighbours(const Tables& tables) {
  std::vector<Neighbours> built(1);
  add_neighbours(take_strings(tables, "tokens"), built[0]);
  return to_array<uint64_t>(built);
}

template <auto kBuild>
nb::object build(const nb::dict& tables) {
  return kBuild(HeldTables(tables).view());
}

}  // namespace

void bind_builders(nb::module_& module) {
  module.def("pack_strings", pack_strings);
  module.def("build_trie", build<trie>);
  module.def("build_word_slots", build<word_slots>);
  module.def("resolve_merges", build<merge_rules>);
  module.def("build_merge_table", build<merge_table>);
  module.def("build_whole_chars", build<whole_chars>);
  module.def("build_neighbours", build<neighbours>);
}

}  // namespace tokenloom::python
