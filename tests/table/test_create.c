#include "support/rows.h"
#include "support/test_store.h"
#include "table/define/create.h"

static silt_status create(fixture *f, silt_store *store, silt_create_mode mode, const char *columns,
                          silt_creation *out) {
    silt_create_request request = {.mode = mode, .definition.schema = rows_schema(f, columns)};
    return silt_create_table(store, fixture_path(f, "new/t"), &request, &f->arena, out, &f->error);
}

static void the_mode_decides_about_a_table_that_is_there(void **state) {
    fixture *f = *state;
    silt_creation made;
    assert_fails(create(f, f->store, SILT_CREATE_REPLACE, "a int", &made), SILT_NOT_FOUND,
                 "no table");
    assert_ok(create(f, f->store, SILT_CREATE_NEW, "a int", &made));
    assert_fails(create(f, f->store, SILT_CREATE_NEW, "a int", &made), SILT_EXISTS, "already");
    assert_ok(create(f, f->store, SILT_CREATE_IGNORE, "b date", &made));
    assert_ok(create(f, f->store, SILT_CREATE_ADOPT, "A int", &made));
    assert_fails(create(f, f->store, SILT_CREATE_ADOPT, "a int not null", &made), SILT_INVALID,
                 "NOT NULL");
    assert_false(fixture_exists(f, "new/t/_delta_log/00000000000000000001.json"));
    assert_ok(create(f, f->store, SILT_CREATE_REPLACE, "b date", &made));
    silt_create_undo(f->store, fixture_path(f, "new/t"), &made);
    assert_true(fixture_exists(f, "new/t/_delta_log/00000000000000000001.json"));
}

static void undoing_removes_a_new_table_unless_it_was_written_to(void **state) {
    fixture *f = *state;
    silt_creation made, replaced;
    assert_ok(create(f, f->store, SILT_CREATE_NEW, "a int", &made));
    silt_create_undo(f->store, fixture_path(f, "new/t"), &made);
    assert_false(fixture_exists(f, "new"));

    assert_ok(create(f, f->store, SILT_CREATE_NEW, "a int", &made));
    assert_ok(create(f, f->store, SILT_CREATE_REPLACE, "b int", &replaced));
    silt_create_undo(f->store, fixture_path(f, "new/t"), &made);
    assert_true(fixture_exists(f, "new/t/_delta_log/00000000000000000000.json"));
}

static void win_the_race(test_store *store, const char *verb, const char *path) {
    (void)path;
    fixture *f = store->data;
    silt_creation made;
    if (strcmp(verb, "create") == 0)
        assert_ok(create(f, f->store, SILT_CREATE_IGNORE, "a int", &made));
}

static void the_loser_of_a_race_adopts_the_winners_table(void **state) {
    fixture *f = *state;
    test_store *racing = test_store_new(f->store);
    racing->before = win_the_race;
    racing->data = f;
    silt_creation made;
    assert_ok(create(f, &racing->store, SILT_CREATE_ADOPT, "a int", &made));
    assert_false(made.committed);
    assert_true(fixture_exists(f, "new/t/_delta_log/00000000000000000000.json"));
    silt_store_drop(&(silt_store *){&racing->store});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(the_mode_decides_about_a_table_that_is_there),
        FIXTURE_TEST(undoing_removes_a_new_table_unless_it_was_written_to),
        FIXTURE_TEST(the_loser_of_a_race_adopts_the_winners_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
