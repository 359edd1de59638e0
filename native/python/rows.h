// A layout as Python configures it, and the arrays that it makes.
#pragma once

#include "python/arrays.h"
#include "python/gil.h"
#include "rows/row_plan.h"

namespace tokenloom::python {

struct RowFormat {
  Layout layout;
  bool padded;
  bool attention_mask;
  bool type_ids;

  // Throws ValueError unless there is a template for every sample.
  void check(const Samples& samples) const;
};

// (inputs by name, lengths or row splits, source rows, offsets, word ids, sequence ids).
// Those that were not asked for are None.
nb::tuple make_rows(const RowFormat& format, const RowPlan& plan, bool aligned, unsigned threads);

void bind_rows(nb::module_& module);

}  // namespace tokenloom::python
