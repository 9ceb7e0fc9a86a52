#include "column/arrow.h"
#include "support/rows.h"

#include <silt/silt.h>

static const char COLUMNS[] = "id bigint, zone string";

static silt_status write_to(fixture *f, const char *rows, const silt_write_options *options) {
    struct ArrowArrayStream stream;
    assert_ok(silt_stream_export(rows_stream(f, COLUMNS, rows), &stream, &f->error));
    silt_status status = silt_write(fixture_path(f, "t"), &stream, options, NULL, &f->error);
    assert_null(stream.release);
    return status;
}

/* Version 0 has the zones a and b, and version 1 adds a null one. */
static silt_table *open_sample(fixture *f) {
    silt_write_options options = SILT_WRITE_OPTIONS_INIT;
    options.partition_by = (const char *[]){"zone", NULL};
    options.properties = (const char *[]){"delta.enableChangeDataFeed", "true", NULL};
    options.name = "sample";
    assert_ok(write_to(f, "[[1, 'a'], [2, 'b'], [3, 'b']]", &options));
    options = (silt_write_options){
        .struct_size = sizeof options, .mode = SILT_MODE_APPEND, .user_metadata = "second"};
    assert_ok(write_to(f, "[[4, null]]", &options));
    silt_table *table;
    assert_ok(silt_table_open(fixture_path(f, "t"), NULL, &table, &f->error));
    return table;
}

static const char *text_of(fixture *f, struct ArrowArrayStream *rows) {
    silt_stream *stream;
    assert_ok(silt_stream_import(rows, &(silt_import_options){0}, &stream, &f->error));
    return rows_stream_sorted_text(f, stream);
}

static const char *scanned(fixture *f, silt_table *table, const silt_scan_options *options) {
    struct ArrowArrayStream rows;
    assert_ok(silt_table_scan(table, options, &rows, &f->error));
    return text_of(f, &rows);
}

static void a_table_describes_itself(void **state) {
    fixture *f = *state;
    silt_table *table = open_sample(f);
    const silt_table_info *info = silt_table_describe(table);
    assert_string_equal(info->location, fixture_path(f, "t"));
    assert_int_equal(info->version, 1);
    assert_string_equal(info->name, "sample");
    assert_null(info->description);
    assert_string_equal(info->partition_columns[0], "zone");
    assert_null(info->partition_columns[1]);
    assert_string_equal(info->properties[1], "true");
    assert_null(info->properties[2]);

    struct ArrowSchema schema;
    SCOPED(silt_malloc_drop) char *json = NULL;
    assert_ok(silt_table_schema(table, &schema, &f->error));
    assert_ok(silt_schema_from_arrow(&schema, &json, &f->error));
    schema.release(&schema);
    assert_string_equal(json, info->schema);

    int64_t committed;
    assert_ok(silt_table_commit_time(table, &committed, &f->error));
    assert_in_range(committed, info->created_millis - 1000, info->created_millis + 60000);
    silt_table_free(table);
}

static void history_is_newest_first_and_limited(void **state) {
    fixture *f = *state;
    silt_table *table = open_sample(f);
    const uint64_t limits[] = {0, 1, 2, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        SCOPED(silt_malloc_drop) char *text = NULL;
        const silt_json *commits;
        assert_ok(silt_table_history(table, limits[i], &text, &f->error));
        assert_ok(silt_json_parse(silt_bytes_of(text), &f->arena, &commits, &f->error));
        assert_int_equal(silt_json_count(commits), MIN(limits[i], 2));
        if (limits[i] == 0) continue;
        const silt_json *info = silt_json_get(commits->first, "commitInfo");
        assert_string_equal(silt_json_string(silt_json_get(info, "userMetadata")), "second");
    }
    silt_table_free(table);
}

