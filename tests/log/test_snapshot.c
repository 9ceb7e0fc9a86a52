#include "log/history.h"
#include "support/logs.h"
#include "support/test_store.h"

#include <fcntl.h>
#include <sys/stat.h>

#define PART_FIELDS ID_FIELD("") ",{'name':'a','type':'string'},{'name':'b','type':'integer'}"
#define MAPPED(id, name)                                                                           \
    "'delta.columnMapping.id':" #id ",'delta.columnMapping.physicalName':'" name "'"

static void the_newest_action_of_a_file_counts(void **state) {
    fixture *f = *state;
    logs_create(f, ADD("a") ADD("b") "\r\n\n{'unknown':{}}\n" ADD("c"));
    logs_commit(f, 1, REMOVE("a") REMOVE("never") ADD("d"));
    logs_commit(f, 2, ADD("a") ADD("b") "{'cdc':{'path':'c','size':1}}");
    assert_string_equal(logs_files(f, 0), "a b c");
    assert_string_equal(logs_files(f, 1), "b c d");
    assert_string_equal(logs_files(f, -1), "c d a b");
}

static void spellings_of_one_path_are_one_file(void **state) {
    fixture *f = *state;
    logs_create(f, ADD("x%3D1/a%20b") ADD("/t/c") ADD("file:///t/d") ADD("e%2520") ADD("f+g"));
    logs_commit(f, 1, "%s",
                REMOVE("x=1/a b") REMOVE("file:/t/%63") REMOVE("/t/d") REMOVE("e%20")
                    REMOVE("f%20g"));
    assert_string_equal(logs_files(f, -1), "e%2520 f+g");
}

static void a_vector_makes_another_logical_file(void **state) {
    fixture *f = *state;
    logs_create(f, ADD("a"));
    logs_commit(f, 1, ADD_WITH("a", VECTOR("v")) REMOVE("a"));
    logs_commit(f, 2, REMOVE_WITH("a", VECTOR("v")) ADD_WITH("a", VECTOR("w")));
    logs_commit(f, 3, REMOVE_WITH("a", VECTOR("other")) REMOVE("a"));
    logs_commit(f, 4, ADD("a") REMOVE_WITH("a", VECTOR("w")));
    assert_string_equal(logs_files(f, 1), "a+v");
    assert_string_equal(logs_files(f, 2), "a+w");
    assert_string_equal(logs_files(f, 3), "a+w");
    assert_string_equal(logs_files(f, 4), "a");
}

static void partition_values_go_by_name_and_are_interned(void **state) {
    fixture *f = *state;
    logs_commit(f, 0,
                PROTOCOL(1, 2) "%s" ADD_WITH("p", "'partitionValues':{'a':'x','b':'1'}")
                    ADD_WITH("q", "'partitionValues':{'b':'1','a':null}")
                        ADD_WITH("r", "'partitionValues':{'B':1,'A':'x'}")
                            ADD_WITH("s", "'partitionValues':{'a':''}"),
                logs_metadata(f, PART_FIELDS, "'b','a'", ""));
    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = logs_open(f, -1);
    assert_string_equal(logs_list(f, snapshot, SILT_FILES_BARE),
                        "p[1,x] q[1,null] r[1,x] s[null,]");
    const silt_file_list *list;
    assert_ok(silt_snapshot_files(snapshot, SILT_FILES_BARE, &list, &f->error));
    assert_int_equal(silt_file_list_partition_count(list), 3);
}

