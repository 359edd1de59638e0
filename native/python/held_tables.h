// Tables that live in Python arrays.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include <vector>

#include "base/tables.h"

namespace tokenloom::python {

namespace nb = nanobind;

// Keeps the arrays of a dict[str, ndarray] alive. Declare it before whatever is built from it.
class HeldTables {
 public:
  explicit HeldTables(const nb::dict& tables) {
    for (const auto [name, value] : tables) {
      const Array& array = held_.emplace_back(nb::cast<Array>(value, /*convert=*/false));
      arrays_[nb::cast<std::string>(name)] = {static_cast<const std::byte*>(array.data()),
                                              array.nbytes()};
    }
  }

  Tables view() const { return Tables(arrays_); }

 private:
  using Array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

  std::vector<Array> held_;
  Tables::Arrays arrays_;
};

}  // namespace tokenloom::python