static void a_handle_stays_at_its_version(void **state) {
    fixture *f = *state;
    silt_table_free(open_sample(f));
    silt_open_options options = SILT_OPEN_OPTIONS_INIT;
    options.as_of.has_version = true;
    silt_table *first, *latest;
    assert_ok(silt_table_open(fixture_path(f, "t"), &options, &first, &f->error));
    assert_ok(silt_table_refresh(first, &latest, &f->error));
    assert_string_equal(scanned(f, first, NULL), "{1, a}, {2, b}, {3, b}");
    silt_table_free(first);

    struct ArrowArrayStream rows;
    assert_ok(silt_table_scan(latest, NULL, &rows, &f->error));
    silt_table_free(latest);
    assert_string_equal(text_of(f, &rows), "{1, a}, {2, b}, {3, b}, {4, null}");
}

static void a_point_in_history_is_checked(void **state) {
    fixture *f = *state;
    silt_table_free(open_sample(f));
    const char *path = fixture_path(f, "t");
    silt_table *table;
    silt_open_options options = SILT_OPEN_OPTIONS_INIT;
    options.as_of.timestamp = "soon";
    assert_fails(silt_table_open(path, &options, &table, &f->error), SILT_INVALID, "'soon'");
    options.as_of = (silt_point){.timestamp = "9999-01-01", .has_version = true};
    assert_fails(silt_table_open(path, &options, &table, &f->error), SILT_INVALID, "give one");
    options.as_of.has_version = false;
    assert_int_not_equal(silt_table_open(path, &options, &table, &f->error), SILT_OK);
    options.allow_later_timestamp = true;
    assert_ok(silt_table_open(path, &options, &table, &f->error));
    assert_int_equal(silt_table_describe(table)->version, 1);
    silt_table_free(table);
}

static void a_scan_follows_its_options(void **state) {
    fixture *f = *state;
    silt_table *table = open_sample(f);
    silt_scan_options options = SILT_SCAN_OPTIONS_INIT;
    options.columns = (const char *[]){"id", NULL};
    options.where = "\"zone\" != 'b'";
    assert_string_equal(scanned(f, table, &options), "{1}, {2}, {3}, {4}");
    options.deltalake_dialect = true;
    assert_string_equal(scanned(f, table, &options), "{1}");
    options.where = "zone = 'b'";
    options.has_limit = true;
    options.limit = 1;
    assert_string_equal(scanned(f, table, &options), "{2}");

    options.has_limit = false;
    SCOPED(silt_malloc_drop) silt_scan_estimate *estimate = NULL;
    assert_ok(silt_table_estimate(table, &options, &estimate, &f->error));
    assert_int_equal(estimate->files_kept, 1);
    assert_int_equal(estimate->files_total, 3);
    assert_int_equal(estimate->exact_rows, 2);
    silt_table_free(table);
}

static void files_are_reported_and_can_be_chosen(void **state) {
    fixture *f = *state;
    silt_table *table = open_sample(f);
    struct ArrowArrayStream rows;
    silt_scan_options options = SILT_SCAN_OPTIONS_INIT;
    assert_ok(silt_table_files(table, SILT_REPORT_PARTITIONS, NULL, &rows, &f->error));
    assert_string_equal(text_of(f, &rows), "{a}, {b}, {null}");
    options.where = "id = 3";
    assert_ok(silt_table_files(table, SILT_REPORT_ACTIONS, &options, &rows, &f->error));
    assert_non_null(strstr(text_of(f, &rows), ", 2, {0}, {2}, {3}, {b}}"));
    options.where = "id = 4";
    assert_ok(silt_table_files(table, SILT_REPORT_LOCATIONS, &options, &rows, &f->error));
    assert_non_null(strstr(text_of(f, &rows), ".parquet, 2}"));
    assert_fails(silt_table_files(table, (silt_file_report)9, NULL, &rows, &f->error), SILT_INVALID,
                 "no report 9");

    options.where = NULL;
    options.files = (const uint32_t[]){2, 3};
    options.file_count = 1;
    assert_string_equal(scanned(f, table, &options), "{4, null}");
    options.file_count = 2;
    assert_fails(silt_table_scan(table, &options, &rows, &f->error), SILT_INVALID, "number 3");
    silt_table_free(table);
}

