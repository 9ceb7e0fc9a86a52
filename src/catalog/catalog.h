/* Table names and their locations, in a SQLite file in the warehouse folder. Each call is one
 * transaction on a connection of its own, so threads and processes may share a warehouse. Only a
 * call that adds a name makes the file. Names match without regard to case and come back in lower
 * case. The database `default` always exists. Results live in `arena`. */
#pragma once

#include "base/text.h"

#define SILT_DEFAULT_DATABASE "default"

typedef struct silt_catalog_table {
    const char *database, *name;
    const char *location;
    bool is_managed; /* It lies in the warehouse, and its files go with its name. */
    bool is_parquet; /* Not yet converted to Delta. */
} silt_catalog_table;

typedef struct silt_catalog_database {
    const char *name, *comment, *location;
} silt_catalog_database;

/* Refuses a name for a new table or database that could not also name a folder. */
silt_status silt_catalog_check_name(const char *name, silt_error *err);
/* Where a managed table lies, or its database if `name` is NULL; NULL when memory runs out. Both
 * names must have been checked. */
const char *silt_catalog_managed_location(const char *warehouse, const char *database,
                                          const char *name, silt_arena *arena);

/* Every call that names a database that is not there gives SILT_NOT_FOUND, as SCHEMA_NOT_FOUND. */

/* `*out` is NULL if the database has no such table. */
silt_status silt_catalog_find_table(const char *warehouse, const char *database, const char *name,
                                    silt_arena *arena, const silt_catalog_table **out,
                                    silt_error *err);
/* Sorted. */
silt_status silt_catalog_list_tables(const char *warehouse, const char *database, silt_arena *arena,
                                     silt_names *out, silt_error *err);
/* Adds the table unless its name is taken. `*holder` is NULL, or the table that has the name.
 * A managed table must exist already; SILT_CONFLICT says that it has been dropped meanwhile. */
silt_status silt_catalog_add_table(const char *warehouse, const silt_catalog_table *table,
                                   silt_arena *arena, const silt_catalog_table **holder,
                                   silt_error *err);
silt_status silt_catalog_mark_converted(const char *warehouse, const silt_catalog_table *table,
                                        silt_error *err);
/* Also moves a managed table's folder. This and dropping refuse one that holds another table. */
silt_status silt_catalog_rename_table(const char *warehouse, const silt_catalog_table *table,
                                      const char *database, const char *name, silt_error *err);
/* Also deletes a managed table's folder. `*dropped` is false if there was no such table. */
silt_status silt_catalog_drop_table(const char *warehouse, const char *database, const char *name,
                                    bool *dropped, silt_error *err);

silt_status silt_catalog_find_database(const char *warehouse, const char *name, silt_arena *arena,
                                       silt_catalog_database *out, silt_error *err);
/* Sorted. */
silt_status silt_catalog_list_databases(const char *warehouse, silt_arena *arena, silt_names *out,
                                        silt_error *err);
/* SILT_EXISTS if the name is taken. */
silt_status silt_catalog_add_database(const char *warehouse, const char *name, const char *comment,
                                      silt_error *err);
/* One that has tables is refused, unless `cascade` drops them too. */
silt_status silt_catalog_drop_database(const char *warehouse, const char *name, bool cascade,
                                       silt_error *err);
