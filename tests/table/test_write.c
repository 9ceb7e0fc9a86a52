#include "column/builder.h"
#include "log/partition_path.h"
#include "support/rows.h"
#include "support/test_store.h"
#include "table/scan/scan.h"
#include "table/write/write.h"

#include <stdatomic.h>

static const silt_names BY_PART = {(const char *[]){"part"}, 1};

static const char *root_of(fixture *f) { return fixture_path(f, "lake/table"); }

/* Closes `rows`. */
static silt_status write_to(fixture *f, silt_store *store, silt_stream *rows,
                            silt_write_request request) {
    SCOPED(silt_stream_drop) silt_stream *stream = rows;
    SCOPED(silt_snapshot_drop) silt_snapshot *base = NULL;
    TRY(silt_snapshot_find(store, root_of(f), &base, &f->error));
    return silt_write_table(store, root_of(f), base, stream, &request, NULL, &f->error);
}

static silt_status write_ids(fixture *f, silt_save_mode mode, const char *rows) {
    return write_to(f, f->store, rows_stream(f, "id int", rows), (silt_write_request){mode});
}

static silt_stream *scan_table(fixture *f) {
    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = NULL;
    silt_scan *scan;
    silt_stream *rows;
    assert_ok(silt_snapshot_open(f->store, root_of(f), (silt_as_of){0}, &snapshot, &f->error));
    assert_ok(silt_scan_plan(snapshot, &(silt_scan_request){0}, &scan, &f->error));
    assert_ok(silt_scan_run(scan, &rows, &f->error));
    return rows;
}

static const char *table_text(fixture *f) { return rows_stream_sorted_text(f, scan_table(f)); }

static void assert_logged(fixture *f, int version, const char *words) {
    const char *name = silt_arena_format(&f->arena, "lake/table/_delta_log/%020d.json", version);
    const char *commit = fixture_get(f, name).data;
    if (!strstr(commit, words)) fail_msg("no %s in: %s", words, commit);
}

static bool is_data(const silt_entry *entry) { return entry->name[0] != '_'; }

static size_t data_file_count(fixture *f) {
    silt_listing files;
    assert_ok(silt_store_walk(f->store, root_of(f), is_data, SILT_LIST_NAMES, &f->arena, &files,
                              &f->error));
    return files.count;
}

/* Rows numbered from 0, dealt to partitions so that the first gets about half. */
typedef struct numbered_rows {
    silt_stream stream;
    size_t total, batch_size, partitions, made;
    pthread_t thread;
} numbered_rows;

static int64_t partition_of(size_t id, size_t partitions) {
    return id % 2 ? 0 : (int64_t)(id / 2 % partitions);
}

static silt_status next_numbered(silt_stream *stream, silt_array **batch, silt_error *err) {
    numbered_rows *rows = (numbered_rows *)stream;
    assert_true(pthread_equal(rows->thread, pthread_self()));
    *batch = NULL;
    if (rows->made == rows->total) return SILT_OK;
    SCOPED(silt_builder_release) silt_builder builder = {0};
    TRY(silt_builder_init(&builder, stream->schema, err));
    for (; rows->made < rows->total && builder.length < rows->batch_size; rows->made++) {
        silt_builder_integer(&builder.children[0], (int64_t)rows->made);
        silt_builder_integer(&builder.children[1], partition_of(rows->made, rows->partitions));
        silt_builder_text(&builder.children[2], &"some words"[rows->made % 10]);
        silt_builder_close(&builder);
    }
    return silt_builder_finish(&builder, batch, err);
}

static void close_numbered(silt_stream *stream) { (void)stream; }

static silt_stream *numbered(fixture *f, size_t total, size_t batch_size, size_t partitions) {
    numbered_rows *rows = ARENA_NEW(&f->arena, numbered_rows, 1);
    *rows = (numbered_rows){
        {rows_schema(f, "id bigint, part int, text string"), next_numbered, close_numbered},
        total,
        batch_size,
        partitions,
        .thread = pthread_self()};
    return &rows->stream;
}