static void changes_cover_the_range(void **state) {
    fixture *f = *state;
    silt_table *table = open_sample(f);
    struct ArrowArrayStream rows;
    silt_scan_options scan = SILT_SCAN_OPTIONS_INIT;
    scan.columns = (const char *[]){"id", "_commit_version", NULL};
    scan.where = "id > 2";
    assert_ok(silt_table_changes(table, NULL, &scan, &rows, &f->error));
    assert_string_equal(text_of(f, &rows), "{3, 0}, {4, 1}");
    silt_changes_options range = SILT_CHANGES_OPTIONS_INIT;
    range.end.has_version = true;
    assert_ok(silt_table_changes(table, &range, &scan, &rows, &f->error));
    assert_string_equal(text_of(f, &rows), "{3, 0}");
    silt_table_free(table);
}

static bool cancel(void *data, const char *unit, uint64_t done, uint64_t total) {
    (void)data, (void)unit, (void)done, (void)total;
    return false;
}

static void a_refused_write_releases_its_stream_and_leaves_nothing(void **state) {
    fixture *f = *state;
    const size_t size = sizeof(silt_write_options);
    const silt_write_options wrong[] = {
        {0},
        {size, .mode = (silt_write_mode)7},
        {size, .codec = (silt_write_codec)-1},
        {size, .target_file_size = -1},
        {size, .time_zone = "Nowhere/City"},
        {size, .properties = (const char *[]){"key", NULL}},
        {size, .commit_info = "[1]"},
        {size, .progress = {cancel}},
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_int_not_equal(write_to(f, "[[1, 'a']]", &wrong[i]), SILT_OK);
        assert_false(fixture_exists(f, "t"));
    }
}

static void an_overwrite_from_an_old_handle_conflicts(void **state) {
    fixture *f = *state;
    silt_table *table = open_sample(f);
    silt_write_options options = SILT_WRITE_OPTIONS_INIT;
    options.mode = SILT_MODE_APPEND;
    assert_ok(write_to(f, "[[5, 'a']]", &options));
    struct ArrowArrayStream rows;
    options.mode = SILT_MODE_OVERWRITE;
    assert_ok(silt_stream_export(rows_stream(f, COLUMNS, "[[6, 'a']]"), &rows, &f->error));
    assert_int_equal(silt_table_write(table, &rows, &options, NULL, &f->error), SILT_CONFLICT);
    silt_table_free(table);
}

static void creating_follows_its_mode(void **state) {
    fixture *f = *state;
    const char *path = fixture_path(f, "t");
    bool exists;
    assert_ok(silt_table_exists(path, NULL, &exists, &f->error));
    assert_false(exists);
    assert_ok(silt_create(path, COLUMNS, NULL, &f->error));
    assert_ok(silt_table_exists(path, NULL, &exists, &f->error));
    assert_true(exists);
    assert_int_equal(silt_create(path, COLUMNS, NULL, &f->error), SILT_EXISTS);

    silt_write_options options = SILT_WRITE_OPTIONS_INIT;
    options.mode = SILT_MODE_APPEND;
    assert_fails(silt_create(path, COLUMNS, &options, &f->error), SILT_INVALID, "append");
    options.mode = SILT_MODE_IGNORE;
    assert_ok(silt_create(path, "ignored int", &options, &f->error));
    options.mode = SILT_MODE_OVERWRITE;
    assert_ok(silt_create(path, "other date", &options, &f->error));
    silt_table *table;
    assert_ok(silt_table_open(path, NULL, &table, &f->error));
    assert_int_equal(silt_table_describe(table)->version, 1);
    assert_non_null(strstr(silt_table_describe(table)->schema, "other"));
    silt_table_free(table);
}

