#include "log/cleanup.h"
#include "log/compaction.h"
#include "log/manifest.h"
#include "support/statements.h"
#include "support/test_store.h"
#include "table/define/create.h"
#include "table/maintain/repair.h"
#include "table/maintain/restore.h"
#include "table/maintain/vacuum.h"

#include <silt/maintenance.h>

typedef silt_status operation(fixture *f, silt_snapshot *table);

static silt_status vacuum(fixture *f, silt_snapshot *table, bool is_lite) {
    silt_names files;
    silt_vacuum_request request = {
        .has_retention = true, .skips_retention_check = true, .is_lite = is_lite};
    TRY(silt_vacuum(table, &request, &f->arena, &files, &f->error));
    assert_int_equal(files.count, 1);
    return SILT_OK;
}

static silt_status vacuum_full(fixture *f, silt_snapshot *table) { return vacuum(f, table, false); }
static silt_status vacuum_lite(fixture *f, silt_snapshot *table) { return vacuum(f, table, true); }

static silt_status restore(fixture *f, silt_snapshot *table) {
    silt_restore_result result;
    return silt_restore(table, &(silt_restore_request){{SILT_AT_VERSION, 1}}, &result, &f->error);
}

static silt_status clone_table(fixture *f, silt_snapshot *table) {
    silt_creation creation;
    const char *root = silt_arena_format(&f->arena, "%s_clone", silt_snapshot_root(table));
    return silt_create_table(silt_snapshot_store(table), root,
                             &(silt_create_request){.clone_source = table}, &f->arena, &creation,
                             &f->error);
}

static silt_status repair(fixture *f, silt_snapshot *table) {
    silt_names missing;
    return silt_repair(table, false, &(silt_commit_extras){0}, &f->arena, &missing, &f->error);
}

static silt_status tidy_log(fixture *f, silt_snapshot *table) {
    TRY(silt_manifest_generate(table, &f->error));
    TRY(silt_log_compact(table, 1, 2, &f->error));
    return silt_log_cleanup(table, false, &f->error);
}

/* Version 1 has the ids 1 and 2, and version 2 only the first. */
static const char *create(fixture *f, int number) {
    const char *name = silt_arena_format(&f->arena, "t%d", number);
    run(f, silt_arena_format(
               &f->arena,
               "CREATE TABLE delta.`%s` (id INT, part INT) PARTITIONED BY (part) TBLPROPERTIES ("
               "'delta.checkpointInterval' = 2, 'delta.enableExpiredLogCleanup' = false, "
               "'delta.logRetentionDuration' = '0 days', 'delta.deletedFileRetentionDuration' = '0 "
               "days')",
               name));
    run(f, silt_arena_format(&f->arena, "INSERT INTO delta.`%s` VALUES (1, 1), (2, 2)", name));
    run(f, silt_arena_format(&f->arena, "DELETE FROM delta.`%s` WHERE part = 2", name));
    return fixture_path(f, name);
}

static void whichever_storage_call_fails_no_row_is_lost(void **state) {
    fixture *f = *state;
    operation *const operations[] = {vacuum_full, vacuum_lite, restore,
                                     clone_table, repair,      tidy_log};
    int tables = 0;
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        for (int call = 1, has_failed = true; has_failed; call++) {
            const char *root = create(f, tables++);
            test_store *faulty = test_store_new(f->store);
            SCOPED(silt_store_drop) silt_store *store = &faulty->store;
            SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
            assert_ok(silt_snapshot_open(store, root, (silt_as_of){0}, &table, &f->error));
            test_store_reset(faulty);
            faulty->failing_call = call;
            silt_status status = operations[i](f, table);
            has_failed = faulty->calls >= call;
            if (!has_failed) assert_ok(status);
            const char *sum =
                run(f, silt_arena_format(&f->arena, "SELECT sum(id) FROM delta.`%s`", root));
            assert_string_equal(sum, operations[i] == restore && status == SILT_OK ? "{3}" : "{1}");
        }
    }
}

/* Takes the version that VACUUM START is about to be written as. */
static void restore_first(test_store *store, const char *verb, const char *path) {
    if (strcmp(verb, "create") != 0 || !strstr(path, "03.json")) return;
    store->before = NULL;
    run(store->data, "RESTORE delta.`t0` TO VERSION AS OF 1");
}

static void vacuum_keeps_what_a_restore_has_just_brought_back(void **state) {
    fixture *f = *state;
    test_store *racing = test_store_new(f->store);
    SCOPED(silt_store_drop) silt_store *store = &racing->store;
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    assert_ok(silt_snapshot_open(store, create(f, 0), (silt_as_of){0}, &table, &f->error));
    racing->before = restore_first;
    racing->data = f;
    silt_names files;
    silt_vacuum_request request = {0};
    assert_ok(silt_vacuum(table, &request, &f->arena, &files, &f->error));
    assert_int_equal(files.count, 0);
    assert_rows("SELECT sum(id) FROM delta.`t0`", "{3}");
}

static void the_public_calls_report_what_they_did(void **state) {
    fixture *f = *state;
    silt_table *table;
    char **files;
    silt_restore_result *result;
    assert_ok(silt_table_open(create(f, 0), NULL, &table, &f->error));
    assert_ok(silt_table_clone(table, "copy", NULL, &f->error));
    assert_fails(silt_table_clone(table, "copy", NULL, &f->error), SILT_EXISTS, "already");
    assert_rows("SELECT id FROM delta.`copy`", "{1}");
    silt_vacuum_options options = {sizeof options, .dry_run = true};
    assert_ok(silt_table_vacuum(table, &options, NULL, &files, &f->error));
    assert_true(silt_starts_with(files[0], "part=2/") && !files[1]);
    silt_free((void *)files);
    assert_ok(silt_table_restore(table, (silt_point){.version = 1, .has_version = true}, false,
                                 NULL, &result, &f->error));
    assert_true(result->version == 3 && result->restored_files == 1 && result->table_files == 2);
    silt_free(result);
    silt_table_free(table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SQL_TEST(whichever_storage_call_fails_no_row_is_lost),
        SQL_TEST(vacuum_keeps_what_a_restore_has_just_brought_back),
        SQL_TEST(the_public_calls_report_what_they_did),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
