// The Engine class: texts in, ragged tokens or finished rows out, each in one call.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <structmember.h>

#include "engine/segments.h"
#include "python/bindings.h"
#include "python/budgets.h"
#include "python/held_tables.h"
#include "python/rows.h"
#include "python/texts.h"

namespace tokenloom::python {
namespace {

using namespace nb::literals;

// A longer string takes an ordinary call, whose setting up then matters little.
constexpr Py_ssize_t kMostShortChars = 4096;

// How one call wants its texts tokenized. A new option of a call becomes a field here.
struct Request {
  bool align;
  bool split_special_tokens;
  Position position;  // Whether each text starts a row, or follows an added token.
};

void bind_request(nb::module_& module) {
  const auto init = [](Request* self, bool align, bool split_special_tokens, bool follows_token) {
    new (self) Request{align, split_special_tokens,
                       follows_token ? Position::kAfterToken : Position::kRowStart};
  };
  nb::class_<Request>(module, "Request")
      .def("__init__", init, nb::kw_only(), "align"_a = false, "split_special_tokens"_a = false,
           "follows_token"_a = false)
      .def_ro("align", &Request::align)
      .def_ro("split_special_tokens", &Request::split_special_tokens)
      .def("with_align", [](Request request, bool align) {
        request.align = align;
        return request;
      });
}

const InstructionSet* instruction_set_named(const std::optional<std::string>& name) {
  if (!name) return nullptr;
  const auto found = std::ranges::find(instruction_sets(), *name, &InstructionSet::name);
  if (found == instruction_sets().end()) throw std::invalid_argument("no instruction set " + *name);
  return &*found;
}

// Gives each segment's first token the span that it has at the start of a row.
void fix_first_spans(Ragged& ragged) {
  TokenArrays& tokens = ragged.tokens;
  for (size_t row = 0; row < ragged.rows(); ++row) {
    const int64_t first = ragged.row_splits[row];
    if (first == ragged.row_splits[row + 1]) continue;
    tokens.spans[first] =
        with_space_fix(tokens.spans[first], std::exchange(tokens.space_fixes[first], 0));
  }
}

class BoundEngine {
 public:
  BoundEngine(const nb::dict& tables, const std::optional<std::string>& instruction_set,
              unsigned threads)
      : tables_(tables),
        engine_(tables_.view(), instruction_set_named(instruction_set)),
        threads_(std::max(threads, 1u)) {}

  // (ids, segment splits, alignment), where that is None or (offsets, word ids, space_fixes).
  nb::tuple tokenize(const nb::tuple& columns, const OptionalSplits& sample_splits,
                     const OptionalSplits& word_splits, const Request& request) const {
    const CallTexts texts(columns, sample_splits, word_splits, request.position);
    Ragged ragged = without_gil(texts, [&] {
      Ragged found =
          tokenize_segments(engine_, {texts.texts(), texts.word_splits()}, options(request));
      if (found.aligned) fix_first_spans(found);
      return found;
    });
    TokenArrays& tokens = ragged.tokens;
    const size_t count = tokens.size();
    nb::object alignment = nb::none();
    if (ragged.aligned) {
      alignment = nb::make_tuple(move_to_array<int32_t>(tokens.spans, {count, 2}),
                                 move_to_array<int32_t>(tokens.words, {count}),
                                 move_to_array<uint8_t>(tokens.space_fixes, {count}));
    }
    return nb::make_tuple(move_to_array<int32_t>(tokens.ids, {count}),
                          move_to_array<int64_t>(ragged.row_splits, {ragged.row_splits.size()}),
                          alignment);
  }

  nb::object ids_of(nb::handle string) const {
    nb::object ids;
    const Source text = source_of(string.ptr(), Position::kRowStart);
    std::optional<GilRelease> release(std::in_place, work_of(text));
    engine_.tokenize_one(text, [&](std::span<const int32_t> found) {
      release.reset();
      ids = copy_to_array<int32_t>(found, {found.size()});
    });
    return ids;
  }

  // The number of tokens in each text of one column.
  nb::object count(nb::handle column, const Request& request) const {
    const CallTexts texts(nb::make_tuple(column), std::nullopt, std::nullopt, request.position);
    const Buffer<int64_t> splits =
        without_gil(texts, [&] { return engine_.count(texts.texts(), options(request)); });
    int64_t* counts;
    nb::object array = new_array<int64_t>({texts.texts().size()}, counts);
    for (size_t row = 0; row + 1 < splits.size(); ++row)
      counts[row] = splits[row + 1] - splits[row];
    return array;
  }

  // Gives None for a long string, and after any fault, which `count` then reports.
  std::optional<size_t> count_short(const nb::str& string) const try {
    if (PyUnicode_GET_LENGTH(string.ptr()) > kMostShortChars) return std::nullopt;
    const Source text = source_of(string.ptr(), Position::kRowStart);
    const GilRelease release(work_of(text));
    return engine_.count_one(text, false);
  } catch (const IndexedTextError&) {
    return std::nullopt;
  }

  nb::list truncate(const nb::list& texts, const Budget& budget, bool keeps_end) const {
    return truncate_texts(engine_, threads_, texts, budget, keeps_end);
  }

  nb::list chunk(const nb::list& texts, const Budget& budget, size_t overlap,
                 nb::type_object chunk_class) const {
    return chunk_texts(engine_, threads_, texts, budget, overlap, chunk_class);
  }

