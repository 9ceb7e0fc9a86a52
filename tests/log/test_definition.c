#include "log/features.h"
#include "log/properties.h"
#include "log/schema_json.h"
#include "support/logs.h"
#include "support/rows.h"

typedef struct table {
    silt_metadata metadata;
    silt_protocol protocol;
} table;

static silt_status define(fixture *f, const char *columns, const char *properties,
                          const silt_protocol *current, table *out) {
    silt_table_definition definition = {rows_schema(f, columns)};
    const silt_json *json;
    const char *object = logs_json(f, silt_arena_format(&f->arena, "{%s}", properties));
    assert_ok(silt_json_parse(silt_bytes_of(object), &f->arena, &json, &f->error));
    assert_ok(silt_properties_from_json(json, &f->arena, &definition.properties, &f->error));
    return silt_definition_resolve(&definition, current, &f->arena, &out->metadata, &out->protocol,
                                   &f->error);
}

static const char *protocol_of(fixture *f, const char *columns, const char *properties,
                               const silt_protocol *current) {
    table made;
    silt_names names;
    assert_ok(define(f, columns, properties, current, &made));
    assert_ok(silt_protocol_features(&made.protocol, &f->arena, &names, &f->error));
    const char *text = silt_arena_format(&f->arena, "%d,%d", made.protocol.reader_version,
                                         made.protocol.writer_version);
    for (size_t i = 0; i < names.count; i++)
        text = silt_arena_format(&f->arena, "%s %s", text, names.items[i]);
    return text;
}

static void the_protocol_is_the_lowest_that_has_exactly_what_is_needed(void **state) {
    fixture *f = *state;
    assert_string_equal(protocol_of(f, "id int", "", NULL), "1,2 appendOnly invariants");
    assert_string_equal(protocol_of(f, "id int", "'delta.minWriterVersion':'1'", NULL), "1,1");
    assert_string_equal(protocol_of(f, "a array<timestamp_ntz>", "", NULL),
                        "3,7 appendOnly invariants timestampNtz");
    assert_string_equal(protocol_of(f, "id int", "'delta.enableChangeDataFeed':'true'", NULL),
                        "1,7 appendOnly changeDataFeed invariants");
    assert_string_equal(
        protocol_of(f, "id int", "'delta.feature.CheckConstraints':'supported'", NULL),
        "1,3 appendOnly checkConstraints invariants");
    assert_string_equal(protocol_of(f, "id int", "'delta.feature.columnMapping':'supported'", NULL),
                        "2,7 appendOnly columnMapping invariants");
    assert_string_equal(protocol_of(f, "id int not null", "", &(silt_protocol){1, 1}),
                        "1,7 invariants");
    assert_string_equal(
        protocol_of(f, "id int", "'delta.minWriterVersion':'1'", &(silt_protocol){1, 3}),
        "1,3 appendOnly checkConstraints invariants");
    assert_string_equal(protocol_of(f, "t timestamp_ntz", "", &(silt_protocol){1, 3}),
                        "3,7 appendOnly checkConstraints invariants timestampNtz");
}