static void assert_holds_numbered(fixture *f, size_t total, size_t partitions) {
    SCOPED(silt_stream_drop) silt_stream *rows = scan_table(f);
    bool *seen = ARENA_NEW(&f->arena, bool, total);
    size_t count = 0;
    for (;;) {
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        assert_ok(rows->next(rows, &batch, &f->error));
        if (!batch) break;
        for (size_t row = 0; row < batch->length; row++, count++) {
            size_t id = (size_t)silt_array_value(batch->children[0], row).integer;
            assert_true(id < total && !seen[id]);
            seen[id] = true;
            assert_int_equal(silt_array_value(batch->children[1], row).integer,
                             partition_of(id, partitions));
            assert_true(
                silt_bytes_is(silt_array_bytes(batch->children[2], row), &"some words"[id % 10]));
        }
    }
    assert_int_equal(count, total);
}

static void each_mode_does_what_spark_does(void **state) {
    fixture *f = *state;
    assert_ok(write_ids(f, SILT_SAVE_ERROR, "[[1]]"));
    assert_fails(write_ids(f, SILT_SAVE_ERROR, "[[2]]"), SILT_EXISTS, "already exists");
    assert_ok(write_ids(f, SILT_SAVE_IGNORE, "[[3]]"));
    assert_ok(write_ids(f, SILT_SAVE_APPEND, "[]"));
    assert_ok(write_ids(f, SILT_SAVE_APPEND, "[[4], [5]]"));
    assert_string_equal(table_text(f), "{1}, {4}, {5}");
    assert_logged(f, 1, "\"operationParameters\":{\"mode\":\"Append\",\"partitionBy\":\"[]\"}");
    assert_logged(f, 1, "\"numFiles\":\"1\",\"numOutputRows\":\"2\"");
    assert_logged(f, 1, "-c000.snappy.parquet");
    assert_ok(write_ids(f, SILT_SAVE_OVERWRITE, "[[6]]"));
    assert_string_equal(table_text(f), "{6}");
    assert_logged(f, 2, "\"numRemovedFiles\":\"2\"");
}

static void no_rows_make_an_empty_table_that_keeps_its_rules(void **state) {
    fixture *f = *state;
    assert_ok(
        write_to(f, f->store, rows_stream(f, "id int not null", "[]"), (silt_write_request){0}));
    assert_fails(write_ids(f, SILT_SAVE_APPEND, "[[1], [null]]"), SILT_BAD_VALUE, "NOT NULL");
    assert_string_equal(table_text(f), "");
    assert_int_equal(data_file_count(f), 0);
}

static silt_status append_with(fixture *f, const char *name, const char *key, const char *value) {
    silt_write_request request = {SILT_SAVE_APPEND, .properties = {&(silt_property){key, value}, 1},
                                  .name = name};
    return write_to(f, f->store, rows_stream(f, "id int", "[[1]]"), request);
}

static void a_definition_may_be_repeated_but_not_changed(void **state) {
    fixture *f = *state;
    assert_ok(append_with(f, "sales", "delta.appendOnly", "true"));
    assert_ok(append_with(f, "sales", "DELTA.APPENDONLY", "true"));
    assert_ok(append_with(f, NULL, "delta.minWriterVersion", "2"));
    assert_fails(append_with(f, "other", "delta.appendOnly", "true"), SILT_INVALID,
                 "name is not 'other'");
    assert_fails(append_with(f, NULL, "delta.appendOnly", "false"), SILT_INVALID,
                 "delta.appendOnly");
    assert_fails(append_with(f, NULL, "team", "east"), SILT_INVALID, "team");
    assert_fails(append_with(f, NULL, "delta.feature.timestampNtz", "supported"), SILT_INVALID,
                 "lacks");
    assert_fails(write_ids(f, SILT_SAVE_OVERWRITE, "[[2]]"), SILT_INVALID, "only appends");
    assert_string_equal(table_text(f), "{1}, {1}, {1}");
}

