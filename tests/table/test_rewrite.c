#include "column/builder.h"
#include "column/select.h"
#include "parquet/carry.h"
#include "parquet/metadata.h"
#include "support/rows.h"
#include "support/test_store.h"
#include "table/change/rewrite.h"

#include <math.h>
#include <stdio.h>

static const silt_file_action OLD = {.path = {"old.parquet", 11}};
static const silt_file_options UNCOMPRESSED = {.parquet = {SILT_COMPRESSION_NONE}};

static void write_old(fixture *f, const silt_array *rows, size_t group_rows) {
    SCOPED(silt_parquet_writer_drop) silt_parquet_writer *writer = NULL;
    assert_ok(silt_parquet_writer_open(f->store, fixture_path(f, OLD.path.data), SILT_PUT_REPLACE,
                                       rows->type, &UNCOMPRESSED.parquet, &writer, &f->error));
    for (size_t first = 0; first < rows->length; first += group_rows) {
        const silt_array *group =
            rows_keep(f, silt_array_slice(rows, first, MIN(group_rows, rows->length - first)));
        assert_ok(silt_parquet_write_group(writer, &group, 1, &f->error));
    }
    assert_ok(silt_parquet_writer_finish(writer, &f->arena, NULL, &f->error));
}

static silt_status try_rewrite(fixture *f, silt_store *store, const silt_metadata *metadata,
                               const silt_file_action *file, const silt_row_edits *edits,
                               size_t count, silt_rewritten_file *out) {
    const silt_rewrite_plan *plan;
    SCOPED(silt_rewrite_drop) silt_rewrite *rewrite = NULL;
    TRY(silt_rewrite_plan_new(store, f->folder, metadata, &UNCOMPRESSED, &f->arena, &plan,
                              &f->error));
    TRY(silt_rewrite_open(plan, file, &rewrite, &f->error));
    for (size_t i = 0; i < count; i++) TRY(silt_rewrite_apply(rewrite, &edits[i], &f->error));
    return silt_rewrite_finish(rewrite, &f->arena, out, &f->error);
}

static silt_file_action rewritten(fixture *f, const silt_metadata *metadata,
                                  const silt_file_action *file, silt_row_edits edits) {
    silt_rewritten_file result = {0};
    assert_ok(try_rewrite(f, f->store, metadata, file, &edits, 1, &result));
    return result.add;
}

static silt_parquet_file *open_file(fixture *f, const char *name) {
    silt_parquet_file *file = NULL;
    assert_ok(silt_parquet_open(f->store, fixture_path(f, name), &file, &f->error));
    return file;
}

/* One column of a file, as the file itself types it. */
static const char *column_text(fixture *f, const char *name, size_t index) {
    SCOPED(silt_parquet_drop) silt_parquet_file *file = open_file(f, name);
    const silt_type *schema;
    const silt_parquet_column *root;
    assert_ok(silt_parquet_schema(file, &f->arena, &schema, &f->error));
    assert_ok(
        silt_parquet_resolve(file, schema, SILT_MATCH_PHYSICAL_NAME, &f->arena, &root, &f->error));
    assert_true(index < schema->field_count);
    const char *text = "";
    for (size_t i = 0; i < file->group_count; i++) {
        SCOPED(silt_parquet_reader_drop) silt_parquet_reader *reader = NULL;
        silt_array *rows = NULL;
        assert_ok(silt_parquet_reader_open(silt_parquet_field(root, index), i, false, &reader,
                                           &f->error));
        assert_ok(
            silt_parquet_read(reader, 0, silt_parquet_group_rows(file, i), NULL, &rows, &f->error));
        text = silt_arena_format(&f->arena, "%s%s%s", text, i ? ", " : "",
                                 rows_text(f, rows_keep(f, rows)));
    }
    return text;
}

