// The TextPacker class: writes a column of texts as a GPU reads it, UTF-8 end to end with offsets,
// into memory that the caller has pinned.
#include <atomic>
#include <numeric>

#include "base/parallel.h"
#include "python/bindings.h"
#include "python/gil.h"
#include "python/texts.h"

namespace tokenloom::python {
namespace {

template <typename T>
using Output = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// Like `append_utf8`, it counts a lone surrogate as a character. The kernels leave that to the CPU.
size_t utf8_size(const Source& text) {
  if (text.encoding == Encoding::kUtf8) return text.size;
  return text.with_units([&](auto* units) {
    uint32_t extra = 0;
    for (uint32_t i = 0; i < text.size; ++i) {
      const uint32_t code = units[i];
      extra += (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    }
    return size_t{text.size} + extra;
  });
}

// The column is divided into jobs of about kJobUnits, also inside one long string. Once it is known
// at which byte each job starts, any range of bytes can be written by the jobs that overlap it.
class TextPacker {
 public:
  TextPacker(nb::handle column, unsigned threads)
      : columns_(nb::make_tuple(column)),
        call_(columns_, std::nullopt, std::nullopt, Position::kRowStart),
        texts_(call_.texts()),
        threads_(std::max(threads, 1u)) {
    plan_jobs();
  }

  size_t size() const { return texts_.size(); }

  // Writes where each text starts, and where the last one ends. Call it before `pack`.
  void measure(const Output<int64_t>& out) {
    if (out.size() != size() + 1) throw std::invalid_argument("there must be rows + 1 offsets");
    int64_t* offsets = out.data();
    const GilRelease release(call_.work());
    const size_t jobs = bounds_.size() - 1;
    std::vector<int64_t> starts(jobs + 1);
    run_jobs(0, jobs, [&](size_t job, Buffer<uint8_t>&) {
      int64_t bytes = 0;
      for_each_slice(job, [&](size_t text, const Source& slice) {
        if (opens_text(slice)) offsets[text] = bytes;
        bytes += utf8_size(slice);
      });
      starts[job + 1] = bytes;
    });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    run_jobs(0, jobs, [&](size_t job, Buffer<uint8_t>&) {
      const size_t end = bounds_[job + 1].next_text();
      for (size_t text = bounds_[job].next_text(); text < end; ++text) offsets[text] += starts[job];
    });
    offsets[size()] = starts.back();
    job_starts_ = std::move(starts);
  }

  // Fills `out` with the column's bytes from `begin` on. Either end may be inside a character.
  void pack(int64_t begin, const Output<uint8_t>& out) const {
    if (job_starts_.empty() || begin < 0 || int64_t(out.size()) > job_starts_.back() - begin) {
      throw std::invalid_argument("these bytes are outside the measured column");
    }
    const int64_t end = begin + out.size();
    const size_t first = std::ranges::upper_bound(job_starts_, begin) - job_starts_.begin() - 1;
    const size_t last = std::ranges::lower_bound(job_starts_, end) - job_starts_.begin();
    const GilRelease release(out.size());
    run_jobs(first, last, [&](size_t job, Buffer<uint8_t>& scratch) {
      int64_t at = job_starts_[job];
      for_each_utf8_run(job, scratch, [&](const uint8_t* bytes, int64_t count) {
        const int64_t from = std::max(at, begin), to = std::min(at + count, end);
        if (from < to) std::memcpy(out.data() + (from - begin), bytes + (from - at), to - from);
        at += count;
      });
    });
  }

  // The bytes of these rows, end to end.
  nb::object pack_rows(const Input<int64_t>& rows) const {
    Buffer<uint8_t> bytes;
    {
      const GilRelease release(call_.work());
      InterruptCheck interrupts;
      for (const size_t row : span_of(rows)) {
        if (row >= size()) throw std::out_of_range("the column has no such row");
        texts_[row].append_utf8(bytes);
        interrupts.reach(bytes.size());
      }
    }
    return move_to_array<uint8_t>(bytes, {bytes.size()});
  }

 private:
  static constexpr size_t kJobUnits = 64 << 10;
  static constexpr size_t kUnitsPerText = 8;  // What a text costs, however short it is.
  static constexpr size_t kLeastJobsPerWorker = 4;

  // A place in the column: before a text, or inside one.
  struct Bound {
    size_t text;
    uint32_t unit;

    // The first text that starts here or later.
    size_t next_text() const { return text + (unit != 0); }
  };

  static bool opens_text(const Source& slice) { return slice.position != Position::kInside; }

  void plan_jobs() {
    bounds_.push_back({0, 0});
    size_t units = 0;  // In the job that is open.
    for (size_t text = 0; text < size(); ++text) {
      if (units >= kJobUnits) {
        bounds_.push_back({text, 0});
        units = 0;
      }
      uint32_t unit = 0;
      while (texts_[text].size - unit > kJobUnits) {
        bounds_.push_back({text, unit += kJobUnits});
        units = 0;
      }
      units += texts_[text].size - unit + kUnitsPerText;
    }
    bounds_.push_back({size(), 0});
  }

  template <typename Visit>
  void for_each_slice(size_t job, Visit visit) const {
    const Bound from = bounds_[job], to = bounds_[job + 1];
    for (size_t text = from.text; text < to.next_text(); ++text) {
      const Source& whole = texts_[text];
      const uint32_t begin = text == from.text ? from.unit : 0;
      visit(text, whole.slice(begin, text == to.text ? to.unit : whole.size));
    }
  }

  // Texts that already lie end to end as UTF-8, as an Arrow array's do, make one run.
  template <typename Visit>
  void for_each_utf8_run(size_t job, Buffer<uint8_t>& scratch, Visit visit) const {
    const uint8_t *run = nullptr, *run_end = nullptr;
    const auto close_run = [&](const uint8_t* next) {
      visit(run, run_end - run);
      run = run_end = next;
    };
    for_each_slice(job, [&](size_t, const Source& slice) {
      if (slice.encoding == Encoding::kUtf8) {
        if (slice.data != run_end) close_run(slice.data);
        run_end += slice.size;
        return;
      }
      close_run(nullptr);
      scratch.clear();
      slice.append_utf8(scratch);
      visit(scratch.data(), scratch.size());
    });
    close_run(nullptr);
  }

  // Calls `work(job, scratch)` for the jobs from `first` to just before `last`.
  template <typename Work>
  void run_jobs(size_t first, size_t last, Work work) const {
    if (first >= last) return;
    std::atomic<size_t> next = first;
    const size_t workers = std::clamp<size_t>((last - first) / kLeastJobsPerWorker, 1, threads_);
    run_workers(workers, [&](unsigned) {
      Buffer<uint8_t> scratch;
      for (size_t job; (job = next++) < last; check_interrupt()) work(job, scratch);
    });
  }

  nb::tuple columns_;  // Keeps an Arrow column's buffers alive.
  CallTexts call_;
  std::span<const Source> texts_;
  unsigned threads_;
  std::vector<Bound> bounds_;        // Where each job starts, and where the last one ends.
  std::vector<int64_t> job_starts_;  // The same in bytes. Empty until measured.
};

}  // namespace

void bind_packing(nb::module_& module) {
  // Without `noconvert`, an array of another type would be copied, and the copy written to.
  nb::class_<TextPacker>(module, "TextPacker")
      .def(nb::init<nb::handle, unsigned>())
      .def("__len__", &TextPacker::size)
      .def("measure", &TextPacker::measure, nb::arg().noconvert())
      .def("pack", &TextPacker::pack, nb::arg(), nb::arg().noconvert())
      .def("pack_rows", &TextPacker::pack_rows);
}

}  // namespace tokenloom::python
