#include "catalog/catalog.h"

#include "base/limits.h"
#include "catalog/moves.h"
#include "log/segment.h"
#include "store/local.h"
#include "store/location.h"

silt_status silt_catalog_check_name(const char *name, silt_error *err) {
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    if (size == 0 || name[size] != '\0')
        return silt_fail_as(err, SILT_INVALID, "INVALID_SCHEMA_OR_RELATION_NAME",
                            "`%s` is not a valid name for a table or database; use only letters, "
                            "digits and _, or name a table by its path, as delta.`path`",
                            name);
    if (size > SILT_MAX_CATALOG_NAME)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "the name `%s` has more than %d characters; choose a shorter one", name,
                         SILT_MAX_CATALOG_NAME);
    return SILT_OK;
}

const char *silt_catalog_managed_location(const char *warehouse, const char *database,
                                          const char *name, silt_arena *arena) {
    bool is_default = silt_name_equal(database, SILT_DEFAULT_DATABASE);
    if (is_default && !name) return warehouse;
    char *relative = is_default ? silt_arena_text(arena, name)
                     : name     ? silt_arena_format(arena, "%s.db/%s", database, name)
                                : silt_arena_format(arena, "%s.db", database);
    if (!relative) return NULL;
    for (char *letter = relative; *letter; letter++)
        if (*letter >= 'A' && *letter <= 'Z') *letter += 'a' - 'A';
    return silt_location_join(arena, warehouse, relative);
}

/* Gives the name and the comment. */
static silt_status select_database(silt_connection *connection, const char *name, silt_names *row,
                                   silt_error *err) {
    TRY(silt_connection_run(connection, "SELECT name, comment FROM databases WHERE name = ?",
                            PARAMETERS(name), row, err));
    if (row->count == 0)
        return silt_fail_as(err, SILT_NOT_FOUND, "SCHEMA_NOT_FOUND",
                            "the database `%s` does not exist; see SHOW DATABASES, or make it with "
                            "CREATE DATABASE",
                            name);
    return silt_catalog_check_name(row->items[0], err);
}

static silt_status open_database(silt_connection *connection, const char *warehouse,
                                 const char *database, silt_connection_mode mode, silt_arena *arena,
                                 silt_error *err) {
    silt_names row;
    TRY(silt_catalog_connect(connection, warehouse, mode, arena, err));
    return select_database(connection, database, &row, err);
}

static silt_status select_table(silt_connection *connection, const char *warehouse,
                                const char *database, const char *name,
                                const silt_catalog_table **out, silt_error *err) {
    silt_names row;
    TRY(silt_connection_run(
        connection,
        "SELECT database, name, format, location FROM tables WHERE database = ? AND name = ?",
        PARAMETERS(database, name), &row, err));
    *out = NULL;
    if (row.count == 0) return SILT_OK;
    silt_catalog_table *table = ARENA_NEW(connection->arena, silt_catalog_table, 1);
    TRY_ALLOC(table);
    *table = (silt_catalog_table){.database = row.items[0],
                                  .name = row.items[1],
                                  .is_parquet = strcmp(row.items[2], "parquet") == 0,
                                  .location = row.items[3],
                                  .is_managed = row.items[3][0] == '\0'};
    /* The file may have been edited, and the name is about to become a path. */
    TRY(silt_catalog_check_name(table->name, err));
    if (table->is_managed)
        TRY_ALLOC(table->location = silt_catalog_managed_location(warehouse, table->database,
                                                                  table->name, connection->arena));
    *out = table;
    return SILT_OK;
}

static silt_status select_table_names(silt_connection *connection, const char *database,
                                      silt_names *out, silt_error *err) {
    return silt_connection_run(connection, "SELECT name FROM tables WHERE database = ? ORDER BY 1",
                               PARAMETERS(database), out, err);
}

silt_status silt_catalog_find_table(const char *warehouse, const char *database, const char *name,
                                    silt_arena *arena, const silt_catalog_table **out,
                                    silt_error *err) {
    SCOPED(silt_connection_release) silt_connection connection = {0};
    TRY(open_database(&connection, warehouse, database, SILT_CONNECT_READ, arena, err));
    return select_table(&connection, warehouse, database, name, out, err);
}

