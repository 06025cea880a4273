#include "blend.h"

#include <math.h>
#include <string.h>

enum { SIZE = NRG_NUM_DIRECTIONS };

static const double min_effective_share = 0.35;

// Of a direction, whose own Newton's step is 1.
static const double most_multiple = 4;

// An extreme row may gain so many nats more than the pool's best row, and some
// times what the mean training row gains. Someone who rates all 40 items of a
// survey at the top gains many times that from the items' correlations. So a
// fit that has stalled allows more. With no limit at all, it would overshoot.
static const double extreme_nats = 3;
static const double extreme_multiple = 4;
static const double stalled_multiple = 12;

double nrg_try_blend(const nrg_blender *blender, const double *blend) {
  double top = -INFINITY;
  double gain = 0;
  for (size_t i = 0; i < blender->count; i++) {
    double energy = 0;
    for (size_t d = 0; d < SIZE; d++) {
      energy += blend[d] * blender->energies[d][i];
    }
    blender->weights[i] = energy;
    top = energy > top ? energy : top;
  }
  for (size_t i = 0; i < blender->count; i++) {
    blender->weights[i] = exp(blender->weights[i] - top);
  }
  for (size_t d = 0; d < SIZE; d++) {
    gain += blend[d] * blender->slopes[d];
    for (size_t e = 0; e < SIZE; e++) {
      gain -= blend[d] * blender->penalty[d][e] * blend[e] / 2;
    }
  }
  return gain - top -
         log(nrg_sum(blender->weights, blender->count) /
             (double)blender->count);
}

// Newton's equations at the blend last tried, with the gradient in the last
// column.
static void find_equations(const nrg_blender *b, const double *blend,
                           double system[SIZE][SIZE + 1]) {
  const double total = nrg_sum(b->weights, b->count);
  double means[SIZE] = {0};
  for (size_t d = 0; d < SIZE; d++) {
    for (size_t i = 0; i < b->count; i++) {
      means[d] += b->weights[i] * b->energies[d][i];
    }
    means[d] /= total;
    system[d][SIZE] = b->slopes[d] - means[d];
    for (size_t e = 0; e < SIZE; e++) {
      system[d][SIZE] -= b->penalty[d][e] * blend[e];
    }
    for (size_t e = 0; e <= d; e++) {
      double sum = 0;
      for (size_t i = 0; i < b->count; i++) {
        sum += b->weights[i] * (b->energies[d][i] - means[d]) *
               (b->energies[e][i] - means[e]);
      }
      system[d][e] = system[e][d] = sum / total + b->penalty[d][e];
    }
    // Directions may be nearly alike, or nothing.
    system[d][d] = 1.01 * system[d][d] + 1e-9;
  }
}

static void solve(double system[SIZE][SIZE + 1], double *step) {
  for (size_t pivot = 0; pivot < SIZE; pivot++) {
    for (size_t row = 0; row < SIZE; row++) {
      const double factor =
          row == pivot ? 0 : system[row][pivot] / system[pivot][pivot];
      for (size_t column = 0; column <= SIZE; column++) {
        system[row][column] -= factor * system[pivot][column];
      }
    }
  }
  for (size_t d = 0; d < SIZE; d++) {
    step[d] = system[d][SIZE] / system[d][d];
  }
}

// A direction that is next to nothing asks for a huge multiple. That is so of
// the shares where every column has a few levels, as its features then hold
// them all. Such a direction is damped by itself, since shortening the whole
// step to suit it would stall the others.
static void find_step(const nrg_blender *b, const double *blend,
                      bool holds_first, double *step) {
  double system[SIZE][SIZE + 1];
  find_equations(b, blend, system);
  system[0][0] *= holds_first ? 1e12 : 1;
  for (size_t turn = 0; turn < SIZE; turn++) {
    double copy[SIZE][SIZE + 1];
    memcpy(copy, system, sizeof copy);
    solve(copy, step);
    for (size_t d = 0; d < SIZE; d++) {
      if (fabs(step[d]) > most_multiple / 2) {
        system[d][d] *= fabs(step[d]) / (most_multiple / 4);
      }
    }
  }
}

static double highest_energy(double *const *energies, size_t count,
                             const double *blend) {
  double top = -INFINITY;
  for (size_t i = 0; i < count; i++) {
    double energy = 0;
    for (size_t d = 0; d < SIZE; d++) {
      energy += blend[d] * energies[d][i];
    }
    top = energy > top ? energy : top;
  }
  return top;
}

// The pool cannot see how fast the energy rises where it has no rows. So no
// direction is taken much further than its own Newton's step, and no extreme
// row may gain much more than the pool's best row, unless the data as a whole
// does.
static bool is_moderate(const nrg_blender *b, const double *blend) {
  const double multiple = b->has_stalled ? stalled_multiple : extreme_multiple;
  double lead = 0;
  for (size_t d = 0; d < SIZE; d++) {
    if (!(fabs(blend[d]) <= most_multiple)) {
      return false;
    }
    lead += blend[d] * (b->slopes[d] - b->pool_means[d]);
  }
  return b->num_extremes == 0 ||
         highest_energy(b->extremes, b->num_extremes, blend) <=
             highest_energy(b->energies, b->count, blend) + extreme_nats +
                 multiple * fmax(lead, 0);
}

bool nrg_best_blend(const nrg_blender *blender, double *blend) {
  memset(blend, 0, SIZE * sizeof(double));
  double best = nrg_try_blend(blender, blend);
  bool is_free = true;
  for (int32_t turn = 0; turn < 2 && is_free; turn++) {
    double step[SIZE];
    find_step(blender, blend, turn == 0 && blender->has_stalled, step);
    // For two flags of one row in 30, the first direction is five times as long
    // as the second. A fifth of it taken backwards would undo their relation.
    if (blender->has_rare_pair && blend[0] + step[0] < 0) {
      find_step(blender, blend, true, step);
    }
    for (int32_t cuts = 0; cuts < 40; cuts++) {
      double tried[SIZE];
      for (size_t d = 0; d < SIZE; d++) {
        tried[d] = blend[d] + pow(0.7, cuts) * step[d];
      }
      const double gain = is_moderate(blender, tried)
                              ? nrg_try_blend(blender, tried)
                              : -INFINITY;
      if (!(gain >= best)) {
        continue;
      }
      if (nrg_effective_share(blender->weights, blender->count) >=
          min_effective_share) {
        memcpy(blend, tried, sizeof tried);
        best = gain;
        break;
      }
      is_free = false;
    }
  }
  return is_free;
}
