/* The inside of a transaction, shared by the code that fills it and the code that commits it. */
#pragma once

#include "base/system.h"
#include "log/conflicts.h"
#include "log/transaction.h"

struct silt_transaction {
    silt_arena arena;
    silt_store *store;
    const char *root;
    const char *existing_folder; /* The deepest that was there before; a failure removes no more. */
    silt_snapshot *base;         /* NULL if this creates the table. */
    char id[SILT_UUID_SIZE];

    silt_protocol protocol;
    silt_metadata metadata;
    silt_footprint footprint;
    silt_buffer file_lines;
    int64_t added_files, added_size;
    bool removes_all;
    bool may_add_live_path; /* Then the table's totals cannot be had by adding. */

    silt_buffer written; /* The locations of the files that were written for it. */
    bool has_tried;      /* To commit, which it can do once. */
    bool may_have_landed;
};

static inline silt_names silt_transaction_written(const silt_transaction *transaction) {
    return (silt_names){(const char *const *)transaction->written.data,
                        transaction->written.size / sizeof(const char *)};
}