static void mapped_columns_have_physical_names_at_every_depth(void **state) {
    fixture *f = *state;
    const char *fields = "{'name':'p','type':'string','metadata':{" MAPPED(
        1, "col-1") "}},"
                    "{'name':'l','type':{'type':'array','elementType':{'type':'struct','fields':"
                    "[" ID_FIELD(MAPPED(3, "col-3")) "]}},'metadata':{" MAPPED(2, "col-2") "}}";
    logs_commit(f, 0, PROTOCOL(2, 5) "%s" ADD_WITH("a", "'partitionValues':{'col-1':'x'}"),
                logs_metadata(f, fields, "'p'", "'delta.columnMapping.mode':'id'"));
    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = logs_open(f, -1);
    const silt_metadata *metadata = silt_snapshot_metadata(snapshot);
    const silt_field *inner = metadata->schema->fields[1].type->fields[0].type->fields;
    assert_int_equal(metadata->mapping, SILT_MAPPING_ID);
    assert_string_equal(inner->physical_name, "col-3");
    assert_int_equal(inner->id, 3);
    assert_string_equal(logs_list(f, snapshot, SILT_FILES_BARE), "a[x]");
}

static void damage_is_named(void **state) {
    fixture *f = *state;
    assert_fails(logs_try(f, -1), SILT_NOT_FOUND, "is not a Delta table");
    logs_commit(f, 0, PROTOCOL(1, 2));
    assert_fails(logs_try(f, -1), SILT_CORRUPT, "no metaData action");
    logs_create(f, "");
    static const char *const commits[] = {"{'add':{'path':'a','si",
                                          "{'add':{'size':1}}",
                                          "{'add':{'path':'a','size':-1}}",
                                          "[]",
                                          "",
                                          ADD_WITH("a", "'deletionVector':{'storageType':'u'}")};
    for (size_t i = 0; i < COUNT_OF(commits); i++) {
        logs_commit(f, 1, "%s", commits[i]);
        assert_fails(logs_try(f, -1), SILT_CORRUPT, "00000000000000000001.json");
    }
    logs_commit(f, 1, ADD("a"));
    logs_commit(f, 3, ADD("b"));
    assert_fails(logs_try(f, -1), SILT_CORRUPT, "version 2 is missing");
    assert_string_equal(logs_files(f, 1), "a");
}

static void unreadable_tables_are_refused_by_name(void **state) {
    fixture *f = *state;
    logs_create(f, "");
    logs_commit(f, 1, FEATURES("'timestampNtz','later'", "'later'"));
    assert_fails(logs_try(f, -1), SILT_UNSUPPORTED, "feature 'later',");
    logs_commit(f, 1, FEATURES("'catalogManaged'", "'catalogManaged'"));
    assert_fails(logs_try(f, -1), SILT_UNSUPPORTED, "'catalogManaged'");
    logs_commit(f, 1, PROTOCOL(4, 7));
    assert_fails(logs_try(f, -1), SILT_UNSUPPORTED, "reader version 4");
    logs_commit(
        f, 1, "%s",
        logs_metadata(f, ID_FIELD("'delta.typeChanges':[{'fromType':'double','toType':'long'}]"),
                      "", ""));
    assert_fails(logs_try(f, -1), SILT_UNSUPPORTED, "from double to long");
    logs_commit(f, 1, FEATURES("'typeWidening-preview'", "'later'"));
    assert_ok(logs_try(f, -1));
}

static void a_compacted_file_stands_for_its_commits_unless_it_is_damaged(void **state) {
    fixture *f = *state;
    logs_create(f, ADD("a"));
    logs_commit(f, 1, ADD("b"));
    logs_commit(f, 2, ADD("c") REMOVE("a"));
    logs_commit(f, 3, ADD("d"));
    const char *name = logs_name(f, 1, ".00000000000000000002.compacted.json");
    fixture_put(f, name, "{\"add\":");
    assert_string_equal(logs_files(f, -1), "b c d");
    fixture_put(f, name, logs_json(f, ADD("c") REMOVE("a") ADD("b") ADD("a")));
    assert_string_equal(logs_files(f, -1), "b c d");
    fixture_put(f, name, logs_json(f, ADD("c") ADD("b") REMOVE("a")));
    assert_string_equal(logs_files(f, -1), "c b d");
    assert_string_equal(logs_files(f, 1), "a b");
}

