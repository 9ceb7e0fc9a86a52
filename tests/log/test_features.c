#include "log/clustering.h"
#include "log/drop_feature.h"
#include "log/features.h"
#include "support/logs.h"
#include "support/rows.h"
#include "support/test_store.h"

static const silt_operation operation = {.name = "WRITE"};

static silt_status change(fixture *f, const silt_metadata_change *wanted) {
    SCOPED(silt_snapshot_drop) silt_snapshot *base = logs_open(f, -1);
    SCOPED(silt_transaction_drop) silt_transaction *transaction = NULL;
    TRY(silt_transaction_begin(f->store, f->folder, base, &transaction, &f->error));
    TRY(silt_transaction_alter(transaction, wanted, &f->error));
    return silt_transaction_commit(transaction, &operation, NULL, &f->error);
}

/* A mapped table that is clustered by `s.x`. */
static void create_clustered(fixture *f) {
    static const silt_property mapped = {"delta.columnMapping.mode", "id"};
    SCOPED(silt_transaction_drop) silt_transaction *transaction = NULL;
    silt_table_definition definition = {rows_schema(f, "id bigint, s struct<x:int>"),
                                        .properties = {&mapped, 1}};
    assert_ok(silt_transaction_begin(f->store, f->folder, NULL, &transaction, &f->error));
    assert_ok(silt_transaction_define(transaction, &definition, &f->error));
    assert_ok(silt_transaction_cluster_by(transaction, &(silt_field_path){(size_t[]){1, 0}, 2}, 1,
                                          &f->error));
    assert_ok(silt_transaction_commit(transaction, &operation, NULL, &f->error));
}

static void a_copy_of_a_field_is_a_new_column(void **state) {
    fixture *f = *state;
    create_clustered(f);
    SCOPED(silt_snapshot_drop) silt_snapshot *before = logs_open(f, -1);
    const silt_field *old = silt_snapshot_metadata(before)->schema->fields;
    silt_field fields[] = {old[1], old[0], old[0]};
    fields[1].name = "renamed";
    assert_ok(change(f, &(silt_metadata_change){silt_struct_type(&f->arena, fields, 3)}));

    SCOPED(silt_snapshot_drop) silt_snapshot *after = logs_open(f, -1);
    const silt_field *found = silt_snapshot_metadata(after)->schema->fields;
    assert_string_equal(silt_snapshot_metadata(after)->id, silt_snapshot_metadata(before)->id);
    assert_true(found[0].id == 2 && found[1].id == 1 && found[2].id == 4);
    assert_string_equal(found[1].physical_name, old[0].physical_name);
    assert_string_not_equal(found[2].physical_name, old[0].physical_name);
}

static void clustering_follows_a_replaced_schema_by_name(void **state) {
    fixture *f = *state;
    create_clustered(f);
    assert_fails(change(f, &(silt_metadata_change){rows_schema(f, "id bigint"), true}),
                 SILT_INVALID, "clustering column s.x");
    assert_ok(change(f, &(silt_metadata_change){rows_schema(f, "s struct<y:int,x:date>"), true}));
    SCOPED(silt_snapshot_drop) silt_snapshot *after = logs_open(f, -1);
    const silt_field_path *columns;
    size_t count;
    assert_ok(silt_clustering_columns(after, &f->arena, &columns, &count, &f->error));
    assert_true(count == 1 && columns->steps[0] == 0 && columns->steps[1] == 1);
}

static silt_status drop_v2(fixture *f, silt_store *store) {
    SCOPED(silt_snapshot_drop) silt_snapshot *base = NULL;
    TRY(silt_snapshot_open(store, f->folder, (silt_as_of){SILT_LATEST}, &base, &f->error));
    if (!silt_protocol_has(silt_snapshot_protocol(base), "v2Checkpoint")) return SILT_OK;
    return silt_feature_drop(base, "v2Checkpoint", NULL, NULL, NULL, NULL, &f->error);
}

static void whichever_call_fails_a_feature_can_be_dropped_again(void **state) {
    fixture *f = *state;
    static const silt_property features[] = {{"delta.checkpointPolicy", "v2"},
                                             {"delta.enableRowTracking", "true"},
                                             {"delta.checkpointInterval", "1"}};
    for (int nth = 1, calls = nth; nth <= calls; nth += 7) {
        assert_ok(f->store->ops->remove_tree(f->store, f->folder, &f->error));
        logs_create(f, ADD_WITH("a", "'partitionValues':{},'stats':'{\\'numRecords\\':3}'"));
        assert_ok(change(f, &(silt_metadata_change){.set = {features, COUNT_OF(features)}}));
        assert_true(fixture_exists(f, "_delta_log/_sidecars"));
        logs_remove(f, 0, ".json");
        test_store *failing = test_store_new(f->store);
        SCOPED(silt_store_drop) silt_store *store = &failing->store;
        if (nth > 1) failing->failing_call = nth;
        if (drop_v2(f, store) != SILT_OK) assert_ok(drop_v2(f, f->store));
        if (nth == 1) calls = failing->calls;

        SCOPED(silt_snapshot_drop) silt_snapshot *after = logs_open(f, -1);
        assert_int_equal(silt_snapshot_protocol(after)->reader_version, 1);
        assert_string_equal(logs_files(f, -1), "a");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_copy_of_a_field_is_a_new_column),
        FIXTURE_TEST(clustering_follows_a_replaced_schema_by_name),
        FIXTURE_TEST(whichever_call_fails_a_feature_can_be_dropped_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
