#include "context.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
