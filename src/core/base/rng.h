// Counter-based random numbers. Every draw is a hash of a key that names its
// work item, so no result depends on threads or on the order of the work.
#ifndef NRG_RNG_H
#define NRG_RNG_H

#include <stddef.h>
#include <stdint.h>

// Derives an independent key from `key` and a label, with SplitMix64's mixer.
static inline uint64_t nrg_key(uint64_t key, uint64_t label) {
  uint64_t x = key + (label + 1) * UINT64_C(0x9E3779B97F4A7C15);
  x = (x ^ (x >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
  x = (x ^ (x >> 27)) * UINT64_C(0x94D049BB133111EB);
  return x ^ (x >> 31);
}

// Uniform on [0, 1).
static inline double nrg_uniform(uint64_t key, uint64_t label) {
  return (double)(nrg_key(key, label) >> 11) * 0x1p-53;
}

// Uniform on 0, ..., count - 1.
static inline size_t nrg_index(uint64_t key, uint64_t label, size_t count) {
  return (size_t)(nrg_key(key, label) % count);
}

#endif
