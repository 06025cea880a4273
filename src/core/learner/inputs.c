#include "inputs.h"

#include <math.h>

uint16_t nrg_bin_of(const nrg_input *input, double x) {
  if (isnan(x)) {
    return 0;
  }
  size_t below = 0;
  for (size_t open = (size_t)input->num_bins - 2; open > 0; open /= 2) {
    below += input->cuts[below + open / 2] <= x ? (open + 1) / 2 : 0;
  }
  return (uint16_t)(below + 1);
}
