#include "pool.h"

#include <math.h>

#include "../base/rng.h"
#include "../inference/anneal.h"

// Every start is used as evenly as can be, and sweeps part the copies.
static void fill(const nrg_pool *pool, nrg_rows starts, uint64_t key) {
  const nrg_rows rows = pool->sample.rows;
  for (size_t i = 0; i < rows.count; i++) {
    pool->picks[i] = (uint32_t)(i * starts.count / rows.count);
  }
  nrg_shuffle(pool->picks, rows.count, key);
  nrg_gather(rows, starts, pool->picks);
  nrg_sweep_rows(pool->engine, rows, starts.count < rows.count ? 3 : 1, ~key);
}

nrg_pool nrg_pool_new(nrg_engine *engine, const nrg_pool_settings *settings,
                      nrg_sample data, nrg_rows starts, uint64_t key) {
  nrg_context *context = engine->context;
  const size_t size = settings->size;
  const nrg_pool pool = {
      .engine = engine,
      .settings = *settings,
      .data = data,
      .sample = nrg_sample_new(context, size, data.rows.num_variables),
      .gains = nrg_alloc(context, size, sizeof(double)),
      .picks = nrg_alloc(context, size, sizeof(uint32_t)),
      .spare = nrg_rows_new(context, size, data.rows.num_variables)};
  if (starts.count > 0) {
    fill(&pool, starts, key);
  } else {
    nrg_anneal_rows(engine, pool.sample.rows, key);
  }
  return pool;
}

// Moves the survivors to the front, and returns their number.
static size_t reject(const nrg_pool *pool, uint64_t key) {
  double top = -INFINITY;
  for (size_t i = 0; i < pool->settings.size; i++) {
    top = fmax(top, pool->gains[i]);
  }
  size_t num_kept = 0;
  for (size_t i = 0; i < pool->settings.size; i++) {
    pool->picks[num_kept] = (uint32_t)i;
    num_kept += nrg_uniform(key, i) <
                (1 - pool->settings.p_refresh) * exp(pool->gains[i] - top);
  }
  nrg_gather(nrg_window(pool->spare, 0, num_kept), pool->sample.rows,
             pool->picks);
  nrg_copy_rows(nrg_window(pool->sample.rows, 0, num_kept), pool->spare);
  return num_kept;
}

static void refill(const nrg_pool *pool, size_t num_kept, uint64_t key) {
  const nrg_rows chains = nrg_window(pool->spare, 0, pool->settings.num_chains);
  nrg_draw_rows(pool->engine->context, chains, pool->data, nrg_key(key, 0));
  nrg_sweep_rows(pool->engine, chains, pool->settings.burn_in, nrg_key(key, 1));
  for (size_t filled = num_kept; filled < pool->settings.size;
       filled += chains.count) {
    nrg_sweep_rows(pool->engine, chains, 1, nrg_key(key, 2 + filled));
    nrg_copy_rows(nrg_window(pool->sample.rows, filled, chains.count), chains);
  }
}

static void reweight_task(void *data, size_t item, int32_t thread) {
  (void)thread;
  const nrg_pool *pool = data;
  for (size_t i = item * NRG_LANES; i < (item + 1) * NRG_LANES; i++) {
    pool->sample.weights[i] *= exp(pool->gains[i]);
  }
}

// Weights keep a mean of one, so that they neither overflow nor vanish.
static void reweight(nrg_pool *pool) {
  const size_t size = pool->settings.size;
  nrg_parallel(pool->engine->context, size / NRG_LANES, reweight_task, pool);
  const double scale = (double)size / nrg_sum(pool->sample.weights, size);
  for (size_t i = 0; i < size; i++) {
    pool->sample.weights[i] *= scale;
  }
}

// Resamples the next `count` samples among themselves, then sweeps them, which
// parts the copies. Returns how many it moved before the pool's end.
static size_t move(nrg_pool *pool, size_t count, uint64_t key) {
  const nrg_rows rows =
      nrg_window(pool->sample.rows, pool->next_to_move, count);
  nrg_even_out((nrg_sample){rows, pool->sample.weights + pool->next_to_move},
               key, pool->picks, pool->spare.cells);
  nrg_sweep_rows(pool->engine, rows, 1, nrg_key(key, 1));
  pool->next_to_move = (pool->next_to_move + rows.count) % pool->settings.size;
  return rows.count;
}

// Early trees unbalance the weights most, and are cheap to sweep, so more moves
// then, and whenever the weights grow uneven. An even number of blocks keeps
// two threads equally busy.
static size_t count_to_move(const nrg_pool *pool) {
  const nrg_model *model = pool->engine->model;
  const double uneven = fmax(
      0.5 - nrg_effective_share(pool->sample.weights, pool->settings.size), 0);
  const double share = pool->settings.p_refresh +
                       1.0 / (model->num_trees - nrg_first_boosted(model)) +
                       uneven;
  const size_t pair = (size_t)2 * NRG_LANES;
  return nrg_min_size(
      pool->settings.size,
      pair * (size_t)ceil(share * (double)pool->settings.size / (double)pair));
}

void nrg_pool_update(nrg_pool *pool, uint64_t key) {
  const int32_t num_trees = pool->engine->model->num_trees;
  nrg_energies(pool->engine, pool->sample.rows,
               nrg_trees(num_trees - 1, num_trees), pool->gains);
  if (pool->settings.by_rejection) {
    refill(pool, reject(pool, nrg_key(key, 0)), nrg_key(key, 1));
    return;
  }
  reweight(pool);
  for (size_t left = count_to_move(pool); left > 0;) {
    left -= move(pool, left, nrg_key(key, left));
  }
}
