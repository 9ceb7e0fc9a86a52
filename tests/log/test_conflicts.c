#include "log/checksum.h"
#include "log/deletion_vector.h"
#include "support/logs.h"

#define PART_FIELD "{'name':'p','type':'integer','nullable':true,'metadata':{}}"
#define IN_PART(path, part) ADD_WITH(path, "'partitionValues':{'p':" part "}")
#define WITH_IDS(path, least, most)                                                                \
    ADD_WITH(path, "'partitionValues':{'p':'1'},'stats':'{\\'numRecords\\':3,\\'minValues\\':{"    \
                   "\\'id\\':" #least "},\\'maxValues\\':{\\'id\\':" #most "}}'")
#define MOVED(from, to)                                                                            \
    REMOVE_WITH(from, "'dataChange':false")                                                        \
    "{'add':{'path':'" to "','size':10,'dataChange':false,'partitionValues':{'p':'1'}}}"
#define ALL_FEATURES                                                                               \
    FEATURES("'deletionVectors'", "'deletionVectors','domainMetadata','inCommitTimestamp'")
#define DOMAIN(name) "{'domainMetadata':{'domain':'" name "','configuration':'','removed':false}}"

static const silt_operation operation = {.name = "DELETE"};

static const char *metadata(fixture *f, const char *configuration) {
    return logs_metadata(f, ID_FIELD("") "," PART_FIELD, "'p'", configuration);
}

/* The files a, b (both in partition 1) and c. The caller drops the transaction. */
static silt_transaction *start(fixture *f, const char *configuration, const silt_file_list **list) {
    assert_ok(f->store->ops->remove_tree(f->store, f->folder, &f->error));
    logs_commit(f, 0, ALL_FEATURES "%s%s", metadata(f, configuration),
                WITH_IDS("a", 1, 3) WITH_IDS("b", 4, 6) IN_PART("c", "'2'"));
    SCOPED(silt_snapshot_drop) silt_snapshot *base = logs_open(f, -1);
    silt_transaction *transaction;
    assert_ok(silt_snapshot_files(base, SILT_FILES_WHOLE, list, &f->error));
    assert_ok(silt_transaction_begin(f->store, f->folder, base, &transaction, &f->error));
    return transaction;
}

static void read_first_file(fixture *f, silt_transaction *transaction, const char *condition) {
    const silt_expr *parsed;
    silt_reading reading = {.files = (size_t[]){0}, .file_count = 1};
    silt_scope scope = {silt_transaction_metadata(transaction)->schema};
    assert_ok(silt_expr_parse(condition, SILT_DIALECT_SPARK, &f->arena, &parsed, &f->error));
    assert_ok(silt_expr_bind_condition(parsed, &scope, &f->arena, &reading.condition, &f->error));
    assert_ok(silt_transaction_read(transaction, &reading, &f->error));
}

static void assert_outcome(fixture *f, silt_transaction *transaction, const char *class_name) {
    silt_status status = silt_transaction_commit(transaction, &operation, NULL, &f->error);
    assert_string_equal(status == SILT_OK ? "" : f->error.class_name, class_name);
    if (status != SILT_OK) assert_non_null(strstr(f->error.message, "version 1 of"));
}

static void a_delete_fails_only_where_the_winner_could_change_its_result(void **state) {
    fixture *f = *state;
    static const char *const races[][3] = {
        {"p = 1", IN_PART("w", "'2'"), ""},
        {"p = 1", IN_PART("w", "null"), ""},
        {"p % 2 = 1 and id + 1 > 0", IN_PART("w", "'4'"), ""},
        {"p = 1 or p = 3 and id > 0", IN_PART("w", "'2'"), ""},
        {"id = 2", WITH_IDS("w", 7, 9), ""},
        {"id = 2", REMOVE("b"), ""},
        {"id = 2", MOVED("b", "w"), ""},
        {"p = 1", IN_PART("w", "'01'"), "DELTA_CONCURRENT_APPEND"},
        {"p is null or p = 1", IN_PART("w", "null"), "DELTA_CONCURRENT_APPEND"},
        {"p = 1", IN_PART("w", "'no number'"), "DELTA_CONCURRENT_APPEND"},
        {"p = 1 or id = 2", IN_PART("w", "'2'"), "DELTA_CONCURRENT_APPEND"},
        {"id = 2", WITH_IDS("w", 2, 9), "DELTA_CONCURRENT_APPEND"},
        {"id = 2", IN_PART("w", "'1'"), "DELTA_CONCURRENT_APPEND"},
        {"id = 2", REMOVE("a"), "DELTA_CONCURRENT_DELETE_READ"},
        {"id = 2", MOVED("a", "w"), "DELTA_CONCURRENT_DELETE_READ"},
    };
    for (size_t i = 0; i < COUNT_OF(races); i++) {
        const silt_file_list *list;
        SCOPED(silt_transaction_drop) silt_transaction *transaction = start(f, "", &list);
        silt_file_action file = silt_file_list_get(list, 0);
        read_first_file(f, transaction, races[i][0]);
        assert_ok(silt_transaction_remove(transaction, &file, true, &f->error));
        logs_commit(f, 1, "%s", races[i][1]);
        assert_outcome(f, transaction, races[i][2]);
    }
}

static void moving_rows_survives_appends_and_append_only(void **state) {
    fixture *f = *state;
    static const char *const races[][2] = {{IN_PART("w", "'1'"), ""},
                                           {REMOVE("b"), "DELTA_CONCURRENT_DELETE_DELETE"}};
    for (size_t i = 0; i < COUNT_OF(races); i++) {
        const silt_file_list *list;
        SCOPED(silt_transaction_drop)
        silt_transaction *transaction = start(f, "'delta.appendOnly':'true'", &list);
        silt_file_action file = silt_file_list_get(list, 1);
        read_first_file(f, transaction, "p = 1");
        assert_fails(silt_transaction_remove(transaction, &file, true, &f->error), SILT_INVALID,
                     "only appends");
        assert_ok(silt_transaction_remove(transaction, &file, false, &f->error));
        assert_fails(silt_transaction_remove(transaction, &file, false, &f->error), SILT_INVALID,
                     "twice");
        logs_commit(f, 1, "%s", races[i][0]);
        assert_outcome(f, transaction, races[i][1]);
    }
}

static void two_writers_of_one_domain_conflict(void **state) {
    fixture *f = *state;
    static const char *const races[][2] = {{DOMAIN("theirs"), ""},
                                           {DOMAIN("ours"), "DELTA_CONCURRENT_TRANSACTION"}};
    for (size_t i = 0; i < COUNT_OF(races); i++) {
        const silt_file_list *list;
        SCOPED(silt_transaction_drop) silt_transaction *transaction = start(f, "", &list);
        assert_ok(silt_transaction_set_domain(transaction, "ours", "{}", &f->error));
        logs_commit(f, 1, "%s", races[i][0]);
        assert_outcome(f, transaction, races[i][1]);
    }
}

static void delete_row(fixture *f, silt_transaction *transaction, silt_file_action file) {
    SCOPED(silt_vector_drop) silt_vector *vector = silt_vector_new();
    SCOPED(silt_buffer_release) silt_buffer encoded = {0};
    assert_ok(silt_vector_add_rows(vector, 0, (uint32_t[]){1}, 1, &f->error));
    assert_ok(silt_vector_encode(vector, &encoded, &f->error));
    assert_ok(silt_transaction_set_vector(transaction, &file, 3, silt_buffer_bytes(&encoded), 1,
                                          &f->error));
}

static size_t files_beside_the_log(fixture *f) {
    silt_listing listing;
    assert_ok(f->store->ops->list(f->store, f->folder, NULL, SILT_LIST_NAMES, &f->arena, &listing,
                                  &f->error));
    return listing.count - 1;
}

static void vectors_share_a_file_that_goes_with_a_failed_commit(void **state) {
    fixture *f = *state;
    const silt_file_list *list;
    SCOPED(silt_transaction_drop)
    silt_transaction *transaction = start(f, "'delta.enableDeletionVectors':'true'", &list);
    delete_row(f, transaction, silt_file_list_get(list, 0));
    logs_commit(f, 1, "%s", metadata(f, ""));
    assert_outcome(f, transaction, "DELTA_METADATA_CHANGED");
    silt_transaction_drop(&transaction);
    assert_int_equal(files_beside_the_log(f), 0);

    transaction = start(f, "", &list);
    for (size_t i = 1; i < 3; i++) delete_row(f, transaction, silt_file_list_get(list, i));
    assert_outcome(f, transaction, "");
    assert_int_equal(files_beside_the_log(f), 1);
    SCOPED(silt_snapshot_drop) silt_snapshot *after = logs_open(f, -1);
    assert_ok(silt_snapshot_files(after, SILT_FILES_WHOLE, &list, &f->error));
    silt_file_action last = silt_file_list_get(list, 2);
    assert_true(silt_bytes_is(last.stats, "{\"numRecords\":3,\"tightBounds\":false}"));
    SCOPED(silt_vector_drop) silt_vector *loaded = NULL;
    assert_ok(silt_vector_load(f->store, f->folder, last.vector, 3, &loaded, &f->error));
    silt_summary summary;
    assert_true(silt_checksum_read(f->store, f->folder, 1, &f->arena, &summary));
    assert_true(summary.file_count == 3 && summary.total_size == 30);
}

static void a_repeat_does_nothing_even_where_it_would_conflict(void **state) {
    fixture *f = *state;
    for (int recorded = 4; recorded <= 6; recorded++) {
        const silt_file_list *list;
        SCOPED(silt_transaction_drop) silt_transaction *transaction = start(f, "", &list);
        silt_operation once = {"DELETE", .extras = {.apps = &(silt_app_version){"job", 5}, 1}};
        int64_t version, files, bytes;
        assert_ok(silt_transaction_remove_all(transaction, &files, &bytes, &f->error));
        logs_commit(f, 1, "{'txn':{'appId':'job','version':%d}}\n%s", recorded,
                    recorded < 5 ? "" : REMOVE("a"));
        assert_ok(silt_transaction_commit(transaction, &once, &version, &f->error));
        assert_int_equal(silt_transaction_was_repeat(transaction), recorded >= 5);
        assert_int_equal(version, recorded < 5 ? 2 : 1);
        SCOPED(silt_snapshot_drop) silt_snapshot *after = logs_open(f, -1);
        bool found;
        assert_ok(silt_snapshot_app_version(after, "job", &found, &version, &f->error));
        assert_int_equal(version, MAX(recorded, 5));
    }
}

static void time_and_row_ids_follow_the_winner(void **state) {
    fixture *f = *state;
    const silt_file_list *list;
    SCOPED(silt_transaction_drop) silt_transaction *transaction = start(f, "", &list);
    silt_file_action add = silt_file_list_get(list, 0);
    add.path = silt_bytes_of("mine");
    assert_ok(silt_transaction_add(transaction, &add, SILT_FILE_WRITTEN, &f->error));
    logs_commit(f, 1,
                "{'commitInfo':{'inCommitTimestamp':9000000000000}}\n%s%s"
                "{'domainMetadata':{'domain':'delta.rowTracking','removed':false,"
                "'configuration':'{\\'rowIdHighWaterMark\\':41}'}}",
                FEATURES("'deletionVectors'",
                         "'deletionVectors','domainMetadata','inCommitTimestamp','rowTracking'"),
                metadata(f, "'delta.enableInCommitTimestamps':'true',"
                            "'delta.inCommitTimestampEnablementVersion':'1'"));
    assert_outcome(f, transaction, "");
    const char *text = fixture_get(f, logs_name(f, 2, ".json")).data;
    assert_true(
        silt_starts_with(text, logs_json(f, "{'commitInfo':{'inCommitTimestamp':9000000000001,")));
    assert_non_null(strstr(text, logs_json(f, "'baseRowId':42,'defaultRowCommitVersion':2")));
    assert_non_null(strstr(text, "rowIdHighWaterMark\\\":44}"));
}

static void an_identity_mark_stops_only_a_writer_that_changes_metadata(void **state) {
    fixture *f = *state;
    for (int alters = 0; alters <= 1; alters++) {
        const silt_file_list *list;
        SCOPED(silt_transaction_drop) silt_transaction *transaction = start(f, "", &list);
        silt_file_action file = silt_file_list_get(list, 0);
        silt_metadata_change change = {.description = alters ? "new" : NULL};
        assert_ok(silt_transaction_remove(transaction, &file, true, &f->error));
        assert_ok(silt_transaction_alter(transaction, &change, &f->error));
        logs_commit(f, 1, "%s",
                    logs_metadata(f, ID_FIELD("'delta.identity.highWaterMark':7") "," PART_FIELD,
                                  "'p'", ""));
        assert_outcome(f, transaction, alters ? "DELTA_METADATA_CHANGED" : "");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_delete_fails_only_where_the_winner_could_change_its_result),
        FIXTURE_TEST(moving_rows_survives_appends_and_append_only),
        FIXTURE_TEST(two_writers_of_one_domain_conflict),
        FIXTURE_TEST(vectors_share_a_file_that_goes_with_a_failed_commit),
        FIXTURE_TEST(a_repeat_does_nothing_even_where_it_would_conflict),
        FIXTURE_TEST(time_and_row_ids_follow_the_winner),
        FIXTURE_TEST(an_identity_mark_stops_only_a_writer_that_changes_metadata),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
