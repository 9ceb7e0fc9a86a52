#include "column/builder.h"
#include "support/rows.h"
#include "support/test_store.h"
#include "table/change/edit.h"
#include "table/scan/changes.h"

typedef struct table_shape {
    int64_t rows, per_day;
    bool has_vectors;
} table_shape;

/* Ids from 0, each with its text, and with `id / per_day` as its partition. The feed is on. */
static const char *create(fixture *f, const char *name, table_shape shape) {
    const silt_type *schema = rows_schema(f, "id bigint, day int, note string");
    SCOPED(silt_builder_release) silt_builder rows = {0};
    assert_ok(silt_builder_init(&rows, schema, &f->error));
    for (int64_t id = 0; id < shape.rows; id++) {
        silt_builder_integer(&rows.children[0], id);
        silt_builder_integer(&rows.children[1], id / shape.per_day);
        silt_builder_text(&rows.children[2], silt_arena_format(&f->arena, "n%" PRId64, id));
        silt_builder_close(&rows);
    }
    SCOPED(silt_array_drop) silt_array *batch = NULL;
    SCOPED(silt_stream_drop) silt_stream *stream = NULL;
    assert_ok(silt_builder_finish(&rows, &batch, &f->error));
    assert_ok(silt_stream_of_batch(schema, batch, NULL, &stream, &f->error));
    silt_property properties[] = {
        {"delta.enableChangeDataFeed", "true"},
        {"delta.enableDeletionVectors", shape.has_vectors ? "true" : "false"}};
    silt_write_request request = {.partition_by = &(silt_names){(const char *[]){"day"}, 1},
                                  .properties = {properties, COUNT_OF(properties)}};
    const char *root = fixture_path(f, name);
    assert_ok(silt_write_table(f->store, root, NULL, stream, &request, NULL, &f->error));
    return root;
}

static silt_snapshot *open_table(fixture *f, silt_store *store, const char *root) {
    silt_snapshot *snapshot;
    assert_ok(silt_snapshot_open(store, root, (silt_as_of){0}, &snapshot, &f->error));
    return snapshot;
}

/* Deletes if `set` is NULL. */
static silt_edit_request request_of(fixture *f, const char *set, const char *where) {
    silt_edit_request request = {0};
    silt_parser parser = silt_parser_start(silt_bytes_of(set), SILT_DIALECT_SPARK, &f->arena);
    if (set) assert_ok(silt_parser_assignments(&parser, &request.set, &f->error));
    assert_ok(silt_expr_parse(where, SILT_DIALECT_SPARK, &f->arena, &request.where, &f->error));
    return request;
}

static silt_scan *plan_rows(fixture *f, const char *root, const char *where) {
    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = open_table(f, f->store, root);
    silt_scan_request request = {.where = request_of(f, NULL, where).where};
    silt_scan *scan;
    assert_ok(silt_scan_plan(snapshot, &request, &scan, &f->error));
    return scan;
}

static size_t count_of(fixture *f, silt_scan *scan) {
    SCOPED(silt_stream_drop) silt_stream *stream = NULL;
    assert_ok(silt_scan_run(scan, &stream, &f->error));
    for (size_t count = 0;;) {
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        assert_ok(stream->next(stream, &batch, &f->error));
        if (!batch) return count;
        count += batch->length;
    }
}

static bool any_entry(const silt_entry *entry) { return entry != NULL; }

static size_t count_files(fixture *f, const char *root) {
    silt_listing listing;
    assert_ok(silt_store_walk(f->store, root, any_entry, 0, &f->arena, &listing, &f->error));
    return listing.count;
}

static void fail_each_call(fixture *f, bool has_vectors, const char *set, const char *after) {
    static const char BEFORE[] = "{0, 0, n0}, {1, 0, n1}, {2, 1, n2}, {3, 1, n3}";
    int failures = 0;
    for (int nth = 1, calls = 1; calls >= nth - 1; nth++) {
        const char *name = silt_arena_format(&f->arena, "%d-%d-%d", has_vectors, !set, nth);
        const char *root = create(f, name, (table_shape){4, 2, has_vectors});
        size_t files = count_files(f, root);
        test_store *failing = test_store_new(f->store);
        SCOPED(silt_store_drop) silt_store *store = &failing->store;
        SCOPED(silt_snapshot_drop) silt_snapshot *base = open_table(f, store, root);
        test_store_reset(failing);
        failing->failing_call = nth;
        silt_edit_request request = request_of(f, set, "id % 2 = 1");
        silt_edit_outcome outcome;
        silt_status status = silt_edit_table(base, &request, &outcome, &f->error);
        calls = failing->calls;
        const char *rows = rows_scan_sorted_text(f, plan_rows(f, root, "true"));
        if (status == SILT_OK) {
            assert_string_equal(rows, after);
            continue;
        }
        failures++;
        assert_int_equal(status, SILT_IO);
        /* A commit whose own write fails may have landed, so its files must stay. */
        if (strcmp(f->error.class_name, "SILT_COMMIT_UNKNOWN") == 0) {
            assert_true(strcmp(rows, BEFORE) == 0 || strcmp(rows, after) == 0);
        } else {
            assert_string_equal(rows, BEFORE);
            assert_int_equal(count_files(f, root), files);
        }
    }
    assert_true(failures > 5);
}

