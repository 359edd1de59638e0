// The extension module tokenloom._core. Its Python signatures are in _core.pyi.
#include <nanobind/nanobind.h>

#include "base/tables.h"
#include "python/arrays.h"
#include "python/bindings.h"
#include "python/decoding.h"

namespace nb = nanobind;

NB_MODULE(_core, module) {
  nb::set_leak_warnings(false);  // An encoder that is still cached at exit is no leak.
  nb::exception<tokenloom::TableError>(module, "TableError", PyExc_ValueError);
  tokenloom::python::import_numpy();
  tokenloom::python::bind_builders(module);
  tokenloom::python::bind_engine(module);
  tokenloom::python::bind_decoder(module);
  tokenloom::python::bind_id_lists(module);
  tokenloom::python::bind_masking(module);
}
