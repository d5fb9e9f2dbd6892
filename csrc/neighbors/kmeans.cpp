#include "neighbors/kmeans.h"

namespace bitfold::neighbors {
namespace {

constexpr int64_t samples_per_centre = 32;
constexpr int n_iterations = 5;
// A centre with fewer samples has only fitted an outlier.
constexpr int64_t min_samples = 3;

Sketches means(const Sketches& sample, const Groups& groups) {
  Rows kept;
  for (int64_t group = 0; group + 1 < length(groups.offsets); ++group) {
    if (groups.size(group) >= min_samples) kept.push_back(group);
  }
  Sketches centres(kept, sample.width());
  std::vector<int64_t> sums;
  for (int64_t centre = 0; centre < centres.size(); ++centre) {
    const int64_t group = kept[centre];
    sums.assign(sample.width(), 0);
    for (int64_t i = groups.offsets[group]; i < groups.offsets[group + 1]; ++i) {
      const int16_t* words = sample.words(groups.members[i]);
      for (int64_t j = 0; j < length(sums); ++j) sums[j] += words[j];
    }
    // Division rounds toward zero, so a mean is no longer than a sketch may be.
    for (int64_t j = 0; j < length(sums); ++j)
      centres.words(centre)[j] = sums[j] / groups.size(group);
    centres.half_norms[centre] =
        kernels().product(centres.words(centre), centres.words(centre), centres.width()) / 2;
  }
  return centres;
}

}  // namespace

Groups assign(Context& context, const Sketches& sketches, const Sketches& centres) {
  const Panel panel(centres);
  const int64_t n = sketches.size();
  Rows nearest(n);
  const int workers = context.workers_for(0.01 * n * centres.size() * (16 + centres.width()));
  parallel_ranges(context, n, 8 * group_size, workers, [&](int64_t begin, int64_t end, int) {
    for (int64_t first = begin; first < end; first += group_size) {
      Hit hits[group_size];
      kernels().closest(sketches.group(first, end), panel.strips(), hits);
      for (int64_t i = first; i < std::min(first + group_size, end); ++i)
        nearest[i] = hits[i - first].column;
    }
  });
  return group_by<int32_t>(centres.size(), [&](auto&& add) {
    for (int64_t i = 0; i < n; ++i) add(nearest[i], i);
  });
}

Sketches find_centres(Context& context, const Sketches& sketches, int64_t count, Random& random) {
  const Sketches sample =
      sketches.select(context, sample_below(sketches.size(), count * samples_per_centre, random));
  Sketches centres = sample.select(context, sample_below(sample.size(), count, random));
  for (int iteration = 0; iteration < n_iterations; ++iteration) {
    centres = means(sample, assign(context, sample, centres));
  }
  return centres;
}

}  // namespace bitfold::neighbors
