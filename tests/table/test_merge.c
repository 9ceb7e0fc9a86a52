#include "column/arrow.h"
#include "query/operators.h"
#include "support/expressions.h"
#include "support/test_store.h"
#include "table/change/merge.h"
#include "table/scan/scan.h"

#include <silt/merge.h>

#define COLUMNS "id bigint, day int, note string"
#define BEFORE "{0, 0, a}, {1, 0, b}, {2, 1, c}, {3, 1, d}"
#define AFTER "{0, 0, a}, {1, 1, x}, {3, 1, d}, {7, 2, z}"

static const char *create(fixture *f, const char *name, bool has_vectors) {
    SCOPED(silt_stream_drop)
    silt_stream *rows =
        rows_stream(f, COLUMNS, "[[0, 0, 'a'], [1, 0, 'b'], [2, 1, 'c'], [3, 1, 'd']]");
    silt_property properties[] = {{"delta.enableChangeDataFeed", "true"},
                                  {"delta.enableDeletionVectors", has_vectors ? "true" : "false"}};
    silt_write_request request = {.partition_by = &(silt_names){(const char *[]){"day"}, 1},
                                  .properties = {properties, COUNT_OF(properties)}};
    const char *root = fixture_path(f, name);
    assert_ok(silt_write_table(f->store, root, NULL, rows, &request, NULL, &f->error));
    return root;
}

static silt_stream *changes(fixture *f) {
    return rows_stream(f, COLUMNS, "[[1, 1, 'x'], [2, 1, null], [7, 2, 'z']]");
}

static const char *rows_where(fixture *f, const char *root, const char *where) {
    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = NULL;
    silt_scan_request request = {.where = expression_parse(f, where)};
    silt_scan *scan;
    silt_stream *rows;
    assert_ok(silt_snapshot_open(f->store, root, (silt_as_of){0}, &snapshot, &f->error));
    assert_ok(silt_scan_plan(snapshot, &request, &scan, &f->error));
    assert_ok(silt_scan_run(scan, &rows, &f->error));
    return rows_stream_sorted_text(f, rows);
}

static bool any_entry(const silt_entry *entry) { return entry != NULL; }

static size_t count_files(fixture *f, const char *root) {
    silt_listing listing;
    assert_ok(silt_store_walk(f->store, root, any_entry, 0, &f->arena, &listing, &f->error));
    return listing.count;
}

/* Deletes where the source has no note, and otherwise updates or inserts. */
static silt_status apply(fixture *f, silt_snapshot *base, silt_stream *source) {
    SCOPED(silt_stream_drop) silt_stream *taken = source;
    silt_when_clause clauses[] = {
        {SILT_GROUP_MATCHED, .deletes = true, .condition = expression_parse(f, "s.note IS NULL")},
        {SILT_GROUP_MATCHED, .is_star = true},
        {SILT_GROUP_NOT_MATCHED, .is_star = true}};
    silt_merge_request request = {{(const char *[]){"t"}, 1},
                                  {(const char *[]){"s"}, 1},
                                  expression_parse(f, "t.id = s.id"),
                                  clauses,
                                  COUNT_OF(clauses)};
    silt_merge_outcome outcome;
    return silt_merge(base, taken, &request, &outcome, &f->error);
}

static void fail_each_call(fixture *f, bool has_vectors) {
    int failures = 0;
    for (int nth = 1, calls = 1; calls >= nth - 1; nth++) {
        const char *root =
            create(f, silt_arena_format(&f->arena, "%d-%d", has_vectors, nth), has_vectors);
        size_t files = count_files(f, root);
        test_store *failing = test_store_new(f->store);
        SCOPED(silt_store_drop) silt_store *store = &failing->store;
        SCOPED(silt_snapshot_drop) silt_snapshot *base = NULL;
        assert_ok(silt_snapshot_open(store, root, (silt_as_of){0}, &base, &f->error));
        test_store_reset(failing);
        failing->failing_call = nth;
        silt_status status = apply(f, base, changes(f));
        calls = failing->calls;
        bool may_have_landed =
            status == SILT_OK || !strcmp(f->error.class_name, "SILT_COMMIT_UNKNOWN");
        const char *rows = rows_where(f, root, "true");
        if (status == SILT_OK || (may_have_landed && strcmp(rows, BEFORE) != 0)) {
            assert_string_equal(rows, AFTER);
            continue;
        }
        failures++;
        assert_int_equal(status, SILT_IO);
        assert_string_equal(rows, BEFORE);
        if (!may_have_landed) assert_int_equal(count_files(f, root), files);
    }
    assert_true(failures > 10);
}