silt_status silt_catalog_list_tables(const char *warehouse, const char *database, silt_arena *arena,
                                     silt_names *out, silt_error *err) {
    SCOPED(silt_connection_release) silt_connection connection = {0};
    TRY(open_database(&connection, warehouse, database, SILT_CONNECT_READ, arena, err));
    return select_table_names(&connection, database, out, err);
}

/* A racing statement may have named the same folder, and a third have dropped it. */
static silt_status check_not_dropped(const char *warehouse, const silt_catalog_table *table,
                                     silt_arena *arena, silt_error *err) {
    SCOPED(silt_store_drop) silt_store *store = silt_local_store();
    const char *root =
        silt_catalog_managed_location(warehouse, table->database, table->name, arena);
    TRY_ALLOC(root);
    silt_log_listing log;
    TRY(silt_log_list(store, root, 0, SILT_LIST_NAMES, arena, &log, err));
    if (log.latest >= 0) return SILT_OK;
    return silt_fail_as(err, SILT_CONFLICT, "DELTA_CONCURRENT_WRITE",
                        "`%s` was dropped while it was being created; create it again",
                        table->name);
}

silt_status silt_catalog_add_table(const char *warehouse, const silt_catalog_table *table,
                                   silt_arena *arena, const silt_catalog_table **holder,
                                   silt_error *err) {
    TRY(silt_catalog_check_name(table->name, err));
    /* Any other database exists only if the file does. */
    bool is_default = silt_name_equal(table->database, SILT_DEFAULT_DATABASE);
    SCOPED(silt_connection_release) silt_connection connection = {0};
    TRY(open_database(&connection, warehouse, table->database,
                      is_default ? SILT_CONNECT_MAKE : SILT_CONNECT_CHANGE, arena, err));
    TRY(select_table(&connection, warehouse, table->database, table->name, holder, err));
    if (*holder) return SILT_OK;
    if (table->is_managed) TRY(check_not_dropped(warehouse, table, arena, err));
    TRY(silt_connection_run(
        &connection, "INSERT INTO tables VALUES (lower(?), lower(?), ?, nullif(?, ''))",
        PARAMETERS(table->database, table->name, table->is_parquet ? "parquet" : "delta",
                   table->is_managed ? "" : table->location),
        NULL, err));
    return silt_connection_commit(&connection, err);
}

silt_status silt_catalog_mark_converted(const char *warehouse, const silt_catalog_table *table,
                                        silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_connection_release) silt_connection connection = {0};
    TRY(silt_catalog_connect(&connection, warehouse, SILT_CONNECT_CHANGE, &scratch, err));
    TRY(silt_connection_run(
        &connection,
        "UPDATE tables SET format = 'delta' WHERE database = ? AND name = ? AND location = ?",
        PARAMETERS(table->database, table->name, table->location), NULL, err));
    return silt_connection_commit(&connection, err);
}

silt_status silt_catalog_rename_table(const char *warehouse, const silt_catalog_table *table,
                                      const char *database, const char *name, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_connection_release) silt_connection connection = {0};
    const silt_catalog_table *holder, *current;
    TRY(silt_catalog_check_name(name, err));
    TRY(open_database(&connection, warehouse, database, SILT_CONNECT_CHANGE, &scratch, err));
    TRY(select_table(&connection, warehouse, table->database, table->name, &current, err));
    if (!current)
        return silt_fail_as(err, SILT_NOT_FOUND, "TABLE_OR_VIEW_NOT_FOUND",
                            "the table `%s` was dropped or renamed meanwhile; see SHOW TABLES",
                            table->name);
    TRY(select_table(&connection, warehouse, database, name, &holder, err));
    if (holder)
        return silt_fail_as(err, SILT_EXISTS, "TABLE_OR_VIEW_ALREADY_EXISTS",
                            "the table `%s`.`%s` already exists; choose another name, or drop it",
                            holder->database, holder->name);
    TRY(silt_connection_run(
        &connection,
        "UPDATE tables SET database = lower(?), name = lower(?) WHERE database = ? AND name = ?",
        PARAMETERS(database, name, current->database, current->name), NULL, err));
    silt_folder_move move = {current->database, current->name, database, name};
    return silt_catalog_commit_moves(&connection, &move, current->is_managed ? 1 : 0, err);
}

