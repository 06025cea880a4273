// A checksum of a model's contents, to tell a damaged one from a sound one.
//
// It is part of the saved format, so it must never change. It reads values and
// names, not R's serialisation, and so is the same on every R and platform.
#include "entries.h"

#include <R_ext/Utils.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/rng.h"

static inline uint64_t absorb(uint64_t sum, uint64_t word) {
  return ((sum << 23 | sum >> 41) ^ word) * UINT64_C(0x9E3779B97F4A7C15);
}

static uint64_t sum_integers(uint64_t sum, const int32_t *values,
                             size_t count) {
  size_t i = 0;
  for (; i + 2 <= count; i += 2) {
    sum = absorb(sum,
                 (uint64_t)(uint32_t)values[i + 1] << 32 | (uint32_t)values[i]);
  }
  return i < count ? absorb(sum, (uint32_t)values[i]) : sum;
}

static uint64_t sum_bytes(uint64_t sum, const uint8_t *bytes, size_t count) {
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    sum = absorb(sum, bytes[i] | (uint32_t)bytes[i + 1] << 8 |
                          (uint32_t)bytes[i + 2] << 16 |
                          (uint32_t)bytes[i + 3] << 24);
  }
  for (; i < count; i++) {
    sum = absorb(sum, bytes[i]);
  }
  return sum;
}

enum { DROPPED_BITS = 20, MARGIN = 16 };

static uint64_t bits_of(double value) {
  uint64_t bits = UINT64_C(0x7FF8) << 48; // one pattern for every NaN
  if (!ISNAN(value)) {
    memcpy(&bits, &value, sizeof bits);
  }
  return bits + (1U << (DROPPED_BITS - 1));
}

// The last bits are rounded away, as saveRDS(ascii = TRUE) does not keep them.
// With no `nudge`, a value that could round either way counts as its text
// would. Format 1 has a nudge of zero, and others can undo what text did to it.
static uint64_t sum_doubles(uint64_t sum, const double *values, size_t count,
                            int32_t nudge) {
  for (size_t i = 0; i < count; i++) {
    uint64_t bits = bits_of(values[i]);
    if (nudge != NA_INTEGER) {
      bits += (uint64_t)nudge;
    } else if ((bits + MARGIN) % (1U << DROPPED_BITS) < (uint64_t)2 * MARGIN) {
      char text[32];
      (void)snprintf(text, sizeof text, "%.16g", values[i]);
      bits = bits_of(strtod(text, NULL));
    }
    sum = absorb(sum, bits >> DROPPED_BITS);
  }
  return sum;
}

// Only ASCII characters count: loading in another locale may recode the rest.
static uint64_t sum_string(uint64_t sum, SEXP string) {
  for (const char *c = CHAR(string); *c != '\0'; c++) {
    if ((uint8_t)*c < 128) {
      sum = absorb(sum, (uint8_t)*c);
    }
  }
  return absorb(sum, string == NA_STRING ? 257 : 256);
}

// NOLINTNEXTLINE(misc-no-recursion): R checks the stack at each level.
static uint64_t sum_object(uint64_t sum, SEXP object, int32_t nudge) {
  R_CheckStack();
  sum = nrg_key(sum, (uint64_t)TYPEOF(object));
  if (TYPEOF(object) == SYMSXP) {
    return sum_string(sum, PRINTNAME(object));
  }
  for (; TYPEOF(object) == LANGSXP || TYPEOF(object) == LISTSXP;
       object = CDR(object)) {
    sum = sum_object(sum, CAR(object), nudge);
  }
  if (!Rf_isVector(object)) {
    return sum;
  }
  const R_xlen_t length = XLENGTH(object);
  sum = sum_object(nrg_key(sum, (uint64_t)length),
                   Rf_getAttrib(object, R_NamesSymbol), nudge);
  switch (TYPEOF(object)) {
  case LGLSXP:
    return sum_integers(sum, LOGICAL(object), (size_t)length);
  case INTSXP:
    return sum_integers(sum, INTEGER(object), (size_t)length);
  case REALSXP:
    return sum_doubles(sum, REAL(object), (size_t)length, nudge);
  case RAWSXP:
    return sum_bytes(sum, RAW(object), (size_t)length);
  default:
    for (R_xlen_t i = 0; i < length && TYPEOF(object) == STRSXP; i++) {
      sum = sum_string(sum, STRING_ELT(object, i));
    }
    for (R_xlen_t i = 0; i < length && TYPEOF(object) == VECSXP; i++) {
      sum = sum_object(sum, VECTOR_ELT(object, i), nudge);
    }
    return sum;
  }
}

SEXP ffi_checksum(SEXP args) {
  const uint64_t sum =
      sum_object(0, nrg_field(args, "fields", VECSXP),
                 Rf_asInteger(nrg_field(args, "nudge", INTSXP)));
  return Rf_ScalarReal((double)(nrg_key(sum, 0) >> 11));
}
