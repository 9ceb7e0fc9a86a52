#include "support/statements.h"
#include "support/test_store.h"
#include "table/optimize/analyze.h"
#include "table/optimize/optimize.h"
#include "table/optimize/repartition.h"

#define ROWS "{0, 0, n0}, {1, 1, n1}, {3, 1, n3}, {4, 0, n4}, {5, 1, n5}, {6, 0, n6}, {7, 1, n7}"

static const char *run_on(fixture *f, const char *verb, const char *root, const char *rest) {
    return run(f, silt_arena_format(&f->arena, "%s delta.`%s` %s", verb, root, rest));
}

/* Two partitions of two files each, with row ids, a deletion vector and no statistics. */
static const char *create(fixture *f, const char *name) {
    const char *root = fixture_path(f, name);
    run_on(f, "CREATE TABLE", root,
           "(id BIGINT, day INT, note STRING) USING DELTA PARTITIONED BY (day) TBLPROPERTIES "
           "('delta.enableDeletionVectors' = true, 'delta.enableRowTracking' = true, "
           "'delta.dataSkippingNumIndexedCols' = 0)");
    run_on(f, "INSERT INTO", root, "SELECT id, id % 2, 'n' || id FROM range(4)");
    run_on(f, "INSERT INTO", root, "SELECT id, id % 2, 'n' || id FROM range(4, 8)");
    run_on(f, "DELETE FROM", root, "WHERE id = 2");
    run_on(f, "ALTER TABLE", root, "UNSET TBLPROPERTIES ('delta.dataSkippingNumIndexedCols')");
    return root;
}

static bool any_entry(const silt_entry *entry) { return entry != NULL; }

static size_t count_files(fixture *f, const char *root) {
    silt_listing listing;
    assert_ok(silt_store_walk(f->store, root, any_entry, 0, &f->arena, &listing, &f->error));
    return listing.count;
}

static silt_optimize_request zorder(void) {
    static const char *const id = "id", *const note = "note";
    static const silt_names columns[] = {{&id, 1}, {&note, 1}};
    return (silt_optimize_request){.zorder_by = {columns, 2}, .files.target_file_size = 1000};
}

typedef enum operation { COMPACT, ZORDER, REPARTITION, ANALYZE, OPERATIONS } operation;

static silt_status perform(operation which, silt_snapshot *table, silt_error *err) {
    silt_optimize_request request = which == ZORDER ? zorder() : (silt_optimize_request){0};
    if (which == ANALYZE) return silt_analyze_table(table, &request.files, &request.extras, err);
    if (which == REPARTITION)
        return silt_repartition_table(table, (silt_names){0}, &request.files, &request.extras, err);
    return silt_optimize_table(table, &request, NULL, err);
}

static void fail_each_call(fixture *f, operation which) {
    const char *root = NULL;
    int failures = 0;
    for (int nth = 1, calls = 1; calls >= nth - 1; nth++) {
        if (!root) root = create(f, silt_arena_format(&f->arena, "%d-%d", which, nth));
        size_t files = count_files(f, root);
        test_store *failing = test_store_new(f->store);
        SCOPED(silt_store_drop) silt_store *store = &failing->store;
        SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
        assert_ok(silt_snapshot_open(store, root, (silt_as_of){0}, &table, &f->error));
        test_store_reset(failing);
        failing->failing_call = nth;
        silt_error error;
        silt_status status = perform(which, table, &error);
        calls = failing->calls;
        assert_string_equal(run_on(f, "SELECT * FROM", root, "ORDER BY id"), ROWS);
        /* A commit whose own write fails may have landed, so its files must stay. */
        if (status == SILT_OK || strcmp(error.class_name, "SILT_COMMIT_UNKNOWN") == 0) {
            root = NULL;
            continue;
        }
        failures++;
        assert_int_equal(status, SILT_IO);
        assert_int_equal(count_files(f, root), files);
    }
    assert_true(failures >= 4);
}

static void whichever_storage_call_fails_no_row_changes_and_nothing_is_left(void **state) {
    for (operation which = 0; which < OPERATIONS; which++) fail_each_call(*state, which);
}

static void tasks_run_apart_after_serialisation(void **state) {
    fixture *f = *state;
    const char *root = create(f, "t");
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    SCOPED(silt_transaction_drop) silt_transaction *transaction = NULL;
    assert_ok(silt_snapshot_open(f->store, root, (silt_as_of){0}, &table, &f->error));
    assert_ok(silt_transaction_begin(f->store, root, table, &transaction, &f->error));
    silt_optimize_request request = zorder();
    silt_optimize_plan plan;
    assert_ok(silt_optimize_plan_make(table, &request, &f->arena, &plan, &f->error));
    assert_int_equal(plan.task_count, 2);
    silt_optimize_task task;
    for (const silt_optimize_task *sent = plan.tasks; sent < plan.tasks + 2; sent++) {
        SCOPED(silt_buffer_release) silt_buffer text = {0};
        silt_optimize_task_write(&text, sent);
        assert_ok(silt_optimize_task_read(silt_buffer_bytes(&text), &f->arena, &task, &f->error));
        assert_int_equal(task.column_count, 2);
        silt_written_files written;
        assert_ok(silt_optimize_task_run(f->store, &task, &request.files, &f->arena, &written,
                                         &f->error));
        assert_int_equal(written.count, sent->output_count);
        assert_ok(silt_write_stage(transaction, written.adds, written.count, &f->error));
        for (size_t i = 0; i < sent->input.count; i++)
            assert_ok(
                silt_transaction_remove(transaction, &sent->input.files[i], false, &f->error));
    }
    assert_ok(silt_transaction_commit(transaction, &(silt_operation){"OPTIMIZE"}, NULL, &f->error));
    assert_string_equal(run_on(f, "SELECT * FROM", root, "ORDER BY id"), ROWS);
    assert_fails(silt_optimize_task_read(silt_bytes_of("{}"), &f->arena, &task, &f->error),
                 SILT_INVALID, "no task");
}

static void the_hilbert_curve_visits_each_cell_from_a_neighbour(void **state) {
    (void)state;
    enum { AXES = 3, BITS = 3, SIDE = 1 << BITS, CELLS = SIDE * SIDE * SIDE };
    silt_curve_axis axes[AXES];
    int64_t places[CELLS];
    int cells[CELLS] = {0};
    for (int cell = 0; cell < CELLS; cell++)
        for (int axis = 0; axis < AXES; axis++) axes[axis][cell] = (cell >> axis * BITS) % SIDE;
    silt_curve_places(SILT_CURVE_HILBERT, axes, AXES, BITS, CELLS, places);
    for (int cell = 0; cell < CELLS; cell++) cells[places[cell]] = cell;
    for (int place = 1; place < CELLS; place++) {
        int distance = 0;
        for (int shift = 0; shift < AXES * BITS; shift += BITS)
            distance += abs((cells[place] >> shift) % SIDE - (cells[place - 1] >> shift) % SIDE);
        assert_int_equal(distance, 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SQL_TEST(whichever_storage_call_fails_no_row_changes_and_nothing_is_left),
        SQL_TEST(tasks_run_apart_after_serialisation),
        cmocka_unit_test(the_hilbert_curve_visits_each_cell_from_a_neighbour),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
