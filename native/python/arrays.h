// NumPy arrays in and out. Outputs use NumPy's own C API: a small call makes several, and each
// costs a tenth of what it would through a generic interchange.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <initializer_list>
#include <span>

#include "base/buffer.h"

namespace tokenloom::python {

namespace nb = nanobind;

template <typename T>
using Input = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

// The array's elements, read as values of type `As`.
template <typename As, typename T>
std::span<const As> span_as(const Input<T>& array) {
  return {reinterpret_cast<const As*>(array.data()), array.nbytes() / sizeof(As)};
}

template <typename T>
std::span<const T> span_of(const Input<T>& array) {
  return span_as<T>(array);
}

// `splits` must run from 0 to `total` without falling. Throws ValueError.
void check_splits(std::span<const int64_t> splits, size_t total, const char* name);

struct Dtype {
  size_t bytes;
  bool is_signed;

  template <typename T>
  static constexpr Dtype of() {
    return {sizeof(T), std::is_signed_v<T>};
  }
};

using Shape = std::initializer_list<size_t>;

struct NewArray {
  nb::object array;
  void* data;
};

void import_numpy();
NewArray new_array(Dtype dtype, Shape shape);
nb::object adopt_block(Block block, Dtype dtype, Shape shape);

// An uninitialized array of `Element`; `data` is set to where the caller must write it.
template <typename Element, typename T>
nb::object new_array(Shape shape, T*& data) {
  NewArray made = new_array(Dtype::of<Element>(), shape);
  data = static_cast<T*>(made.data);
  return std::move(made.array);
}

template <typename Element, typename T>
nb::object copy_to_array(std::span<const T> values, Shape shape) {
  T* data;
  nb::object array = new_array<Element>(shape, data);
  std::copy(values.begin(), values.end(), data);
  return array;
}

// A large buffer becomes the array's memory; a small one is quicker to copy.
template <typename Element, typename T>
nb::object move_to_array(Buffer<T>& buffer, Shape shape) {
  constexpr size_t kWorthAdopting = 16 << 10;
  if (buffer.size() * sizeof(T) < kWorthAdopting) return copy_to_array<Element, T>(buffer, shape);
  return adopt_block(buffer.release(), Dtype::of<Element>(), shape);
}

}  // namespace tokenloom::python
