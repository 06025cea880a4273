// Square matrices of floats, with a row and a column for each feature.
#ifndef NRG_SQUARE_H
#define NRG_SQUARE_H

#include "../kernel/pair.h"

// Rows are padded with zeros to whole tiles.
typedef struct {
  nrg_engine *engine;
  size_t size;
  size_t stride;
  size_t length;
  float *product; // working memory
} nrg_squares;

nrg_squares nrg_squares_new(nrg_engine *engine);
float *nrg_square_new(const nrg_squares *squares);

// `out` must be neither of the factors.
void nrg_multiply(const nrg_squares *squares, float *out, float *left,
                  float *right);

// Sets `out` to outer * inner * outer, for symmetric matrices.
void nrg_sandwich(const nrg_squares *squares, float *out, float *outer,
                  float *inner);

// The inverse of a covariance matrix with `ridge` added to its diagonal.
void nrg_invert(const nrg_squares *squares, float *out, const float *matrix,
                double ridge);

// The length is a multiple of four.
double nrg_dot(const float *a, const float *b, size_t length);

// Fills `vectors` with up to `most` leading eigenvectors, a stride apart, and
// `values` with their eigenvalues, which are over `bar`. Returns their number.
size_t nrg_leading_vectors(const nrg_squares *squares, const float *matrix,
                           double bar, size_t most, float *vectors,
                           double *values);

#endif