silt_status silt_catalog_drop_table(const char *warehouse, const char *database, const char *name,
                                    bool *dropped, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_connection_release) silt_connection connection = {0};
    const silt_catalog_table *table;
    TRY(open_database(&connection, warehouse, database, SILT_CONNECT_CHANGE, &scratch, err));
    TRY(select_table(&connection, warehouse, database, name, &table, err));
    *dropped = table != NULL;
    if (!table) return SILT_OK;
    TRY(silt_connection_run(&connection, "DELETE FROM tables WHERE database = ? AND name = ?",
                            PARAMETERS(database, name), NULL, err));
    silt_folder_move move = {table->database, table->name};
    return silt_catalog_commit_moves(&connection, &move, table->is_managed ? 1 : 0, err);
}

silt_status silt_catalog_find_database(const char *warehouse, const char *name, silt_arena *arena,
                                       silt_catalog_database *out, silt_error *err) {
    SCOPED(silt_connection_release) silt_connection connection = {0};
    silt_names row;
    TRY(silt_catalog_connect(&connection, warehouse, SILT_CONNECT_READ, arena, err));
    TRY(select_database(&connection, name, &row, err));
    *out = (silt_catalog_database){.name = row.items[0], .comment = row.items[1]};
    TRY_ALLOC(out->location = silt_catalog_managed_location(warehouse, name, NULL, arena));
    return SILT_OK;
}

silt_status silt_catalog_list_databases(const char *warehouse, silt_arena *arena, silt_names *out,
                                        silt_error *err) {
    SCOPED(silt_connection_release) silt_connection connection = {0};
    TRY(silt_catalog_connect(&connection, warehouse, SILT_CONNECT_READ, arena, err));
    return silt_connection_run(&connection, "SELECT name FROM databases ORDER BY 1",
                               PARAMETERS(NULL), out, err);
}

silt_status silt_catalog_add_database(const char *warehouse, const char *name, const char *comment,
                                      silt_error *err) {
    TRY(silt_catalog_check_name(name, err));
    bool is_default = silt_name_equal(name, SILT_DEFAULT_DATABASE);
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_connection_release) silt_connection connection = {0};
    silt_names added;
    TRY(silt_catalog_connect(&connection, warehouse,
                             is_default ? SILT_CONNECT_CHANGE : SILT_CONNECT_MAKE, &scratch, err));
    TRY(silt_connection_run(&connection,
                            "INSERT OR IGNORE INTO databases VALUES (lower(?), ?) RETURNING name",
                            PARAMETERS(name, comment), &added, err));
    if (added.count == 0)
        return silt_fail_as(err, SILT_EXISTS, "SCHEMA_ALREADY_EXISTS",
                            "the database `%s` already exists; choose another name, or add IF NOT "
                            "EXISTS",
                            name);
    return silt_connection_commit(&connection, err);
}

silt_status silt_catalog_drop_database(const char *warehouse, const char *name, bool cascade,
                                       silt_error *err) {
    if (silt_name_equal(name, SILT_DEFAULT_DATABASE))
        return silt_fail(err, SILT_INVALID,
                         "the database `default` cannot be dropped; drop its tables instead");
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_connection_release) silt_connection connection = {0};
    silt_names tables, managed;
    TRY(open_database(&connection, warehouse, name, SILT_CONNECT_CHANGE, &scratch, err));
    TRY(select_table_names(&connection, name, &tables, err));
    if (tables.count > 0 && !cascade)
        return silt_fail_as(err, SILT_INVALID, "SCHEMA_NOT_EMPTY",
                            "the database `%s` still has tables, such as `%s`; drop them first, or "
                            "add CASCADE",
                            name, tables.items[0]);
    TRY(silt_connection_run(&connection,
                            "SELECT name FROM tables WHERE database = ? AND location IS NULL",
                            PARAMETERS(name), &managed, err));
    TRY(silt_connection_run(&connection, "DELETE FROM tables WHERE database = ?", PARAMETERS(name),
                            NULL, err));
    TRY(silt_connection_run(&connection, "DELETE FROM databases WHERE name = ?", PARAMETERS(name),
                            NULL, err));
    silt_folder_move *moves = ARENA_NEW(&scratch, silt_folder_move, managed.count);
    TRY_ALLOC(moves);
    for (size_t i = 0; i < managed.count; i++)
        moves[i] = (silt_folder_move){name, managed.items[i]};
    return silt_catalog_commit_moves(&connection, moves, managed.count, err);
}
