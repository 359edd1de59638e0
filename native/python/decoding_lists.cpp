// Copies Python lists of ids into flat arrays, many times faster than NumPy reads them.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>

#include "python/bindings.h"

namespace tokenloom::python {
namespace {

namespace nb = nanobind;

template <class T>
using Output = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// Reads an int that fits one of CPython's 30-bit digits, as every id does. Otherwise returns false.
bool read_small_int(PyObject* item, int32_t& value) {
  if (!PyLong_CheckExact(item)) return false;
  const auto* number = reinterpret_cast<PyLongObject*>(item);
#if PY_VERSION_HEX >= 0x030C0000
  if (!PyUnstable_Long_IsCompact(number)) return false;
  value = PyUnstable_Long_CompactValue(number);
#else
  const Py_ssize_t signed_digits = Py_SIZE(item);
  if (signed_digits < -1 || signed_digits > 1) return false;
  value = signed_digits * static_cast<Py_ssize_t>(number->ob_digit[0]);
#endif
  return true;
}

// No Python code runs in here, so only a thread that needs no GIL could change the lists.
bool flatten_id_lists(const nb::list& given, std::optional<int32_t> ignored, Output<int32_t> ids,
                      Output<int64_t> row_splits) {
#ifdef Py_GIL_DISABLED
  const nb::tuple rows(given);  // A lock on the list would lapse while a row's is awaited.
#else
  const nb::list& rows = given;
#endif
  if (row_splits.size() != rows.size() + 1) return false;
  const std::span room(ids.data(), ids.size());
  int64_t* split = row_splits.data();
  size_t count = 0;
  *split++ = 0;
  for (const nb::handle row : rows) {
    const auto copied = copy_id_list(row, ignored, room.subspan(count));
    if (!copied) return false;
    count += *copied;
    *split++ = count;
  }
  return true;
}

}  // namespace

std::optional<size_t> copy_id_list(nb::handle row, std::optional<int32_t> ignored,
                                   std::span<int32_t> room) {
  if (!PyList_Check(row.ptr()) && !PyTuple_Check(row.ptr())) return std::nullopt;
  const nb::ft_object_guard lock(row);
  const std::span items(PySequence_Fast_ITEMS(row.ptr()), PySequence_Fast_GET_SIZE(row.ptr()));
  if (items.size() > room.size()) return std::nullopt;
  size_t count = 0;
  for (PyObject* item : items) {
    int32_t id;
    if (!read_small_int(item, id)) return std::nullopt;
    if (id != ignored) room[count++] = id;
  }
  return count;
}

void bind_id_lists(nb::module_& module) {
  module.def("flatten_id_lists", &flatten_id_lists, nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg());
}

}  // namespace tokenloom::python
