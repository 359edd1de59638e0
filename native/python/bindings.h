// The parts of the module. Each adds its names to it.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <span>

namespace tokenloom::python {

void bind_builders(nanobind::module_& module);
void bind_constants(nanobind::module_& module);
void bind_decoder(nanobind::module_& module);
void bind_engine(nanobind::module_& module);
void bind_id_lists(nanobind::module_& module);
void bind_masking(nanobind::module_& module);
void bind_packing(nanobind::module_& module);
void bind_reading(nanobind::module_& module);
void bind_sampling(nanobind::module_& module);
void bind_vocabulary(nanobind::module_& module);

// Copies the ids in a list or tuple to the start of `room`, leaving out `ignored`, and returns how
// many it copied. Returns nothing if the row is too long or holds anything but small ints.
std::optional<size_t> copy_id_list(nanobind::handle row, std::optional<int32_t> ignored,
                                   std::span<int32_t> room);

}  // namespace tokenloom::python