  nb::tuple encode(const nb::tuple& columns, const OptionalSplits& sample_splits,
                   const OptionalSplits& word_splits, const Request& request,
                   const RowFormat& format) const {
    const CallTexts texts(columns, sample_splits, word_splits, request.position);
    format.check(texts.samples());
    const SegmentedTexts input{texts.texts(), texts.word_splits()};
    const TokenizeOptions how = options(request);
    std::optional<Segments> segments;
    // Short texts keep the GIL, yet can have a billion windows, so Ctrl-C must be checked here.
    std::optional<InterruptScope> interrupts;
    if (format.layout.overlap != Layout::kNoWindows) interrupts.emplace(check_signals);
    const RowPlan plan = without_gil(texts, [&] {
      segments.emplace(engine_, input, texts.samples(), format.layout, how);
      return RowPlan(format.layout, texts.samples(), segments->views());
    });
    return make_rows(format, plan, how.aligned, threads_);
  }

 private:
  TokenizeOptions options(const Request& request) const {
    return {request.align, request.split_special_tokens, threads_};
  }

  template <typename Work>
  static std::invoke_result_t<Work> without_gil(const CallTexts& texts, Work work) {
    try {
      const GilRelease release(texts.work());
      return work();
    } catch (const IndexedTextError& error) {
      throw RowError(texts.sample_of_text(error.text), {error.what()});
    }
  }

  HeldTables tables_;
  Engine engine_;
  unsigned threads_;
};

// One short string to its Tokens object. Setting up `tokenize`, building that object in Python, and
// even nanobind's dispatch each take about as long as the tokenizing, so this uses none of them.
struct ShortTextTokenizer {
  const BoundEngine& engine;
  nb::object engine_owner, tokens_class, ids_slot;
  std::vector<std::pair<nb::object, nb::object>> fixed;  // The other slots, and their values.

  // Gives None for a longer string, and after any error, which an ordinary call then reports.
  static PyObject* call(PyObject* capsule, PyObject* text) noexcept try {
    if (!PyUnicode_Check(text) || PyUnicode_GET_LENGTH(text) > kMostShortChars) Py_RETURN_NONE;
    const auto& self = *static_cast<ShortTextTokenizer*>(PyCapsule_GetPointer(capsule, nullptr));
    const nb::object ids = self.engine.ids_of(text);
    auto* type = reinterpret_cast<PyTypeObject*>(self.tokens_class.ptr());
    PyObject* tokens = type->tp_alloc(type, 0);
    if (tokens == nullptr) return nullptr;
    PyMemberDescr_Type.tp_descr_set(self.ids_slot.ptr(), tokens, ids.ptr());
    for (const auto& [slot, value] : self.fixed) {
      PyMemberDescr_Type.tp_descr_set(slot.ptr(), tokens, value.ptr());
    }
    return tokens;
  } catch (nb::python_error& error) {  // From a signal handler, or for want of memory.
    error.restore();
    return nullptr;
  } catch (const std::exception&) {
    Py_RETURN_NONE;
  }

  static nb::object make(const BoundEngine& engine, nb::type_object tokens_class,
                         nb::object ids_slot, decltype(fixed) fixed) {
    static PyMethodDef definition{"tokenize_short", call, METH_O, nullptr};
    const nb::capsule self(
        new ShortTextTokenizer{engine, nb::find(engine), tokens_class, ids_slot, std::move(fixed)},
        [](void* held) noexcept { delete static_cast<ShortTextTokenizer*>(held); });
    return nb::steal(PyCFunction_New(&definition, self.ptr()));
  }
};

// A descriptor that reads the same slot as this one, as fast, but refuses to write it.
nb::object read_only(nb::handle slot) {
  if (!slot.type().is(nb::handle(&PyMemberDescr_Type))) throw nb::type_error("expected a slot");
  const auto* given = reinterpret_cast<PyMemberDescrObject*>(slot.ptr());
  auto* member = new PyMemberDef(*given->d_member);  // It lives as long as the class: for good.
  member->flags |= READONLY;
  return nb::steal(PyDescr_NewMember(PyDescr_TYPE(given), member));
}

}  // namespace

void bind_engine(nb::module_& module) {
  bind_texts(module);
  bind_rows(module);
  bind_request(module);
  bind_budgets(module);
  nb::class_<BoundEngine>(module, "Engine")
      .def(nb::init<const nb::dict&, const std::optional<std::string>&, unsigned>(), "tables"_a,
           "instruction_set"_a.none(), "threads"_a)
      .def("tokenize", &BoundEngine::tokenize, "columns"_a, "sample_splits"_a.none(),
           "word_splits"_a.none(), "request"_a)
      .def("short_text_tokenizer", ShortTextTokenizer::make)
      .def("count", &BoundEngine::count)
      .def("count_short", &BoundEngine::count_short)
      .def("truncate", &BoundEngine::truncate)
      .def("chunk", &BoundEngine::chunk)
      .def("encode", &BoundEngine::encode, "columns"_a, "sample_splits"_a.none(),
           "word_splits"_a.none(), "request"_a, "format"_a);
  module.def("read_only", read_only);
  module.def("instruction_sets", [] {
    std::vector<std::string_view> names;
    for (const InstructionSet& set : instruction_sets()) names.push_back(set.name);
    return names;
  });
  module.def("normalize", [](const nb::dict& tables, const std::vector<std::string>& texts) {
    return normalize(HeldTables(tables).view(), texts);
  });
}

}  // namespace tokenloom::python
