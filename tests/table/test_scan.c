#include "base/settings.h"
#include "column/builder.h"
#include "support/rows.h"
#include "support/test_store.h"
#include "table/scan/scan.h"
#include "table/write/write.h"

#include <unistd.h>

/* Appends ids from `first` on, each with its text, and with `id / per_day` as its partition. */
static void append(fixture *f, int64_t first, int64_t count, int64_t per_day) {
    const silt_type *schema = rows_schema(f, "id bigint, day int, note string");
    silt_builder rows;
    assert_ok(silt_builder_init(&rows, schema, &f->error));
    for (int64_t id = first; id < first + count; id++) {
        silt_builder_integer(&rows.children[0], id);
        silt_builder_integer(&rows.children[1], id / per_day);
        silt_builder_text(&rows.children[2], silt_arena_format(&f->arena, "note %" PRId64, id));
        silt_builder_close(&rows);
    }
    SCOPED(silt_array_drop) silt_array *batch = NULL;
    SCOPED(silt_stream_drop) silt_stream *stream = NULL;
    SCOPED(silt_snapshot_drop) silt_snapshot *base = NULL;
    assert_ok(silt_builder_finish(&rows, &batch, &f->error));
    silt_builder_release(&rows);
    assert_ok(silt_stream_of_batch(schema, batch, NULL, &stream, &f->error));
    assert_ok(silt_snapshot_find(f->store, f->folder, &base, &f->error));
    silt_write_request request = {SILT_SAVE_APPEND,
                                  .partition_by = &(silt_names){(const char *[]){"day"}, 1}};
    assert_ok(silt_write_table(f->store, f->folder, base, stream, &request, NULL, &f->error));
}

static silt_scan *plan(fixture *f, silt_store *store, const char *where,
                       silt_scan_request request) {
    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = NULL;
    silt_scan *scan;
    if (where)
        assert_ok(silt_expr_parse(where, SILT_DIALECT_SPARK, &f->arena, &request.where, &f->error));
    assert_ok(silt_snapshot_open(store, f->folder, (silt_as_of){0}, &snapshot, &f->error));
    assert_ok(silt_scan_plan(snapshot, &request, &scan, &f->error));
    return scan;
}

static silt_status count_rows(fixture *f, silt_scan *scan, size_t *count) {
    SCOPED(silt_stream_drop) silt_stream *stream = NULL;
    TRY(silt_scan_run(scan, &stream, &f->error));
    for (*count = 0;;) {
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        TRY(stream->next(stream, &batch, &f->error));
        if (!batch) return SILT_OK;
        *count += batch->length;
    }
}

static void drop_test_store(test_store **store) {
    silt_store_drop(&(silt_store *){&(*store)->store});
}
#define WATCHED_STORE(name) SCOPED(drop_test_store) test_store *name = test_store_new(f->store)

static void a_pruned_file_is_never_opened(void **state) {
    fixture *f = *state;
    append(f, 0, 40, 10);
    static const char *const conditions[] = {"day * 2 = 4 AND id % 10 = 5", "id = 25",
                                             "note = 'note 25' AND id > 9", "day = 9 OR id = 25"};
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        WATCHED_STORE(watched);
        silt_scan *scan = plan(f, &watched->store, conditions[i], (silt_scan_request){0});
        silt_scan_summary summary;
        assert_ok(silt_scan_summarize(scan, &summary, &f->error));
        assert_true(summary.files_kept == 1 && summary.files_total == 4 &&
                    summary.exact_rows == -1);
        assert_int_equal(test_store_count(watched, "day="), 0);
        assert_string_equal(rows_scan_sorted_text(f, scan), "{25, 2, note 25}");
        assert_int_equal(test_store_count(watched, "day="), test_store_count(watched, "day=2"));
    }
}

static void the_log_counts_rows_when_only_partitions_decide(void **state) {
    fixture *f = *state;
    append(f, 0, 35, 10);
    silt_scan *scan = plan(f, f->store, "day >= 2", (silt_scan_request){0});
    silt_scan_summary summary;
    assert_ok(silt_scan_summarize(scan, &summary, &f->error));
    assert_int_equal(summary.exact_rows, 15);
    silt_scan_drop(&scan);
}

static void a_point_look_up_fetches_few_pages(void **state) {
    fixture *f = *state;
    append(f, 0, 600000, 1000000);
    WATCHED_STORE(watched);
    silt_scan *scan = plan(f, &watched->store, "id IN (7, 599000)", (silt_scan_request){0});
    uint64_t size = (uint64_t)silt_scan_get_task(scan, 0).file.size;
    test_store_reset(watched);
    assert_string_equal(rows_scan_sorted_text(f, scan), "{599000, 0, note 599000}, {7, 0, note 7}");
    assert_true(watched->bytes_read < size / 3);
}

static void rows_keep_their_order_under_a_small_memory_limit(void **state) {
    fixture *f = *state;
    append(f, 0, 100000, 1000000);
    append(f, 100000, 50, 1000000);
    assert_ok(silt_set_memory_limit("1MB", &f->error));
    silt_stream *stream;
    assert_ok(silt_scan_run(plan(f, f->store, NULL, (silt_scan_request){0}), &stream, &f->error));
    int64_t expected = 0;
    for (silt_array *batch;; silt_array_drop(&batch)) {
        assert_ok(stream->next(stream, &batch, &f->error));
        if (!batch) break;
        assert_true(silt_array_size(batch) < silt_memory_limit() / 4);
        for (size_t row = 0; row < batch->length; row++)
            assert_true(silt_array_value(batch->children[0], row).integer == expected++);
    }
    silt_stream_drop(&stream);
    assert_ok(silt_set_memory_limit(NULL, &f->error));
    assert_int_equal(expected, 100050);
}

