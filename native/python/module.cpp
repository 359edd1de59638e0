// The extension module tokenloom._core. Its Python signatures are in _core.pyi.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include "base/errors.h"
#include "base/tables.h"
#include "python/arrays.h"
#include "python/bindings.h"

namespace nb = nanobind;

namespace {

using namespace tokenloom;

// Sets the exception of _errors.py that has the same row and the same parts.
void raise_row_error(const RowError& error) {
  const nb::module_ errors = nb::module_::import_("tokenloom._errors");
  nb::list parts;
  for (const RowError::Part& part : error.parts) {
    const auto* option = std::get_if<NamedOption>(&part);
    if (option == nullptr) {
      parts.append(std::get<std::string>(part));
    } else if (option->value) {
      parts.append(errors.attr("Option")(option->name, *option->value));
    } else {
      parts.append(errors.attr("Option")(option->name, nb::arg("text") = option->name));
    }
  }
  const bool is_type = dynamic_cast<const RowTypeError*>(&error) != nullptr;
  const nb::object kind = errors.attr(is_type ? "InputTypeError" : "InputError");
  PyErr_SetObject(kind.ptr(), kind(*parts, nb::arg("row") = error.row).ptr());
}

void translate(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const RowError& error) {
    raise_row_error(error);
  }
}

}  // namespace

NB_MODULE(_core, module) {
  nb::set_leak_warnings(false);  // An encoder that is still cached at exit is no leak.
  nb::exception<TableError>(module, "TableError", PyExc_ValueError);
  nb::register_exception_translator(translate);
  python::import_numpy();
  python::bind_constants(module);
  python::bind_builders(module);
  python::bind_engine(module);
  python::bind_decoder(module);
  python::bind_id_lists(module);
  python::bind_masking(module);
  python::bind_packing(module);
  python::bind_reading(module);
  python::bind_sampling(module);
  python::bind_vocabulary(module);
}
