#include "python/budgets.h"

#include <cstdio>

#include "budget/budget.h"
#include "engine/jobs.h"
#include "python/gil.h"
#include "python/held_tables.h"
#include "python/texts.h"

namespace tokenloom::python {
namespace {

// A thread of the pool is woken for each so much work.
constexpr size_t kLeastWorkPerThread = 12 << 10;

struct HeldRules {
  explicit HeldRules(const nb::dict& given) : tables(given), rules(tables.view()) {}

  HeldTables tables;
  budget::BoundaryRules rules;
};

nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

nb::object string_of(const Source& text) {
  return checked(PyUnicode_FromKindAndData(text.unit_bytes(), text.data, text.size));
}

RowError does_not_fit(size_t row, const budget::DoesNotFit& fault, size_t limit) {
  char code[16];
  std::snprintf(code, sizeof code, "U+%04X", fault.code);
  return RowError(
      row, {"the character " + std::string(code) + " at index " + std::to_string(fault.place) +
                " takes " + std::to_string(fault.tokens) + " tokens, but a chunk has room for " +
                std::to_string(limit) + "; raise ",
            NamedOption{"max_tokens"}});
}

// The result of `divide(counter, rules, text)` for each text. Threads take whole texts, unless
// there is only one.
template <typename Divide>
auto divide_each(const Engine& engine, unsigned threads, const CallTexts& call,
                 const Budget& budget, Divide divide) {
  const std::span<const Source> texts = call.texts();
  const auto& rules = nb::cast<const HeldRules&>(budget.rules).rules;
  budget::Counter counter{engine,
                          {false, budget.split_special_tokens, texts.size() == 1 ? threads : 1}};
  std::optional<GilRelease> release;
  if (budget.count.is_none()) {
    release.emplace(call.work());
  } else {
    threads = 1;
    counter.replacement = [&](const Source& text) {
      return nb::cast<size_t>(budget.count(string_of(text)));
    };
  }
  std::vector<decltype(divide(counter, rules, texts[0]))> results(texts.size());
  // A job is several texts, as taking one costs about as much as dividing a short text.
  const size_t per_job = std::clamp<size_t>(texts.size() / threads / 16, 1, 64);
  run_jobs((texts.size() + per_job - 1) / per_job,
           std::min<size_t>(threads, call.work() / kLeastWorkPerThread), [&](size_t job, unsigned) {
             for (size_t row = job * per_job; row < std::min((job + 1) * per_job, texts.size());
                  ++row) {
               try {
                 results[row] = divide(counter, rules, texts[row]);
               } catch (const IndexedTextError& error) {
                 throw RowError(row, {error.what()});
               } catch (const budget::DoesNotFit& fault) {
                 throw does_not_fit(row, fault, budget.limit);
               }
             }
           });
  return results;
}

CallTexts take_texts(const nb::list& texts) {
  return CallTexts(nb::make_tuple(texts), std::nullopt, std::nullopt, Position::kRowStart);
}

}  // namespace

nb::list truncate_texts(const Engine& engine, unsigned threads, const nb::list& texts,
                        const Budget& budget, bool keeps_end) {
  const CallTexts call = take_texts(texts);
  const auto parts = divide_each(engine, threads, call, budget, [&](auto&... given) {
    return budget::truncate(given..., budget.limit, keeps_end);
  });
  nb::list kept;
  for (size_t row = 0; row < parts.size(); ++row) {
    kept.append(string_of(call.texts()[row].slice(parts[row].begin, parts[row].end)));
    check_signals();
  }
  return kept;
}

nb::list chunk_texts(const Engine& engine, unsigned threads, const nb::list& texts,
                     const Budget& budget, size_t overlap, nb::type_object chunk_class) {
  auto* const type = reinterpret_cast<PyTypeObject*>(chunk_class.ptr());
  if (!PyType_IsSubtype(type, &PyTuple_Type)) throw nb::type_error("expected a named tuple");
  const CallTexts call = take_texts(texts);
  const auto parts = divide_each(engine, threads, call, budget, [&](auto&... given) {
    return budget::chunk(given..., budget.limit, overlap);
  });
  nb::list rows;
  for (size_t row = 0; row < parts.size(); ++row) {
    nb::list chunks;
    for (const auto [begin, end, tokens] : parts[row]) {
      const nb::tuple fields =
          nb::make_tuple(string_of(call.texts()[row].slice(begin, end)), begin, end,
                         budget.template_tokens + budget.template_repeats * tokens);
      chunks.append(checked(PyTuple_Type.tp_new(type, nb::make_tuple(fields).ptr(), nullptr)));
      check_signals();
    }
    rows.append(chunks);
  }
  return rows;
}

void bind_budgets(nb::module_& module) {
  nb::class_<HeldRules>(module, "BoundaryRules").def(nb::init<const nb::dict&>());
  nb::class_<Budget>(module, "Budget")
      .def(nb::init<nb::object, size_t, size_t, size_t, bool, nb::object>(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  nb::dict roles;
  roles["space"] = int(budget::kSpace);
  roles["line_end"] = int(budget::kLineEnd);
  roles["paragraph_end"] = int(budget::kParagraphEnd);
  roles["stop"] = int(budget::kStop);
  roles["unspaced_stop"] = int(budget::kUnspacedStop);
  roles["unspaced_comma"] = int(budget::kUnspacedComma);
  roles["closer"] = int(budget::kCloser);
  module.attr("BOUNDARY_ROLES") = roles;
}

}  // namespace tokenloom::python