static void a_checksum_serves_only_its_own_version_and_only_if_whole(void **state) {
    fixture *f = *state;
    logs_create(f, ADD("a"));
    logs_commit(f, 1, "%s", logs_metadata(f, ID_FIELD(""), "", "'k':'v'"));
    static const char *const checksums[] = {"", "{'numFiles':1}", "{'metadata':{},'protocol':{}}"};
    for (size_t i = 0; i < COUNT_OF(checksums); i++) {
        fixture_put(f, logs_name(f, 1, ".crc"), logs_json(f, checksums[i]));
        SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = logs_open(f, -1);
        assert_int_equal(silt_snapshot_metadata(snapshot)->configuration.count, 1);
    }
}

static void each_commit_is_read_once_and_many_at_a_time(void **state) {
    fixture *f = *state;
    logs_create(f, "");
    for (int version = 1; version < 40; version++) logs_commit(f, version, ADD("%d"), version);
    test_store *slow = test_store_new(f->store);
    SCOPED(silt_store_drop) silt_store *store = &slow->store;
    SCOPED(silt_snapshot_drop) silt_snapshot *first = NULL;
    SCOPED(silt_snapshot_drop) silt_snapshot *second = NULL;
    slow->delay_millis = 20;
    assert_ok(silt_snapshot_open(store, f->folder, (silt_as_of){SILT_LATEST}, &first, &f->error));
    logs_list(f, first, SILT_FILES_WHOLE);
    assert_true(slow->most_in_flight >= 10);

    logs_commit(f, 40, REMOVE("1") ADD("new"));
    assert_ok(silt_snapshot_refresh(first, &second, &f->error));
    const char *files = logs_list(f, second, SILT_FILES_WHOLE);
    assert_true(silt_starts_with(files, "2 3 ") && silt_ends_with(files, " 39 new"));
    assert_int_equal(test_store_count(slow, "00017.json"), 1);
}

static void a_large_commit_keeps_its_order(void **state) {
    fixture *f = *state;
    SCOPED(silt_buffer_release) silt_buffer lines = {0};
    SCOPED(silt_buffer_release) silt_buffer expected = {0};
    for (int i = 0; i < 20000; i++) {
        silt_buffer_format(&lines, ADD("%d"), i);
        silt_buffer_format(&expected, "%s%d", i ? " " : "", i);
    }
    logs_create(f, silt_buffer_string(&lines));
    assert_string_equal(logs_files(f, -1), silt_buffer_string(&expected));
}

static void refreshing_notices_a_table_that_was_made_anew(void **state) {
    fixture *f = *state;
    logs_create(f, ADD("a"));
    SCOPED(silt_snapshot_drop) silt_snapshot *old = logs_open(f, -1);
    SCOPED(silt_snapshot_drop) silt_snapshot *fresh = NULL;
    logs_create(f, ADD("b"));
    logs_commit(f, 1, ADD("c"));
    assert_ok(silt_snapshot_refresh(old, &fresh, &f->error));
    assert_string_equal(logs_list(f, fresh, SILT_FILES_BARE), "b c");
    const silt_file_list *list;
    assert_fails(silt_snapshot_files(old, SILT_FILES_BARE, &list, &f->error), SILT_CONFLICT,
                 "made anew");
}

static void set_time(fixture *f, int version, time_t seconds) {
    struct timespec times[2] = {{seconds, 0}, {seconds, 0}};
    assert_int_equal(utimensat(AT_FDCWD, fixture_path(f, logs_name(f, version, ".json")), times, 0),
                     0);
}

/* -1 after a failure. */
static int64_t version_at(fixture *f, silt_as_of_kind kind, int64_t millis) {
    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = NULL;
    silt_snapshot_open(f->store, f->folder, (silt_as_of){kind, millis * 1000}, &snapshot,
                       &f->error);
    return snapshot ? silt_snapshot_version(snapshot) : -1;
}