static void a_compression_level_that_means_nothing_is_refused(void **state) {
    fixture *f = *state;
    silt_write_request request = {.files.parquet = {SILT_COMPRESSION_ZSTD, 23}};
    assert_fails(write_to(f, f->store, numbered(f, 1, 1, 1), request), SILT_INVALID, "level 23");
    request.files.parquet.compression = SILT_COMPRESSION_SNAPPY;
    assert_fails(write_to(f, f->store, numbered(f, 1, 1, 1), request), SILT_INVALID, "only zstd");
}

static void partitions_get_sparks_folders_and_paths(void **state) {
    fixture *f = *state;
    silt_stream *rows = rows_stream(
        f, "part string, id int",
        "[['a:b c', 1], [null, 2], ['', 3], ['a:b c', 4], ['__HIVE_DEFAULT_PARTITION__', 5]]");
    assert_ok(write_to(f, f->store, rows, (silt_write_request){.partition_by = &BY_PART}));
    assert_true(fixture_exists(f, "lake/table/part=a%3Ab c"));
    assert_logged(f, 0, "\"path\":\"part=a%253Ab%20c/part-00000-");
    assert_logged(f, 0, ".c000.snappy.parquet");
    assert_int_equal(data_file_count(f), 3);
    assert_string_equal(
        table_text(f),
        "{__HIVE_DEFAULT_PARTITION__, 5}, {a:b c, 1}, {a:b c, 4}, {null, 2}, {null, 3}");

    assert_fails(write_ids(f, SILT_SAVE_APPEND, "[[1]]"), SILT_INVALID, "partitioned by `part`");
    assert_fails(write_to(f, f->store, rows_stream(f, "part string, id int", "[]"),
                          (silt_write_request){SILT_SAVE_APPEND, .partition_by = &(silt_names){0}}),
                 SILT_INVALID, "[\"part\"]");
}

static void a_folder_name_reads_back(void **state) {
    fixture *f = *state;
    SCOPED(silt_buffer_release) silt_buffer folder = {0};
    const char *column;
    silt_bytes value;
    silt_partition_folder_write(&folder, "a=b", silt_bytes_of("50%/+}\n="));
    assert_string_equal(silt_buffer_string(&folder), "a%3Db=50%25%2F+}%0A%3D");
    assert_ok(silt_partition_folder_read(silt_buffer_bytes(&folder), &f->arena, &column, &value,
                                         &f->error));
    assert_string_equal(column, "a=b");
    assert_string_equal(value.data, "50%/+}\n=");
}

static void an_empty_string_cannot_fill_a_not_null_partition(void **state) {
    fixture *f = *state;
    silt_stream *rows = rows_stream(f, "part string not null, id int", "[['', 1]]");
    assert_fails(write_to(f, f->store, rows, (silt_write_request){.partition_by = &BY_PART}),
                 SILT_BAD_VALUE, "`part`");
}

static void statistics_follow_the_chosen_columns(void **state) {
    fixture *f = *state;
    silt_stream *rows = rows_stream(f, "a struct<x:int,y:int>, part int, b struct<x:int,y:int>",
                                    "[[[1, 2], 0, [3, 4]]]");
    silt_property chosen = {"delta.dataSkippingStatsColumns", "b.y,a.x"};
    assert_ok(write_to(f, f->store, rows,
                       (silt_write_request){.partition_by = &BY_PART, .properties = {&chosen, 1}}));
    assert_logged(f, 0, "\\\"minValues\\\":{\\\"a\\\":{\\\"x\\\":1},\\\"b\\\":{\\\"y\\\":4}}");
}

static void tiny_batches_make_one_file_for_each_partition(void **state) {
    fixture *f = *state;
    assert_ok(write_to(f, f->store, numbered(f, 40000, 7, 5),
                       (silt_write_request){.partition_by = &BY_PART}));
    assert_int_equal(data_file_count(f), 5);
    assert_holds_numbered(f, 40000, 5);
}

