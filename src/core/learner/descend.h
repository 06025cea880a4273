// Gradient boosting of a score for each row: a mean, or the logits of classes.
#ifndef NRG_DESCEND_H
#define NRG_DESCEND_H

#include "../base/rows.h"
#include "../growth/split.h"

typedef struct {
  nrg_sample data;       // a row that is held out has a weight of 0
  const double *held;    // each row's weight in the held-out loss
  const double *outcome; // a number, or a class from 0
  int32_t num_classes;   // 0 for a number
  double *scores;        // score after score; the start, and then the fit
} nrg_lesson;

typedef struct {
  nrg_growth growth;
  int32_t max_rounds;
  int32_t patience; // rounds with no gain, beyond a tenth of those so far
  double shrinkage;
  double row_share; // of the rows, that each tree is grown on
  uint64_t key;
} nrg_descent;

// Two classes need only the logit of the second.
static inline int32_t nrg_num_scores(int32_t num_classes) {
  return num_classes > 2 ? num_classes : 1;
}

// Each round grows a tree for each score. Writes those of the best rounds to
// `trees`, and returns their number. `loss` is their mean held-out loss.
int32_t nrg_descend(nrg_context *context, const nrg_grid *grid,
                    const nrg_lesson *lesson, const nrg_descent *descent,
                    nrg_tree *trees, double *loss);

#endif
