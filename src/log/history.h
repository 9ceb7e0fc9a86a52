/* Single commits and their times. */
#pragma once

#include "log/snapshot.h"

/* The operations between which VACUUM deletes files. */
#define SILT_VACUUM_START "VACUUM START"
#define SILT_VACUUM_END "VACUUM END"

/* Whether a commitInfo object, which may be NULL, records this operation. */
bool silt_info_records(const silt_json *info, const char *operation);

typedef struct silt_commit {
    int64_t version;
    int64_t time_millis;   /* The time by which time travel knows it. */
    const silt_json *info; /* The commitInfo object; may be NULL. */
} silt_commit;

/* The commits from `first` up to the snapshot's version that are still in the log, newest first. */
silt_status silt_history_read(silt_snapshot *snapshot, int64_t first, silt_arena *arena,
                              const silt_commit **commits, size_t *count, silt_error *err);

/* Whether commits hold their own times. */
bool silt_stamps_commits(const silt_protocol *protocol, const silt_metadata *metadata);

/* What one commit did. */
typedef struct silt_commit_actions {
    const silt_protocol *protocol; /* NULL if it left this as it was. */
    const silt_metadata *metadata; /* Likewise. */
    const silt_file_action *files; /* Their partition values follow `layout`. */
    size_t file_count;
    const silt_json *info; /* The commitInfo object; may be NULL. */
    silt_names domains;    /* Those that it set or removed. */
} silt_commit_actions;

silt_status silt_commit_read(silt_store *store, const char *root, int64_t version,
                             const silt_metadata *layout, silt_arena *arena,
                             silt_commit_actions *out, silt_error *err);
