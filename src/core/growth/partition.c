#include "partition.h"

#include <math.h>
#include <string.h>

nrg_partition nrg_partition_new(nrg_context *context, size_t max_data_rows,
                                size_t max_model_rows, size_t max_nodes) {
  const size_t num_threads = (size_t)context->num_threads;
  nrg_partition partition = {.context = context,
                             .num_shards = NRG_NUM_SIDES * num_threads};
  partition.shards =
      nrg_alloc(context, partition.num_shards, sizeof(nrg_shard));
  partition.ranges =
      nrg_alloc(context, max_nodes, partition.num_shards * sizeof(nrg_range));
  for (size_t s = 0; s < partition.num_shards; s++) {
    const size_t size = nrg_ceil_div(
        s % NRG_NUM_SIDES == NRG_DATA ? max_data_rows : max_model_rows,
        num_threads);
    partition.shards[s].entries = nrg_alloc(context, size, sizeof(nrg_entry));
    partition.shards[s].spare = nrg_alloc(context, size, sizeof(nrg_entry));
  }
  return partition;
}

// A power of two, so that whole weights stay exact. It brings the total to just
// under 2^31.
static double integer_scale(double total) {
  int exponent = 0;
  (void)frexp(total, &exponent);
  return ldexp(1, 31 - exponent);
}

static void reset_task(void *data, size_t s, int32_t thread) {
  (void)thread;
  const nrg_partition *partition = data;
  const nrg_sample *sample = &partition->samples[s % NRG_NUM_SIDES];
  const double scale = partition->scales[s % NRG_NUM_SIDES];
  const size_t size =
      nrg_ceil_div(sample->rows.count, partition->num_shards / NRG_NUM_SIDES);
  const size_t first = s / NRG_NUM_SIDES * size;
  const size_t end = nrg_min_size(first + size, sample->rows.count);
  const double *partners = partition->samples[NRG_MODEL].weights;
  nrg_entry *entries = partition->shards[s].entries;
  uint32_t count = 0;
  int64_t total = 0;
  for (size_t row = first; row < end; row++) {
    const uint32_t weight = (uint32_t)(int64_t)(sample->weights[row] * scale);
    entries[count] = (nrg_entry){(uint32_t)row, weight};
    count += partition->is_paired ? partners[row] > 0 : weight > 0;
    total += weight;
  }
  partition->shards[s].total = total;
  partition->ranges[s] = (nrg_range){0, count};
}

void nrg_partition_reset(nrg_partition *partition, nrg_sample data,
                         nrg_sample model) {
  partition->samples[NRG_DATA] = data;
  partition->samples[NRG_MODEL] = model;
  partition->is_paired = data.rows.cells == model.rows.cells &&
                         data.rows.count == model.rows.count;
  partition->num_rows = nrg_sum(data.weights, data.rows.count);
  partition->scales[NRG_DATA] = integer_scale(partition->num_rows);
  partition->scales[NRG_MODEL] =
      integer_scale(nrg_sum(model.weights, model.rows.count));
  nrg_parallel(partition->context, partition->num_shards, reset_task,
               partition);
  for (size_t side = 0; side < NRG_NUM_SIDES; side++) {
    int64_t total = 0;
    for (size_t s = side; s < partition->num_shards; s += NRG_NUM_SIDES) {
      total += partition->shards[s].total;
    }
    partition->rows_per_unit[side] =
        total > 0 ? partition->num_rows / (double)total : 0;
  }
}

static inline nrg_range *range_of(const nrg_partition *partition, int32_t node,
                                  size_t shard) {
  return &partition->ranges[(size_t)node * partition->num_shards + shard];
}

// Keeps the rows in order, so that reading their bins runs forward in memory,
// and writes each entry to both sides to avoid a branch.
void nrg_partition_split(const nrg_partition *partition, size_t shard,
                         int32_t node, const nrg_split *split, int32_t left) {
  const nrg_range range = *range_of(partition, node, shard);
  const uint16_t *bins = nrg_variable(
      partition->samples[shard % NRG_NUM_SIDES].rows, split->variable);
  const uint8_t *set = split->set;
  const int32_t cut = split->cut;
  nrg_entry *entries = partition->shards[shard].entries + range.begin;
  nrg_entry *spare = partition->shards[shard].spare + range.begin;
  const size_t count = range.end - range.begin;
  size_t num_left = 0;
  for (size_t i = 0; i < count; i++) {
    const nrg_entry entry = entries[i];
    const int32_t bin = bins[entry.row];
    entries[num_left] = entry;
    spare[i - num_left] = entry;
    num_left += set == NULL ? bin <= cut : nrg_in_set(set, bin);
  }
  memcpy(entries + num_left, spare, (count - num_left) * sizeof(nrg_entry));
  const uint32_t middle = range.begin + (uint32_t)num_left;
  *range_of(partition, left, shard) = (nrg_range){range.begin, middle};
  *range_of(partition, left + 1, shard) = (nrg_range){middle, range.end};
}

size_t nrg_partition_size(const nrg_partition *partition, int32_t node) {
  size_t size = 0;
  for (size_t s = 0; s < partition->num_shards; s++) {
    size +=
        range_of(partition, node, s)->end - range_of(partition, node, s)->begin;
  }
  return size;
}

// Paired shards hold the same rows in the same order, so one pass serves both.
static void tally_pairs(const nrg_partition *partition, int32_t node,
                        int32_t variable, nrg_tally *tallies) {
  const uint16_t *bins =
      nrg_variable(partition->samples[NRG_DATA].rows, variable);
  for (size_t s = 0; s < partition->num_shards; s += NRG_NUM_SIDES) {
    const nrg_range range = *range_of(partition, node, s);
    const nrg_entry *data = partition->shards[s + NRG_DATA].entries;
    const nrg_entry *model = partition->shards[s + NRG_MODEL].entries;
#pragma GCC unroll 4
    for (size_t i = range.begin; i < range.end; i++) {
      nrg_tally *tally = &tallies[bins[data[i].row]];
      tally->side[NRG_DATA] += data[i].weight;
      tally->side[NRG_MODEL] += model[i].weight;
    }
  }
}

void nrg_partition_tally(const nrg_partition *partition, int32_t node,
                         int32_t variable, int32_t num_bins,
                         nrg_tally *tallies) {
  memset(tallies, 0, (size_t)num_bins * sizeof(nrg_tally));
  if (partition->is_paired) {
    tally_pairs(partition, node, variable, tallies);
    return;
  }
  for (size_t s = 0; s < partition->num_shards; s++) {
    const size_t side = s % NRG_NUM_SIDES;
    const nrg_range range = *range_of(partition, node, s);
    const nrg_entry *entries = partition->shards[s].entries;
    if (range.begin == range.end) {
      continue;
    }
    const uint16_t *bins =
        nrg_variable(partition->samples[side].rows, variable);
#pragma GCC unroll 4
    for (size_t i = range.begin; i < range.end; i++) {
      tallies[bins[entries[i].row]].side[side] += entries[i].weight;
    }
  }
}
