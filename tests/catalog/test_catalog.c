#include "catalog/catalog.h"
#include "catalog/connection.h"
#include "support/fixture.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static const silt_catalog_table *find(fixture *f, const char *warehouse, const char *database,
                                      const char *name) {
    const silt_catalog_table *table;
    assert_ok(silt_catalog_find_table(fixture_path(f, warehouse), database, name, &f->arena, &table,
                                      &f->error));
    return table;
}

/* A managed table if `location` is NULL. Gives whoever held the name. */
static const silt_catalog_table *add(fixture *f, const char *database, const char *name,
                                     const char *location) {
    silt_catalog_table table = {database, name, location, .is_managed = !location};
    const silt_catalog_table *holder;
    if (!location) {
        const char *folder = silt_catalog_managed_location("w", database, name, &f->arena);
        fixture_put(f, silt_arena_format(&f->arena, "%s/_delta_log/%020d.json", folder, 0), "{}");
    }
    assert_ok(silt_catalog_add_table(fixture_path(f, "w"), &table, &f->arena, &holder, &f->error));
    return holder;
}

static void edit_catalog(fixture *f, const char *statement) {
    silt_connection connection = {0};
    assert_ok(silt_connection_open(&connection, fixture_path(f, "w"), SILT_CONNECT_CHANGE,
                                   &f->arena, &f->error));
    assert_ok(silt_connection_run(&connection, statement, PARAMETERS(NULL), NULL, &f->error));
    assert_ok(silt_connection_commit(&connection, &f->error));
}

static void reading_and_failing_make_no_warehouse(void **state) {
    fixture *f = *state;
    const char *warehouse = fixture_path(f, "w");
    silt_names names;
    bool dropped;
    assert_null(find(f, "w", "default", "t"));
    assert_ok(silt_catalog_list_databases(warehouse, &f->arena, &names, &f->error));
    assert_int_equal(names.count, 1);
    assert_ok(silt_catalog_drop_table(warehouse, "default", "t", &dropped, &f->error));
    assert_false(dropped);
    assert_fails(silt_catalog_add_database(warehouse, "DEFAULT", "", &f->error), SILT_EXISTS,
                 "exists");
    assert_fails(silt_catalog_drop_database(warehouse, "none", true, &f->error), SILT_NOT_FOUND,
                 "`none`");
    const silt_catalog_table *holder;
    assert_fails(silt_catalog_add_table(warehouse, &(silt_catalog_table){"none", "t", "/t"},
                                        &f->arena, &holder, &f->error),
                 SILT_NOT_FOUND, "`none`");
    assert_false(fixture_exists(f, "w"));
}

static void names_match_without_regard_to_case(void **state) {
    fixture *f = *state;
    assert_ok(silt_catalog_add_database(fixture_path(f, "w"), "Shop", "", &f->error));
    assert_null(add(f, "SHOP", "Sales", NULL));
    assert_string_equal(add(f, "shop", "SALES", "/elsewhere")->name, "sales");
    assert_string_equal(find(f, "w", "sHop", "saLes")->location,
                        fixture_path(f, "w/shop.db/sales"));
    assert_null(find(f, "w", "default", "sales"));
}

