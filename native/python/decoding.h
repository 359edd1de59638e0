// The bindings that turn ids into text.
#pragma once

#include <nanobind/nanobind.h>

namespace tokenloom::python {

void bind_decoder(nanobind::module_& module);
void bind_id_lists(nanobind::module_& module);

}  // namespace tokenloom::python
