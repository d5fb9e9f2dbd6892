#include "index/cells.h"

#include <atomic>
#include <numeric>
#include <stdexcept>

#include "hamming/kernels.h"
#include "index/shortlist.h"

namespace bitfold {

using hamming::Sink, hamming::row_kernels;
namespace {

// A query visits cells, nearest first, until the leading sixth of its list all came from the first
// 1 / patience of them.
constexpr int64_t least_leaders = 24, patience = 2, least_cells = 8;

[[noreturn]] void refuse() {
  throw std::invalid_argument("the index's file is damaged: its cells do not match its rows");
}

// Puts the cells in order of distance.
class CellOrder final : public Sink {
 public:
  explicit CellOrder(Codes centres)
      : centres_(centres),
        distances_(round_up(centres.rows, block_rows)),
        order_(centres.rows),
        next_(8 * centres.cols + 2) {}

  const std::vector<int32_t>& for_query(const hamming::RowKernels& kernels, const uint8_t* query) {
    kernels.scan(query, {centres_, 0, nullptr}, *this);
    std::fill(next_.begin(), next_.end(), 0);
    for (int32_t cell = 0; cell < centres_.rows; ++cell) ++next_[distances_[cell] + 1];
    std::partial_sum(next_.begin(), next_.end(), next_.begin());
    for (int32_t cell = 0; cell < centres_.rows; ++cell) order_[next_[distances_[cell]]++] = cell;
    return order_;
  }

  void take(int64_t first, uint64_t, const int32_t* distances) override {
    std::copy_n(distances, block_rows, &distances_[first]);
  }

 private:
  Codes centres_;
  std::vector<int32_t> distances_, order_, next_;
};

// One thread's searches.
class CellSearch final : public Sink {
 public:
  CellSearch(const Cells& cells, Codes all, const uint64_t* mask)
      : cells_(cells),
        all_(all),
        mask_(mask),
        order_(cells.centres),
        list_(all.cols),
        leaders_(all.cols) {}

  int64_t run(const uint8_t* query, int64_t k, int32_t* distances, int64_t* rows) {
    list_.reset(k), leaders_.reset(std::min(k, std::max(least_leaders, k / 6)));
    bound = list_.bound();
    const std::vector<int32_t>& order = order_.for_query(kernels_, query);
    const int64_t n_cells = order.size(), n_later = all_.rows - cells_.codes.rows;
    int64_t n_compared = n_later;
    for (int64_t i = 0, wanted = least_cells; i < n_cells && (i < wanted || !list_.is_full());
         ++i) {
      if (i + 1 < n_cells) prefetch(order[i + 1]);
      const int64_t begin = cells_.offsets[order[i]], end = cells_.offsets[order[i] + 1];
      if (begin < 0 || end < begin || end > cells_.codes.rows) refuse();
      const int64_t n_led = leaders_.size();
      cell_rows_ = cells_.rows + begin;
      kernels_.scan(query, {cells_.codes.slice(begin, end - begin), 0, nullptr}, *this);
      if (leaders_.size() > n_led) wanted = std::max(wanted, patience * (i + 1));
      n_compared += end - begin;
    }
    cell_rows_ = nullptr;
    kernels_.scan(query, {all_.slice(cells_.codes.rows, n_later), 0, nullptr}, *this);
    if (!list_.is_full()) refuse();
    list_.write(distances, rows);
    for (int64_t i = 0; i < k; ++i) check(rows[i]);
    return n_compared;
  }

  void take(int64_t first, uint64_t hits, const int32_t* distances) override {
    const auto row_of = [&](int i) {
      return cell_rows_ ? cell_rows_[first + i] : cells_.codes.rows + first + i;
    };
    if (mask_) {
      for_each_bit(hits, [&](int i) {
        const int64_t row = check(row_of(i));
        hits ^= (~mask_[row / 64] >> row % 64 & 1) << i;
      });
    }
    uint64_t leading = 0;
    for_each_bit(hits, [&, least = leaders_.bound()](int i) {
      leading |= uint64_t{distances[i] < least} << i;
    });
    if (leading) leaders_.add(leading, distances, [](int) { return 0; });
    list_.add(hits, distances, row_of);
    bound = list_.bound();
  }

 private:
  int64_t check(int64_t row) const {
    if (row < 0 || row >= all_.rows) refuse();
    return row;
  }

  void prefetch(int32_t cell) const {
    const int64_t begin = std::clamp<int64_t>(cells_.offsets[cell], 0, cells_.codes.rows);
    for (int line = 0; line < 8; ++line) __builtin_prefetch(cells_.codes.row(begin) + 64 * line);
  }

  const hamming::RowKernels& kernels_ = row_kernels();
  const Cells& cells_;
  Codes all_;
  const uint64_t* mask_;
  CellOrder order_;
  Shortlist list_, leaders_;
  const int64_t* cell_rows_ = nullptr;  // null while the later rows are scanned
};

}  // namespace

void move_centres(Codes codes, const int64_t* homes, Matrix<uint8_t> centres) {
  std::vector<int32_t> votes(centres.rows);
  for (int64_t byte = 0; byte < codes.cols; ++byte) {
    for (int bit = 0; bit < 8; ++bit) {
      for (int64_t c = 0; c < centres.rows; ++c) votes[c] = centres.row(c)[byte] >> bit & 1;
      for (int64_t i = 0; i < codes.rows; ++i)
        votes[homes[i]] += 2 * (codes.row(i)[byte] >> bit & 1) - 1;
      for (int64_t c = 0; c < centres.rows; ++c) {
        uint8_t& target = centres.row(c)[byte];
        target = (target & ~(1 << bit)) | (votes[c] > 0) << bit;
      }
    }
  }
}

int64_t nearest_in_cells(Context& context, Codes queries, const Cells& cells, Codes all,
                         const uint64_t* mask, Matrix<int32_t> distances, Matrix<int64_t> rows) {
  std::atomic<int64_t> n_compared{0};
  const int n_workers = context.workers_for(0.002 * queries.rows * all.rows * all.cols);
  parallel_ranges(context, queries.rows, 16, n_workers, [&](int64_t begin, int64_t end, int) {
    CellSearch search(cells, all, mask);
    for (int64_t q = begin; q < end; ++q) {
      context.checkpoint();
      n_compared += search.run(queries.row(q), rows.cols, distances.row(q), rows.row(q));
    }
  });
  return n_compared;
}

}  // namespace bitfold
