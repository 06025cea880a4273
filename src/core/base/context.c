#include "context.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef _OPENMP
#include <omp.h>
#endif

enum { ALIGNMENT = 64 };

// Sits just below the aligned memory that it describes.
struct nrg_allocation {
  nrg_allocation *previous;
  nrg_allocation *next;
  void *start;
};

void *nrg_alloc(nrg_context *context, size_t count, size_t size) {
  const size_t overhead = sizeof(nrg_allocation) + ALIGNMENT;
  const bool representable =
      size == 0 || count <= (PTRDIFF_MAX - overhead) / size;
  char *start = representable ? calloc(count * size + overhead, 1) : NULL;
  if (start == NULL) {
    char message[160];
    (void)snprintf(message, sizeof message,
                   "Cannot allocate %.0f MB of memory. Use fewer rows, "
                   "columns, leaves or model samples.",
                   (double)count * (double)size / 1e6);
    context->fail(NRG_NO_MEMORY, message);
    return NULL;
  }
  char *memory = start + overhead - (uintptr_t)(start + overhead) % ALIGNMENT;
  nrg_allocation *header = (nrg_allocation *)memory - 1;
  *header = (nrg_allocation){.next = context->allocations, .start = start};
  if (header->next != NULL) {
    header->next->previous = header;
  }
  context->allocations = header;
  return memory;
}

void *nrg_copy(nrg_context *context, const void *source, size_t count,
               size_t size) {
  void *copy = nrg_alloc(context, count, size);
  if (count > 0) {
    memcpy(copy, source, count * size);
  }
  return copy;
}

void nrg_free(nrg_context *context, void *memory) {
  if (memory == NULL) {
    return;
  }
  nrg_allocation *header = (nrg_allocation *)memory - 1;
  if (header->next != NULL) {
    header->next->previous = header->previous;
  }
  if (header->previous != NULL) {
    header->previous->next = header->next;
  } else {
    context->allocations = header->next;
  }
  free(header->start);
}

void nrg_release(nrg_context *context) {
  while (context->allocations != NULL) {
    void *start = context->allocations->start;
    context->allocations = context->allocations->next;
    free(start);
  }
}

#ifdef _OPENMP

int32_t nrg_available_threads(void) {
  const int32_t processors = omp_get_num_procs();
  const int32_t limit = omp_get_thread_limit();
  return processors < limit ? processors : limit;
}

// Runs items from `first` on for a fraction of a second, so that the caller
// can poll outside the parallel region. Returns the first item not yet run.
static size_t run_some(int32_t num_threads, size_t first, size_t num_items,
                       nrg_task task, void *data) {
  const double deadline = omp_get_wtime() + 0.25;
  size_t next = first;
#pragma omp parallel num_threads(num_threads)
  {
    const int32_t thread = omp_get_thread_num();
    size_t item = 0;
    do {
#pragma omp atomic capture
      item = next++;
      if (item < num_items) {
        task(data, item, thread);
      }
    } while (item < num_items && omp_get_wtime() < deadline);
  }
  return next;
}

#else

int32_t nrg_available_threads(void) { return 1; }

#endif

void nrg_parallel(nrg_context *context, size_t num_items, nrg_task task,
                  void *data) {
  size_t item = 0;
  while (item < num_items) {
    context->poll();
#ifdef _OPENMP
    if (context->num_threads > 1 && num_items - item > 1) {
      item = run_some(context->num_threads, item, num_items, task, data);
      continue;
    }
#endif
    task(data, item++, 0);
  }
}
