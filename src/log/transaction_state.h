/* The inside of a transaction, shared by the code that fills it and the code that commits it. */
#pragma once

#include "base/system.h"
#include "log/action_set.h"
#include "log/conflicts.h"
#include "log/deletion_vector.h"
#include "log/lookahead.h"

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
    size_t file_line_count;
    silt_vector_pack vectors;     /* Those that are not in a file yet. */
    int64_t file_gain, size_gain; /* Of the table's totals. */
    bool removes_all;
    bool may_add_live_path; /* Then the table's totals cannot be had by adding. */

    silt_buffer written; /* The locations of the files that were written for it. */
    bool has_tried;      /* To commit, which it can do once. */
    bool may_have_landed;
    bool was_repeat;
    silt_lookahead lookahead;
};

static inline silt_names silt_transaction_written(const silt_transaction *transaction) {
    return (silt_names){(const char *const *)transaction->written.data,
                        transaction->written.size / sizeof(const char *)};
}

/* Of a line in `file_lines`. */
static inline bool silt_line_is_add(silt_bytes line) {
    return silt_starts_with(line.data, "{\"add\"");
}

/* Adds a line to `file_lines`, and nothing to the table's totals or the footprint. */
silt_status silt_transaction_log_file(silt_transaction *transaction, const silt_file_action *action,
                                      const silt_metadata *layout, silt_error *err);
/* Writes the vectors that wait for a file. */
silt_status silt_transaction_store_vectors(silt_transaction *transaction, silt_error *err);
/* A domain's configuration as the transaction leaves it; NULL if there is none. */
silt_status silt_transaction_domain(silt_transaction *transaction, const char *domain,
                                    const char **configuration, silt_error *err);
/* Keeps the clustering columns through a change from `old` to the transaction's schema. */
silt_status silt_transaction_follow_clustering(silt_transaction *transaction, const silt_type *old,
                                               bool by_name, silt_error *err);
/* If the transaction enables row tracking, adds again the files that have no row ids. */
silt_status silt_transaction_backfill(silt_transaction *transaction, silt_error *err);

/* Whether `snapshot`, which may be NULL, has recorded this version of the application, or a later
 * one. */
silt_status silt_app_is_recorded(silt_snapshot *snapshot, const silt_app_version *app, bool *out,
                                 silt_error *err);
/* Whether there are applications, and it has recorded them all. */
silt_status silt_apps_are_recorded(silt_snapshot *snapshot, const silt_commit_extras *extras,
                                   bool *out, silt_error *err);

/* A commit as it reads at one version. Zero is empty. */
typedef struct silt_draft {
    int64_t version;
    silt_buffer header_lines; /* All but the file actions. */
    silt_action_set *header;  /* The same, parsed. */
    silt_bytes file_lines;    /* The transaction's own, unless they had to be given row ids. */
    silt_buffer numbered_lines;
} silt_draft;

/* Composes the commit that follows `previous`, which is NULL for a new table. */
silt_status silt_draft_compose(silt_transaction *transaction, const silt_operation *operation,
                               silt_snapshot *previous, silt_draft *out, silt_error *err);
bool silt_draft_is(const silt_draft *draft, silt_bytes text);
void silt_draft_release(silt_draft *draft);

/* Takes back a commit that landed after its table was dropped, and gives the failure. */
silt_status silt_commit_withdraw(silt_transaction *transaction, const silt_draft *draft,
                                 const silt_snapshot *previous, silt_error *err);
