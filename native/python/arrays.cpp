#include "python/arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <string>

namespace tokenloom::python {
namespace {

int type_number(Dtype dtype) {
  if (dtype.bytes == 1) return NPY_UINT8;
  if (dtype.bytes == 2) return NPY_UINT16;
  if (dtype.bytes == 4) return dtype.is_signed ? NPY_INT32 : NPY_UINT32;
  return dtype.is_signed ? NPY_INT64 : NPY_UINT64;
}

nb::object make_array(Dtype dtype, Shape shape, void* data) {
  npy_intp sizes[3];
  std::ranges::copy(shape, sizes);
  PyObject* array = PyArray_New(&PyArray_Type, shape.size(), sizes, type_number(dtype), nullptr,
                                data, 0, data != nullptr ? NPY_ARRAY_CARRAY : 0, nullptr);
  if (array == nullptr) throw nb::python_error();
  return nb::steal(array);
}

PyArrayObject* as_array(const nb::object& array) {
  return reinterpret_cast<PyArrayObject*>(array.ptr());
}

}  // namespace

void check_splits(std::span<const int64_t> splits, size_t total, const char* name) {
  if (splits.empty() || splits.front() != 0 || splits.back() != static_cast<int64_t>(total) ||
      !std::ranges::is_sorted(splits)) {
    throw std::invalid_argument(std::string(name) + " must rise from 0 to " +
                                std::to_string(total));
  }
}

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

NewArray new_array(Dtype dtype, Shape shape) {
  nb::object array = make_array(dtype, shape, nullptr);
  void* data = PyArray_DATA(as_array(array));
  return {std::move(array), data};
}

nb::object adopt_block(Block block, Dtype dtype, Shape shape) {
  nb::capsule owner(new Block(block), [](void* held) noexcept {
    deallocate(*static_cast<Block*>(held));
    delete static_cast<Block*>(held);
  });
  nb::object array = make_array(dtype, shape, block.data);
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

}  // namespace tokenloom::python