static void a_huge_batch_is_cut_to_the_target_size(void **state) {
    fixture *f = *state;
    silt_write_request request = {.files.target_file_size = 100000};
    assert_ok(write_to(f, f->store, numbered(f, 150000, SIZE_MAX, 3), request));
    assert_in_range(data_file_count(f), 4, 10);
    assert_holds_numbered(f, 150000, 3);
}

static void note_first_file(test_store *store, const char *verb, const char *path) {
    (void)path;
    if (strcmp(verb, "create") == 0) *(atomic_bool *)store->data = true;
}

typedef struct watched_rows {
    silt_stream stream;
    numbered_rows *inner;
    atomic_bool has_file;
    size_t made_before_file;
} watched_rows;

static silt_status next_watched(silt_stream *stream, silt_array **batch, silt_error *err) {
    watched_rows *rows = (watched_rows *)stream;
    if (!rows->has_file) rows->made_before_file = rows->inner->made;
    return next_numbered(&rows->inner->stream, batch, err);
}

static void past_the_memory_limit_rows_go_to_the_same_files(void **state) {
    fixture *f = *state;
    enum { ROWS = 300000, PARTITIONS = 40 };
    silt_stream *inner = numbered(f, ROWS, 3000, PARTITIONS);
    watched_rows rows = {{inner->schema, next_watched, close_numbered}, (numbered_rows *)inner};
    test_store *watching = test_store_new(f->store);
    SCOPED(silt_store_drop) silt_store *store = &watching->store;
    watching->before = note_first_file;
    watching->data = &rows.has_file;
    assert_ok(silt_set_memory_limit("1MB", &f->error));
    silt_status status =
        write_to(f, store, &rows.stream, (silt_write_request){.partition_by = &BY_PART});
    assert_ok(silt_set_memory_limit(NULL, &f->error));
    assert_ok(status);
    assert_true(rows.made_before_file < ROWS / 4);
    assert_int_equal(data_file_count(f), PARTITIONS);
    assert_holds_numbered(f, ROWS, PARTITIONS);
}

static void a_slow_store_is_kept_busy(void **state) {
    fixture *f = *state;
    test_store *slow = test_store_new(f->store);
    SCOPED(silt_store_drop) silt_store *store = &slow->store;
    silt_stream *rows = numbered(f, 2000, 2000, 40);
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_metadata metadata = {
        .schema = rows->schema, .partition_columns = (size_t[]){1}, .partition_count = 1};
    silt_written_files files;
    slow->delay_millis = 20;
    assert_ok(silt_write_data(store, root_of(f), &metadata, rows, NULL, &arena, &files, &f->error));
    assert_int_equal(files.count, 40);
    assert_true(slow->most_in_flight >= 8);
}

static const silt_json *as_json(fixture *f, silt_buffer *line) {
    const silt_json *json;
    assert_ok(silt_json_parse(silt_buffer_bytes(line), &f->arena, &json, &f->error));
    line->size = 0;
    return json;
}

static void files_written_elsewhere_are_committed_from_their_text(void **state) {
    fixture *f = *state;
    silt_stream *rows = numbered(f, 100, 30, 4);
    SCOPED(silt_transaction_drop) silt_transaction *transaction = NULL;
    assert_ok(silt_transaction_begin(f->store, root_of(f), NULL, &transaction, &f->error));
    assert_ok(silt_transaction_define(transaction, &(silt_table_definition){rows->schema, BY_PART},
                                      &f->error));
    const silt_metadata *here = silt_transaction_metadata(transaction);

    SCOPED(silt_buffer_release) silt_buffer line = {0};
    silt_metadata there;
    silt_written_files files;
    silt_metadata_write(&line, here);
    assert_ok(silt_metadata_read(as_json(f, &line), &f->arena, &there, &f->error));
    assert_ok(
        silt_write_data(f->store, root_of(f), &there, rows, NULL, &f->arena, &files, &f->error));
    for (size_t i = 0; i < files.count; i++) {
        silt_file_action add;
        silt_file_action_write(&line, &files.adds[i], &there);
        assert_ok(silt_file_action_read(as_json(f, &line), here, &f->arena, &add, &f->error));
        assert_true(add.stats.size > 0 && silt_bytes_equal(add.stats, files.adds[i].stats));
        assert_ok(silt_transaction_add(transaction, &add, SILT_FILE_WRITTEN, &f->error));
    }
    assert_ok(silt_transaction_commit(transaction, &(silt_operation){"WRITE"}, NULL, &f->error));
    assert_holds_numbered(f, 100, 4);
}