static void a_slow_store_is_kept_busy_unless_few_rows_are_wanted(void **state) {
    fixture *f = *state;
    append(f, 0, 100, 1);
    WATCHED_STORE(slow);
    slow->delay_millis = 20;
    size_t count;
    assert_ok(count_rows(f, plan(f, &slow->store, NULL, (silt_scan_request){0}), &count));
    assert_int_equal(count, 100);
    assert_true(slow->most_in_flight >= 16);

    test_store_reset(slow);
    silt_scan_request few = {.has_limit = true, .limit = 2};
    assert_ok(count_rows(f, plan(f, &slow->store, NULL, few), &count));
    assert_int_equal(count, 2);
    assert_in_range(test_store_count(slow, "day="), 2, 8);
}

static void tasks_give_the_same_rows_after_serialisation(void **state) {
    fixture *f = *state;
    append(f, 0, 30, 10);
    silt_scan_request request = {.columns = &(silt_names){(const char *[]){"NOTE", "day"}, 2},
                                 .qualifiers = {(const char *[]){"t"}, 1}};
    silt_scan *planned =
        plan(f, f->store, "t.day > 0 AND note NOT LIKE '%\\'' AND id % 9 = 0", request);
    silt_buffer text = {0};
    silt_arena remote = {0};
    const silt_scan_spec *spec;
    silt_scan_spec_write(&text, silt_scan_get_spec(planned));
    assert_ok(silt_scan_spec_read(silt_buffer_bytes(&text), &remote, &spec, &f->error));
    silt_scan_task tasks[2];
    assert_int_equal(silt_scan_task_count(planned), 2);
    for (size_t i = 0; i < 2; i++) {
        silt_scan_task task = silt_scan_get_task(planned, i);
        text.size = 0;
        silt_scan_task_write(&text, silt_scan_get_spec(planned), &task);
        assert_ok(
            silt_scan_task_read(silt_buffer_bytes(&text), spec, &remote, &tasks[i], &f->error));
    }
    assert_fails(silt_scan_spec_read(silt_buffer_bytes(&text), &remote, &spec, &f->error),
                 SILT_INVALID, "no scan");
    silt_buffer_release(&text);
    silt_scan_drop(&planned);
    silt_scan *received;
    assert_ok(silt_scan_of_tasks(f->store, NULL, spec, tasks, 2, &remote, &received, &f->error));
    assert_string_equal(rows_scan_sorted_text(f, received), "{note 18, 1}, {note 27, 2}");
}

static void whichever_read_fails_the_error_names_the_file(void **state) {
    fixture *f = *state;
    append(f, 0, 120000, 60000);
    WATCHED_STORE(failing);
    for (int nth = 1;; nth++) {
        failing->failing_call = 0;
        silt_scan *scan = plan(f, &failing->store, "id > 30000", (silt_scan_request){0});
        test_store_reset(failing);
        failing->failing_call = nth;
        size_t count;
        silt_status status = count_rows(f, scan, &count);
        if (failing->calls < nth) {
            assert_true(nth > 2 && status == SILT_OK && count == 89999);
            return;
        }
        assert_fails(status, SILT_IO, ".parquet");
    }
}

static bool allow_once(void *data, const char *unit, uint64_t done, uint64_t total) {
    (void)unit, (void)done;
    return total == 3 && (*(int *)data)++ == 0;
}

static void a_scan_that_finds_nothing_can_still_be_cancelled(void **state) {
    fixture *f = *state;
    append(f, 0, 3, 1);
    int reports = 0;
    size_t count;
    silt_scan *scan =
        plan(f, f->store, "id * 0 = 1", (silt_scan_request){.progress = {allow_once, &reports}});
    assert_fails(count_rows(f, scan, &count), SILT_CANCELLED, "cancelled");
    assert_int_equal(reports, 2);
}

static void a_missing_data_file_is_named(void **state) {
    fixture *f = *state;
    append(f, 0, 2, 1);
    assert_ok(f->store->ops->remove_tree(f->store, fixture_path(f, "day=1"), &f->error));
    size_t count;
    silt_scan *scan = plan(f, f->store, NULL, (silt_scan_request){0});
    assert_fails(count_rows(f, scan, &count), SILT_NOT_FOUND, "/day=1/part-");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_pruned_file_is_never_opened),
        FIXTURE_TEST(the_log_counts_rows_when_only_partitions_decide),
        FIXTURE_TEST(a_point_look_up_fetches_few_pages),
        FIXTURE_TEST(rows_keep_their_order_under_a_small_memory_limit),
        FIXTURE_TEST(a_slow_store_is_kept_busy_unless_few_rows_are_wanted),
        FIXTURE_TEST(tasks_give_the_same_rows_after_serialisation),
        FIXTURE_TEST(whichever_read_fails_the_error_names_the_file),
        FIXTURE_TEST(a_scan_that_finds_nothing_can_still_be_cancelled),
        FIXTURE_TEST(a_missing_data_file_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
