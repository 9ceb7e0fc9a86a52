/* The actions of a Delta log, as plain data that borrows its strings. */
#pragma once

#include "column/type.h"

/* The versions from which a protocol lists its features. */
enum { SILT_READER_FEATURES_VERSION = 3, SILT_WRITER_FEATURES_VERSION = 7 };

typedef struct silt_protocol {
    int reader_version, writer_version;
    silt_names reader_features, writer_features; /* As listed; empty below versions 3 and 7. */
} silt_protocol;

typedef enum silt_column_mapping {
    SILT_MAPPING_NONE,
    SILT_MAPPING_NAME,
    SILT_MAPPING_ID
} silt_column_mapping;

typedef struct silt_metadata {
    const char *id, *name, *description; /* The last two may be NULL. */
    const silt_type *schema; /* With physical names and ids exactly when columns are mapped. */
    silt_column_mapping mapping;
    const size_t *partition_columns; /* Positions in the schema, in partitioning order. */
    size_t partition_count;
    silt_properties configuration;
    int64_t created_millis; /* -1 if absent. */
} silt_metadata;

static inline const silt_field *silt_partition_field(const silt_metadata *metadata, size_t number) {
    return &metadata->schema->fields[metadata->partition_columns[number]];
}

static inline bool silt_is_partitioned_by(const silt_metadata *metadata, silt_names columns) {
    bool same = columns.count == metadata->partition_count;
    for (size_t i = 0; same && i < columns.count; i++)
        same = silt_name_equal(columns.items[i], silt_partition_field(metadata, i)->name);
    return same;
}

typedef struct silt_vector_descriptor {
    char storage; /* 'u', 'i' or 'p'. */
    silt_bytes path_or_data;
    int64_t offset; /* -1 if absent. */
    int64_t size, cardinality;
} silt_vector_descriptor;

typedef enum silt_file_kind { SILT_FILE_ADD, SILT_FILE_REMOVE, SILT_FILE_CDC } silt_file_kind;

/* An add, remove or cdc action. */
typedef struct silt_file_action {
    silt_file_kind kind;
    silt_bytes path; /* A URI, as logged. */
    /* As logged, one for each of the metadata's partition columns; `data` is NULL for a null.
     * NULL if a remove does not say. */
    const silt_bytes *partition_values;
    int64_t size;        /* -1 if a remove does not say. */
    int64_t time_millis; /* Of modification for an add, of deletion for a remove. */
    bool data_change, has_row_ids;
    silt_bytes stats; /* JSON; empty if there are none. */
    silt_properties tags;
    const silt_vector_descriptor *vector;        /* NULL if no row is deleted. */
    int64_t base_row_id, default_commit_version; /* Only with `has_row_ids`. */
    silt_bytes clustering_provider; /* Of an add whose rows were clustered; else empty. */
} silt_file_action;

/* One line of a commit, without its line break. It is also how actions travel between machines. */
void silt_file_action_write(silt_buffer *out, const silt_file_action *action,
                            const silt_metadata *metadata);
silt_status silt_file_action_read(const silt_json *line, const silt_metadata *metadata,
                                  silt_arena *arena, silt_file_action *out, silt_error *err);
void silt_metadata_write(silt_buffer *out, const silt_metadata *metadata);
silt_status silt_metadata_read(const silt_json *line, silt_arena *arena, silt_metadata *out,
                               silt_error *err);

/* These take an action's own object, not its line. Like the readers above, they point into it. */
silt_status silt_metadata_from_json(const silt_json *action, silt_arena *arena, silt_metadata *out,
                                    silt_error *err);
silt_status silt_protocol_from_json(const silt_json *action, silt_arena *arena, silt_protocol *out,
                                    silt_error *err);
void silt_protocol_write(silt_buffer *out, const silt_protocol *protocol);

/* A whole line; a NULL `configuration` removes the domain. */
void silt_domain_write(silt_buffer *out, const char *domain, const char *configuration);
/* Whether both are logged alike. A lack of memory gives false. */
bool silt_metadata_equal(const silt_metadata *a, const silt_metadata *b);

/* A map of strings and the JSON object that holds it. Reading copies, and leaves out nulls. */
silt_status silt_properties_from_json(const silt_json *object, silt_arena *arena,
                                      silt_properties *out, silt_error *err);
void silt_properties_write_json(silt_buffer *out, silt_properties properties);

/* A file action whose partition values still go by name, as a commit may be read before the
 * metadata that orders them is known. */
typedef struct silt_logged_file {
    silt_file_action action; /* Without `partition_values`. */
    /* Both are NULL if a remove does not say. Files side by side share them where they can. */
    const silt_bytes *partition_columns, *partition_values;
    size_t partition_count;
} silt_logged_file;

/* Parses the line of a file action, but for its statistics, tags and clustering provider. */
silt_status silt_bare_file_line_parse(silt_bytes line, silt_arena *arena, const silt_json **out,
                                      silt_error *err);
/* Whether a member of a line is an add, remove or cdc action. */
bool silt_is_file_action(const silt_json *member, silt_file_kind *kind);
/* Copies what it needs to `arena`. What it shares with `previous`, if given, is not copied again.
 */
silt_status silt_logged_file_read(const silt_json *member, silt_file_kind kind,
                                  const silt_logged_file *previous, silt_arena *arena,
                                  silt_logged_file *out, silt_error *err);
/* Fills `values`, one for each of the layout's partition columns. */
void silt_logged_file_partition(const silt_logged_file *file, const silt_metadata *layout,
                                silt_bytes *values);
/* The action with its partition values, which are in `arena`. */
silt_status silt_logged_file_resolve(const silt_logged_file *file, const silt_metadata *layout,
                                     silt_arena *arena, silt_file_action *out, silt_error *err);
/* The number of the partition column that the log calls `name`, or -1. `hint` is tried first. */
ptrdiff_t silt_partition_column_find(const silt_metadata *layout, silt_bytes name, size_t hint);

/* What the log calls the partition column of this number. */
static inline const char *silt_partition_column_name(const silt_metadata *layout, size_t number) {
    return silt_field_physical_name(silt_partition_field(layout, number));
}

/* As logged: a null is not an empty string. */
static inline bool silt_partition_value_equal(silt_bytes a, silt_bytes b) {
    return a.data && b.data ? silt_bytes_equal(a, b) : a.data == b.data;
}