static size_t file_count(fixture *f) {
    silt_listing files;
    assert_ok(f->store->ops->list(f->store, f->folder, NULL, SILT_LIST_NAMES, &f->arena, &files,
                                  &f->error));
    return files.count;
}

static bool file_holds(fixture *f, const char *name, const char *words) {
    silt_bytes bytes = fixture_get(f, name);
    return memmem(bytes.data, bytes.size, words, strlen(words)) != NULL;
}

#define ROWS(...) (const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__}))

static void rows_are_dropped_and_replaced_across_groups(void **state) {
    fixture *f = *state;
    const silt_array *rows =
        rows_batch(f, "id int, name string", "[[1,'a'],[2,'b'],[3,'c'],[4,null],[5,'e'],[6,'f']]");
    write_old(f, rows, 2);
    const silt_array *values[] = {NULL, rows_array(f, "string", "[null, 'x']")};
    silt_file_action add = rewritten(f, &(silt_metadata){.schema = rows->type}, &OLD,
                                     (silt_row_edits){ROWS(0, 1, 5), ROWS(2, 3), values});
    assert_string_equal(column_text(f, add.path.data, 0), "3, 4, 5");
    assert_string_equal(column_text(f, add.path.data, 1), "null, x, e");
    assert_string_equal(add.stats.data,
                        "{\"numRecords\":3,\"minValues\":{\"id\":3,\"name\":\"e\"},\"maxValues\":{"
                        "\"id\":5,\"name\":\"x\"},\"nullCount\":{\"id\":0,\"name\":1}}");
    assert_int_equal(add.size, fixture_get(f, add.path.data).size);
}

static void dropping_every_row_makes_no_file(void **state) {
    fixture *f = *state;
    const silt_array *rows = rows_batch(f, "id int", "[[1],[2]]");
    write_old(f, rows, 1);
    silt_rewritten_file result = {.row_count = -1};
    assert_ok(try_rewrite(f, f->store, &(silt_metadata){.schema = rows->type}, &OLD,
                          &(silt_row_edits){ROWS(0, 1)}, 1, &result));
    assert_int_equal(result.row_count, 0);
    assert_int_equal(file_count(f), 1);
}

static void the_new_file_has_the_tables_columns_and_types(void **state) {
    fixture *f = *state;
    write_old(f,
              rows_batch(f, "gone string, part int, n int, s struct<a:float,old:string>",
                         "[['secret',7,1,[0.5,'secret']],['secret',7,2,null]]"),
              1);
    silt_metadata metadata = {
        .schema = rows_schema(f, "part int, s struct<b:int,a:double>, n bigint, added string"),
        .partition_columns = (size_t[]){0},
        .partition_count = 1};
    silt_file_action old = OLD;
    old.partition_values = &(silt_bytes){"7", 1};
    silt_file_action add = rewritten(f, &metadata, &old, (silt_row_edits){0});
    assert_true(silt_starts_with(add.path.data, "part=7/"));
    assert_string_equal(column_text(f, add.path.data, 0), "{null, 0.5}, null");
    assert_string_equal(column_text(f, add.path.data, 1), "1, 2");
    assert_string_equal(column_text(f, add.path.data, 2), "null, null");
    assert_false(file_holds(f, add.path.data, "secret"));
}

static void tracked_rows_keep_their_ids_through_two_rewrites(void **state) {
    fixture *f = *state;
    const silt_array *rows = rows_batch(f, "n int", "[[0],[1],[2],[3],[4]]");
    write_old(f, rows, 2);
    const silt_property properties[] = {
        {"delta.enableRowTracking", "true"},
        {"delta.rowTracking.materializedRowIdColumnName", "_id"},
        {"delta.rowTracking.materializedRowCommitVersionColumnName", "_version"}};
    silt_metadata metadata = {.schema = rows->type, .configuration = {properties, 3}};
    const silt_array *values[] = {rows_array(f, "int", "[9]")};
    silt_file_action file = {
        .path = OLD.path, .has_row_ids = true, .base_row_id = 100, .default_commit_version = 5};
    file = rewritten(f, &metadata, &file, (silt_row_edits){ROWS(0), ROWS(2), values});
    assert_string_equal(column_text(f, file.path.data, 1), "101, 102, 103, 104");
    assert_string_equal(column_text(f, file.path.data, 2), "5, null, 5, 5");

    file.has_row_ids = true;
    file.base_row_id = 200;
    file.default_commit_version = 6;
    file = rewritten(f, &metadata, &file, (silt_row_edits){ROWS(2), ROWS(3), values});
    assert_string_equal(column_text(f, file.path.data, 1), "101, 102, 104");
    assert_string_equal(column_text(f, file.path.data, 2), "5, 6, null");
}

