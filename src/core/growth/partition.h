// Which rows of the data and of the model sample lie in each node of a growing
// tree, and their histograms.
//
// Weights are rounded to integers. Their sums are then exact, so a tree does
// not depend on how its rows are shared among threads.
#ifndef NRG_PARTITION_H
#define NRG_PARTITION_H

#include "../base/rows.h"
#include "split.h"

enum { NRG_DATA, NRG_MODEL, NRG_NUM_SIDES };

typedef struct {
  int64_t side[NRG_NUM_SIDES];
} nrg_tally;

typedef struct {
  uint32_t row;
  uint32_t weight;
} nrg_entry;

// A run of one side's rows, which one thread at a time rearranges.
typedef struct {
  nrg_entry *entries;
  nrg_entry *spare;
  int64_t total;
} nrg_shard;

typedef struct {
  uint32_t begin;
  uint32_t end;
} nrg_range;

typedef struct {
  nrg_context *context;
  nrg_sample samples[NRG_NUM_SIDES];
  double scales[NRG_NUM_SIDES];        // from a weight to an integer
  double rows_per_unit[NRG_NUM_SIDES]; // from an integer to rows of data
  double num_rows;                     // the data's total weight
  bool is_paired;                      // the sides weigh the very same rows
  size_t num_shards;                   // even ones hold data
  nrg_shard *shards;
  nrg_range *ranges; // of each node in each shard
} nrg_partition;

nrg_partition nrg_partition_new(nrg_context *context, size_t max_data_rows,
                                size_t max_model_rows, size_t max_nodes);

// Puts every row in node 0. The model sample is scaled to the data's total.
void nrg_partition_reset(nrg_partition *partition, nrg_sample data,
                         nrg_sample model);

// Parts one shard of a node between nodes `left` and `left + 1`. The split's
// `set` is NULL for a threshold.
void nrg_partition_split(const nrg_partition *partition, size_t shard,
                         int32_t node, const nrg_split *split, int32_t left);

size_t nrg_partition_size(const nrg_partition *partition, int32_t node);

void nrg_partition_tally(const nrg_partition *partition, int32_t node,
                         int32_t variable, int32_t num_bins,
                         nrg_tally *tallies);

#endif
