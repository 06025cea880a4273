#include "contrast.h"

#include <math.h>
#include <stdlib.h>

enum { NUM_GUESSES = 3 };

// Weaker tables would make blocks of smooth relations, for boosting to undo.
static const double min_log_odds_ratio = 4;

// Set against this many rows, the base counts as known exactly.
static const double base_rows = 1e9;

// Tallies of one variable's bins, on each side of a cut that stays fixed.
typedef struct {
  const nrg_contraster *c;
  int32_t variable;
  const nrg_cut *fixed;
  double totals[2];
  size_t count; // of c->levels: the bins in use, in the order that they are cut
} scan;

static double deviance(double observed, double expected) {
  return observed > 1e-9 ? observed * log(observed / expected) : 0;
}

// Half the G statistic, or 0 if that is clearly under `bar`.
static double half_g(const double *left, const double *totals, double bar) {
  const double all = totals[0] + totals[1];
  const double share = (left[0] + left[1]) / all;
  const double excess = left[0] - share * totals[0];
  const double variance = share * (1 - share) * totals[0] * totals[1] / all;
  if (!(variance > 1e-12) || excess * excess <= bar * variance) {
    return 0;
  }
  return deviance(left[0], share * totals[0]) +
         deviance(left[1], share * totals[1]) +
         deviance(totals[0] - left[0], (1 - share) * totals[0]) +
         deviance(totals[1] - left[1], (1 - share) * totals[1]);
}

static bool is_stark(const double *left, const double *totals) {
  const double odds = (left[0] + 0.1) * (totals[1] - left[1] + 0.1) /
                      ((left[1] + 0.1) * (totals[0] - left[0] + 0.1));
  return fabs(log(odds)) >= min_log_odds_ratio;
}

static int compare_levels(const void *a, const void *b) {
  const nrg_level *x = a;
  const nrg_level *y = b;
  return x->rank != y->rank ? (x->rank > y->rank) - (x->rank < y->rank)
                            : x->bin - y->bin;
}

static scan start_scan(const nrg_contraster *c, int32_t variable,
                       const nrg_cut *fixed) {
  scan s = {.c = c, .variable = variable, .fixed = fixed};
  for (int32_t bin = 0; bin < c->grid->num_bins[variable]; bin++) {
    const double *tally = c->tallies[bin];
    if (tally[0] + tally[1] > 0) {
      s.totals[0] += tally[0];
      s.totals[1] += tally[1];
      c->levels[s.count++] = (nrg_level){tally[0] / (tally[0] + tally[1]), bin};
    }
  }
  if (!c->grid->ordered[variable]) {
    qsort(c->levels, s.count, sizeof(nrg_level), compare_levels);
  }
  return s;
}

// A wall among the empty bins after level `i`, or else -1.
static int32_t wall_after(const scan *s, size_t i) {
  const nrg_grid *grid = s->c->grid;
  const int32_t *walls = grid->walls + grid->first_bin[s->variable];
  if (!grid->ordered[s->variable]) {
    return 0;
  }
  for (int32_t bin = s->c->levels[i].bin; bin < s->c->levels[i + 1].bin;
       bin++) {
    if (walls[bin]) {
      return bin;
    }
  }
  return -1;
}

static double cost_of(const scan *s) {
  return s->c->grid->ordered[s->variable]
             ? 0.6 * log(fmax((double)s->count - 1, 1))
             : 0.7 * fmax((double)s->count - 2, 0);
}

// Cuts after level `last`. Levels with no rows go with the larger side.
static void place_cut(const scan *s, size_t last, nrg_cut *cut) {
  const nrg_contraster *c = s->c;
  const int32_t num_bins = c->grid->num_bins[s->variable];
  const int32_t wall = wall_after(s, last);
  cut->variable = s->variable;
  cut->at_wall = wall >= 0;
  cut->cost = cost_of(s);
  memset(cut->left, 0, nrg_set_bytes(num_bins));
  if (c->grid->ordered[s->variable]) {
    cut->threshold =
        wall >= 0 ? wall
                  : (c->levels[last].bin + c->levels[last + 1].bin - 1) / 2;
    nrg_fill_set(cut->left, cut->threshold + 1);
    return;
  }
  double balance = 0;
  for (size_t i = 0; i < s->count; i++) {
    const double *tally = c->tallies[c->levels[i].bin];
    balance += (i <= last ? 1 : -1) * (tally[0] + tally[1]);
  }
  if (balance > 0) {
    nrg_fill_set(cut->left, num_bins);
  }
  for (size_t i = 0; i < s->count; i++) {
    if ((i <= last) != (balance > 0)) {
      cut->left[c->levels[i].bin / 8] ^= 1U << c->levels[i].bin % 8;
    }
  }
}

// Returns the evidence of the best cut, which goes in `found`. One that is also
// stark, and not between smooth bins of both variables, may become `best`.
static double run_scan(const scan *s, nrg_cut *found, nrg_contrast *best) {
  const double costs = cost_of(s) + s->fixed->cost;
  double left[2] = {0, 0};
  double most = 0;
  size_t strongest = 0;
  size_t starkest = s->count;
  for (size_t i = 0; i + 1 < s->count; i++) {
    left[0] += s->c->tallies[s->c->levels[i].bin][0];
    left[1] += s->c->tallies[s->c->levels[i].bin][1];
    const double g =
        half_g(left, s->totals, fmin(most, best->evidence + costs));
    if (g > most) {
      most = g;
      strongest = i;
    }
    if (g - costs > best->evidence &&
        (s->fixed->at_wall || wall_after(s, i) >= 0) &&
        is_stark(left, s->totals)) {
      best->evidence = g - costs;
      starkest = i;
    }
  }
  if (starkest < s->count) {
    const bool is_child = s->variable == s->c->child;
    place_cut(s, starkest, is_child ? &best->child : &best->parent);
    *(is_child ? &best->parent : &best->child) = *s->fixed;
  }
  if (most == 0) {
    return -INFINITY;
  }
  place_cut(s, strongest, found);
  return most - costs;
}