static void edits_out_of_order_or_range_are_refused(void **state) {
    fixture *f = *state;
    const silt_array *rows = rows_batch(f, "id int", "[[1],[2],[3]]");
    write_old(f, rows, 1);
    silt_metadata metadata = {.schema = rows->type};
    silt_rewritten_file result;
    silt_row_edits wrong[][2] = {{{ROWS(1, 0)}}, {{ROWS(3)}}, {{ROWS(-1)}}, {{ROWS(1)}, {ROWS(1)}}};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_fails(try_rewrite(f, f->store, &metadata, &OLD, wrong[i], 2, &result), SILT_INVALID,
                     "out of order or range");
    silt_row_edits both = {ROWS(1), ROWS(1), (const silt_array *[]){NULL}};
    assert_fails(try_rewrite(f, f->store, &metadata, &OLD, &both, 1, &result), SILT_INVALID,
                 "both deleted and updated");
    assert_int_equal(file_count(f), 1);
}

static const char MIXED[] =
    "id bigint, few string, many string, own string, n int, real double, "
    "wide decimal(30,2), flag boolean, list array<int>, s struct<a:smallint>";
enum { MIXED_ROWS = 60000, MIXED_GROUP_ROWS = 54000 };

static void append_text(silt_builder *column, const char *kind, size_t number) {
    char text[40];
    (void)snprintf(text, sizeof text, "%s-%06zu.", kind, number);
    silt_builder_text(column, text);
}

static void append_mixed(silt_builder *rows, size_t id, uint64_t *seed) {
    silt_builder *columns = rows->children;
    size_t pick = random_below(seed, 1000);
    silt_builder_integer(&columns[0], (int64_t)id);
    append_text(&columns[1], "few", pick % 5 + id / MIXED_ROWS);
    append_text(&columns[2], "many", random_below(seed, 9000));
    append_text(&columns[3], "own", id);
    silt_builder_value(&columns[4],
                       &(silt_value){id < 30000 || pick % 3 == 0, .integer = (int64_t)pick % 7});
    silt_builder_value(&columns[5], &(silt_value){.real = id == 9 ? NAN : (double)(pick % 9) + 1});
    silt_builder_value(&columns[6], &(silt_value){.decimal = (silt_int128)pick << 70});
    silt_builder_integer(&columns[7], (int64_t)pick % 2);
    for (size_t i = 0; i < pick % 4 && pick % 4 < 3; i++)
        silt_builder_integer(columns[8].children, (int64_t)(pick + i));
    (pick % 4 < 3 ? silt_builder_close : silt_builder_null)(&columns[8]);
    if (pick % 5) silt_builder_integer(columns[9].children, (int64_t)pick);
    (pick % 5 ? silt_builder_close : silt_builder_null)(&columns[9]);
    silt_builder_close(rows);
}

static const silt_array *mixed_rows(fixture *f, size_t first_id, size_t count, uint64_t *seed) {
    SCOPED(silt_builder_release) silt_builder builder = {0};
    silt_array *rows = NULL;
    assert_ok(silt_builder_init(&builder, rows_schema(f, MIXED), &f->error));
    for (size_t i = 0; i < count; i++) append_mixed(&builder, first_id + i, seed);
    assert_ok(silt_builder_finish(&builder, &rows, &f->error));
    return rows_keep(f, rows);
}

