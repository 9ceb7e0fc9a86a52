#include "parquet/write.h"
#include "support/rows.h"
#include "support/test_store.h"
#include "table/convert/task.h"
#include "table/scan/scan.h"

static void put_parquet(fixture *f, const char *name, const char *columns, const char *rows) {
    const silt_array *batch = rows_batch(f, columns, rows);
    silt_parquet_writer *writer;
    assert_ok(silt_parquet_writer_open(f->store, fixture_path(f, name), SILT_PUT_HINT, batch->type,
                                       NULL, &writer, &f->error));
    assert_ok(silt_parquet_write_group(writer, &batch, 1, &f->error));
    assert_ok(silt_parquet_writer_finish(writer, &f->arena, NULL, &f->error));
    silt_parquet_writer_drop(&writer);
}

static silt_status convert(fixture *f, silt_store *store, silt_convert_request request) {
    silt_convert_result result;
    return silt_convert_folder(store, fixture_path(f, "t"), &request, &f->arena, &result,
                               &f->error);
}

static const char *table_text(fixture *f) {
    silt_snapshot *table;
    silt_scan *scan;
    silt_stream *rows;
    assert_ok(
        silt_snapshot_open(f->store, fixture_path(f, "t"), (silt_as_of){0}, &table, &f->error));
    assert_ok(silt_scan_plan(table, &(silt_scan_request){0}, &scan, &f->error));
    silt_snapshot_drop(&table);
    assert_ok(silt_scan_run(scan, &rows, &f->error));
    return rows_stream_sorted_text(f, rows);
}

static void a_task_and_its_result_survive_serialisation(void **state) {
    fixture *f = *state;
    put_parquet(f, "t/p=1/a \"é\".parquet", "id int, x double, s string",
                "[[1, 1.5, 'a'], [7, 2.5, 'b']]");
    put_parquet(f, "t/p=1/b.parquet", "id int, p string", "[[3, 'stored']]");
    silt_property two_columns = {"delta.dataSkippingNumIndexedCols", "2"};
    silt_inspect_task task = {
        .root = fixture_path(f, "t"),
        .files = {(const char *[]){"p=1/a \"é\".parquet", "p=1/b.parquet"}, 2},
        .partitions = rows_schema(f, "p int"),
        .schema = rows_schema(f, "id int, x double, s string"),
        .schema_is_merged = true,
        .statistics = SILT_STATISTICS_FOOTERS,
        .configuration = {&two_columns, 1}};
    silt_inspected_file direct[2], remote[2], returned[2];
    assert_ok(silt_inspect_task_run(f->store, &task, &f->arena, direct, &f->error));

    silt_buffer wire = {0};
    silt_inspect_task received;
    silt_inspect_task_write(&wire, &task);
    assert_ok(silt_inspect_task_read(silt_buffer_bytes(&wire), &f->arena, &received, &f->error));
    assert_int_equal(received.statistics, SILT_STATISTICS_FOOTERS);
    assert_ok(silt_inspect_task_run(f->store, &received, &f->arena, remote, &f->error));
    silt_buffer_release(&wire);
    silt_inspected_files_write(&wire, remote, 2);
    assert_fails(
        silt_inspected_files_read(silt_buffer_bytes(&wire), 1, &f->arena, returned, &f->error),
        SILT_CORRUPT, "damaged");
    assert_ok(
        silt_inspected_files_read(silt_buffer_bytes(&wire), 2, &f->arena, returned, &f->error));
    silt_buffer_release(&wire);

    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(returned[i].row_count, 2 - i);
        assert_true(silt_bytes_equal(returned[i].stats, direct[i].stats));
        assert_int_equal(returned[i].tags.count, direct[i].tags.count);
    }
    assert_non_null(strstr(returned[0].stats.data, "\"maxValues\":{\"id\":7"));
    assert_null(strstr(returned[0].stats.data, "\"s\""));
    assert_null(returned[0].schema);
    assert_string_equal(returned[1].schema, direct[1].schema);
    assert_fails(silt_inspect_task_read(silt_bytes_of("{}"), &f->arena, &received, &f->error),
                 SILT_CORRUPT, "damaged");
}

static void a_slow_store_is_kept_busy_and_each_file_is_read_once(void **state) {
    fixture *f = *state;
    enum { FILES = 200 };
    for (int i = 0; i < FILES; i++)
        put_parquet(f, silt_arena_format(&f->arena, "t/p=%d/%d.data", i % 4, i), "id int", "[[1]]");
    test_store *slow = test_store_new(f->store);
    slow->delay_millis = 20;
    assert_ok(convert(f, &slow->store, (silt_convert_request){.infer_partitions = true}));
    assert_in_range(slow->most_in_flight, 16, 64);
    assert_int_equal(test_store_count(slow, ".data"), FILES + 1); /* The first gives the schema. */
    silt_store_drop(&(silt_store *){&slow->store});
}

