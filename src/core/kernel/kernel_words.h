// Adding leaves' values a word of rows at a time, for kernels with no masked
// add. kernel_body.h includes this. SPARSE_PASSES is how many rows of a word
// are served singly before a vector add pays, and enqueue() appends an add's
// non-empty words to the queue.

// Serves one row of each queued word and keeps the words that have more, with
// no branch that depends on the data. Most words hold only a row or two.
TARGET static inline size_t add_first_rows(nrg_queue *queue, size_t count,
                                           uint32_t *energy) {
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    const uint64_t word = queue->words[i];
    const uint64_t job = queue->jobs[i];
    const uint64_t rest = word & (word - 1);
    energy[(uint32_t)job + (uint32_t)__builtin_ctzll(word)] +=
        (uint32_t)(job >> 32);
    queue->words[kept] = rest;
    queue->jobs[kept] = job;
    kept += rest != 0;
  }
  return kept;
}

TARGET static inline void add_word(uint32_t *energy, uint64_t word,
                                   uint32_t value) {
  static const uint32_t lane_bits[8] = {1, 2, 4, 8, 16, 32, 64, 128};
  uints first_bits;
  memcpy(&first_bits, lane_bits, sizeof first_bits);
#pragma GCC unroll 16
  for (uint32_t lane = 0; lane < 64; lane += WIDTH) {
    const uints wanted = first_bits << (lane % 32);
    const uint32_t half = (uint32_t)(word >> (lane / 32 * 32));
    ((uints *)energy)[lane / WIDTH] +=
        (uints)((wanted & half) == wanted) & value;
  }
}

TARGET static inline void add_all_rows(const nrg_queue *queue, size_t count,
                                       uint32_t *energy) {
  for (size_t i = 0; i < count; i++) {
    add_word(energy + (uint32_t)queue->jobs[i], queue->words[i],
             (uint32_t)(queue->jobs[i] >> 32));
  }
}

TARGET static inline void add_leaves(const nrg_block *block,
                                     const nrg_add *adds, size_t num_adds,
                                     uintptr_t ahead) {
  nrg_queue *queue = block->queue;
  const nrg_mask *slots = block->slots;
  size_t count = 0;
#pragma GCC unroll 2
  for (size_t i = 0; i < num_adds; i++) {
    nrg_prefetch(ahead + i * 32);
    count = enqueue(queue, count, &slots[adds[i].slot],
                    (uint64_t)adds[i].value << 32 | adds[i].offset);
  }
  for (int32_t pass = 0; pass < SPARSE_PASSES; pass++) {
    count = add_first_rows(queue, count, block->energy);
  }
  add_all_rows(queue, count, block->energy);
}
