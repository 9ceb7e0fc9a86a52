/* MERGE: joins a source with the table, and updates, deletes and inserts rows in one commit. */
#pragma once

#include "table/change/assign.h"
#include "table/change/modify.h"

typedef enum silt_clause_group {
    SILT_GROUP_MATCHED,
    SILT_GROUP_NOT_MATCHED,
    SILT_GROUP_NOT_MATCHED_BY_SOURCE,
    SILT_GROUP_COUNT
} silt_clause_group;

/* A clause of the group NOT MATCHED inserts; any other updates, unless it deletes. */
typedef struct silt_when_clause {
    silt_clause_group group;
    bool deletes;
    bool is_star;               /* SET * or INSERT *, */
    silt_names except;          /* without these columns. */
    const silt_expr *condition; /* May be NULL. */
    silt_assignments assignments;
} silt_when_clause;

/* The expressions are parsed, not bound. */
typedef struct silt_merge_request {
    silt_names target_qualifiers, source_qualifiers;
    const silt_expr *on;
    const silt_when_clause *clauses;
    size_t clause_count;
    bool evolves_schema;
    bool star_skips_missing; /* A star passes over columns that the source lacks. */
    bool casts_leniently;    /* A value that does not fit its column becomes null. */
    bool source_reads_table; /* Then any concurrent change to the table conflicts. */
    int64_t now_micros;      /* As in silt_scope. */
    silt_file_options files; /* `matching` is not used. */
    silt_commit_extras extras;
} silt_merge_request;

typedef struct silt_merge_outcome {
    int64_t version;
    int64_t source_rows, inserted_rows;
    int64_t updated_rows[SILT_GROUP_COUNT], deleted_rows[SILT_GROUP_COUNT];
    int64_t scanned_files, skipped_files;
    silt_modify_metrics changes; /* With the files of the inserted rows. */
    int64_t source_millis, scan_millis, total_millis;
} silt_merge_outcome;

/* Reads `source`, which stays the caller's, once. Commits nothing if nothing changes. */
silt_status silt_merge(silt_snapshot *base, silt_stream *source, const silt_merge_request *request,
                       silt_merge_outcome *out, silt_error *err);
