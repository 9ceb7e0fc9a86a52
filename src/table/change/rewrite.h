/* Makes a new data file of an old one and edits to its rows. What does not change is copied as
 * bytes where it can be, and nothing of a dropped or replaced value reaches the new file. It needs
 * no transaction: whoever commits the add action syncs the file's name, or else deletes the file.
 * Where rows are tracked they keep their ids, and those not updated their commit versions. */
#pragma once

#include "table/write/write.h"

/* What all rewrites of one operation share. Immutable, so threads may share it. */
typedef struct silt_rewrite_plan silt_rewrite_plan;
/* One file being rewritten. It serves one thread at a time, and uses the pool itself. */
typedef struct silt_rewrite silt_rewrite;

/* Borrows all it is given but `options`, which may be NULL; one old file makes one new file of any
 * size. `metadata` is the table's as the new files are to hold it, so it may have more or wider
 * columns than the old ones. */
silt_status silt_rewrite_plan_new(silt_store *store, const char *root,
                                  const silt_metadata *metadata, const silt_file_options *options,
                                  silt_arena *arena, const silt_rewrite_plan **out,
                                  silt_error *err);

/* Borrows `plan` and `file`, an add action. The rows that its deletion vector hides are dropped. */
silt_status silt_rewrite_open(const silt_rewrite_plan *plan, const silt_file_action *file,
                              silt_rewrite **out, silt_error *err);

/* Rows go by their physical position in the old file, as in a deletion vector. Each list ascends,
 * and no row is in both. */
typedef struct silt_row_edits {
    const int64_t *dropped;
    size_t dropped_count;
    const int64_t *updated;
    size_t updated_count;
    /* For each column of the table, NULL to leave it alone, or a plain array of the column's type
     * with the new value of each updated row, already checked against the table's rules. Partition
     * columns are not looked at: a row that moves is dropped here and written anew. */
    const silt_array *const *values;
} silt_row_edits;

/* Call it for any number of rows at a time, each call's after all those of earlier calls. It keeps
 * what it needs of `edits`, and writes each row group once the edits have passed it. */
silt_status silt_rewrite_apply(silt_rewrite *rewrite, const silt_row_edits *edits, silt_error *err);

typedef struct silt_rewritten_file {
    int64_t row_count;    /* If 0, there is no new file. */
    silt_file_action add; /* With `data_change` set, and the old action's `partition_values`. */
} silt_rewritten_file;

/* Writes the remaining rows and ends the file. What `out` points to lives in `arena`. */
silt_status silt_rewrite_finish(silt_rewrite *rewrite, silt_arena *arena, silt_rewritten_file *out,
                                silt_error *err);
/* Removes the new file unless it was finished. */
void silt_rewrite_drop(silt_rewrite **rewrite);