static void files_of_another_program_are_committed_once_checked(void **state) {
    fixture *f = *state;
    const char *path = fixture_path(f, "t");
    static const char ADD[] = "[{\"add\":{\"path\":\"a%%20b\",\"size\":%d,\"partitionValues\":{},"
                              "\"modificationTime\":0,\"dataChange\":true}}]";
    fixture_put(f, "t/a b", "four");
    const char *right = silt_arena_format(&f->arena, ADD, 4);
    const char *wrong = silt_arena_format(&f->arena, ADD, 5);
    assert_fails(silt_commit_files(path, COLUMNS, wrong, NULL, NULL, &f->error), SILT_INVALID,
                 "5 bytes");
    assert_fails(silt_commit_files(path, COLUMNS, "{}", NULL, NULL, &f->error), SILT_INVALID,
                 "array");
    int64_t version = -1;
    assert_ok(silt_commit_files(path, COLUMNS, right, NULL, &version, &f->error));
    assert_int_equal(version, 0);

    silt_table *table;
    silt_write_options options = SILT_WRITE_OPTIONS_INIT;
    options.mode = SILT_MODE_OVERWRITE;
    assert_ok(silt_table_open(path, NULL, &table, &f->error));
    assert_fails(silt_table_commit_files(table, COLUMNS, right, &options, NULL, &f->error),
                 SILT_INVALID, "both replaced and added");
    silt_table_free(table);
    assert_true(fixture_exists(f, "t/a b"));
}

static void types_and_names_become_text(void **state) {
    fixture *f = *state;
    SCOPED(silt_malloc_drop) char *json = NULL;
    SCOPED(silt_malloc_drop) char *name = NULL;
    char *unused;
    assert_ok(silt_type_to_json("ARRAY<bigint>", &json, &f->error));
    assert_string_equal(json,
                        "{\"type\":\"array\",\"elementType\":\"long\",\"containsNull\":true}");
    assert_int_equal(silt_type_to_json("int int", &unused, &f->error), SILT_INVALID);
    assert_ok(silt_quote(SILT_QUOTE_NAME, "a`b and more", 3, &name, &f->error));
    assert_string_equal(name, "`a``b`");
    assert_fails(silt_quote(SILT_QUOTE_NAME, "a\0b", 3, &unused, &f->error), SILT_INVALID, "NUL");
}

static void rows_are_updated_deleted_and_truncated(void **state) {
    fixture *f = *state;
    silt_table *table = open_sample(f);
    SCOPED(silt_malloc_drop) silt_edit_result *updated = NULL;
    const char *set[] = {"id", "id * 10", "zone", "'c'", NULL};
    assert_ok(silt_table_update(table, set, "id = 2", NULL, &updated, &f->error));
    assert_int_equal(updated->version, 2);
    assert_int_equal(updated->affected_rows, 1);
    assert_int_equal(updated->copied_rows, 1);
    assert_fails(silt_table_truncate(table, NULL, &f->error), SILT_CONFLICT, "version 2");
    silt_table_free(table);

    assert_ok(silt_table_open(fixture_path(f, "t"), NULL, &table, &f->error));
    assert_ok(silt_table_delete(table, "zone != 'c'", NULL, NULL, &f->error));
    silt_table_free(table);
    assert_ok(silt_table_open(fixture_path(f, "t"), NULL, &table, &f->error));
    assert_string_equal(scanned(f, table, NULL), "{20, c}, {4, null}");
    assert_ok(silt_table_truncate(table, NULL, &f->error));
    silt_table_free(table);
    assert_ok(silt_table_open(fixture_path(f, "t"), NULL, &table, &f->error));
    assert_string_equal(scanned(f, table, NULL), "");
    silt_table_free(table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_table_describes_itself),
        FIXTURE_TEST(history_is_newest_first_and_limited),
        FIXTURE_TEST(a_handle_stays_at_its_version),
        FIXTURE_TEST(a_point_in_history_is_checked),
        FIXTURE_TEST(a_scan_follows_its_options),
        FIXTURE_TEST(files_are_reported_and_can_be_chosen),
        FIXTURE_TEST(changes_cover_the_range),
        FIXTURE_TEST(a_refused_write_releases_its_stream_and_leaves_nothing),
        FIXTURE_TEST(an_overwrite_from_an_old_handle_conflicts),
        FIXTURE_TEST(rows_are_updated_deleted_and_truncated),
        FIXTURE_TEST(creating_follows_its_mode),
        FIXTURE_TEST(files_of_another_program_are_committed_once_checked),
        FIXTURE_TEST(types_and_names_become_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