static void file_times_are_made_to_increase(void **state) {
    fixture *f = *state;
    logs_create(f, "");
    for (int version = 1; version <= 3; version++) logs_commit(f, version, ADD("a"));
    static const time_t seconds[] = {100, 200, 150, 300};
    for (int version = 0; version <= 3; version++) set_time(f, version, seconds[version]);
    assert_int_equal(version_at(f, SILT_AT_TIME, 199999), 0);
    assert_int_equal(version_at(f, SILT_AT_TIME, 200000), 1);
    assert_int_equal(version_at(f, SILT_AT_TIME, 200001), 2);
    assert_int_equal(version_at(f, SILT_AT_TIME, 300000), 3);
    assert_int_equal(version_at(f, SILT_UP_TO_TIME, 300001), 3);
    assert_int_equal(version_at(f, SILT_AT_TIME, 300001), -1);
    assert_string_equal(f->error.class_name, "DELTA_TIMESTAMP_GREATER_THAN_COMMIT");
    assert_int_equal(version_at(f, SILT_AT_TIME, 99999), -1);
    assert_non_null(strstr(f->error.message, "ask for 1970-01-01T00:01:40.000Z or later"));
}

static void in_commit_timestamps_replace_file_times_once_enabled(void **state) {
    fixture *f = *state;
    logs_create(f, "");
    logs_commit(
        f, 1,
        "{'commitInfo':{'inCommitTimestamp':5000}}\n" FEATURES("", "'inCommitTimestamp'") "%s",
        logs_metadata(f, ID_FIELD(""), "",
                      "'delta.enableInCommitTimestamps':'true','delta."
                      "inCommitTimestampEnablementVersion':'1'"));
    logs_commit(f, 2, "{'commitInfo':{'inCommitTimestamp':7000,'operation':'WRITE'}}");
    set_time(f, 0, 1);
    assert_int_equal(version_at(f, SILT_AT_TIME, 4999), 0);
    assert_int_equal(version_at(f, SILT_AT_TIME, 6999), 1);
    assert_int_equal(version_at(f, SILT_AT_TIME, 7000), 2);

    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = logs_open(f, -1);
    const silt_commit *commits;
    size_t count;
    int64_t time;
    assert_ok(silt_history_read(snapshot, 0, &f->arena, &commits, &count, &f->error));
    assert_int_equal(count, 3);
    assert_true(commits[0].time_millis == 7000 && commits[1].time_millis == 5000 &&
                commits[2].time_millis == 1000);
    assert_string_equal(silt_json_string(silt_json_get(commits[0].info, "operation")), "WRITE");
    assert_null(commits[2].info);
    assert_ok(silt_snapshot_time(snapshot, &time, &f->error));
    assert_int_equal(time, 7000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(the_newest_action_of_a_file_counts),
        FIXTURE_TEST(spellings_of_one_path_are_one_file),
        FIXTURE_TEST(a_vector_makes_another_logical_file),
        FIXTURE_TEST(partition_values_go_by_name_and_are_interned),
        FIXTURE_TEST(mapped_columns_have_physical_names_at_every_depth),
        FIXTURE_TEST(damage_is_named),
        FIXTURE_TEST(unreadable_tables_are_refused_by_name),
        FIXTURE_TEST(a_compacted_file_stands_for_its_commits_unless_it_is_damaged),
        FIXTURE_TEST(a_checksum_serves_only_its_own_version_and_only_if_whole),
        FIXTURE_TEST(each_commit_is_read_once_and_many_at_a_time),
        FIXTURE_TEST(a_large_commit_keeps_its_order),
        FIXTURE_TEST(refreshing_notices_a_table_that_was_made_anew),
        FIXTURE_TEST(file_times_are_made_to_increase),
        FIXTURE_TEST(in_commit_timestamps_replace_file_times_once_enabled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
