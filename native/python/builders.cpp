// The table builders. Each reads its arguments from tables and returns plain arrays.
#include "builders/builders.h"

#include <nanobind/stl/string_view.h>

#include "builders/counted_strings.h"
#include "builders/json_entries.h"
#include "builders/last_merges.h"
#include "engine/source.h"
#include "python/arrays.h"
#include "python/bindings.h"
#include "python/held_tables.h"
#include "python/texts.h"
#include "shared/utf8.h"

namespace tokenloom::python {
namespace {

// The items' bytes, as an array of `Element`.
template <typename Element, typename T>
nb::object to_array(const std::vector<T>& items) {
  return copy_to_array<Element, T>(items, {items.size() * sizeof(T) / sizeof(Element)});
}

template <typename T>
nb::object to_array(Buffer<T>& items) {
  return move_to_array<T>(items, {items.size()});
}

// Calls `visit` with the bytes from each start to its end.
template <typename Visit>
void for_each_range(const Tables& tables, Visit visit) {
  const Bytes bytes = tables.array<uint8_t>("bytes");
  const auto starts = tables.array<uint32_t>("starts");
  const auto ends = tables.array<uint32_t>("ends", starts.size());
  for (size_t i = 0; i < starts.size(); ++i) {
    tables.require(starts[i] <= ends[i] && ends[i] <= bytes.size(), "ends");
    visit(bytes.subspan(starts[i], ends[i] - starts[i]));
  }
}

nb::object join_ranges(const Tables& tables) {
  Buffer<uint8_t> joined;
  for_each_range(tables, [&](Bytes range) { joined.append(range.data(), range.size()); });
  return to_array(joined);
}

// Whether the splits cover all the bytes, in order, and each string is UTF-8.
nb::object are_utf8_strings(const Tables& tables) {
  const Bytes bytes = tables.array<uint8_t>("bytes");
  const auto splits = tables.array<uint32_t>("splits");
  const auto starts_char = [&](uint32_t at) {
    return at == bytes.size() || !utf8::is_continuation(bytes[at]);
  };
  return nb::bool_(!splits.empty() && splits.front() == 0 && splits.back() == bytes.size() &&
                   std::ranges::is_sorted(splits) && std::ranges::all_of(splits, starts_char) &&
                   utf8::is_valid(bytes.data(), bytes.size()));
}

// Finds where pieces stand in a vocabulary. -1 means nowhere.
class PieceIndex {
 public:
  explicit PieceIndex(const nb::dict& tables)
      : tables_(tables), index_(WordIndex::take(tables_.view())) {}

  int32_t place_of(const nb::bytes& piece) const {
    return find({static_cast<const uint8_t*>(piece.data()), piece.size()});
  }

  nb::object places_of(const nb::dict& ranges) const {
    Buffer<int32_t> places;
    for_each_range(HeldTables(ranges).view(), [&](Bytes piece) { places.push_back(find(piece)); });
    return to_array(places);
  }

 private:
  int32_t find(Bytes piece) const {
    return index_.slots[index_.locate(piece, hash_bytes(piece.data(), piece.size()))].entry - 1;
  }

  HeldTables tables_;
  WordIndex index_;
};

nb::object scan_json(const Input<uint8_t>& json, std::string_view form) {
  if (json.size() > kLongestText) throw std::invalid_argument("a vocabulary is past 2 GiB");
  std::optional<JsonEntries> found = scan_json_entries(span_of(json), form);
  if (!found) return nb::none();
  return nb::make_tuple(to_array(found->bytes), to_array(found->splits),
                        move_to_array<int64_t>(found->significands, {found->significands.size()}),
                        to_array(found->exponents), found->end);
}

nb::object scan_counted(const Input<uint8_t>& input, uint64_t count) {
  if (input.size() > kLongestText) throw std::invalid_argument("a vocabulary is past 2 GiB");
  std::optional<CountedStrings> found = scan_counted_strings(span_of(input), count);
  if (!found) return nb::none();
  return nb::make_tuple(to_array(found->bytes), to_array(found->splits));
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
  packed["bytes"] = to_array(bytes);
  packed["splits"] = to_array(splits);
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
                                           tables.array<MergeParts>("parts"),
                                           tables.text("prefix").size()));
}

nb::object last_merges(const Tables& tables) {
  return to_array<uint32_t>(find_last_merges(take_strings(tables, "tokens")));
}

nb::object merge_table(const Tables& tables) {
  const BuiltMerges built =
      build_merge_table(tables.array<MergeRule>("rules"), tables.integer("id_count", 0, kIdLimit),
                        tables.flag("ranks_are_ids"));
  return nb::make_tuple(to_array<uint64_t>(built.slots), built.homes, built.multiplier);
}

nb::object merged_words(const Tables& tables) {
  const auto symbols = tables.array<uint32_t>("symbols"), splits = tables.array<uint32_t>("splits");
  tables.require(
      std::ranges::is_sorted(splits) && (splits.empty() || splits.back() <= symbols.size()),
      "splits");
  return to_array<uint32_t>(merge_words(MergeTable::take(tables.scope("merges")), symbols, splits));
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

nb::object seeds(const Tables& tables) {
  return to_array<uint64_t>(build_seeds(tables, take_strings(tables, "candidates")));
}

nb::object splitter(const Tables& tables) {
  const std::optional<BuiltSplitter> built = build_splitter(tables);
  if (!built) return nb::none();
  return nb::make_tuple(to_array<uint8_t>(built->classes), to_array<uint16_t>(built->transitions),
                        built->width, built->marker);
}

template <auto kBuild>
nb::object build(const nb::dict& tables) {
  return kBuild(HeldTables(tables).view());
}

}  // namespace

void bind_builders(nb::module_& module) {
  nb::class_<PieceIndex>(module, "PieceIndex")
      .def(nb::init<const nb::dict&>())
      .def("place_of", &PieceIndex::place_of)
      .def("places_of", &PieceIndex::places_of);
  module.def("scan_json", scan_json);
  module.def("scan_counted_strings", scan_counted);
  module.def("are_utf8_strings", build<are_utf8_strings>);
  module.def("join_ranges", build<join_ranges>);
  module.def("pack_strings", pack_strings);
  module.def("build_trie", build<trie>);
  module.def("build_word_slots", build<word_slots>);
  module.def("resolve_merges", build<merge_rules>);
  module.def("find_last_merges", build<last_merges>);
  module.def("build_merge_table", build<merge_table>);
  module.def("merge_words", build<merged_words>);
  module.def("build_seeds", build<seeds>);
  module.def("build_splitter", build<splitter>);
  module.def("build_whole_chars", build<whole_chars>);
  module.def("build_neighbours", build<neighbours>);
}

}  // namespace tokenloom::python