static void any_storage_fault_leaves_the_folder_convertible(void **state) {
    fixture *f = *state;
    put_parquet(f, "t/p=a/1.parquet", "id int", "[[1]]");
    put_parquet(f, "t/p=b/2.parquet", "id int, s string", "[[2, 'x']]");
    silt_convert_request request = {.infer_partitions = true};
    test_store *faulty = test_store_new(f->store);
    assert_ok(convert(f, &faulty->store, request));
    for (int call = faulty->calls; call > 0; call--) {
        assert_ok(f->store->ops->remove_tree(f->store, fixture_path(f, "t/_delta_log"), &f->error));
        test_store_reset(faulty);
        faulty->failing_call = call;
        if (convert(f, &faulty->store, request) != SILT_OK)
            assert_ok(convert(f, f->store, request));
        assert_string_equal(table_text(f), "{1, null, a}, {2, x, b}");
    }
    silt_store_drop(&(silt_store *){&faulty->store});
}

static bool refuse(void *data, const char *unit, uint64_t done, uint64_t total) {
    (void)data, (void)unit;
    return done < total;
}

static void a_dry_or_cancelled_run_writes_nothing(void **state) {
    fixture *f = *state;
    put_parquet(f, "t/1.parquet", "id int", "[[1]]");
    assert_ok(convert(f, f->store, (silt_convert_request){.dry_run = true}));
    assert_int_equal(convert(f, f->store, (silt_convert_request){.progress = {refuse}}),
                     SILT_CANCELLED);
    assert_false(fixture_exists(f, "t/_delta_log"));
}

static void inferred_types_never_change_a_value(void **state) {
    fixture *f = *state;
    put_parquet(f, "t/a=1/b=007/c=1/d=2024-02-29/e=2024-2-9/f=1.5/g=1.10/h=+1/1", "id int",
                "[[1]]");
    put_parquet(
        f, "t/a=-2/b=8/c=3000000000/d=__HIVE_DEFAULT_PARTITION__/e=2024-02-10/f=2.0/g=1.2/h=1/2",
        "id int", "[[2]]");
    assert_fails(convert(f, f->store, (silt_convert_request){0}), SILT_INVALID,
                 "\nAdd PARTITIONED BY (a INT, b STRING, c BIGINT, d DATE, e STRING, f DOUBLE, g "
                 "STRING, h STRING)");
}

static void folders_that_disagree_are_named(void **state) {
    fixture *f = *state;
    silt_convert_request declared = {.partitions = rows_schema(f, "b int")};
    put_parquet(f, "t/a=x/1", "id int", "[[1]]");
    assert_fails(convert(f, f->store, declared), SILT_INVALID, "Use PARTITIONED BY (a STRING)");
    declared.partitions = rows_schema(f, "a int");
    assert_fails(convert(f, f->store, declared), SILT_BAD_VALUE, "t/a=x/1");
    put_parquet(f, "t/stray", "id int", "[[1]]");
    assert_fails(convert(f, f->store, (silt_convert_request){.infer_partitions = true}),
                 SILT_INVALID, "'a=x/1' lie in different");
    assert_false(fixture_exists(f, "t/_delta_log"));
}

static void log_batch(fixture *f, const char *batch, const char *file) {
    fixture_put(f, silt_arena_format(&f->arena, "t/_spark_metadata/%s", batch),
                silt_arena_format(&f->arena,
                                  "v1\n{\"path\":\"file://%s/t/%s\",\"size\":%zu,\"isDir\":false,"
                                  "\"modificationTime\":5,\"action\":\"add\"}",
                                  f->folder, file, fixture_get(f, "t/debris").size));
}

static void a_streaming_log_replaces_the_listing(void **state) {
    fixture *f = *state;
    put_parquet(f, "t/debris", "id int", "[[9]]");
    put_parquet(f, "t/a b", "id int", "[[1]]");
    put_parquet(f, "t/c", "id int", "[[2]]");
    log_batch(f, "8", "a%20b");
    log_batch(f, "9.compact", "a%20b");
    log_batch(f, "11", "../outside");
    assert_fails(convert(f, f->store, (silt_convert_request){0}), SILT_NOT_FOUND,
                 "_spark_metadata/10");
    log_batch(f, "10", "c");
    assert_fails(convert(f, f->store, (silt_convert_request){0}), SILT_INVALID,
                 "outside the folder");
    assert_ok(f->store->ops->remove(f->store, fixture_path(f, "t/_spark_metadata/11"), &f->error));
    assert_ok(convert(f, f->store, (silt_convert_request){0}));
    assert_string_equal(table_text(f), "{1}, {2}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_task_and_its_result_survive_serialisation),
        FIXTURE_TEST(a_slow_store_is_kept_busy_and_each_file_is_read_once),
        FIXTURE_TEST(any_storage_fault_leaves_the_folder_convertible),
        FIXTURE_TEST(a_dry_or_cancelled_run_writes_nothing),
        FIXTURE_TEST(inferred_types_never_change_a_value),
        FIXTURE_TEST(folders_that_disagree_are_named),
        FIXTURE_TEST(a_streaming_log_replaces_the_listing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
