/* One lock guards the pool and every job. `running` counts the threads that are doing an item and
 * not waiting; a worker starts an item only while it is below the thread count. Whoever finishes a
 * job does its unclaimed items itself, so nested jobs cannot deadlock. */
#include "base/pool.h"
#include "base/settings.h"

#include <pthread.h>
#include <signal.h>

enum { STACK_SIZE = 8 << 20 };

struct silt_job {
    silt_work work;
    void *context;
    const void *line; /* May be NULL. */
    size_t count, claimed, active;
    silt_job *before, *after; /* In the queue, while it has unclaimed items. */
    unsigned generation;
    pthread_cond_t done;
    size_t failed_index; /* SIZE_MAX while nothing has failed. */
    silt_error error;
};

static struct pool {
    pthread_mutex_t lock;
    pthread_cond_t wake;
    silt_job *first, *last;
    size_t workers, running, idle;
    size_t waking;       /* Told to look for work, and not there yet. */
    unsigned generation; /* Counts forks. */
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

static _Thread_local bool is_counted;     /* In `running`, or would be if it were not waiting. */
static _Thread_local unsigned wait_depth; /* Of silt_blocking_begin. */

static void lock_pool(void) { pthread_mutex_lock(&pool.lock); }
static void unlock_pool(void) { pthread_mutex_unlock(&pool.lock); }

static void start_afresh(void) {
    unlock_pool(); /* Overwriting the lock would do, but ThreadSanitizer would think it held. */
    pool = (struct pool){.lock = PTHREAD_MUTEX_INITIALIZER,
                         .wake = PTHREAD_COND_INITIALIZER,
                         .generation = pool.generation + 1};
}

__attribute__((constructor)) static void survive_forks(void) {
    pthread_atfork(lock_pool, unlock_pool, start_afresh);
}

/* Work that is under way comes before new work, which bounds the memory in use. */
static void enqueue(silt_job *job, bool goes_first) {
    job->before = goes_first ? NULL : pool.last;
    job->after = goes_first ? pool.first : NULL;
    *(job->before ? &job->before->after : &pool.first) = job;
    *(job->after ? &job->after->before : &pool.last) = job;
}

static void dequeue(const silt_job *job) {
    *(job->before ? &job->before->after : &pool.first) = job->after;
    *(job->after ? &job->after->before : &pool.last) = job->before;
}

static void claim_up_to(silt_job *job, size_t claimed) {
    if (job->claimed < job->count && claimed == job->count) dequeue(job);
    job->claimed = claimed;
}

static void *work_forever(void *unused);

static bool start_worker(void) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) return false;
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigset_t blocked, previous; /* Signals such as Ctrl-C belong to the program's own threads. */
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    pthread_t thread;
    bool started = pthread_create(&thread, &attributes, work_forever, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

/* Brings one more thread to the queue if a core is free. That thread brings the next. */
static void offer_work(void) {
    size_t cores = silt_thread_count();
    if (!pool.first || pool.running + pool.waking >= cores) return;
    if (pool.idle > 0) {
        pool.idle--;
        pool.waking++;
        pthread_cond_signal(&pool.wake);
    } else if (pool.workers < cores + SILT_MAX_BLOCKED_THREADS && start_worker()) {
        pool.workers++;
        pool.waking++;
    }
}

static void do_next_item(silt_job *job) {
    size_t index = job->claimed;
    claim_up_to(job, index + 1);
    job->active++;
    offer_work();
    unlock_pool();
    silt_error error;
    error.class_name[0] = error.message[0] = '\0';
    error.status = job->work(job->context, index, &error);
    lock_pool();
    if (error.status != SILT_OK && index < job->failed_index) {
        job->failed_index = index;
        job->error = error;
        claim_up_to(job, job->count);
    }
    if (--job->active == 0 && job->claimed == job->count) pthread_cond_signal(&job->done);
}

static void *work_forever(void *unused) {
    is_counted = true;
    lock_pool();
    for (;;) {
        while (pool.waking == 0) pthread_cond_wait(&pool.wake, &pool.lock);
        pool.waking--;
        while (pool.first && pool.running < silt_thread_count()) {
            pool.running++;
            do_next_item(pool.first);
            pool.running--;
        }
        pool.idle++;
    }
    return unused;
}

static void give_up_core(void) {
    pool.running--;
    offer_work();
}

void silt_blocking_begin(void) {
    if (wait_depth++ > 0 || !is_counted) return;
    lock_pool();
    give_up_core();
    unlock_pool();
}

void silt_blocking_end(void) {
    if (--wait_depth > 0 || !is_counted) return;
    lock_pool();
    pool.running++;
    unlock_pool();
}

/* With the lock held. */
static void open_job(silt_job *job, const void *line, size_t count, silt_work work, void *context) {
    job->work = work;
    job->context = context;
    job->line = line;
    job->count = count;
    job->claimed = job->active = 0;
    job->generation = pool.generation;
    job->done = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    job->failed_index = SIZE_MAX;
    if (count > 0) enqueue(job, is_counted && !line);
}

/* For a job that is in the queue. */
static silt_job *first_in_line(silt_job *job) {
    silt_job *first = job->line ? pool.first : job;
    while (first->line != job->line) first = first->after;
    return first;
}

/* With the lock held. */
static silt_status close_job(silt_job *job, silt_error *err) {
    if (job->generation != pool.generation)
        return silt_fail(err, SILT_INVALID,
                         "this work began before the process forked; start it again in the child");
    bool was_counted = is_counted, was_running = is_counted && wait_depth == 0;
    unsigned outer_waits = wait_depth;
    is_counted = true;
    wait_depth = 0;
    pool.running += !was_running;
    while (job->claimed < job->count) do_next_item(first_in_line(job));
    if (job->active > 0 || !was_running) {
        give_up_core();
        while (job->active > 0) pthread_cond_wait(&job->done, &pool.lock);
        pool.running += was_running;
    }
    is_counted = was_counted;
    wait_depth = outer_waits;
    pthread_cond_destroy(&job->done);
    return job->failed_index == SIZE_MAX ? SILT_OK : silt_error_forward(&job->error, err);
}

silt_status silt_parallel_for(size_t count, silt_work work, void *context, silt_error *err) {
    silt_job job;
    lock_pool();
    open_job(&job, NULL, count, work, context);
    silt_status status = close_job(&job, err);
    unlock_pool();
    return status;
}

static int larger_first(const void *left, const void *right) {
    const silt_sized_item *a = left, *b = right;
    return (a->size < b->size) - (a->size > b->size);
}

void silt_sort_largest_first(silt_sized_item *items, size_t count) {
    qsort(items, count, sizeof *items, larger_first);
}

silt_job *silt_job_start(size_t count, silt_work work, void *context) {
    return silt_job_start_in_line(NULL, count, work, context);
}

silt_job *silt_job_start_in_line(const void *line, size_t count, silt_work work, void *context) {
    silt_job *job = malloc(sizeof *job);
    if (!job) return NULL;
    lock_pool();
    open_job(job, line, count, work, context);
    offer_work();
    unlock_pool();
    return job;
}

void silt_job_hurry(silt_job *job) {
    lock_pool();
    if (job->claimed < job->count) {
        dequeue(job);
        enqueue(job, true);
    }
    unlock_pool();
}

bool silt_job_is_done(silt_job *job) {
    lock_pool();
    bool done = job->claimed == job->count && job->active == 0;
    unlock_pool();
    return done;
}

silt_status silt_job_finish(silt_job *job, silt_error *err) {
    if (!job) return SILT_OK;
    lock_pool();
    silt_status status = close_job(job, err);
    unlock_pool();
    free(job);
    return status;
}

void silt_job_skip(silt_job *job) {
    if (!job) return;
    lock_pool();
    if (job->generation == pool.generation) claim_up_to(job, job->count);
    unlock_pool();
}

void silt_job_cancel(silt_job *job) {
    silt_job_skip(job);
    silt_job_finish(job, NULL);
}
