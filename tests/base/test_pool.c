#include "base/pool.h"
#include "support/fixture.h"

#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct tally {
    atomic_size_t done, inside, most_inside;
    bool blocks;
} tally;

static silt_status count_item(void *context, size_t index, silt_error *err) {
    (void)index, (void)err;
    ((tally *)context)->done++;
    return SILT_OK;
}

static silt_status count_nested(void *context, size_t index, silt_error *err) {
    return silt_parallel_for(index, count_item, context, err);
}

static void nested_jobs_do_every_item_once(void **state) {
    fixture *f = *state;
    for (unsigned threads = 1; threads <= 8; threads *= 2) {
        silt_set_threads(threads);
        tally counts = {0};
        assert_ok(silt_parallel_for(200, count_nested, &counts, &f->error));
        assert_int_equal(counts.done, 200 * 199 / 2);
    }
}

static silt_status fail_late_items(void *context, size_t index, silt_error *err) {
    if (index < 50) return count_item(context, index, err);
    if (index == 50) usleep(20000);
    return silt_fail(err, SILT_IO, "item %zu", index);
}

static void the_lowest_failure_is_reported_and_ends_the_job(void **state) {
    fixture *f = *state;
    silt_set_threads(4);
    tally counts = {0};
    assert_fails(silt_parallel_for(SIZE_MAX / 2, fail_late_items, &counts, &f->error), SILT_IO,
                 "item 50");
    assert_int_equal(counts.done, 50);
}

static silt_status linger(void *context, size_t index, silt_error *err) {
    tally *counts = context;
    size_t inside = ++counts->inside, most = counts->most_inside;
    while (inside > most && !atomic_compare_exchange_weak(&counts->most_inside, &most, inside))
        continue;
    if (counts->blocks) silt_blocking_begin();
    usleep(counts->blocks ? 100000 : 2000);
    if (counts->blocks) silt_blocking_end();
    counts->inside--;
    return count_item(context, index, err);
}

static void only_waiting_threads_go_beyond_the_thread_count(void **state) {
    fixture *f = *state;
    silt_set_threads(2);
    tally computing = {0}, waiting = {.blocks = true};
    assert_ok(silt_parallel_for(100, linger, &computing, &f->error));
    assert_int_equal(computing.most_inside, 2);
    assert_ok(silt_parallel_for(150, linger, &waiting, &f->error));
    assert_in_range(waiting.most_inside, 16, SILT_MAX_BLOCKED_THREADS + 10);
}

static void a_started_job_runs_unattended_and_can_be_cancelled(void **state) {
    fixture *f = *state;
    tally counts = {0};
    silt_job *job = silt_job_start(10, count_item, &counts);
    while (!silt_job_is_done(job)) usleep(1000);
    assert_int_equal(counts.done, 10);
    assert_ok(silt_job_finish(job, &f->error));
    silt_job_cancel(silt_job_start(SIZE_MAX / 2, linger, &counts));
    assert_int_equal(counts.inside, 0);
}

static void a_forked_child_has_a_pool_of_its_own(void **state) {
    (void)state;
    skip_rest_under_thread_sanitizer(); /* It lets no child of a threaded process start threads. */
    silt_set_threads(2);
    tally counts = {0}, in_child = {0};
    silt_job *job = silt_job_start(SIZE_MAX / 2, linger, &counts);
    while (counts.done < 10) usleep(1000);
    pid_t child = fork();
    if (child == 0) {
        bool refused = silt_job_finish(job, NULL) == SILT_INVALID;
        bool works = silt_parallel_for(50, linger, &in_child, NULL) == SILT_OK;
        _exit(refused && works && in_child.most_inside == 2 ? 0 : 1);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    silt_job_cancel(job);
    assert_int_equal(status, 0);
}

typedef struct signer {
    char letter, *trail;
} signer;

static silt_status sign(void *context, size_t index, silt_error *err) {
    (void)index, (void)err;
    const signer *self = context;
    self->trail[strlen(self->trail)] = self->letter;
    return SILT_OK;
}

/* It holds the only core, so no worker takes an item. */
static silt_status wait_for_the_last_in_line(void *trail, size_t index, silt_error *err) {
    (void)index;
    signer signers[] = {{'a', trail}, {'x', trail}, {'b', trail}, {'c', trail}};
    silt_job *jobs[COUNT_OF(signers)];
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        jobs[i] = silt_job_start_in_line(i == 1 ? (void *)signers : trail, 2, sign, &signers[i]);
    silt_job_hurry(jobs[2]);
    for (size_t i = COUNT_OF(jobs); i-- > 0;) TRY(silt_job_finish(jobs[i], err));
    return SILT_OK;
}

static void a_line_is_worked_off_in_order_unless_a_job_is_hurried(void **state) {
    fixture *f = *state;
    silt_set_threads(1);
    char trail[16] = "";
    assert_ok(silt_parallel_for(1, wait_for_the_last_in_line, trail, &f->error));
    assert_string_equal(trail, "bbaaccxx");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(nested_jobs_do_every_item_once),
        FIXTURE_TEST(the_lowest_failure_is_reported_and_ends_the_job),
        FIXTURE_TEST(only_waiting_threads_go_beyond_the_thread_count),
        FIXTURE_TEST(a_started_job_runs_unattended_and_can_be_cancelled),
        FIXTURE_TEST(a_line_is_worked_off_in_order_unless_a_job_is_hurried),
        FIXTURE_TEST(a_forked_child_has_a_pool_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
