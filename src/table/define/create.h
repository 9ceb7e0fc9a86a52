/* Creating and replacing a table at a location. It knows nothing of the catalog. */
#pragma once

#include "table/define/column_paths.h"
#include "table/write/write.h"

typedef enum silt_create_mode {
    SILT_CREATE_NEW,    /* A table that is there is SILT_EXISTS. */
    SILT_CREATE_IGNORE, /* It is left as it is. */
    SILT_CREATE_ADOPT,  /* Likewise, if it agrees with the definition and there are no `rows`. */
    SILT_CREATE_OR_REPLACE,
    SILT_CREATE_REPLACE /* There must be a table. */
} silt_create_mode;

typedef struct silt_create_request {
    silt_create_mode mode;
    /* Its schema is NULL where `rows` gives the columns, or to adopt a table whatever they are. */
    silt_table_definition definition;
    silt_column_paths cluster_by;
    silt_stream *rows;           /* The table's first rows; may be NULL. Stays the caller's. */
    silt_snapshot *clone_source; /* Makes a shallow clone, which takes no schema and no rows. */
    bool is_managed;             /* A managed table adopts nothing that ever held rows. */
    bool never_replaces;         /* OR_REPLACE treats a table that is there as ADOPT does. */
    /* The table to replace, as it was before `rows` could read it; NULL looks for it. */
    silt_snapshot *replaced;
    const silt_expr *holds; /* A parsed condition that `rows` must satisfy; may be NULL. */
    silt_file_options files;
    silt_commit_extras extras;
} silt_create_request;

typedef struct silt_creation {
    bool committed;
    /* If the table was made where nothing was: the nearest folder that existed before. */
    const char *existing_folder;
} silt_creation;

/* Commits once or not at all. A new table needs a missing or empty folder, except that
 * OR_REPLACE with `rows` ignores other files, as in Spark. `out` lives in `arena`. */
silt_status silt_create_table(silt_store *store, const char *root,
                              const silt_create_request *request, silt_arena *arena,
                              silt_creation *out, silt_error *err);
/* Removes, as far as storage allows, a table that was just made where nothing was, unless it has
 * been written to since. Any other table stays. */
void silt_create_undo(silt_store *store, const char *root, const silt_creation *creation);
