#include "boost.h"

#include <math.h>

#include "../base/rng.h"
#include "../inference/pseudo.h"
#include "focus.h"
#include "step.h"

enum { POOL_KEY, TREE_KEY, FOCUS_KEY, STARTS_KEY };

typedef struct {
  nrg_model *model;
  const nrg_boost_settings *settings;
  const nrg_boost_record *record;
  nrg_sample data;
  nrg_sample validation;
  nrg_engine *engine;
  nrg_grower *grower;
  nrg_pool pool;
  nrg_focus focus;
  double *scores; // of each variable, at the last check
  double *peaks;  // of each variable, at any check
  double best_score;
  int32_t best_num_trees;
  int32_t next_check;
} booster;

static int32_t num_boosted(const booster *b) {
  return b->model->num_trees - nrg_first_boosted(b->model);
}

static bool uses_pool(const booster *b) { return !b->settings->is_conditional; }

static uint64_t round_key(const booster *b, uint64_t purpose) {
  return nrg_key(nrg_key(b->settings->key, purpose), (uint64_t)num_boosted(b));
}

// False if the tree would take the model's energies out of range.
static bool add_tree(booster *b) {
  const nrg_boost_settings *settings = b->settings;
  const int32_t round = num_boosted(b);
  const bool focused = settings->is_conditional;
  const nrg_sample rival =
      focused ? nrg_focus_sample(&b->focus, round_key(b, FOCUS_KEY))
              : b->pool.sample;
  b->grower->growth.root_variable = focused ? 0 : -1;
  const nrg_grown grown =
      nrg_grow(b->grower, b->data, rival, round_key(b, TREE_KEY));
  const double gain =
      nrg_set_leaves(&grown, settings->growth.leaf_prior, settings->shrinkage);
  nrg_free(b->engine->context, grown.masses);
  if (b->engine->reach + nrg_tree_reach(&grown.tree) > NRG_MAX_REACH) {
    return false;
  }
  b->model->trees[b->model->num_trees++] = grown.tree;
  b->record->gains[round + 1] = gain;
  if (uses_pool(b)) {
    nrg_pool_update(&b->pool, round_key(b, POOL_KEY));
  }
  return true;
}

static void keep_model(booster *b) {
  b->best_num_trees = num_boosted(b);
  if (uses_pool(b) && b->record->starts.count > 0) {
    nrg_draw_rows(b->engine->context, b->record->starts, b->pool.sample,
                  round_key(b, STARTS_KEY));
  }
}

// The mean over variables. One that overfits early, such as a near-identifier,
// must not stop the others, so most of the largest fall from a peak is
// forgiven.
static double validation_score(const booster *b) {
  const int32_t count =
      b->settings->is_conditional ? 1 : b->model->grid.num_variables;
  double fall = 0;
  nrg_pseudo_likelihood(b->engine, b->validation, count, b->scores);
  for (int32_t variable = 0; variable < count; variable++) {
    b->peaks[variable] = fmax(b->peaks[variable], b->scores[variable]);
    fall = fmax(fall, b->peaks[variable] - b->scores[variable]);
  }
  const double sum =
      nrg_sum(b->scores, (size_t)count) + (count > 2 ? 0.9 * fall : 0);
  return sum / count;
}

// False once the score has not improved for long enough. Checks grow sparser,
// so that together they cost a fixed multiple of the last one.
static bool validate(booster *b) {
  const int32_t num_trees = num_boosted(b);
  if (num_trees < b->next_check && num_trees < b->settings->num_trees) {
    return true;
  }
  b->next_check = num_trees + 2 + num_trees / 8;
  const double score = validation_score(b);
  b->record->scores[num_trees] = score;
  if (score > b->best_score) {
    b->best_score = score;
    keep_model(b);
  }
  return num_trees < b->best_num_trees + b->best_num_trees / 5 + 20;
}

bool nrg_boost(nrg_context *context, nrg_model *model, nrg_rows starts,
               nrg_sample data, nrg_sample validation,
               const nrg_boost_settings *settings,
               const nrg_boost_record *record) {
  const bool validates = validation.rows.count > 0;
  const size_t num_variables = (size_t)model->grid.num_variables;
  const size_t focus_rows =
      settings->is_conditional ? data.rows.count * NRG_FOCUS_DRAWS : 0;
  booster b = {
      .model = model,
      .settings = settings,
      .record = record,
      .data = data,
      .validation = validation,
      .engine = nrg_engine_new(
          context, model, nrg_first_boosted(model) + settings->num_trees, 1),
      .grower = nrg_grower_new(context, &model->grid, &settings->growth,
                               data.rows.count,
                               nrg_max_size(settings->pool.size, focus_rows)),
      .scores = nrg_alloc(context, num_variables, sizeof(double)),
      .peaks = nrg_alloc(context, num_variables, sizeof(double)),
      .best_score = -INFINITY};
  for (size_t variable = 0; variable < num_variables; variable++) {
    b.peaks[variable] = -INFINITY;
  }
  if (settings->is_conditional) {
    b.focus = nrg_focus_new(b.engine, data, 0);
  }
  if (uses_pool(&b)) {
    b.pool = nrg_pool_new(b.engine, &settings->pool, data, starts,
                          round_key(&b, POOL_KEY));
  }
  bool in_range = true;
  while (in_range && (!validates || validate(&b)) &&
         num_boosted(&b) < settings->num_trees) {
    in_range = add_tree(&b);
    settings->report(settings->reporter, num_boosted(&b));
  }
  if (!validates) {
    keep_model(&b);
  }
  model->num_trees = nrg_first_boosted(model) + b.best_num_trees;
  return in_range;
}
