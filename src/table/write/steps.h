/* The two ends of a write, between which its files are added. */
#pragma once

#include "table/write/overwrite.h"

/* Starts as zero. */
typedef struct silt_writing {
    silt_transaction *transaction; /* NULL if the write is to do nothing. */
    silt_overwrite overwrite;
    bool overwrites;
    silt_write_totals totals; /* Of the new rows; whoever adds the files counts them. */
} silt_writing;

/* Defines, checks or evolves the table for rows of `schema`. Release `out` after a failure too. */
silt_status silt_writing_begin(silt_store *store, const char *root, silt_snapshot *base,
                               const silt_type *schema, const silt_write_request *request,
                               silt_writing *out, silt_error *err);
/* What an overwrite replaces has been removed by now. `version` may be NULL. */
silt_status silt_writing_commit(silt_writing *writing, const silt_write_request *request,
                                int64_t *version, silt_error *err);
void silt_writing_release(silt_writing *writing);
