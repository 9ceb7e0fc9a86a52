#include "log/partition_value.h"
#include "log/stats.h"
#include "support/logs.h"
#include "support/rows.h"

#include <math.h>

static const silt_field_path first_column = {(const size_t[]){0}, 1};

static silt_file_action write_stats(fixture *f, const silt_metadata *metadata,
                                    const silt_bounds *bounds) {
    silt_file_action action = {0};
    const silt_field_path *columns;
    size_t count;
    assert_ok(silt_stats_columns(metadata, &f->arena, &columns, &count, &f->error));
    assert_ok(silt_stats_write(metadata, columns, bounds, count, 9, &f->arena, &action, &f->error));
    return action;
}

static silt_bounds read_first(fixture *f, const silt_type *schema, const silt_file_action *action) {
    silt_bounds bounds;
    int64_t rows;
    assert_ok(
        silt_stats_read(action, schema, &first_column, 1, &f->arena, &bounds, &rows, &f->error));
    return bounds;
}

static silt_bounds read_text(fixture *f, const char *columns, const char *stats) {
    return read_first(f, rows_schema(f, columns),
                      &(silt_file_action){.stats = silt_bytes_of(logs_json(f, stats))});
}

static silt_bounds between(silt_value min, silt_value max) {
    return (silt_bounds){true, true, min, max};
}

static void statistics_nest_as_the_schema_does(void **state) {
    fixture *f = *state;
    silt_metadata metadata = {
        .schema = rows_schema(f, "p int, s struct<b:boolean,n:struct<d:decimal(5,2)>,t:timestamp>, "
                                 "l array<int>, day date"),
        .partition_columns = (const size_t[]){0},
        .partition_count = 1};
    silt_bounds bounds[] = {between((silt_value){.integer = 0}, (silt_value){.integer = 1}),
                            between((silt_value){.decimal = -5}, (silt_value){.decimal = 100}),
                            between((silt_value){.integer = -1}, (silt_value){.integer = 1999}),
                            {.null_count = 4},
                            between((silt_value){.integer = 0}, (silt_value){.integer = 3000000})};
    assert_string_equal(
        write_stats(f, &metadata, bounds).stats.data,
        logs_json(
            f,
            "{'numRecords':9,"
            "'minValues':{'s':{'n':{'d':-0.05},'t':'1969-12-31T23:59:59.999Z'},'day':'1970-01-01'},"
            "'maxValues':{'s':{'n':{'d':1.00},'t':'1970-01-01T00:00:00.001Z'}},"
            "'nullCount':{'s':{'b':0,'n':{'d':0},'t':0},'l':4,'day':0}}"));
}

static size_t count_columns(fixture *f, const char *key, const char *value) {
    silt_metadata metadata = {.schema = rows_schema(f, "a int, s struct<x:int,y:int>, b int"),
                              .configuration = {&(silt_property){key, value}, 1}};
    const silt_field_path *columns;
    size_t count;
    assert_ok(silt_stats_columns(&metadata, &f->arena, &columns, &count, &f->error));
    return count;
}

static void properties_choose_the_columns(void **state) {
    fixture *f = *state;
    assert_int_equal(count_columns(f, "delta.dataSkippingNumIndexedCols", "2"), 2);
    assert_int_equal(count_columns(f, "delta.dataSkippingNumIndexedCols", "-1"), 4);
    assert_int_equal(count_columns(f, "delta.dataSkippingStatsColumns", "`S`, gone"), 2);
    assert_int_equal(count_columns(f, "delta.dataSkippingStatsColumns", " s . `y`,b,`s.x`"), 2);
    assert_int_equal(count_columns(f, "delta.dataSkippingStatsColumns", ".,,a.b.,`"), 0);
}

