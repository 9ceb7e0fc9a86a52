/* One row group of a rewrite: gathers its edits, then makes the new group on the pool. */
#pragma once

#include "base/pool.h"
#include "column/builder.h"
#include "log/deletion_vector.h"
#include "parquet/read.h"
#include "table/change/rewrite.h"
#include "table/write/plan.h"

struct silt_rewrite_plan {
    silt_write_plan write; /* Its layout is of `schema`. */
    /* The data columns, any stored partition columns, and where rows are tracked, those of ids and
     * commit versions. */
    const silt_type *schema;
    size_t data_count;
};

/* A file being rewritten. */
typedef struct silt_old_file {
    const silt_rewrite_plan *plan;
    const silt_file_action *action;
    silt_parquet_file *parquet;
    const silt_parquet_column *columns; /* Of the plan's schema. */
    silt_vector *hidden;                /* May be NULL. */
    int64_t row_count;
    silt_arena arena;
} silt_old_file;

/* Borrows `plan` and `action`. The caller drops `*out`, after a failure too. */
silt_status silt_old_file_open(const silt_rewrite_plan *plan, const silt_file_action *action,
                               silt_old_file **out, silt_error *err);
void silt_old_file_drop(silt_old_file **file);

typedef struct silt_rewrite_group {
    const silt_old_file *file;
    size_t number, row_count;
    int64_t first_row;
    uint8_t *keep, *updated;
    struct silt_new_values {
        silt_builder values;
        silt_buffer rows; /* An int32_t for each value. */
    } * columns;          /* One for each data column. */
    size_t size;          /* About the bytes that it will hold. */

    /* Both may be NULL, and are dropped with the group. */
    struct silt_rewrite_group *joined; /* Its rows follow in the same new group. It has no edits. */
    silt_old_file *owned_file;

    silt_sized_item *order; /* Of the columns that `job` makes. */
    silt_job *job;
    silt_parquet_group *made; /* NULL if no row is kept. Whole once `job` has finished. */
    struct silt_rewrite_group *next;
} silt_rewrite_group;

/* Borrows `file`; NULL when memory runs out. */
silt_rewrite_group *silt_rewrite_group_new(const silt_old_file *file, size_t number,
                                           int64_t first_row);
/* Takes those of the edits that lie in the group, from the `*dropped`-th and the `*updated`-th on,
 * and moves both past them. */
silt_status silt_rewrite_group_edit(silt_rewrite_group *group, const silt_row_edits *edits,
                                    size_t *dropped, size_t *updated, silt_error *err);
silt_status silt_rewrite_group_start(silt_rewrite_group *group, silt_error *err);
/* Cancels its job. */
void silt_rewrite_group_drop(silt_rewrite_group **group);
