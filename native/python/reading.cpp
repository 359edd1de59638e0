// Documents from blocks of lines.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/arrays.h"
#include "python/bindings.h"
#include "python/gil.h"
#include "reading/documents.h"

namespace tokenloom::python {
namespace {

nb::tuple read_documents(const std::vector<Input<uint8_t>>& ranges,
                         const std::vector<KeyPath>& paths) {
  std::vector<LineRange> block;
  size_t size = 0;
  for (const auto& range : ranges) {
    block.push_back(span_of(range));
    size += range.size();
    if (range.size() != 0 && block.back().back() != '\n') {
      throw std::invalid_argument("a range of lines must end with a line feed");
    }
  }
  Documents found = [&] {
    const GilRelease release(size);
    return paths.empty() ? split_lines(block) : extract_fields(block, paths);
  }();
  const auto numbers = [](Buffer<int64_t>& buffer) {
    return move_to_array<int64_t>(buffer, {buffer.size()});
  };
  return nb::make_tuple(move_to_array<uint8_t>(found.bytes, {found.bytes.size()}),
                        numbers(found.offsets), numbers(found.lines), numbers(found.bad_lines),
                        found.line_count, found.kept);
}

nb::object blank_rows(const Input<int64_t>& offsets, const Input<uint8_t>& bytes) {
  Buffer<int64_t> rows;
  const auto ends = span_of(offsets);
  for (size_t row = 0; row + 1 < ends.size(); ++row) {
    const size_t start = ends[row], end = ends[row + 1];
    if (start > end || end > bytes.size()) throw std::invalid_argument("an offset is out of range");
    if (is_blank(span_of(bytes).subspan(start, end - start))) rows.push_back(row);
  }
  return move_to_array<int64_t>(rows, {rows.size()});
}

}  // namespace

void bind_reading(nb::module_& module) {
  module.def("read_documents", read_documents);
  module.def("blank_rows", blank_rows);
}

}  // namespace tokenloom::python
