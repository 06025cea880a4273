#include "step.h"

#include <math.h>

static const double min_step = 0.001;
static const double max_step = 10;

static double direction(nrg_mass leaf, double prior) {
  return (leaf.p - leaf.q) / (leaf.q + prior);
}

// The derivative in alpha of alpha * sum(P w) - log(sum(Q exp(alpha w))).
static double slope(const nrg_grown *grown, double prior, double top,
                    double alpha) {
  double data_sum = 0;
  double model_sum = 0;
  double model_total = 0;
  for (int32_t node = 0; node < grown->tree.num_nodes; node++) {
    if (grown->tree.variable[node] == NRG_LEAF) {
      const nrg_mass leaf = grown->masses[node];
      const double w = direction(leaf, prior);
      const double tilted = fmax(leaf.q, 0) * exp(alpha * (w - top));
      data_sum += leaf.p * w;
      model_sum += tilted * w;
      model_total += tilted;
    }
  }
  return data_sum / grown->masses[0].p - model_sum / model_total;
}

// The objective is concave, so bisection on its slope finds the maximum.
static double line_search(const nrg_grown *grown, double prior) {
  double top = 0;
  for (int32_t node = 0; node < grown->tree.num_nodes; node++) {
    if (grown->tree.variable[node] == NRG_LEAF) {
      top = fmax(top, direction(grown->masses[node], prior));
    }
  }
  double low = min_step;
  double high = max_step;
  while (high > 1.002 * low) {
    const double middle = sqrt(low * high);
    if (slope(grown, prior, top, middle) > 0) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return low;
}

double nrg_set_leaves(const nrg_grown *grown, double leaf_prior,
                      double shrinkage) {
  const double scale =
      shrinkage * line_search(grown, leaf_prior) * NRG_UNITS_PER_NAT;
  double data_sum = 0;
  for (int32_t node = 0; node < grown->tree.num_nodes; node++) {
    if (grown->tree.variable[node] == NRG_LEAF) {
      const nrg_mass leaf = grown->masses[node];
      grown->value[node] = (int32_t)lround(scale * direction(leaf, leaf_prior));
      data_sum += leaf.p * grown->value[node];
    }
  }
  return data_sum / grown->masses[0].p / NRG_UNITS_PER_NAT;
}