static void names_cannot_leave_the_warehouse(void **state) {
    fixture *f = *state;
    const char *const names[] = {"", "..", "../x", "a/b", "a.db", SILT_CATALOG_FILE, "a b"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_fails(silt_catalog_check_name(names[i], &f->error), SILT_INVALID,
                     "not a valid name");

    add(f, "default", "t", NULL);
    fixture_put(f, "precious/file", "x");
    edit_catalog(f, "UPDATE tables SET name = '../precious'");
    bool dropped;
    assert_fails(silt_catalog_drop_table(fixture_path(f, "w"), "default", "../precious", &dropped,
                                         &f->error),
                 SILT_INVALID, "not a valid name");
    assert_true(fixture_exists(f, "precious/file"));
}

static void dropping_deletes_only_what_is_managed(void **state) {
    fixture *f = *state;
    const char *warehouse = fixture_path(f, "w");
    assert_ok(silt_catalog_add_database(warehouse, "shop", "", &f->error));
    add(f, "shop", "managed", NULL);
    add(f, "shop", "linked", NULL);
    add(f, "shop", "external", fixture_path(f, "outside"));
    fixture_put(f, "outside/file", "x");
    fixture_put(f, "w/shop.db/managed/file", "x");
    assert_int_equal(symlink(fixture_path(f, "outside"), fixture_path(f, "w/shop.db/managed/link")),
                     0);
    assert_int_equal(rename(fixture_path(f, "w/shop.db/linked"), fixture_path(f, "moved")), 0);
    assert_int_equal(symlink(fixture_path(f, "outside"), fixture_path(f, "w/shop.db/linked")), 0);

    assert_fails(silt_catalog_drop_database(warehouse, "shop", false, &f->error), SILT_INVALID,
                 "CASCADE");
    assert_true(fixture_exists(f, "w/shop.db/managed/file"));
    assert_ok(silt_catalog_drop_database(warehouse, "shop", true, &f->error));
    assert_false(fixture_exists(f, "w/shop.db"));
    assert_true(fixture_exists(f, "outside/file"));
}

static void a_managed_table_that_is_gone_gets_no_name(void **state) {
    fixture *f = *state;
    silt_catalog_table table = {"default", "t", .is_managed = true};
    const silt_catalog_table *holder;
    assert_fails(
        silt_catalog_add_table(fixture_path(f, "w"), &table, &f->arena, &holder, &f->error),
        SILT_CONFLICT, "was dropped");
    assert_null(find(f, "w", "default", "t"));
}

static void a_moved_warehouse_takes_its_managed_tables_along(void **state) {
    fixture *f = *state;
    add(f, "default", "t", NULL);
    assert_int_equal(rename(fixture_path(f, "w"), fixture_path(f, "moved")), 0);
    assert_string_equal(find(f, "moved", "default", "t")->location, fixture_path(f, "moved/t"));
}

static void newer_and_damaged_catalogs_are_refused(void **state) {
    fixture *f = *state;
    silt_names names;
    add(f, "default", "t", NULL);
    edit_catalog(f, "PRAGMA user_version = 2");
    assert_fails(silt_catalog_list_databases(fixture_path(f, "w"), &f->arena, &names, &f->error),
                 SILT_UNSUPPORTED, "newer silt");
    fixture_put(f, "bad/" SILT_CATALOG_FILE, "this is no database, whatever its name says");
    assert_fails(silt_catalog_list_databases(fixture_path(f, "bad"), &f->arena, &names, &f->error),
                 SILT_CORRUPT, SILT_CATALOG_FILE);
}

enum { RACERS = 4, NAMES = 5 };

/* Gives the number of names that it won, or 100 after a failure. */
static int race_for_names(const char *warehouse) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    int won = 0;
    for (int i = 0; i < NAMES; i++) {
        silt_catalog_table table = {"default", silt_arena_format(&arena, "t%d", i), "/t"};
        const silt_catalog_table *holder;
        if (silt_catalog_add_table(warehouse, &table, &arena, &holder, NULL) != SILT_OK) return 100;
        won += holder == NULL;
    }
    return won;
}

static void one_process_wins_each_name(void **state) {
    fixture *f = *state;
    for (int i = 0; i < RACERS; i++)
        if (fork() == 0) _exit(race_for_names(fixture_path(f, "w")));
    int won = 0, status;
    while (wait(&status) > 0) won += WEXITSTATUS(status);
    assert_int_equal(won, NAMES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(one_process_wins_each_name),
        FIXTURE_TEST(reading_and_failing_make_no_warehouse),
        FIXTURE_TEST(names_match_without_regard_to_case),
        FIXTURE_TEST(names_cannot_leave_the_warehouse),
        FIXTURE_TEST(dropping_deletes_only_what_is_managed),
        FIXTURE_TEST(a_managed_table_that_is_gone_gets_no_name),
        FIXTURE_TEST(a_moved_warehouse_takes_its_managed_tables_along),
        FIXTURE_TEST(newer_and_damaged_catalogs_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