/* Edits some rows of a random stretch: `shape` says whether it drops, updates or does both. */
static silt_row_edits random_edits(fixture *f, size_t shape, uint64_t *seed) {
    size_t span = shape < 3 ? 500 : MIXED_ROWS, first = random_below(seed, MIXED_ROWS - span + 1);
    int64_t *dropped = ARENA_NEW(&f->arena, int64_t, span);
    int64_t *updated = ARENA_NEW(&f->arena, int64_t, span);
    silt_row_edits edits = {.dropped = dropped, .updated = updated};
    for (size_t row = first; row < first + span; row++) {
        size_t pick = random_below(seed, 8);
        if (pick == 0 && shape % 3 != 1) dropped[edits.dropped_count++] = (int64_t)row;
        if (pick == 1 && shape % 3 != 0) updated[edits.updated_count++] = (int64_t)row;
    }
    const silt_array *fresh = mixed_rows(f, MIXED_ROWS, edits.updated_count, seed);
    const silt_array **values = ARENA_NEW(&f->arena, const silt_array *, fresh->child_count);
    for (size_t i = 0; i < fresh->child_count; i++)
        if (shape % 3 == 2 || random_below(seed, 2)) values[i] = fresh->children[i];
    edits.values = values;
    return edits;
}

static const silt_array *apply_by_hand(fixture *f, const silt_array *rows, silt_row_edits edits) {
    silt_array *result = rows_keep(f, silt_array_new(rows->type, MIXED_ROWS - edits.dropped_count));
    for (size_t i = 0; i < rows->child_count; i++) {
        SCOPED(silt_builder_release) silt_builder column = {0};
        assert_ok(silt_builder_init(&column, rows->children[i]->type, &f->error));
        for (size_t row = 0, dropped = 0, updated = 0; row < rows->length; row++) {
            bool is_updated = edits.values[i] && updated < edits.updated_count &&
                              edits.updated[updated] == (int64_t)row;
            if (dropped < edits.dropped_count && edits.dropped[dropped] == (int64_t)row)
                dropped++;
            else
                silt_builder_range(&column, is_updated ? edits.values[i] : rows->children[i],
                                   is_updated ? updated++ : row, 1);
        }
        assert_ok(silt_builder_finish(&column, &result->children[i], &f->error));
    }
    return result;
}

static const char *stats_of_plain_write(fixture *f, const silt_metadata *metadata,
                                        const silt_array *rows) {
    SCOPED(silt_stream_drop) silt_stream *stream = NULL;
    assert_ok(silt_stream_of_batch(rows->type, rows, NULL, &stream, &f->error));
    silt_written_files files;
    assert_ok(
        silt_write_data(f->store, f->folder, metadata, stream, NULL, &f->arena, &files, &f->error));
    assert_int_equal(files.count, 1);
    return files.adds->stats.data;
}

static void random_edits_give_the_rows_and_statistics_of_a_plain_write(void **state) {
    fixture *f = *state;
    uint64_t seed = 5;
    const silt_array *rows = mixed_rows(f, 0, MIXED_ROWS, &seed);
    silt_metadata metadata = {.schema = rows->type};
    write_old(f, rows, MIXED_GROUP_ROWS);
    for (size_t shape = 0; shape < 6; shape++) {
        silt_row_edits edits = random_edits(f, shape, &seed);
        const silt_array *expected = apply_by_hand(f, rows, edits);
        silt_file_action add = rewritten(f, &metadata, &OLD, edits);
        for (size_t i = 0; i < rows->child_count; i++)
            if (strcmp(column_text(f, add.path.data, i), rows_text(f, expected->children[i])) != 0)
                fail_msg("column %zu differs after edits of shape %zu", i, shape);
        assert_string_equal(add.stats.data, stats_of_plain_write(f, &metadata, expected));
        SCOPED(silt_parquet_drop) silt_parquet_file *file = open_file(f, add.path.data);
        assert_int_equal(silt_parquet_property(file, SILT_PARQUET_NAN_FREE_KEY).data == NULL,
                         strstr(column_text(f, add.path.data, 5), "NaN") != NULL);
    }
}

