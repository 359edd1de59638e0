// The parts of the module. Each adds its names to it.
#pragma once

#include <nanobind/nanobind.h>

namespace tokenloom::python {

void bind_builders(nanobind::module_& module);
void bind_constants(nanobind::module_& module);
void bind_engine(nanobind::module_& module);
void bind_masking(nanobind::module_& module);

}  // namespace tokenloom::python
