/* A script of statements, run in a warehouse that is all in memory and holds two tables. */
#include "harness.h"

#include "expr/expr.h"
#include "log/snapshot.h"
#include "table/maintain/verify.h"

#include <sqlite3.h>

static const char setup[] =
    "CREATE TABLE edges TBLPROPERTIES (delta.enableDeletionVectors = true, "
    "delta.enableChangeDataFeed = true) AS SELECT * FROM VALUES "
    "(1, true, 1Y, 12S, 7, 7L, 1.1F, 2.5D, 1.50, 1.1BD, 'abc', 'b', '2', x'6162', DATE "
    "'2024-02-29',"
    " TIMESTAMP '2024-03-09 07:30:00.123456Z', TIMESTAMP_NTZ '2024-03-10 02:30:00', array(1, 2),"
    " map('a', 1), named_struct('x', 1, 'y', 'a')),"
    "(2, false, -128Y, -32768S, -2147483648, 9223372036854775807L, float('NaN'), double('-Inf'),"
    " -999.99, 9999999999999999999999999999.9500000000, 'Héllo 😀', 'H%', ' -3 ', x'',"
    " DATE '0001-01-01', TIMESTAMP '9999-12-31 23:59:59Z', TIMESTAMP_NTZ '1900-01-31 12:00:00',"
    " array(null), map('b', null), named_struct('x', null, 'y', 'b')),"
    "(3, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null,"
    " null, null, null, null)"
    "AS v(id, t, b, h, i, l, f, r, n, w, s, p, num, bin, d, ts, ntz, a, m, st);"
    "CREATE TABLE t PARTITIONED BY (p) AS SELECT id, s AS v, t AS p FROM edges";

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the linker and ASan choose these names. */

/* A statement may well ask for a huge string. That allocation fails, as on a small machine. */
const char *__asan_default_options(void) {
    return "allocator_may_return_null=1:max_allocation_size_mb=32";
}

int __real_sqlite3_open_v2(const char *file, sqlite3 **out, int flags, const char *system);

/* Every catalog is this one database, which lives while a connection to it is open. */
int __wrap_sqlite3_open_v2(const char *file, sqlite3 **out, int flags, const char *system) {
    (void)file, (void)flags, (void)system;
    return __real_sqlite3_open_v2("/catalog", out, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
                                  "memdb");
}

/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

static void copy_database(sqlite3 *from, sqlite3 *to) {
    sqlite3_backup *copying = sqlite3_backup_init(to, "main", from, "main");
    REQUIRE(sqlite3_backup_step(copying, -1) == SQLITE_DONE);
    sqlite3_backup_finish(copying);
}

static void reset_warehouse(void) {
    static sqlite3 *catalog, *original;
    if (!catalog) {
        REQUIRE(sqlite3_open_v2(NULL, &catalog, 0, NULL) == SQLITE_OK);
        REQUIRE(sqlite3_open(":memory:", &original) == SQLITE_OK);
        REQUIRE(fuzz_script(setup, NULL) == SILT_OK);
        REQUIRE(fuzz_script("SELECT * FROM delta.`/warehouse/t`", NULL) == SILT_OK);
        memory_store_keep();
        copy_database(catalog, original);
    }
    copy_database(original, catalog);
}

/* Constraints are stored as written expressions, which must then parse again. */
static void check_writing(silt_bytes script, silt_arena *arena) {
    if (!silt_bytes_is(fuzz_take(&script, " "), "SELECT")) return;
    silt_bytes text = fuzz_take(&script, " FROM edges");
    SCOPED(silt_buffer_release) silt_buffer written = {0};
    const silt_expr *parsed;
    const char *source = silt_arena_copy(arena, text.data, text.size);
    if (silt_expr_parse(source, SILT_DIALECT_SPARK, arena, &parsed, NULL) != SILT_OK) return;
    silt_expr_write_sql(&written, parsed);
    silt_status status =
        silt_expr_parse(silt_buffer_string(&written), SILT_DIALECT_SPARK, arena, &parsed, NULL);
    REQUIRE(status == SILT_OK || status == SILT_UNSUPPORTED); /* Brackets can make it too deep. */
}

/* Whatever a script did, a table that is still there is sound. */
static void check_table(const char *root) {
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    SCOPED(silt_stream_drop) silt_stream *faults = NULL;
    SCOPED(silt_array_drop) silt_array *first = NULL;
    REQUIRE(silt_snapshot_find(memory_store(), root, &table, NULL) == SILT_OK);
    if (!table) return;
    REQUIRE(silt_verify(memory_store(), root, &(silt_progress){0}, &faults, NULL) == SILT_OK);
    REQUIRE(faults->next(faults, &first, NULL) == SILT_OK && !(first && first->length));
}

silt_status fuzz_one(silt_bytes input, silt_arena *arena, silt_error *err) {
    reset_warehouse();
    silt_status status = fuzz_script(silt_arena_copy(arena, input.data, input.size), err);
    if (status == SILT_OK) check_writing(input, arena);
    if (!memory_store_has_changed()) return status;
    check_table("/warehouse/edges");
    check_table("/warehouse/t");
    return status;
}
