#include "log/checkpoint.h"
#include "support/logs.h"
#include "support/test_store.h"

#define CHECKPOINT ".checkpoint.parquet"
#define HINT "_delta_log/_last_checkpoint"

static int64_t hinted(fixture *f, const char *key) {
    const silt_json *json;
    int64_t value = -1;
    assert_ok(silt_json_parse(fixture_get(f, HINT), &f->arena, &json, &f->error));
    silt_json_integer(silt_json_get(json, key), &value);
    return value;
}

static void a_checkpoint_holds_the_whole_state(void **state) {
    fixture *f = *state;
    logs_commit(
        f, 0,
        FEATURES("'deletionVectors'",
                 "'deletionVectors','domainMetadata','rowTracking'") "%s"
                                                                     "{'txn':{'appId':'job','"
                                                                     "version':1}}\n"
                                                                     "{'domainMetadata':{'domain':'"
                                                                     "kept','configuration':'x','"
                                                                     "removed':false}}\n"
                                                                     "{'domainMetadata':{'domain':'"
                                                                     "gone','configuration':'y','"
                                                                     "removed':false}}\n" ADD_WITH(
                                                                         "a",
                                                                         "'partitionValues':{'p':"
                                                                         "null},'stats':'{}','tags'"
                                                                         ":{'k':'v'},'baseRowId':7,"
                                                                         "'defaultRowCommitVersion'"
                                                                         ":0," VECTOR("v")),
        logs_metadata(f, ID_FIELD("") ",{'name':'p','type':'date'}", "'p'", "'k':'v'"));
    logs_commit(
        f, 1,
        "{'txn':{'appId':'job','version':5}}\n"
        "{'domainMetadata':{'domain':'gone','configuration':'y','removed':true}}\n" ADD_WITH(
            "b", "'partitionValues':{'p':'2024-01-01'}"));
    logs_checkpoint(f, 1);
    logs_remove(f, 0, ".json");
    logs_commit(f, 1, "unread");

    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = logs_open(f, -1);
    assert_string_equal(logs_list(f, snapshot, SILT_FILES_BARE), "a[null]+v b[2024-01-01]");
    const silt_file_list *list;
    assert_ok(silt_snapshot_files(snapshot, SILT_FILES_WHOLE, &list, &f->error));
    silt_file_action a = silt_file_list_get(list, 0), b = silt_file_list_get(list, 1);
    assert_true(silt_bytes_is(a.stats, "{}") && a.has_row_ids && a.base_row_id == 7 &&
                a.size == 10);
    assert_true(a.vector->offset == 1 && a.vector->size == 3 && a.vector->cardinality == 2);
    assert_string_equal(silt_properties_get(a.tags, "k"), "v");
    assert_true(!b.stats.size && !b.has_row_ids && !b.tags.count && b.time_millis == 1);

    bool found;
    int64_t version;
    const char *configuration;
    assert_ok(silt_snapshot_app_version(snapshot, "job", &found, &version, &f->error));
    assert_true(found && version == 5);
    assert_ok(silt_snapshot_domain(snapshot, "kept", &configuration, &f->error));
    assert_string_equal(configuration, "x");
    assert_ok(silt_snapshot_domain(snapshot, "gone", &configuration, &f->error));
    assert_null(configuration);
    assert_int_equal(silt_snapshot_protocol(snapshot)->writer_features.count, 3);
    assert_int_equal(hinted(f, "size"), 6);
}

static void tombstones_stay_until_they_expire_or_the_file_returns(void **state) {
    fixture *f = *state;
    logs_create(f, REMOVE("a") REMOVE("b") REMOVE_WITH(
                       "b", VECTOR("v")) "{'remove':{'path':'expired','deletionTimestamp':1}}");
    logs_checkpoint(f, 0);
    assert_int_equal(hinted(f, "size"), 2 + 3);
    logs_commit(f, 1, ADD("b") REMOVE("a"));
    logs_checkpoint(f, 1);
    assert_int_equal(hinted(f, "size"), 2 + 1 + 2);
    assert_string_equal(logs_files(f, -1), "b");
}

static void write_five_versions(fixture *f) {
    logs_create(f, ADD("0"));
    for (int version = 1; version < 5; version++) logs_commit(f, version, ADD("%d"), version);
    logs_checkpoint(f, 1);
    logs_checkpoint(f, 3);
}

static void a_wrong_hint_costs_only_time(void **state) {
    fixture *f = *state;
    write_five_versions(f);
    logs_remove(f, 0, ".json");
    static const char *const hints[] = {"",
                                        "{\"vers",
                                        "{\"version\":1}",
                                        "{\"version\":2}",
                                        "{\"version\":4,\"parts\":2}",
                                        "{\"version\":99}",
                                        "{\"version\":-3}"};
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        fixture_put(f, HINT, hints[i]);
        assert_string_equal(logs_files(f, -1), "0 1 2 3 4");
        assert_string_equal(logs_files(f, 2), "0 1 2");
    }
    assert_fails(logs_try(f, 0), SILT_NOT_FOUND,
                 "no longer in the log; ask for a version from 1 to 4");
    assert_fails(logs_try(f, 5), SILT_NOT_FOUND, "does not exist; ask for a version from 1 to 4");
}

