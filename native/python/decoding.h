// The bindings that turn ids into text.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <optional>
#include <span>

namespace tokenloom::python {

// Copies the ids in a list or tuple to the start of `room`, leaving out `ignored`, and says how
// many it copied. Gives nothing if the row is too long or holds anything but small ints.
std::optional<size_t> copy_id_list(nanobind::handle row, std::optional<int32_t> ignored,
                                   std::span<int32_t> room);

void bind_decoder(nanobind::module_& module);
void bind_id_lists(nanobind::module_& module);

}  // namespace tokenloom::python
