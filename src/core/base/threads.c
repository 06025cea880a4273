// A small pool of POSIX threads, which sleep while they wait.
//
// The caller works too, and never waits for a helper that has not started. So
// on a busy machine a job takes about as long as on one thread.

// For the processors that this process may use, and the clock.
#define _GNU_SOURCE // NOLINT

#include "context.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum { MAX_THREADS = 64, CACHE_LINE = 64 };

// Between polls for an interrupt.
static const double max_seconds = 0.25;

// Jobs often follow at once, and waking a thread takes about this long. So a
// thread looks out for that long before it sleeps.
static const double watchful_seconds = 50e-6;

// A thread's own run of items, on a cache line of its own.
typedef struct {
  _Alignas(CACHE_LINE) atomic_size_t next;
  size_t end;
} stretch;

typedef struct {
  stretch stretches[MAX_THREADS];
  size_t num_threads;
  nrg_task task;
  void *data;
  double deadline;
} job;

typedef struct {
  pthread_t thread;
  size_t place;
} helper;

// All is guarded by the lock. The atomic fields are also watched without it.
static struct {
  pthread_mutex_t lock;
  pthread_cond_t has_job;
  pthread_cond_t is_idle;
  job *open_job; // that helpers may join, or NULL
  atomic_size_t num_jobs;
  atomic_size_t num_working;
  bool is_closing;
  size_t num_helpers;
  helper helpers[MAX_THREADS];
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .has_job = PTHREAD_COND_INITIALIZER,
          .is_idle = PTHREAD_COND_INITIALIZER};

int32_t nrg_available_threads(void) {
  int64_t count = 1;
#if defined(CPU_COUNT)
  cpu_set_t set;
  count = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
#elif defined(_WIN32)
  count = pthread_num_processors_np();
#else
  count = sysconf(_SC_NPROCESSORS_ONLN);
#endif
  return count < 1 ? 1 : count > MAX_THREADS ? MAX_THREADS : (int32_t)count;
}

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// Each thread starts on the same stretch in every job, whose data its cache
// still has, and then helps with the others.
static void work_on(job *j, size_t place) {
  for (size_t i = 0; i < j->num_threads; i++) {
    stretch *from = &j->stretches[(place + i) % j->num_threads];
    size_t item = 0;
    while ((item = atomic_fetch_add(&from->next, 1)) < from->end) {
      j->task(j->data, item, (int32_t)place);
      if (seconds_now() > j->deadline) {
        return;
      }
    }
  }
}

static void watch(const atomic_size_t *counter, size_t value, bool is_wanted) {
  const double until = seconds_now() + watchful_seconds;
  while ((atomic_load(counter) == value) != is_wanted &&
         seconds_now() < until) {
  }
}

static void *help(void *own) {
  const size_t place = ((const helper *)own)->place;
  size_t num_seen = 0;
  pthread_mutex_lock(&pool.lock);
  while (!pool.is_closing) {
    if (num_seen == pool.num_jobs) {
      pthread_cond_wait(&pool.has_job, &pool.lock);
      continue;
    }
    num_seen = pool.num_jobs;
    job *j = pool.open_job;
    if (j == NULL || place >= j->num_threads) {
      continue;
    }
    pool.num_working++;
    pthread_mutex_unlock(&pool.lock);
    work_on(j, place);
    pthread_mutex_lock(&pool.lock);
    pool.num_working--;
    pthread_cond_signal(&pool.is_idle);
    pthread_mutex_unlock(&pool.lock);
    watch(&pool.num_jobs, num_seen, false);
    pthread_mutex_lock(&pool.lock);
  }
  pthread_mutex_unlock(&pool.lock);
  return NULL;
}

// Signals are the host's, so helpers take none. If a thread cannot be made, the
// others do its share.
static void hire(size_t num_helpers) {
#ifndef _WIN32
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
#endif
  while (pool.num_helpers < num_helpers) {
    helper *next = &pool.helpers[pool.num_helpers];
    next->place = pool.num_helpers + 1;
    if (pthread_create(&next->thread, NULL, help, next) != 0) {
      break;
    }
    pool.num_helpers++;
  }
#ifndef _WIN32
  pthread_sigmask(SIG_SETMASK, &before, NULL);
#endif
}

void nrg_stop_threads(void) {
  pthread_mutex_lock(&pool.lock);
  pool.is_closing = true;
  pthread_cond_broadcast(&pool.has_job);
  pthread_mutex_unlock(&pool.lock);
  for (; pool.num_helpers > 0; pool.num_helpers--) {
    pthread_join(pool.helpers[pool.num_helpers - 1].thread, NULL);
  }
  pool.is_closing = false;
}

// Runs items until the deadline. No helper is at work when it returns, so the
// caller may then be interrupted.
static void run_some(job *j) {
  j->deadline = seconds_now() + max_seconds;
  pthread_mutex_lock(&pool.lock);
  pool.open_job = j;
  pool.num_jobs++;
  pthread_mutex_unlock(&pool.lock);
  pthread_cond_broadcast(&pool.has_job);
  work_on(j, 0);
  watch(&pool.num_working, 0, true);
  pthread_mutex_lock(&pool.lock);
  pool.open_job = NULL;
  while (pool.num_working > 0) {
    pthread_cond_wait(&pool.is_idle, &pool.lock);
  }
  pthread_mutex_unlock(&pool.lock);
}

void nrg_parallel(nrg_context *context, size_t num_items, nrg_task task,
                  void *data) {
  if (context->num_threads == 1 || num_items <= 1) {
    for (size_t item = 0; item < num_items; item++) {
      context->poll();
      task(data, item, 0);
    }
    return;
  }
  const size_t count = (size_t)context->num_threads;
  job j;
  j.num_threads = count;
  j.task = task;
  j.data = data;
  for (size_t i = 0; i < count; i++) {
    atomic_init(&j.stretches[i].next, num_items * i / count);
    j.stretches[i].end = num_items * (i + 1) / count;
  }
  if (pool.num_helpers < count - 1) {
    hire(count - 1);
  }
  for (size_t i = 0; i < count; i++) {
    while (j.stretches[i].next < j.stretches[i].end) {
      context->poll();
      run_some(&j);
    }
  }
}