static void whichever_storage_call_fails_all_is_done_or_nothing_is_left(void **state) {
    fail_each_call(*state, false);
    fail_each_call(*state, true);
}

static silt_stream *many_changes(fixture *f) {
    silt_stream *rows;
    assert_ok(
        silt_stream_of_range((silt_sequence){1, 20000, 1}, (silt_progress){0}, &rows, &f->error));
    const silt_expr **columns = ARENA_NEW(&f->arena, const silt_expr *, 3);
    columns[0] = expression_bind(f, rows->schema, "id");
    columns[1] = expression_bind(f, rows->schema, "1");
    columns[2] = expression_bind(f, rows->schema, "if(id = 2, NULL, concat('n', id))");
    assert_ok(silt_stream_project(&rows, rows_schema(f, COLUMNS), columns, NULL, &f->error));
    return rows;
}

static void a_large_source_needs_a_temporary_folder_and_then_merges(void **state) {
    fixture *f = *state;
    const char *root = create(f, "t", false);
    SCOPED(silt_snapshot_drop) silt_snapshot *base = NULL;
    assert_ok(silt_snapshot_open(f->store, root, (silt_as_of){0}, &base, &f->error));
    assert_ok(silt_set_memory_limit("1MB", &f->error));
    const char *usual = getenv("TMPDIR") ? silt_arena_text(&f->arena, getenv("TMPDIR")) : "";
    setenv("TMPDIR", fixture_path(f, "absent"), true);
    silt_status status = apply(f, base, many_changes(f));
    setenv("TMPDIR", usual, true);
    assert_fails(status, SILT_IO, "TMPDIR");
    assert_string_equal(rows_where(f, root, "true"), BEFORE);

    assert_ok(apply(f, base, many_changes(f)));
    assert_ok(silt_set_memory_limit(NULL, &f->error));
    assert_string_equal(rows_where(f, root, "id < 5 OR id > 19998"),
                        "{0, 0, a}, {1, 1, n1}, {19999, 1, n19999}, {3, 1, n3}, {4, 1, n4}");
}

static void the_public_call_takes_its_stream_whatever_happens(void **state) {
    fixture *f = *state;
    const char *root = create(f, "t", true);
    silt_table *table;
    assert_ok(silt_table_open(root, NULL, &table, &f->error));
    silt_merge_clause clauses[] = {
        {SILT_MATCHED_DELETE, "s.note IS NULL"},
        {SILT_MATCHED_UPDATE, NULL, (const char *[]){"day", "s.day", "note", "s.note", NULL}},
        {SILT_NOT_MATCHED_INSERT}};
    silt_merge_spec spec = {sizeof spec, NULL, "s", "t", clauses, COUNT_OF(clauses)};
    struct ArrowArrayStream source;
    silt_merge_result *result;
    assert_ok(silt_stream_export(changes(f), &source, &f->error));
    assert_fails(silt_table_merge(table, &source, &spec, NULL, &result, &f->error), SILT_INVALID,
                 "no condition");
    assert_null(source.release);

    spec.on = "t.id = s.id";
    assert_ok(silt_stream_export(changes(f), &source, &f->error));
    assert_ok(silt_table_merge(table, &source, &spec, NULL, &result, &f->error));
    int64_t got[] = {result->version,      result->source_rows,   result->updated_rows,
                     result->deleted_rows, result->inserted_rows, result->copied_rows};
    silt_free(result);
    silt_table_free(table);
    assert_memory_equal(got, ((int64_t[]){1, 3, 1, 1, 1, 0}), sizeof got);
    assert_string_equal(rows_where(f, root, "true"), AFTER);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(whichever_storage_call_fails_all_is_done_or_nothing_is_left),
        FIXTURE_TEST(a_large_source_needs_a_temporary_folder_and_then_merges),
        FIXTURE_TEST(the_public_call_takes_its_stream_whatever_happens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