static void logged_string_bounds_enclose_the_value(void **state) {
    fixture *f = *state;
    static const char *const characters[] = {"a", "\"",           "~", "\x7f",
                                             "é", "\xef\xbf\xbd", "😀", "\xf4\x8f\xbf\xbf"};
    silt_metadata metadata = {.schema = rows_schema(f, "s string")};
    uint64_t seed = 3;
    for (int round = 0; round < 500; round++) {
        SCOPED(silt_buffer_release) silt_buffer text = {0};
        for (size_t left = 28 + random_below(&seed, 10); left; left--)
            silt_buffer_text(&text, characters[random_below(&seed, COUNT_OF(characters))]);
        silt_value value = {.bytes = silt_buffer_bytes(&text)};
        silt_bounds bounds = between(value, value);
        const silt_json *json;
        assert_ok(
            silt_json_parse(write_stats(f, &metadata, &bounds).stats, &f->arena, &json, &f->error));
        const silt_json *max = silt_json_get(silt_json_get(json, "maxValues"), "s");
        assert_true(silt_bytes_compare(silt_json_get(silt_json_get(json, "minValues"), "s")->text,
                                       value.bytes) <= 0);
        assert_true(max ? silt_bytes_compare(max->text, value.bytes) >= 0
                        : memchr(text.data, 0xf4, text.size) != NULL);
    }
}

static void only_a_tag_rules_nan_out(void **state) {
    fixture *f = *state;
    silt_metadata metadata = {.schema = rows_schema(f, "x double")};
    silt_bounds bounds = between((silt_value){.real = 0.1}, (silt_value){.real = 4.5});
    silt_file_action clean = write_stats(f, &metadata, &bounds);
    assert_false(read_first(f, metadata.schema, &clean).may_hold_nan);
    clean.tags.count = 0;
    assert_true(read_first(f, metadata.schema, &clean).may_hold_nan);

    bounds.may_hold_nan = true;
    silt_file_action tainted = write_stats(f, &metadata, &bounds);
    bounds = read_first(f, metadata.schema, &tainted);
    assert_true(bounds.may_hold_nan && !bounds.has_max && bounds.has_min && bounds.min.real == 0.1);
    bounds = read_text(f, "x float", "{'minValues':{'x':'-Infinity'},'maxValues':{'x':'NaN'}}");
    assert_true(bounds.may_hold_nan && !bounds.has_max && bounds.has_min && isinf(bounds.min.real));
}

static void what_cannot_be_understood_is_unknown(void **state) {
    fixture *f = *state;
    static const char *const texts[] = {"", "{'minValues':{'x':1", "[]",
                                        "{'minValues':{'x':1.5,'X':1},'nullCount':{'x':{}}}",
                                        "{'minValues':{'x':null},'nullCount':{'x':-1}}"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        silt_bounds bounds = read_text(f, "x int", texts[i]);
        assert_true(!bounds.has_min && !bounds.has_max && bounds.null_count == -1 &&
                    bounds.row_count == -1);
    }
    assert_false(read_text(f, "x string", "{'minValues':{'x':10}}").has_min);
}

static void partition_values_take_the_protocols_form(void **state) {
    fixture *f = *state;
    static const char *const cases[][3] = {
        {"timestamp", "2024-01-31 08:00:00", "2024-01-31T08:00:00.000000Z"},
        {"timestamp_ntz", "2024-01-31", "2024-01-31 00:00:00"},
        {"decimal(7,3)", "-.075", "-0.075"},
        {"int", "01", "1"},
        {"double", "1e10", "1.0E10"},
        {"binary", "\x01é", "\x01é"}};
    silt_value value;
    silt_bytes text;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        silt_field column = {"p", rows_type(f, cases[i][0])};
        assert_ok(silt_partition_value_read(&column, silt_bytes_of(cases[i][1]), NULL, &value,
                                            &f->error));
        assert_ok(silt_partition_value_write(&column, &value, &f->arena, &text, &f->error));
        assert_string_equal(text.data, cases[i][2]);
    }
    silt_field date = {"p", rows_type(f, "date")}, binary = {"p", rows_type(f, "binary")};
    assert_fails(silt_partition_value_read(&date, silt_bytes_of("soon"), NULL, &value, &f->error),
                 SILT_CORRUPT, "'soon' of column `p`");
    assert_fails(silt_partition_value_write(&binary, &(silt_value){.bytes = {"\xff", 1}}, &f->arena,
                                            &text, &f->error),
                 SILT_BAD_VALUE, "not UTF-8");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(statistics_nest_as_the_schema_does),
        FIXTURE_TEST(properties_choose_the_columns),
        FIXTURE_TEST(logged_string_bounds_enclose_the_value),
        FIXTURE_TEST(only_a_tag_rules_nan_out),
        FIXTURE_TEST(what_cannot_be_understood_is_unknown),
        FIXTURE_TEST(partition_values_take_the_protocols_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