/* Several files for each partition, so that some are finished when something goes wrong. */
static const silt_write_request SMALL_FILES = {.partition_by = &BY_PART,
                                               .files.target_file_size = 4000};
enum { SMALL_ROWS = 1500 };

static void whichever_call_fails_the_table_is_whole_or_absent(void **state) {
    fixture *f = *state;
    test_store *failing = test_store_new(f->store);
    SCOPED(silt_store_drop) silt_store *store = &failing->store;
    int failures = 0;
    for (int nth = 1; nth == 1 || nth <= failing->calls + 1; nth++) {
        test_store_reset(failing);
        failing->failing_call = nth;
        silt_status status = write_to(f, store, numbered(f, SMALL_ROWS, 500, 2), SMALL_FILES);
        if (status == SILT_OK ||
            fixture_exists(f, "lake/table/_delta_log/00000000000000000000.json")) {
            assert_holds_numbered(f, SMALL_ROWS, 2);
            assert_ok(f->store->ops->remove_tree(f->store, fixture_path(f, "lake"), &f->error));
            continue;
        }
        assert_int_equal(status, SILT_IO);
        if (fixture_exists(f, "lake")) fail_msg("left behind after: %s", f->error.message);
        failures++;
    }
    assert_true(failures > 15);
}

static bool count_down(void *data, const char *unit, uint64_t done, uint64_t total) {
    (void)unit, (void)done, (void)total;
    return --*(int *)data > 0;
}

static void cancelling_at_any_point_leaves_nothing(void **state) {
    fixture *f = *state;
    int reports = 1;
    for (;; reports++) {
        int left = reports;
        silt_write_request request = SMALL_FILES;
        request.files.progress = (silt_progress){count_down, &left};
        silt_status status = write_to(f, f->store, numbered(f, SMALL_ROWS, 500, 2), request);
        if (status == SILT_OK) break;
        assert_int_equal(status, SILT_CANCELLED);
        assert_false(fixture_exists(f, "lake"));
    }
    assert_true(reports > 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(each_mode_does_what_spark_does),
        FIXTURE_TEST(no_rows_make_an_empty_table_that_keeps_its_rules),
        FIXTURE_TEST(a_definition_may_be_repeated_but_not_changed),
        FIXTURE_TEST(a_compression_level_that_means_nothing_is_refused),
        FIXTURE_TEST(partitions_get_sparks_folders_and_paths),
        FIXTURE_TEST(a_folder_name_reads_back),
        FIXTURE_TEST(an_empty_string_cannot_fill_a_not_null_partition),
        FIXTURE_TEST(statistics_follow_the_chosen_columns),
        FIXTURE_TEST(tiny_batches_make_one_file_for_each_partition),
        FIXTURE_TEST(a_huge_batch_is_cut_to_the_target_size),
        FIXTURE_TEST(past_the_memory_limit_rows_go_to_the_same_files),
        FIXTURE_TEST(a_slow_store_is_kept_busy),
        FIXTURE_TEST(files_written_elsewhere_are_committed_from_their_text),
        FIXTURE_TEST(whichever_call_fails_the_table_is_whole_or_absent),
        FIXTURE_TEST(cancelling_at_any_point_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
