/* The one thread pool. At most silt_thread_count() threads compute at once; a thread that waits for
 * storage says so, and another takes its turn. So any parallel loop keeps a slow store busy, and
 * requests in flight are not tied to the number of cores. Jobs may start jobs. A forked child
 * starts with an empty pool. */
#pragma once

#include "base/common.h"

/* Does item `index`. `err` is never NULL. */
typedef silt_status (*silt_work)(void *context, size_t index, silt_error *err);

/* Runs items 0 to count - 1, some on the calling thread. After a failure no more items start; the
 * error is that of the lowest item that failed. */
silt_status silt_parallel_for(size_t count, silt_work work, void *context, silt_error *err);

/* Started in this order, items leave no thread alone with a large one at the end. */
typedef struct silt_sized_item {
    size_t index, size;
} silt_sized_item;
void silt_sort_largest_first(silt_sized_item *items, size_t count);

/* A parallel loop in two halves, so that the caller can do something else meanwhile. Starting gives
 * NULL when memory runs out. Every job that started must be finished or cancelled, which frees it.
 */
typedef struct silt_job silt_job;
silt_job *silt_job_start(size_t count, silt_work work, void *context);
/* Jobs of one `line` are worked off oldest first, even by a thread that waits for a later one. So
 * their results come one by one, and not all at the end. An item must not wait for its own line. */
silt_job *silt_job_start_in_line(const void *line, size_t count, silt_work work, void *context);
/* Puts its items before all others that wait. */
void silt_job_hurry(silt_job *job);
bool silt_job_is_done(silt_job *job);
/* These accept NULL. */
silt_status silt_job_finish(silt_job *job, silt_error *err);
void silt_job_skip(silt_job *job);   /* Starts no more items, and does not wait. */
void silt_job_cancel(silt_job *job); /* Skips, then finishes. */

/* Brackets a call that waits for a disk or a network without using the processor. */
void silt_blocking_begin(void);
void silt_blocking_end(void);

/* The most threads that may be waiting for storage at once. */
enum { SILT_MAX_BLOCKED_THREADS = 48 };