static void properties_are_checked_and_spelt_canonically(void **state) {
    fixture *f = *state;
    table made;
    assert_ok(define(f, "id int",
                     "'DELTA.APPENDONLY':'True','Own':'x','delta.minWriterVersion':'3','delta."
                     "deletedFileRetentionDuration':'INTERVAL 1 day 2 Hours'",
                     NULL, &made));
    assert_int_equal(made.metadata.configuration.count, 3);
    assert_string_equal(made.metadata.configuration.items[0].key, "delta.appendOnly");
    assert_int_equal(silt_property_millis(&made.metadata, "delta.deletedFileRetentionDuration"),
                     26 * 3600000);
    assert_int_equal(silt_property_integer(&made.metadata, "delta.checkpointInterval"), 10);

    static const char *const refusals[][2] = {
        {"'delta.apendOnly':'true'", "did you mean 'delta.appendOnly'"},
        {"'delta.appendOnly':'yes'", "true, false"},
        {"'delta.appendOnly':'true','delta.appendonly':'false'", "twice"},
        {"'delta.checkpointInterval':'0'", "from 1 to"},
        {"'delta.logRetentionDuration':'2 months'", "a duration"},
        {"'delta.logRetentionDuration':'99999999999999 weeks'", "a duration"},
        {"'delta.logRetentionDuration':'1 day'", "is shorter than"},
        {"'delta.columnMapping.maxColumnId':'1'", "leave it out"},
        {"'delta.dataSkippingStatsColumns':'id, nope'", "'nope'"},
        {"'delta.feature.appendOnly':'true'", "give 'supported'"},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        assert_fails(define(f, "id int", refusals[i][0], NULL, &made), SILT_INVALID,
                     refusals[i][1]);
}

static void a_table_that_silt_cannot_write_is_not_created(void **state) {
    fixture *f = *state;
    table made;
    static const char *const refusals[][2] = {
        {"'delta.enableIcebergCompatV2':'true'", "'icebergCompatV2'"},
        {"'delta.universalFormat.enabledFormats':'hudi'", "UniForm"},
        {"'delta.feature.deletionVector':'supported'", "did you mean 'deletionVectors'"},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        assert_fails(define(f, "id int", refusals[i][0], NULL, &made), SILT_UNSUPPORTED,
                     refusals[i][1]);
}

static silt_status check_writable(fixture *f, const char *protocol, const char *field) {
    logs_commit(f, 0, "%s%s", protocol, logs_metadata(f, field, "", ""));
    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = logs_open(f, -1);
    return silt_check_writable(silt_snapshot_protocol(snapshot), silt_snapshot_metadata(snapshot),
                               &f->error);
}

static void a_feature_stops_writes_only_where_it_asks_for_something(void **state) {
    fixture *f = *state;
    assert_ok(check_writable(f, PROTOCOL(2, 6), ID_FIELD("")));
    assert_ok(check_writable(f,
                             FEATURES("", "'changeDataFeed','deletionVectors','domainMetadata','"
                                          "typeWidening','vacuumProtocolCheck','generatedColumns'"),
                             ID_FIELD("")));
    static const char *const refusals[][3] = {
        {FEATURES("", "'later','collations'"), ID_FIELD(""), "'later', 'collations'"},
        {PROTOCOL(1, 8), ID_FIELD(""), "writer version 8"},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        assert_fails(check_writable(f, refusals[i][0], refusals[i][1]), SILT_UNSUPPORTED,
                     refusals[i][2]);
}

static silt_status partition(fixture *f, const char *first, const char *second) {
    table made;
    silt_table_definition definition = {rows_schema(f, "day date, tags array<int>"),
                                        {(const char *[]){first, second}, second ? 2 : 1}};
    return silt_definition_resolve(&definition, NULL, &f->arena, &made.metadata, &made.protocol,
                                   &f->error);
}

static void columns_and_partitioning_are_checked(void **state) {
    fixture *f = *state;
    table made;
    assert_fails(define(f, "s struct<id:int,ID:int>", "", NULL, &made), SILT_INVALID, "same name");
    assert_fails(define(f, "s array<void>", "", NULL, &made), SILT_INVALID, "column `s`");
    assert_fails(define(f, "i day_time", "", NULL, &made), SILT_INVALID, "interval");
    assert_ok(partition(f, "DAY", NULL));
    assert_fails(partition(f, "dya", NULL), SILT_INVALID, "`dya`");
    assert_fails(partition(f, "tags", NULL), SILT_INVALID, "array<int>");
    assert_fails(partition(f, "day", "Day"), SILT_INVALID, "twice");
}

static void a_schema_survives_json(void **state) {
    fixture *f = *state;
    const char *text = logs_json(f, "{'type':'struct','fields':[{'name':'m','type':{'type':'map','"
                                    "keyType':'decimal(38,2)','valueType':"
                                    "{'type':'array','elementType':'timestamp_ntz','containsNull':"
                                    "false},'valueContainsNull':true},"
                                    "'nullable':false,'metadata':{'comment':'é','n':[1.10]}}]}");
    const silt_type *schema;
    SCOPED(silt_buffer_release) silt_buffer written = {0};
    assert_ok(silt_schema_parse(silt_bytes_of(text), &f->arena, &schema, &f->error));
    silt_type_write_json(&written, schema);
    assert_string_equal(silt_buffer_string(&written), text);
    assert_null(silt_type_named("decimal(39,0)"));
    text = logs_json(f, "{'type':'struct','fields':[{'name':'g','type':'geometry'}]}");
    assert_fails(silt_schema_parse(silt_bytes_of(text), &f->arena, &schema, &f->error),
                 SILT_UNSUPPORTED, "column `g`: the type 'geometry'");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(the_protocol_is_the_lowest_that_has_exactly_what_is_needed),
        FIXTURE_TEST(properties_are_checked_and_spelt_canonically),
        FIXTURE_TEST(a_table_that_silt_cannot_write_is_not_created),
        FIXTURE_TEST(a_feature_stops_writes_only_where_it_asks_for_something),
        FIXTURE_TEST(columns_and_partitioning_are_checked),
        FIXTURE_TEST(a_schema_survives_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