/* Two pages are damaged, which their checksums show only if they are decoded. */
static void untouched_chunks_and_pages_are_not_decoded(void **state) {
    fixture *f = *state;
    uint64_t seed = 1;
    const silt_array *rows = mixed_rows(f, 0, MIXED_ROWS, &seed);
    write_old(f, rows, MIXED_GROUP_ROWS);
    silt_bytes old = fixture_get(f, OLD.path.data);
    const char *marked[] = {"own-030000.", "own-057000."};
    for (size_t i = 0; i < COUNT_OF(marked); i++)
        *(char *)memmem(old.data, old.size, marked[i], strlen(marked[i])) = 'z';
    assert_ok(
        silt_store_put(f->store, fixture_path(f, OLD.path.data), SILT_PUT_REPLACE, old, &f->error));
    silt_metadata metadata = {.schema = rows->type};
    silt_file_action add = rewritten(f, &metadata, &OLD, (silt_row_edits){ROWS(3)});
    assert_true(file_holds(f, add.path.data, "zwn-030000."));
    silt_rewritten_file result;
    silt_row_edits edits = {ROWS(30001)};
    assert_fails(try_rewrite(f, f->store, &metadata, &OLD, &edits, 1, &result), SILT_CORRUPT,
                 "checksum");
    assert_fails(try_rewrite(f, f->store, &metadata, &add, &edits, 1, &result), SILT_CORRUPT,
                 "checksum");
}

static void a_removed_value_leaves_no_trace(void **state) {
    fixture *f = *state;
    uint64_t seed = 2;
    const silt_array *rows = mixed_rows(f, 0, MIXED_ROWS, &seed);
    silt_metadata metadata = {.schema = rows->type};
    const silt_array *values[10] = {NULL};
    for (size_t i = 1; i <= 3; i++) values[i] = rows_array(f, "string", "['zz-secret']");
    write_old(f, rows, MIXED_GROUP_ROWS);
    silt_file_action marked =
        rewritten(f, &metadata, &OLD, (silt_row_edits){NULL, 0, ROWS(7), values});
    assert_true(file_holds(f, marked.path.data, "secret"));
    assert_non_null(strstr(marked.stats.data, "secret"));

    for (size_t i = 1; i <= 3; i++) values[i] = rows_array(f, "string", "['other']");
    silt_row_edits removals[] = {{ROWS(7)}, {NULL, 0, ROWS(7), values}};
    for (size_t i = 0; i < COUNT_OF(removals); i++) {
        silt_file_action add = rewritten(f, &metadata, &marked, removals[i]);
        assert_false(file_holds(f, add.path.data, "secret"));
        assert_null(strstr(add.stats.data, "secret"));
    }
}

