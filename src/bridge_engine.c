// A compiled model that R keeps between calls, behind an external pointer.
#include "bridge.h"
#include "entries.h"

#include <stdlib.h>

typedef struct {
  nrg_context home;
  nrg_engine *engine;
} kept_engine;

static void release(SEXP handle) {
  kept_engine *kept = R_ExternalPtrAddr(handle);
  if (kept != NULL) {
    nrg_release(&kept->home);
    free(kept);
    R_ClearExternalPtr(handle);
  }
}

// The engine will point into `parts`, so the handle keeps them alive.
SEXP ffi_new_handle(SEXP parts) {
  SEXP handle = PROTECT(R_MakeExternalPtr(NULL, R_NilValue, parts));
  R_RegisterCFinalizerEx(handle, release, FALSE);
  R_SetExternalPtrAddr(handle, calloc(1, sizeof(kept_engine)));
  UNPROTECT(1);
  return handle;
}

SEXP ffi_release_handle(SEXP handle) {
  if (TYPEOF(handle) == EXTPTRSXP) {
    release(handle);
  }
  return R_NilValue;
}

static nrg_engine *compile(nrg_context *context, SEXP parts) {
  const nrg_model read = nrg_read_model(context, parts, 0);
  const nrg_model *model = nrg_copy(context, &read, 1, sizeof read);
  return nrg_engine_new(context, model, model->num_trees,
                        nrg_read_number(parts, "temperature", 0.01, 100));
}

nrg_engine *nrg_read_engine(nrg_context *context, SEXP args) {
  SEXP handle = nrg_find_field(args, "handle");
  kept_engine *kept =
      TYPEOF(handle) == EXTPTRSXP ? R_ExternalPtrAddr(handle) : NULL;
  if (kept == NULL) {
    return compile(context, args);
  }
  // A forked child has fewer threads than its parent had.
  if (kept->engine == NULL || kept->home.num_threads != context->num_threads ||
      kept->home.best_kernel != context->best_kernel) {
    kept->engine = NULL;
    nrg_release(&kept->home);
    kept->home = *context;
    kept->home.allocations = NULL;
    kept->engine = compile(&kept->home, R_ExternalPtrProtected(handle));
  }
  kept->engine->context = context;
  return kept->engine;
}
