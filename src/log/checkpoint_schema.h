/* The columns of a checkpoint, and their rows as JSON. */
#pragma once

#include "column/builder.h"
#include "log/actions.h"

typedef enum silt_checkpoint_column {
    SILT_CHECKPOINT_ADD,
    SILT_CHECKPOINT_REMOVE,
    SILT_CHECKPOINT_PROTOCOL,
    SILT_CHECKPOINT_METADATA,
    SILT_CHECKPOINT_TXN,
    SILT_CHECKPOINT_DOMAIN,
    SILT_CHECKPOINT_SIDECAR, /* Read, but written only as JSON. */
    SILT_CHECKPOINT_COLUMN_COUNT
} silt_checkpoint_column;

/* The fields of `add`. Those of `remove` are the same, with its deletion time as TIME and
 * `extendedFileMetadata` in place of STATS. */
typedef enum silt_file_field {
    SILT_FIELD_PATH,
    SILT_FIELD_PARTITION,
    SILT_FIELD_SIZE,
    SILT_FIELD_TIME,
    SILT_FIELD_DATA_CHANGE,
    SILT_FIELD_VECTOR,
    SILT_FIELD_BASE_ROW_ID,
    SILT_FIELD_COMMIT_VERSION,
    SILT_FIELD_TAGS,
    SILT_FIELD_STATS,
    SILT_FIELD_EXTENDED = SILT_FIELD_STATS,
    SILT_FIELD_CLUSTERING, /* Only of `add`. */
    SILT_FIELD_COUNT
} silt_file_field;

/* A struct of all the columns; NULL when memory runs out. */
const silt_type *silt_checkpoint_schema(silt_arena *arena);
/* A schema of the one column `action`, with only these fields; NULL when memory runs out. */
const silt_type *silt_checkpoint_projection(silt_arena *arena, const char *action,
                                            const silt_field *fields, size_t count);

/* Checks the path and size of each add. Either array is NULL if it holds only nulls. */
silt_status silt_checkpoint_check_adds(silt_array *const fields[SILT_FIELD_COUNT], silt_error *err);

/* False for a null, and where there is no array. */
static inline bool silt_checkpoint_read_long(const silt_array *array, size_t row, int64_t *out) {
    if (!array || silt_array_is_null(array, row)) return false;
    *out = ((const int64_t *)array->values)[row];
    return true;
}

/* Of a row that is not null in a `deletionVector` column. It borrows from the array. */
silt_status silt_checkpoint_read_vector(const silt_array *vectors, size_t row,
                                        silt_vector_descriptor *out, silt_error *err);
/* `vector` may be NULL. */
void silt_checkpoint_build_vector(silt_builder *vectors, const silt_vector_descriptor *vector);

/* Writes a row as the log's JSON would hold it, without its null fields. False, with nothing
 * written, if the row is null or has no such form. */
bool silt_checkpoint_row_to_json(silt_buffer *out, const silt_array *array, size_t row);
/* Appends a row; what `json` lacks, or holds as another kind, is null. */
void silt_checkpoint_row_from_json(silt_builder *builder, const silt_json *json);
