// Python lists of ids to flat arrays and back, several times as fast as NumPy converts them.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>

#include <atomic>

#include "python/arrays.h"
#include "python/bindings.h"
#include "python/gil.h"

namespace tokenloom::python {
namespace {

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

// Each id's int is made once and then shared, as CPython shares those up to 256. Allocating one for
// every token takes as long as tokenizing. The table's pages take memory only once they are used.
constexpr size_t kSharedInts = 1 << 18;
std::atomic<PyObject*> shared_ints[kSharedInts];

// A new reference.
PyObject* int_of(int32_t id) {
  const bool is_shared = static_cast<uint32_t>(id) < kSharedInts;
  PyObject* number = is_shared ? shared_ints[id].load(std::memory_order_acquire) : nullptr;
  if (number != nullptr) [[likely]]
    return Py_NewRef(number);
  number = PyLong_FromLong(id);
  if (number == nullptr) throw nb::python_error();
  // If two threads get here at once, one of their ints is kept alive needlessly.
  if (is_shared) shared_ints[id].store(Py_NewRef(number), std::memory_order_release);
  return number;
}

nb::list list_of(std::span<const int32_t> ids, InterruptCheck& interrupts, size_t& work) {
  constexpr size_t kAhead = 16;
  PyObject* made = PyList_New(ids.size());
  if (made == nullptr) throw nb::python_error();
  auto list = nb::steal<nb::list>(made);
  for (size_t i = 0; i < ids.size(); ++i) {
    if (i + kAhead < ids.size())
      __builtin_prefetch(&shared_ints[ids[i + kAhead] & (kSharedInts - 1)]);
    PyList_SET_ITEM(made, i, int_of(ids[i]));
    interrupts.reach(++work);
  }
  return list;
}

nb::list id_list(const Input<int32_t>& ids) {
  const InterruptScope signals(check_signals);
  InterruptCheck interrupts;
  size_t work = 0;
  return list_of(span_of(ids), interrupts, work);
}

nb::list id_lists(const Input<int32_t>& ids, const Input<int64_t>& row_splits) {
  // A copy, since a signal handler or the garbage collector can run code that writes to the array.
  const std::vector splits(row_splits.data(), row_splits.data() + row_splits.size());
  check_splits(splits, ids.size(), "row_splits");
  const InterruptScope signals(check_signals);
  InterruptCheck interrupts;
  size_t work = 0;
  nb::list rows;
  for (size_t row = 0; row + 1 < splits.size(); ++row) {
    const auto row_ids = span_of(ids).subspan(splits[row], splits[row + 1] - splits[row]);
    rows.append(list_of(row_ids, interrupts, work));
    interrupts.reach(++work);
  }
  return rows;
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
  module.def("id_list", id_list);
  module.def("id_lists", id_lists);
}

}  // namespace tokenloom::python
