/* The one commit path. A transaction serves one thread at a time, and copies what it is given. */
#pragma once

#include "expr/expr.h"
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

/* Changes the metadata that the transaction has so far, and raises the protocol to what that needs.
 * The table keeps its id. It may be called many times, and a call that changes nothing is no
 * action. Call it before writing files: take their schema from silt_transaction_metadata
 * afterwards. */
silt_status silt_transaction_alter(silt_transaction *transaction,
                                   const silt_metadata_change *change, silt_error *err);
/* For a transaction that repeats the steps of an earlier one on the same base: takes over the
 * metadata that those led to, whose ids and physical names are random. It is borrowed. */
silt_status silt_transaction_resume(silt_transaction *transaction, const silt_metadata *earlier,
                                    silt_error *err);
/* Adds a feature to the protocol, with those that it needs. */
silt_status silt_transaction_require(silt_transaction *transaction, const char *feature,
                                     silt_error *err);
/* Sets the clustering columns, given as paths in the transaction's schema; none is CLUSTER BY NONE.
 */
silt_status silt_transaction_cluster_by(silt_transaction *transaction,
                                        const silt_field_path *columns, size_t count,
                                        silt_error *err);
/* Sets a metadata domain; a NULL `configuration` removes it. */
silt_status silt_transaction_set_domain(silt_transaction *transaction, const char *domain,
                                        const char *configuration, silt_error *err);

silt_store *silt_transaction_store(const silt_transaction *transaction);
const char *silt_transaction_root(const silt_transaction *transaction);
/* What the table will have once this commits. */
const silt_metadata *silt_transaction_metadata(const silt_transaction *transaction);
const silt_protocol *silt_transaction_protocol(const silt_transaction *transaction);

/* What an operation read of the base version. */
typedef struct silt_reading {
    /* Bound to the base's schema: a row that another writer adds matters only if it satisfies this.
     * NULL means any row. It is borrowed until the commit. */
    const silt_expr *condition;
    const silt_zone *zone; /* Of partition timestamps that name none. */
    /* Positions in the base's file list, of every file that was not ruled out by the condition. */
    const size_t *files;
    size_t file_count;
} silt_reading;

/* The commit will fail if another comes first that adds such rows or removes such files. */
silt_status silt_transaction_read(silt_transaction *transaction, const silt_reading *reading,
                                  silt_error *err);
void silt_transaction_read_all(silt_transaction *transaction);

typedef enum silt_file_origin {
    SILT_FILE_WRITTEN, /* For this commit: its name is synced first, and it goes if the commit
                          fails. */
    SILT_FILE_EXISTING /* The user's: never removed. */
} silt_file_origin;

/* Takes an add or cdc action, and responsibility for a WRITTEN file after a failure too. Under row
 * tracking, an add without row ids gets them at the commit. */
silt_status silt_transaction_add(silt_transaction *transaction, const silt_file_action *add,
                                 silt_file_origin origin, silt_error *err);
/* The adds that it was given so far, without those that only have a new vector. */
silt_status silt_transaction_added(silt_transaction *transaction, silt_arena *arena,
                                   const silt_file_action **adds, size_t *count, silt_error *err);
/* Refuses a table that allows only appends. Removals check this too, but after the work is done. */
silt_status silt_transaction_check_removable(const silt_transaction *transaction, silt_error *err);
/* Removes a file of the base version, as its list gives it at SILT_FILES_WHOLE. */
silt_status silt_transaction_remove(silt_transaction *transaction, const silt_file_action *file,
                                    bool data_change, silt_error *err);
/* Removes such a file, of `row_count` physical rows, and adds it again with a new vector, unless
 * that leaves no row. `encoded` is from silt_vector_encode, of `cardinality` rows that include
 * those deleted before. The transaction packs the vectors into files. */
silt_status silt_transaction_set_vector(silt_transaction *transaction, const silt_file_action *file,
                                        int64_t row_count, silt_bytes encoded, int64_t cardinality,
                                        silt_error *err);
/* Removes every file of the base version, which counts as reading the whole table. */
silt_status silt_transaction_remove_all(silt_transaction *transaction, int64_t *files,
                                        int64_t *bytes, silt_error *err);

typedef struct silt_metric {
    const char *name;
    int64_t value;
} silt_metric;

/* How far an application has come. A commit that repeats it, or an earlier version, does nothing.
 */
typedef struct silt_app_version {
    const char *app_id;
    int64_t version;
} silt_app_version;

/* What the caller adds to any commit. Zero is nothing. */
typedef struct silt_commit_extras {
    const char *user_metadata;
    const char *custom_json; /* An object whose members join commitInfo. */
    bool skip_checkpoint;
    bool always_cleans_log,
        never_cleans_log; /* Otherwise after a checkpoint, if the table allows. */
    const silt_app_version *apps;
    size_t app_count;
} silt_commit_extras;

/* Whether the base version has recorded these applications' versions, so that the operation need
 * not run. The commit checks again. */
silt_status silt_transaction_repeats(silt_transaction *transaction,
                                     const silt_commit_extras *extras, bool *out, silt_error *err);

typedef struct silt_operation {
    const char *name;           /* Such as "WRITE". */
    silt_properties parameters; /* Logged as strings. */
    const silt_metric *metrics;
    size_t metric_count;
    bool always_checkpoint;
    silt_commit_extras extras;
    bool always_commit; /* Even with no action. */
} silt_operation;

/* Says that only the last uploads come before the commit, which can then start on its checks. */
void silt_transaction_expect_commit(silt_transaction *transaction);
/* Publishes atomically and durably, moving to a later version after a lost race unless the winner
 * conflicts. Then writes the checksum file, and a checkpoint if one is due; their failure is not
 * the commit's. With no action, commits nothing and gives the base version. `version` may be NULL.
 */
silt_status silt_transaction_commit(silt_transaction *transaction, const silt_operation *operation,
                                    int64_t *version, silt_error *err);
/* Whether the commit did nothing because it repeated an application's version. It then gave the
 * latest version, and the operation should report no rows. */
bool silt_transaction_was_repeat(const silt_transaction *transaction);
