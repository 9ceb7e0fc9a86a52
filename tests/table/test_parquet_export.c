#include "support/rows.h"
#include "support/test_store.h"
#include "table/convert/parquet_export.h"

static silt_status export_rows(fixture *f, silt_store *store, silt_save_mode mode,
                               const char *text) {
    static const char *const names[] = {"kind"};
    silt_write_request request = {.mode = mode, .partition_by = &(silt_names){names, 1}};
    SCOPED(silt_stream_drop) silt_stream *rows = rows_stream(f, "id int, kind string", text);
    return silt_parquet_export(store, fixture_path(f, "lake"), rows, &request, &f->error);
}

static size_t files_in(fixture *f, const char *folder) {
    silt_listing all;
    assert_ok(silt_store_walk(f->store, fixture_path(f, folder), NULL, SILT_LIST_NAMES, &f->arena,
                              &all, &f->error));
    return all.count;
}

static silt_status export_with_fault(fixture *f, silt_save_mode mode, int call, bool *was_reached) {
    test_store *store = test_store_new(f->store);
    store->failing_call = call;
    silt_status status = export_rows(f, &store->store, mode, "[[2, 'b'], [3, 'c']]");
    *was_reached = store->calls >= call;
    silt_store_drop(&(silt_store *){&store->store});
    return status;
}

static void a_new_folder_is_whole_or_absent_whichever_call_fails(void **state) {
    fixture *f = *state;
    bool was_reached = true;
    for (int call = 1; was_reached; call++) {
        if (export_with_fault(f, SILT_SAVE_ERROR, call, &was_reached) == SILT_OK) {
            assert_int_equal(files_in(f, "lake"), 3);
            assert_ok(f->store->ops->remove_tree(f->store, fixture_path(f, "lake"), &f->error));
        }
        assert_false(fixture_exists(f, "lake"));
    }
}

static void an_overwrite_keeps_the_old_rows_or_has_all_the_new(void **state) {
    fixture *f = *state;
    bool was_reached = true;
    for (int call = 1; was_reached; call++) {
        assert_ok(export_rows(f, f->store, SILT_SAVE_OVERWRITE, "[[1, 'a']]"));
        silt_status status = export_with_fault(f, SILT_SAVE_OVERWRITE, call, &was_reached);
        size_t old_files = files_in(f, "lake/kind=a");
        size_t new_files = files_in(f, "lake/kind=b") + files_in(f, "lake/kind=c");
        bool is_marked = fixture_exists(f, "lake/_SUCCESS");
        bool is_replaced = status == SILT_OK || strcmp(f->error.class_name, SILT_COMMITTED) == 0;
        assert_true(is_marked);
        assert_int_equal(old_files, is_replaced ? 0 : 1);
        assert_int_equal(new_files, is_replaced ? 2 : 0);
    }
}

typedef struct rival {
    fixture *f;
    _Atomic int calls_left;
} rival;

static void overwrite_meanwhile(test_store *store, const char *verb, const char *path) {
    (void)verb, (void)path;
    rival *other = store->data;
    fixture *f = other->f;
    if (--other->calls_left == 0)
        assert_ok(export_rows(f, f->store, SILT_SAVE_OVERWRITE, "[[4, 'd']]"));
}

static void racing_overwrites_leave_all_the_rows_of_one(void **state) {
    fixture *f = *state;
    rival other = {f};
    silt_set_threads(1); /* The rival shares the fixture. */
    for (int call = 1; other.calls_left <= 0; call++) {
        assert_ok(export_rows(f, f->store, SILT_SAVE_OVERWRITE, "[[1, 'a']]"));
        test_store *racing = test_store_new(f->store);
        SCOPED(silt_store_drop) silt_store *store = &racing->store;
        other.calls_left = call;
        racing->data = &other;
        racing->before = overwrite_meanwhile;
        silt_status status = export_rows(f, store, SILT_SAVE_OVERWRITE, "[[2, 'b'], [3, 'c']]");
        size_t rivals = files_in(f, "lake/kind=d");
        assert_int_equal(files_in(f, "lake/kind=b") + files_in(f, "lake/kind=c"), rivals ? 0 : 2);
        assert_true(rivals || status == SILT_OK);
    }
    silt_set_threads(0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_new_folder_is_whole_or_absent_whichever_call_fails),
        FIXTURE_TEST(an_overwrite_keeps_the_old_rows_or_has_all_the_new),
        FIXTURE_TEST(racing_overwrites_leave_all_the_rows_of_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
