#include "column/spill.h"

#include "support/rows.h"

static void sliced_batches_come_back_in_any_order(void **state) {
    fixture *f = *state;
    silt_array *whole = rows_batch(
        f,
        "b boolean, s string, d decimal(20,2), v void, a array<struct<x:string>>, m "
        "map<string,int>",
        "[[true, 'one', 1.5, null, [['p'], null], {'k': 1}], [null, null, null, null, null, null],"
        " [false, '', -2, null, [['q'], [null]], {'l': null, 'm': 3}]]");
    silt_array *batches[] = {whole, rows_keep(f, silt_array_slice(whole, 1, 2)),
                             rows_keep(f, silt_array_slice(whole, 3, 0))};
    silt_spill spill = {0};
    uint64_t starts[COUNT_OF(batches) + 1] = {0};
    setenv("TMPDIR", f->folder, 1);
    for (size_t i = 0; i < COUNT_OF(batches); i++) {
        assert_ok(silt_spill_write(&spill, batches[i], &f->error));
        starts[i + 1] = spill.size;
    }
    unsetenv("TMPDIR");
    for (size_t i = COUNT_OF(batches); i-- > 0;) {
        silt_array *back;
        uint64_t position = starts[i];
        assert_ok(silt_spill_read(&spill, whole->type, &position, &back, &f->error));
        assert_string_equal(rows_text(f, rows_keep(f, back)), rows_text(f, batches[i]));
        assert_int_equal(position, starts[i + 1]);
    }
    silt_spill_release(&spill);
}

static void a_missing_folder_is_named(void **state) {
    fixture *f = *state;
    silt_spill spill = {0};
    setenv("TMPDIR", fixture_path(f, "absent"), 1);
    silt_status status = silt_spill_write(&spill, rows_batch(f, "a int", "[[1]]"), &f->error);
    unsetenv("TMPDIR");
    assert_fails(status, SILT_IO, "absent");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(sliced_batches_come_back_in_any_order),
        FIXTURE_TEST(a_missing_folder_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