static void several_old_groups_can_make_one(void **state) {
    fixture *f = *state;
    uint64_t seed = 3;
    const silt_array *rows = mixed_rows(f, 29000, 3000, &seed);
    write_old(f, rows, 1000);
    SCOPED(silt_parquet_drop) silt_parquet_file *old = open_file(f, OLD.path.data);
    SCOPED(silt_parquet_writer_drop) silt_parquet_writer *writer = NULL;
    const silt_parquet_column *root;
    const silt_parquet_layout *layout;
    assert_ok(silt_parquet_resolve(old, rows->type, SILT_MATCH_PHYSICAL_NAME, &f->arena, &root,
                                   &f->error));
    assert_ok(silt_parquet_layout_new(rows->type, NULL, &f->arena, &layout, &f->error));
    assert_ok(silt_parquet_writer_start(f->store, fixture_path(f, "new"), SILT_PUT_FRESH, layout,
                                        &writer, &f->error));
    silt_parquet_group *group = silt_parquet_group_new(layout, rows->length);
    for (size_t i = 0; i < rows->child_count; i++) {
        const silt_parquet_column *column = silt_parquet_field(root, i);
        silt_parquet_source sources[] = {{column, 0}, {column, 1}, {column, 2}};
        assert_ok(silt_parquet_group_carry(group, i, sources, COUNT_OF(sources), &f->error));
    }
    assert_ok(silt_parquet_writer_append(writer, &group, &f->error));
    assert_ok(silt_parquet_writer_finish(writer, &f->arena, NULL, &f->error));
    for (size_t i = 0; i < rows->child_count; i++)
        assert_string_equal(column_text(f, "new", i), rows_text(f, rows->children[i]));
}

static void no_file_is_left_whichever_call_fails(void **state) {
    fixture *f = *state;
    uint64_t seed = 4;
    const silt_array *rows = mixed_rows(f, 0, 3000, &seed);
    write_old(f, rows, 1000);
    test_store *store = test_store_new(f->store);
    SCOPED(silt_store_drop) silt_store *owner = &store->store;
    silt_rewritten_file result;
    for (int call = 1;; call++) {
        test_store_reset(store);
        store->failing_call = call;
        silt_status status = try_rewrite(f, owner, &(silt_metadata){.schema = rows->type}, &OLD,
                                         &(silt_row_edits){ROWS(1500)}, 1, &result);
        if (store->calls < call) break;
        assert_int_equal(status, SILT_IO);
        assert_int_equal(file_count(f), 1);
    }
    assert_int_equal(result.row_count, 2999);
}

static void damage_gives_an_error_or_a_file_and_never_a_crash(void **state) {
    fixture *f = *state;
    uint64_t seed = 6;
    const silt_array *rows = mixed_rows(f, 29990, 24, &seed);
    write_old(f, rows, 12);
    silt_bytes sound = fixture_get(f, OLD.path.data);
    const silt_array *values[10] = {[1] = rows_array(f, "string", "['new']")};
    size_t refused = 0, made = 0;
    for (size_t round = 0; round < 300; round++) {
        char *damaged = silt_arena_copy(&f->arena, sound.data, sound.size);
        ((uint8_t *)damaged)[random_below(&seed, sound.size)] ^= 1U << random_below(&seed, 8);
        assert_ok(silt_store_put(f->store, fixture_path(f, OLD.path.data), SILT_PUT_HINT,
                                 (silt_bytes){damaged, sound.size}, &f->error));
        silt_rewritten_file result;
        silt_row_edits edits = {ROWS(1), ROWS(20), values};
        silt_status status = try_rewrite(f, f->store, &(silt_metadata){.schema = rows->type}, &OLD,
                                         &edits, 1, &result);
        ++*(status == SILT_OK ? &made : &refused);
    }
    assert_true(refused > 0 && made > 0);
    assert_int_equal(file_count(f), made + 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(rows_are_dropped_and_replaced_across_groups),
        FIXTURE_TEST(dropping_every_row_makes_no_file),
        FIXTURE_TEST(the_new_file_has_the_tables_columns_and_types),
        FIXTURE_TEST(tracked_rows_keep_their_ids_through_two_rewrites),
        FIXTURE_TEST(edits_out_of_order_or_range_are_refused),
        FIXTURE_TEST(random_edits_give_the_rows_and_statistics_of_a_plain_write),
        FIXTURE_TEST(untouched_chunks_and_pages_are_not_decoded),
        FIXTURE_TEST(a_removed_value_leaves_no_trace),
        FIXTURE_TEST(several_old_groups_can_make_one),
        FIXTURE_TEST(no_file_is_left_whichever_call_fails),
        FIXTURE_TEST(damage_gives_an_error_or_a_file_and_never_a_crash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