// Tallies a variable by one bit of each row's side.
static void tally(const nrg_contraster *c, int32_t variable, uint32_t bit) {
  const uint16_t *cells = nrg_variable(c->data.rows, variable);
  memset(c->tallies, 0,
         (size_t)c->grid->num_bins[variable] * sizeof *c->tallies);
  for (size_t i = 0; i < c->count; i++) {
    c->tallies[cells[c->rows[i]]][c->sides[i] >> bit & 1] +=
        c->data.weights[c->rows[i]];
  }
}

static void mark_sides(const nrg_contraster *c, const nrg_cut *cut,
                       uint32_t bit) {
  const uint16_t *cells = nrg_variable(c->data.rows, cut->variable);
  for (size_t i = 0; i < c->count; i++) {
    c->sides[i] =
        (uint8_t)((c->sides[i] & ~(1U << bit)) |
                  (uint32_t)nrg_in_set(cut->left, cells[c->rows[i]]) << bit);
  }
}

// The child's middle, and its first and last wall, such as that before NA. For
// a factor, the levels are in order of their rows.
static size_t guess_cuts(const nrg_contraster *c, nrg_cut *guesses) {
  memset(c->sides, 0, c->count);
  tally(c, c->child, 0);
  const scan s = start_scan(c, c->child, NULL);
  if (!c->grid->ordered[c->child]) {
    for (size_t i = 0; i < s.count; i++) {
      c->levels[i].rank = -c->tallies[c->levels[i].bin][0];
    }
    qsort(c->levels, s.count, sizeof(nrg_level), compare_levels);
  }
  size_t at[NUM_GUESSES] = {0, s.count, s.count};
  double before = 0;
  for (size_t i = 0; i + 1 < s.count; i++) {
    at[0] = before < s.totals[0] / 2 ? i : at[0];
    before += c->tallies[c->levels[i].bin][0];
    if (wall_after(&s, i) >= 0) {
      at[1] = nrg_min_size(at[1], i);
      at[2] = i;
    }
  }
  size_t count = 0;
  for (size_t k = 0; k < NUM_GUESSES; k++) {
    if (at[k] + 1 < s.count && (k < 1 || at[k] != at[0]) &&
        (k < 2 || at[k] != at[1])) {
      place_cut(&s, at[k], &guesses[count]);
      mark_sides(c, &guesses[count], (uint32_t)count);
      count++;
    }
  }
  return count;
}

// Fixes each variable's cut in turn, and finds the other's best.
static double alternate(const nrg_contraster *c, nrg_cut *cuts, double evidence,
                        nrg_contrast *best) {
  const int32_t variables[2] = {cuts[0].variable, c->child};
  for (size_t turn = 0; turn < 5; turn++) {
    const size_t other = (turn + 1) % 2;
    mark_sides(c, &cuts[turn % 2], NUM_GUESSES);
    tally(c, variables[other], NUM_GUESSES);
    const scan s = start_scan(c, variables[other], &cuts[turn % 2]);
    const double found = run_scan(&s, &cuts[other], best);
    if (!(found > evidence + 0.5)) {
      break;
    }
    evidence = found;
  }
  return evidence;
}

void nrg_contrast_parents(const nrg_contraster *c, const int32_t *parents,
                          size_t num_parents, nrg_contrast *best,
                          double *strengths) {
  nrg_cut guesses[NUM_GUESSES] = {{0}};
  nrg_cut cuts[2] = {{0}};
  const size_t num_guesses = guess_cuts(c, guesses);
  for (size_t k = 0; k < num_parents; k++) {
    double most = -INFINITY;
    for (size_t guess = 0; guess < num_guesses; guess++) {
      tally(c, parents[k], (uint32_t)guess);
      const scan s = start_scan(c, parents[k], &guesses[guess]);
      const double found = run_scan(&s, &cuts[1], best);
      if (found > most) {
        most = found;
        cuts[0] = cuts[1];
      }
    }
    if (most > -INFINITY && most + guesses[0].cost > 1) {
      most = alternate(c, cuts, most, best);
    }
    if (strengths != NULL) {
      strengths[k] = most;
    }
  }
}

void nrg_contrast_base(const nrg_contraster *c, const uint8_t *allowed,
                       nrg_contrast *best) {
  static const nrg_cut none = {.variable = -1};
  const int32_t *base = c->grid->base + c->grid->first_bin[c->child];
  nrg_cut found;
  memset(c->sides, 0, c->count);
  tally(c, c->child, 0);
  for (int32_t bin = 0; bin < c->grid->num_bins[c->child]; bin++) {
    c->tallies[bin][1] = nrg_in_set(allowed, bin)
                             ? base_rows * exp(base[bin] / NRG_UNITS_PER_NAT)
                             : 0;
  }
  const scan s = start_scan(c, c->child, &none);
  run_scan(&s, &found, best);
}
