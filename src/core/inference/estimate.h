// Monte Carlo answers, for rows with too many unknown cells to list.
#ifndef NRG_ESTIMATE_H
#define NRG_ESTIMATE_H

#include "../base/query.h"
#include "../kernel/engine.h"

typedef struct {
  nrg_rows
      starts; // stored samples to condition; with none, chains are annealed
  size_t num_wanted;  // of those samples, for each query row
  size_t island_size; // from 8, and divides NRG_LANES
  size_t num_islands; // for each query row
  int32_t num_stages;
  int32_t num_sweeps; // at the end
  uint64_t key;
} nrg_schedule;

// The first two take a row's random numbers from its contents, so its answer
// does not depend on its place or on the other rows.

// One estimate of each row's log mass from each island, islands fastest.
// After each row's comes the error that they share.
void nrg_estimate_masses(nrg_engine *engine, const nrg_query *query,
                         const nrg_schedule *schedule, double *log_masses);

// The target's distribution on each island of each row, bins fastest: the mean
// of its Gibbs conditionals. `chances` must start at zero.
void nrg_estimate_chances(nrg_engine *engine, const nrg_query *query,
                          int32_t target, const nrg_schedule *schedule,
                          double *chances);

// Fills `draws` with an equal number of rows, at most its size, from each
// island of each query row. `labels` names each row's stream of random numbers.
// If it is NULL, they come from the row's contents.
void nrg_draw_given(nrg_engine *engine, const nrg_query *query,
                    const int32_t *labels, const nrg_schedule *schedule,
                    nrg_rows draws);

// Estimates of log Z after each number of trees, laid out as by nrg_anneal().
void nrg_estimate_log_z(nrg_engine *engine, const nrg_schedule *schedule,
                        double *trace);

#endif
