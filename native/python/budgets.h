// Python strings in, and their parts that fit a number of tokens out. The Engine class calls these.
#pragma once

#include <nanobind/nanobind.h>

#include "engine/engine.h"

namespace tokenloom::python {

// What one call of `truncate` or `chunk` wants. _core.pyi describes the fields.
struct Budget {
  nanobind::object rules;  // A BoundaryRules.
  size_t limit;
  size_t template_tokens, template_repeats;
  bool split_special_tokens;
  nanobind::object count;  // None, or a function that counts in place of the engine.
};

nanobind::list truncate_texts(const Engine& engine, unsigned threads, const nanobind::list& texts,
                              const Budget& budget, bool keeps_end);

// For each text, a list of instances of `chunk_class`, which is a named tuple.
nanobind::list chunk_texts(const Engine& engine, unsigned threads, const nanobind::list& texts,
                           const Budget& budget, size_t overlap, nanobind::type_object chunk_class);

void bind_budgets(nanobind::module_& module);

}  // namespace tokenloom::python