static void an_unreadable_checkpoint_gives_way_to_older_files(void **state) {
    fixture *f = *state;
    write_five_versions(f);
    fixture_put(f, logs_name(f, 4, ".checkpoint.0000000001.0000000002.parquet"),
                "its twin is missing");
    fixture_put(f, logs_name(f, 3, CHECKPOINT), "not Parquet");
    assert_string_equal(logs_files(f, -1), "0 1 2 3 4");
    fixture_put(f, logs_name(f, 1, CHECKPOINT), "");
    assert_string_equal(logs_files(f, -1), "0 1 2 3 4");
    logs_checkpoint(f, 3);
    logs_remove(f, 0, ".json");
    assert_string_equal(logs_files(f, -1), "0 1 2 3 4");
    assert_fails(logs_try(f, 2), SILT_CORRUPT, "00000000000000000001" CHECKPOINT);
}

static void positions_stay_when_the_checkpoint_is_lost_between_two_details(void **state) {
    fixture *f = *state;
    logs_create(f, ADD("b") ADD("a"));
    logs_checkpoint(f, 0);
    logs_create(f, ADD_WITH("a", "'stats':'of a'") ADD("b"));
    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = logs_open(f, -1);
    const char *bare = logs_list(f, snapshot, SILT_FILES_BARE);
    logs_remove(f, 0, CHECKPOINT);
    assert_string_equal(logs_list(f, snapshot, SILT_FILES_WHOLE), bare);
}

static void a_snapshot_outlives_the_cleanup_of_its_segment(void **state) {
    fixture *f = *state;
    write_five_versions(f);
    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = logs_open(f, 2);
    logs_checkpoint(f, 2);
    logs_remove(f, 0, ".json");
    logs_remove(f, 1, CHECKPOINT);
    assert_string_equal(logs_list(f, snapshot, SILT_FILES_BARE), "0 1 2");
}

static void whichever_call_fails_a_listing_is_right_or_refused(void **state) {
    fixture *f = *state;
    write_five_versions(f);
    test_store *failing = test_store_new(f->store);
    SCOPED(silt_store_drop) silt_store *store = &failing->store;
    for (int call = 1; call == 1 || failing->calls >= call - 1; call++) {
        SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = NULL;
        const silt_file_list *list;
        test_store_reset(failing);
        failing->failing_call = call;
        silt_status status =
            silt_snapshot_open(store, f->folder, (silt_as_of){SILT_LATEST}, &snapshot, NULL);
        if (status == SILT_OK)
            status = silt_snapshot_files(snapshot, SILT_FILES_WHOLE, &list, NULL);
        assert_true(status == SILT_OK ? silt_file_list_count(list) == 5 : status == SILT_IO);
    }
}

static void the_hint_never_moves_back_and_loses_its_side_file(void **state) {
    fixture *f = *state;
    fixture_put(f, "_delta_log/._last_checkpoint.crc", "Hadoop's");
    write_five_versions(f);
    assert_false(fixture_exists(f, "_delta_log/._last_checkpoint.crc"));
    logs_checkpoint(f, 2);
    assert_int_equal(hinted(f, "version"), 3);
}

static void a_checkpoint_is_refused_where_it_could_be_wrong(void **state) {
    fixture *f = *state;
    logs_create(f, ADD("a"));
    SCOPED(silt_snapshot_drop) silt_snapshot *dropped = logs_open(f, -1);
    logs_create(f, FEATURES("", "'later'"));
    SCOPED(silt_snapshot_drop) silt_snapshot *unknown = logs_open(f, -1);
    assert_fails(silt_checkpoint_write(dropped, &f->error), SILT_CONFLICT, "made anew");
    assert_fails(silt_checkpoint_write(unknown, &f->error), SILT_UNSUPPORTED, "'later'");
    assert_false(fixture_exists(f, logs_name(f, 0, CHECKPOINT)));
}

