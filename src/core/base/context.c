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

// A thread's own run of items, on a cache line of its own.
typedef struct {
  _Alignas(ALIGNMENT) size_t next;
  size_t end;
} stretch;

enum { MAX_STRETCHES = 64 };

static bool take_item(stretch *from, size_t *item) {
  size_t next = 0;
#pragma omp atomic capture
  next = from->next++;
  *item = next;
  return next < from->end;
}

// Runs items for a fraction of a second, so that the caller can poll outside
// the parallel region. Each thread starts on the same stretch in every call,
// whose data its cache still has, and then helps with the others.
static void run_some(int32_t num_threads, stretch *stretches, size_t count,
                     nrg_task task, void *data) {
  const double deadline = omp_get_wtime() + 0.25;
#pragma omp parallel num_threads(num_threads)
  {
    const int32_t thread = omp_get_thread_num();
    size_t item = 0;
    bool has_time = true;
    for (size_t i = 0; i < count; i++) {
      while (has_time &&
             take_item(&stretches[((size_t)thread + i) % count], &item)) {
        task(data, item, thread);
        has_time = omp_get_wtime() < deadline;
      }
    }
  }
}

static void run_all(nrg_context *context, size_t num_items, nrg_task task,
                    void *data) {
  stretch stretches[MAX_STRETCHES];
  const size_t count = context->num_threads < MAX_STRETCHES
                           ? (size_t)context->num_threads
                           : MAX_STRETCHES;
  for (size_t i = 0; i < count; i++) {
    stretches[i] =
        (stretch){num_items * i / count, num_items * (i + 1) / count};
  }
  for (size_t i = 0; i < count; i++) {
    while (stretches[i].next < stretches[i].end) {
      context->poll();
      run_some(context->num_threads, stretches, count, task, data);
    }
  }
}

#else

int32_t nrg_available_threads(void) { return 1; }

#endif

void nrg_parallel(nrg_context *context, size_t num_items, nrg_task task,
                  void *data) {
#ifdef _OPENMP
  if (context->num_threads > 1 && num_items > 1) {
    run_all(context, num_items, task, data);
    return;
  }
#endif
  for (size_t item = 0; item < num_items; item++) {
    context->poll();
    task(data, item, 0);
  }
}
