/* The one commit path. A transaction serves one thread at a time, and copies what it is given. */
#pragma once

#include "log/definition.h"
#include "log/snapshot.h"

typedef struct silt_transaction silt_transaction;

/* `base` is the version that the operation read, or NULL to create the table. Refuses, by the
 * feature's name, a table that silt cannot write. */
silt_status silt_transaction_begin(silt_store *store, const char *root, silt_snapshot *base,
                                   silt_transaction **out, silt_error *err);
/* Unless the commit landed or may have, removes the files that were written for it, and the folders
 * that this leaves empty. */
void silt_transaction_drop(silt_transaction **transaction);

/* Gives the table fresh metadata, for creating or replacing it. Checks names, partitioning and
 * properties as Spark does, and raises the protocol to what they need. */
silt_status silt_transaction_define(silt_transaction *transaction,
                                    const silt_table_definition *definition, silt_error *err);

silt_store *silt_transaction_store(const silt_transaction *transaction);
const char *silt_transaction_root(const silt_transaction *transaction);
/* What the table will have once this commits. */
const silt_metadata *silt_transaction_metadata(const silt_transaction *transaction);

typedef enum silt_file_origin {
    SILT_FILE_WRITTEN, /* For this commit: its name is synced first, and it goes if the commit
                          fails. */
    SILT_FILE_EXISTING /* The user's: never removed. */
} silt_file_origin;

/* Takes responsibility for a WRITTEN file after a failure too. */
silt_status silt_transaction_add(silt_transaction *transaction, const silt_file_action *add,
                                 silt_file_origin origin, silt_error *err);
/* Removes every file of the base version, which counts as reading the whole table. */
silt_status silt_transaction_remove_all(silt_transaction *transaction, int64_t *files,
                                        int64_t *bytes, silt_error *err);

typedef struct silt_metric {
    const char *name;
    int64_t value;
} silt_metric;

/* What the caller adds to any commit. Zero is nothing. */
typedef struct silt_commit_extras {
    const char *user_metadata;
    const char *custom_json; /* An object whose members join commitInfo. */
    bool skip_checkpoint;
} silt_commit_extras;

typedef struct silt_operation {
    const char *name;           /* Such as "WRITE". */
    silt_properties parameters; /* Logged as strings. */
    const silt_metric *metrics;
    size_t metric_count;
    bool always_checkpoint;
    silt_commit_extras extras;
} silt_operation;

/* Publishes atomically and durably, moving to a later version after a lost race unless the winner
 * conflicts. Then writes the checksum file, and a checkpoint if one is due; their failure is not
 * the commit's. With no action, commits nothing and gives the base version. `version` may be NULL.
 */
silt_status silt_transaction_commit(silt_transaction *transaction, const silt_operation *operation,
                                    int64_t *version, silt_error *err);