static void random_histories_match_a_model(void **state) {
    fixture *f = *state;
    enum { PATHS = 12, ABSENT = -1 };
    int vectors[PATHS];
    uint64_t seed = 7;
    for (size_t i = 0; i < PATHS; i++) vectors[i] = ABSENT;
    logs_create(f, "");
    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = logs_open(f, -1);
    for (int version = 1; version <= 60; version++) {
        SCOPED(silt_buffer_release) silt_buffer lines = {0};
        silt_buffer_text(&lines, "{'commitInfo':{}}\n");
        for (size_t i = 0; i < PATHS; i++) {
            int next = (int)random_below(&seed, 4) - 1;
            if (random_below(&seed, 3) || next == vectors[i]) continue;
            if (next == 0) silt_buffer_format(&lines, ADD("%zu"), i);
            if (next > 0) silt_buffer_format(&lines, ADD_WITH("%zu", VECTOR("%d")), i, next);
            if (vectors[i] == 0) silt_buffer_format(&lines, REMOVE("%zu"), i);
            if (vectors[i] > 0)
                silt_buffer_format(&lines, REMOVE_WITH("%zu", VECTOR("%d")), i, vectors[i]);
            vectors[i] = next;
        }
        logs_commit(f, version, "%s", silt_buffer_string(&lines));
        if (!random_below(&seed, 5)) logs_checkpoint(f, version);
        SCOPED(silt_snapshot_drop) silt_snapshot *previous = MOVE(snapshot);
        assert_ok(silt_snapshot_refresh(previous, &snapshot, &f->error));

        const char *files =
            logs_list(f, snapshot, version % 2 ? SILT_FILES_BARE : SILT_FILES_WHOLE);
        const char *spaced = silt_arena_format(&f->arena, " %s ", files);
        size_t size = 0;
        for (size_t i = 0; i < PATHS; i++) {
            if (vectors[i] == ABSENT) continue;
            const char *file = vectors[i] ? silt_arena_format(&f->arena, " %zu+%d ", i, vectors[i])
                                          : silt_arena_format(&f->arena, " %zu ", i);
            assert_non_null(strstr(spaced, file));
            size += strlen(file) - 1;
        }
        assert_int_equal(strlen(files), size ? size - 1 : 0);
    }
}

static void many_files_span_batches_and_row_groups(void **state) {
    fixture *f = *state;
    SCOPED(silt_buffer_release) silt_buffer lines = {0};
    for (int i = 0; i < 40000; i++)
        silt_buffer_format(&lines, ADD_WITH("%d", "'partitionValues':{'p':'%d'}"), i, i / 1000 % 7);
    logs_commit(f, 0, PROTOCOL(1, 2) "%s%s",
                logs_metadata(f, ID_FIELD("") ",{'name':'p','type':'byte'}", "'p'", ""),
                silt_buffer_string(&lines));
    logs_commit(f, 1, REMOVE("0") REMOVE("16384") REMOVE("39999"));
    const char *from_commits = logs_files(f, 1);
    logs_checkpoint(f, 0);
    logs_remove(f, 0, ".json");
    assert_true(strcmp(logs_files(f, 1), from_commits) == 0);
}

static void whichever_call_fails_copied_pages_are_right_or_not_published(void **state) {
    enum { FILES = 3000 };
    fixture *f = *state;
    SCOPED(silt_buffer_release) silt_buffer lines = {0};
    for (int i = 0; i < FILES; i++)
        silt_buffer_format(&lines, ADD_WITH("%d", "'partitionValues':{},'stats':'%0900d'"), i, i);
    logs_create(f, silt_buffer_string(&lines));
    logs_checkpoint(f, 0);
    logs_remove(f, 0, ".json");
    logs_commit(f, 1, REMOVE("0"));
    test_store *failing = test_store_new(f->store);
    SCOPED(silt_store_drop) silt_store *store = &failing->store;
    for (int call = 1; call == 1 || failing->calls >= call - 1; call++) {
        SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = NULL;
        failing->failing_call = 0;
        assert_ok(silt_snapshot_open(store, f->folder, (silt_as_of){SILT_LATEST}, &snapshot, NULL));
        test_store_reset(failing);
        failing->failing_call = call;
        silt_status status = silt_checkpoint_write(snapshot, NULL);
        assert_true(status == SILT_OK || (status == SILT_IO && failing->calls >= call));

        SCOPED(silt_snapshot_drop) silt_snapshot *after = logs_open(f, 1);
        const silt_file_list *list;
        assert_ok(silt_snapshot_files(after, SILT_FILES_WHOLE, &list, &f->error));
        assert_int_equal(silt_file_list_count(list), FILES - 1);
        for (size_t i = 0; i < FILES - 1; i += 100)
            assert_true(silt_bytes_is(silt_file_list_get(list, i).stats,
                                      silt_arena_format(&f->arena, "%0900zu", i + 1)));
        assert_true(remove(fixture_path(f, logs_name(f, 1, CHECKPOINT))) == 0 || status != SILT_OK);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_checkpoint_holds_the_whole_state),
        FIXTURE_TEST(tombstones_stay_until_they_expire_or_the_file_returns),
        FIXTURE_TEST(a_wrong_hint_costs_only_time),
        FIXTURE_TEST(an_unreadable_checkpoint_gives_way_to_older_files),
        FIXTURE_TEST(positions_stay_when_the_checkpoint_is_lost_between_two_details),
        FIXTURE_TEST(a_snapshot_outlives_the_cleanup_of_its_segment),
        FIXTURE_TEST(whichever_call_fails_a_listing_is_right_or_refused),
        FIXTURE_TEST(the_hint_never_moves_back_and_loses_its_side_file),
        FIXTURE_TEST(a_checkpoint_is_refused_where_it_could_be_wrong),
        FIXTURE_TEST(random_histories_match_a_model),
        FIXTURE_TEST(many_files_span_batches_and_row_groups),
        FIXTURE_TEST(whichever_call_fails_copied_pages_are_right_or_not_published),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