static void whichever_storage_call_fails_all_is_done_or_nothing_is_left(void **state) {
    for (int has_vectors = 0; has_vectors < 2; has_vectors++) {
        fail_each_call(*state, has_vectors, NULL, "{0, 0, n0}, {2, 1, n2}");
        fail_each_call(*state, has_vectors, "note = 'x', day = 1",
                       "{0, 0, n0}, {1, 1, x}, {2, 1, n2}, {3, 1, x}");
    }
}

/* Runs one task as another machine would: from its text, and with no snapshot. */
static silt_scan *receive_task(fixture *f, const silt_scan *planned, size_t index) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    SCOPED(silt_arena_release) silt_arena remote = {0};
    const silt_scan_spec *spec;
    silt_scan_spec_write(&text, silt_scan_get_spec(planned));
    assert_ok(silt_scan_spec_read(silt_buffer_bytes(&text), &remote, &spec, &f->error));
    silt_scan_task sent = silt_scan_get_task(planned, index);
    silt_scan_task *task = ARENA_NEW(&remote, silt_scan_task, 1);
    text.size = 0;
    silt_scan_task_write(&text, silt_scan_get_spec(planned), &sent);
    assert_ok(silt_scan_task_read(silt_buffer_bytes(&text), spec, &remote, task, &f->error));
    silt_scan *received;
    assert_ok(silt_scan_of_tasks(f->store, NULL, spec, task, 1, &remote, &received, &f->error));
    return received;
}

static void tasks_run_apart_after_serialisation(void **state) {
    fixture *f = *state;
    const char *root = create(f, "t", (table_shape){4, 2, true});
    SCOPED(silt_snapshot_drop) silt_snapshot *base = open_table(f, f->store, root);
    SCOPED(silt_scan_drop) silt_scan *planned = NULL;
    SCOPED(silt_transaction_drop) silt_transaction *transaction = NULL;
    assert_ok(silt_transaction_begin(f->store, root, base, &transaction, &f->error));
    silt_edit_request request = request_of(f, "note = concat(note, '!')", "id IN (1, 2)");
    silt_modify_setup setup = silt_modify_setup_of(transaction, &request.files);
    assert_ok(silt_edit_plan(base, &setup, &request, &planned, &f->error));
    assert_int_equal(silt_scan_task_count(planned), 2);
    for (size_t i = 0; i < 2; i++) {
        SCOPED(silt_scan_drop) silt_scan *received = receive_task(f, planned, i);
        const silt_scan_spec *spec = silt_scan_get_spec(received);
        silt_modify_setup remote = {f->store, spec->root, spec->metadata, setup.writes_vectors};
        silt_modify_result result;
        assert_ok(silt_edit_execute(received, &remote, request.set, &f->arena, &result, &f->error));
        assert_int_equal(result.metrics.added_vectors, 1);
        assert_non_null(strstr(result.retired->file.stats.data, "minValues"));
        assert_ok(silt_modify_stage(transaction, &request.files, &result, &f->error));
    }
    assert_ok(silt_transaction_commit(transaction, &(silt_operation){"UPDATE"}, NULL, &f->error));
    assert_string_equal(rows_scan_sorted_text(f, plan_rows(f, root, "true")),
                        "{0, 0, n0}, {1, 0, n1!}, {2, 1, n2!}, {3, 1, n3}");
}

static void new_values_reach_their_own_rows_under_any_memory_limit(void **state) {
    fixture *f = *state;
    enum { ROWS = 150000, UPDATED = ROWS / 3 * 2 };
    static const struct {
        const char *name, *limit;
        table_shape shape;
    } cases[] = {{"vectors", "4MB", {ROWS, 145000, true}},
                 {"moved-for-size", "4MB", {ROWS, 145000}},
                 {"rewritten-from-disk", "4MB", {ROWS, 10000}},
                 {"rewritten-in-windows", NULL, {ROWS, 145000}}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *root = create(f, cases[i].name, cases[i].shape);
        SCOPED(silt_snapshot_drop) silt_snapshot *base = open_table(f, f->store, root);
        silt_edit_request request = request_of(f, "note = repeat(note, 4)", "id % 3 > 0");
        silt_edit_outcome outcome;
        assert_ok(silt_set_memory_limit(cases[i].limit, &f->error));
        assert_ok(silt_edit_table(base, &request, &outcome, &f->error));
        assert_ok(silt_set_memory_limit(NULL, &f->error));
        assert_int_equal(outcome.metrics.updated_rows, UPDATED);
        assert_int_equal(
            count_of(f, plan_rows(f, root, "note = repeat(concat('n', id), if(id % 3 > 0, 4, 1))")),
            ROWS);
        const char *after = "_change_type = 'update_postimage' AND note = repeat('n' || id, 4)";
        silt_scan_request changes = {.where = request_of(f, NULL, after).where};
        silt_scan *feed;
        assert_ok(silt_changes_plan(f->store, root, &(silt_changes_request){{SILT_AT_VERSION, 1}},
                                    &changes, &feed, &f->error));
        assert_int_equal(count_of(f, feed), UPDATED);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(whichever_storage_call_fails_all_is_done_or_nothing_is_left),
        FIXTURE_TEST(tasks_run_apart_after_serialisation),
        FIXTURE_TEST(new_values_reach_their_own_rows_under_any_memory_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
