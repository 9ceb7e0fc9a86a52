/* What the tasks of one scan share, and the tasks themselves. Both are plain data that can travel.
 */
#pragma once

#include "expr/skipping.h"
#include "log/actions.h"

/* A Delta table's timestamps are microseconds, whatever its files hold. The made-up metadata of
 * plain Parquet files has this property where a value with nanoseconds must be refused instead. */
#define SILT_EXACT_TIMESTAMPS_KEY "silt.exactTimestamps"

typedef struct silt_scan_request {
    /* Top-level columns in the order wanted; NULL is all, and an empty list gives row counts alone.
     */
    const silt_names *columns;
    const silt_expr *where; /* Parsed but not bound; NULL keeps every row. Copied by the plan. */
    silt_names qualifiers;  /* Names for the table that `where` may put before a column. */
    const silt_zone *zone;
    int64_t now_micros; /* As in silt_scope. */
    bool has_limit;     /* The scan ends after `limit` rows, and reads little ahead. */
    uint64_t limit;
    silt_progress progress;
    const uint32_t *files; /* Positions in the snapshot's file list to choose from; NULL is all. */
    size_t file_count;
    bool will_count;     /* silt_scan_summarize follows, so one reading of the log serves both. */
    bool with_positions; /* The output ends with the two columns below. Files get statistics. */
} silt_scan_request;

/* Where a row lies: the index of its task, an INT that is the same throughout a batch, and its
 * position in that task's file, a BIGINT that ascends. */
enum { SILT_POSITION_TASK, SILT_POSITION_ROW, SILT_POSITION_COLUMNS };

static inline const silt_array *silt_position_column(const silt_array *rows, size_t which) {
    return rows->children[rows->child_count - SILT_POSITION_COLUMNS + which];
}

/* Conditions are applied in stages, so that a column is decoded only for the rows still standing.
 */
typedef struct silt_scan_stage {
    const silt_expr *condition; /* NULL in the last stage, which reads the rest of the output. */
    const size_t *columns;      /* Those that no earlier stage has read. */
    size_t column_count;
} silt_scan_stage;

typedef struct silt_scan_column {
    ptrdiff_t partition; /* Its place among the partition columns, or -1. */
    ptrdiff_t stored;    /* Its place in the spec's `stored`, or -1. */
    ptrdiff_t last_use;  /* The last stage that needs it, or -1 if none does. */
} silt_scan_column;

/* The columns that the change feed adds, in their order after the table's. */
enum { SILT_CHANGE_TYPE, SILT_CHANGE_VERSION, SILT_CHANGE_TIME, SILT_CHANGE_COLUMNS };

/* Columns are numbered by their positions in `source`. */
typedef struct silt_scan_spec {
    const char *root;
    const silt_metadata *metadata;
    bool has_changes, has_positions;
    const char *where_sql; /* NULL if there is no condition. */
    silt_names qualifiers;
    const silt_zone *zone;
    int64_t now_micros;
    uint64_t limit; /* UINT64_MAX if there is none. */
    silt_progress progress;

    const silt_type *source; /* The table's columns, and those of the change feed. */
    const silt_type *stored; /* Those of them to look for in data files. */
    const silt_type *output;
    const size_t *output_columns; /* Without those of the positions. */
    size_t output_count;
    const silt_scan_column *columns;

    const silt_expr *condition;           /* The whole of it, bound; may be NULL. */
    const silt_expr *partition_condition; /* Decides for whole files; may be NULL. */
    silt_skip_rule skip;                  /* Of the other conditions, which the stages apply. */
    const silt_scan_stage *stages;
    size_t stage_count;
} silt_scan_spec;

/* The spec lives in `arena`, and borrows `root` and `metadata`. */
silt_status silt_scan_spec_make(const char *root, const silt_metadata *metadata, bool has_changes,
                                const silt_scan_request *request, silt_arena *arena,
                                const silt_scan_spec **out, silt_error *err);

/* Reads one file. */
typedef struct silt_scan_task {
    silt_file_action file; /* The rows in its vector are left out. */
    size_t index;          /* Among the tasks of its plan, which sets it. */
    /* If set, just these rows are read. It does not travel. */
    const struct silt_vector *chosen;
    /* If `parts` is not 0, the file's row groups are dealt to so many tasks, by where they lie. */
    int64_t part, parts;
    /* The rest is for the change feed. */
    const silt_vector_descriptor *only; /* If set, just the rows in this vector are read. */
    const char *change_type;            /* NULL if the file has that column. */
    int64_t commit_version, commit_millis;
} silt_scan_task;

/* As JSON. What is read back lives in `arena`. A spec loses its progress callback. */
void silt_scan_spec_write(silt_buffer *out, const silt_scan_spec *spec);
silt_status silt_scan_spec_read(silt_bytes text, silt_arena *arena, const silt_scan_spec **out,
                                silt_error *err);
void silt_scan_task_write(silt_buffer *out, const silt_scan_spec *spec, const silt_scan_task *task);
silt_status silt_scan_task_read(silt_bytes text, const silt_scan_spec *spec, silt_arena *arena,
                                silt_scan_task *out, silt_error *err);

/* The value that a column has in every row of a task, if the log gives it; else `*known` is false.
 */
silt_status silt_scan_task_constant(const silt_scan_spec *spec, const silt_scan_task *task,
                                    size_t column, bool *known, silt_value *out, silt_error *err);
/* Replaces the bounds of the skip rule's columns that have such a value. */
silt_status silt_scan_task_bounds(const silt_scan_spec *spec, const silt_scan_task *task,
                                  silt_bounds *bounds, silt_error *err);
