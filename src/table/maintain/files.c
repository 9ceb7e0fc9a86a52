#include "table/maintain/files.h"

#include "column/builder.h"
#include "log/deletion_vector.h"
#include "log/partition_value.h"
#include "log/stats.h"
#include "store/location.h"

enum { BATCH_FILES = 8192, MOST_COLUMNS = 9 };

typedef struct report_stream report_stream;

typedef struct report_kind {
    silt_file_detail detail;
    size_t batch_files;
    /* May drop positions that get no row. Sets the schema, which is NULL when memory runs out. */
    silt_status (*prepare)(report_stream *, silt_error *);
    /* Appends one file's values to the builders of the columns. */
    silt_status (*append)(report_stream *, uint32_t position, silt_builder *columns, silt_error *);
} report_kind;

struct report_stream {
    silt_stream stream;
    const report_kind *kind;
    silt_snapshot *snapshot;
    const silt_metadata *metadata;
    const silt_file_list *list;
    uint32_t *positions;
    size_t count, done;
    bool has_null_counts, has_bounds, has_vectors;
    silt_arena arena, scratch;
};

static silt_field column(const char *name, silt_type_id id, bool nullable) {
    return (silt_field){.name = name, .type = silt_type_of(id), .nullable = nullable};
}

static const silt_type *struct_of(silt_arena *arena, const silt_field *fields, size_t count) {
    const void *copy = silt_arena_copy(arena, fields, count * sizeof *fields);
    return copy ? silt_struct_type(arena, copy, count) : NULL;
}

/* Locations */

static silt_status prepare_locations(report_stream *self, silt_error *err) {
    (void)err;
    silt_field fields[] = {column("location", SILT_TYPE_STRING, false),
                           column("file_number", SILT_TYPE_LONG, false)};
    self->stream.schema = struct_of(&self->arena, fields, COUNT_OF(fields));
    return SILT_OK;
}

static silt_status append_location_of(report_stream *self, const silt_file_action *file,
                                      silt_builder *builder, silt_error *err) {
    const char *location;
    TRY(silt_location_from_uri(silt_snapshot_root(self->snapshot), file->path, &self->scratch,
                               &location, err));
    silt_builder_text(builder, location);
    return SILT_OK;
}

static silt_status append_location(report_stream *self, uint32_t position, silt_builder *columns,
                                   silt_error *err) {
    silt_file_action file = silt_file_list_get(self->list, position);
    silt_builder_integer(&columns[1], position);
    return append_location_of(self, &file, &columns[0], err);
}

/* Partitions */

static const silt_type *partition_type(report_stream *self, bool as_text) {
    const silt_metadata *metadata = self->metadata;
    silt_field *fields = ARENA_NEW(&self->arena, silt_field, metadata->partition_count);
    if (!fields) return NULL;
    for (size_t i = 0; i < metadata->partition_count; i++) {
        const silt_field *field = silt_partition_field(metadata, i);
        fields[i] = column(field->name, SILT_TYPE_STRING, true);
        if (!as_text) fields[i].type = field->type;
    }
    return silt_struct_type(&self->arena, fields, metadata->partition_count);
}

static silt_status prepare_partitions(report_stream *self, silt_error *err) {
    const uint32_t *partitions = silt_file_list_partitions(self->list);
    bool *seen = ARENA_NEW(&self->scratch, bool, silt_file_list_partition_count(self->list));
    TRY_ALLOC(seen);
    size_t kept = 0;
    for (size_t i = 0; self->metadata->partition_count && i < self->count; i++) {
        uint32_t partition = partitions[self->positions[i]];
        if (!seen[partition]) self->positions[kept++] = self->positions[i];
        seen[partition] = true;
    }
    self->count = kept;
    self->stream.schema = partition_type(self, true);
    return SILT_OK;
}

static silt_status append_partition(report_stream *self, uint32_t position, silt_builder *columns,
                                    silt_error *err) {
    (void)err;
    const silt_bytes *values = silt_file_list_get(self->list, position).partition_values;
    for (size_t i = 0; i < self->metadata->partition_count; i++)
        if (values[i].size)
            silt_builder_bytes(&columns[i], values[i]);
        else
            silt_builder_null(&columns[i]);
    return SILT_OK;
}

/* Add actions */

static bool has_logged_bounds(const silt_type *type) {
    return !silt_type_is_nested(type) && type->id != SILT_TYPE_BINARY && type->id != SILT_TYPE_VOID;
}

/* The part of `type` that the paths, from step `depth` on, lead into: with counts for its leaves,
 * or with only the leaves that have bounds. NULL when memory runs out. */
static const silt_type *stats_type(silt_arena *arena, const silt_type *type,
                                   const silt_field_path *paths, size_t count, size_t depth,
                                   bool counts) {
    silt_field *fields = ARENA_NEW(arena, silt_field, type->field_count);
    if (!fields) return NULL;
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && paths[end].steps[depth] == paths[first].steps[depth]) end++;
        const silt_field *field = &type->fields[paths[first].steps[depth]];
        const silt_type *part = counts ? silt_type_of(SILT_TYPE_LONG) : field->type;
        bool is_leaf = paths[first].depth == depth + 1;
        if (!is_leaf)
            part = stats_type(arena, field->type, paths + first, end - first, depth + 1, counts);
        if (!part) return NULL;
        if (is_leaf ? !has_logged_bounds(part) : part->field_count == 0) continue;
        fields[kept++] = (silt_field){.name = field->name,
                                      .type = part,
                                      .nullable = true,
                                      .physical_name = field->physical_name};
    }
    return silt_struct_type(arena, fields, kept);
}

static const silt_type *vector_type(silt_arena *arena) {
    silt_field fields[] = {column("storageType", SILT_TYPE_STRING, true),
                           column("pathOrInlineDv", SILT_TYPE_STRING, true),
                           column("offset", SILT_TYPE_INTEGER, true),
                           column("sizeInBytes", SILT_TYPE_INTEGER, true),
                           column("cardinality", SILT_TYPE_LONG, true)};
    return struct_of(arena, fields, COUNT_OF(fields));
}

static silt_status prepare_actions(report_stream *self, silt_error *err) {
    const silt_field_path *paths;
    size_t path_count;
    const silt_type *schema = self->metadata->schema;
    TRY(silt_stats_columns(self->metadata, &self->scratch, &paths, &path_count, err));
    const silt_type *counts = stats_type(&self->arena, schema, paths, path_count, 0, true);
    const silt_type *bounds = stats_type(&self->arena, schema, paths, path_count, 0, false);
    const silt_type *partition = partition_type(self, false);
    const silt_type *vector = vector_type(&self->arena);
    TRY_ALLOC(counts && bounds && partition && vector);
    self->has_null_counts = counts->field_count > 0;
    self->has_bounds = bounds->field_count > 0;
    for (size_t i = 0; i < self->count && !self->has_vectors; i++)
        self->has_vectors = silt_file_list_get(self->list, self->positions[i]).vector != NULL;

    silt_field fields[MOST_COLUMNS] = {column("path", SILT_TYPE_STRING, false),
                                       column("size_bytes", SILT_TYPE_LONG, false),
                                       column("modification_time", SILT_TYPE_LONG, false),
                                       column("num_records", SILT_TYPE_LONG, true)};
    size_t count = 4;
    if (self->has_null_counts) fields[count++] = (silt_field){"null_count", counts, true};
    if (self->has_bounds) fields[count++] = (silt_field){"min", bounds, true};
    if (self->has_bounds) fields[count++] = (silt_field){"max", bounds, true};
    if (partition->field_count) fields[count++] = (silt_field){"partition", partition, true};
    if (self->has_vectors) fields[count++] = (silt_field){"deletion_vector", vector, true};
    self->stream.schema = struct_of(&self->arena, fields, count);
    return SILT_OK;
}

/* Statistics are shown as they were logged; what is missing or unreadable is null. */
static void append_statistic(silt_builder *builder, const silt_json *json) {
    const silt_type *type = builder->type;
    if (json && type->id == SILT_TYPE_STRUCT) {
        const silt_json *member = silt_json_members(json);
        for (size_t i = 0; i < type->field_count; i++) {
            const char *key = silt_field_physical_name(&type->fields[i]);
            /* Members mostly come in the schema's order, which spares a search. */
            bool is_next = member && silt_bytes_is(member->key, key);
            const silt_json *found = is_next ? member : silt_json_get(json, key);
            append_statistic(&builder->children[i], found);
            if (found) member = found->next;
        }
        silt_builder_close(builder);
        return;
    }
    silt_json_kind kind = json ? json->kind : SILT_JSON_NULL;
    silt_value value = {.integer = kind == SILT_JSON_TRUE};
    bool is_known = type->id == SILT_TYPE_BOOLEAN
                        ? kind == SILT_JSON_TRUE || kind == SILT_JSON_FALSE
                        : (kind == SILT_JSON_NUMBER || kind == SILT_JSON_STRING) &&
                              silt_value_parse(type, json->text, NULL, &value);
    if (is_known)
        silt_builder_value(builder, &value);
    else
        silt_builder_null(builder);
}

static silt_status append_partition_values(const silt_file_action *file, silt_builder *builder,
                                           silt_error *err) {
    for (size_t i = 0; i < builder->child_count; i++) {
        silt_value value;
        TRY(silt_partition_value_read(&builder->type->fields[i], file->partition_values[i], NULL,
                                      &value, err));
        silt_builder_value(&builder->children[i], &value);
    }
    silt_builder_close(builder);
    return SILT_OK;
}

static void append_descriptor(silt_builder *builder, const silt_vector_descriptor *vector) {
    if (!vector) {
        silt_builder_null(builder);
        return;
    }
    silt_builder *fields = builder->children;
    silt_builder_bytes(&fields[0], (silt_bytes){&vector->storage, 1});
    silt_builder_bytes(&fields[1], vector->path_or_data);
    silt_builder_value(&fields[2],
                       &(silt_value){.is_null = vector->offset < 0, .integer = vector->offset});
    silt_builder_integer(&fields[3], vector->size);
    silt_builder_integer(&fields[4], vector->cardinality);
    silt_builder_close(builder);
}

static silt_status append_action(report_stream *self, uint32_t position, silt_builder *columns,
                                 silt_error *err) {
    silt_file_action file = silt_file_list_get(self->list, position);
    const silt_json *stats = NULL;
    if (file.stats.size) {
        silt_status parsed = silt_json_parse(file.stats, &self->scratch, &stats, NULL);
        TRY_ALLOC(parsed != SILT_NO_MEMORY);
        if (parsed != SILT_OK) stats = NULL;
    }
    silt_builder_bytes(columns++, file.path);
    silt_builder_integer(columns++, file.size);
    silt_builder_integer(columns++, file.time_millis);
    append_statistic(columns++, silt_json_get(stats, "numRecords"));
    if (self->has_null_counts) append_statistic(columns++, silt_json_get(stats, "nullCount"));
    if (self->has_bounds) append_statistic(columns++, silt_json_get(stats, "minValues"));
    if (self->has_bounds) append_statistic(columns++, silt_json_get(stats, "maxValues"));
    if (self->metadata->partition_count) TRY(append_partition_values(&file, columns++, err));
    if (self->has_vectors) append_descriptor(columns, file.vector);
    return SILT_OK;
}

/* Deleted rows */

static silt_status prepare_deleted_rows(report_stream *self, silt_error *err) {
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++)
        if (silt_file_list_get(self->list, self->positions[i]).vector)
            self->positions[kept++] = self->positions[i];
    self->count = kept;
    const silt_type *flags = silt_array_type(&self->arena, silt_type_of(SILT_TYPE_BOOLEAN), false);
    TRY_ALLOC(flags);
    silt_field fields[] = {column("location", SILT_TYPE_STRING, false),
                           {"selection_vector", flags}};
    self->stream.schema = struct_of(&self->arena, fields, COUNT_OF(fields));
    return SILT_OK;
}

static silt_status append_deleted_rows(report_stream *self, uint32_t position,
                                       silt_builder *columns, silt_error *err) {
    silt_file_action file = silt_file_list_get(self->list, position);
    int64_t rows;
    TRY(silt_stats_read(&file, self->metadata->schema, NULL, 0, &self->scratch, NULL, &rows, err));
    if (rows < 0 || rows > INT32_MAX)
        return silt_fail(err, SILT_CORRUPT,
                         "the log gives '%.*s' a deletion vector but no usable numRecords; "
                         "recompute the table's statistics",
                         BYTES_ARGS(file.path));
    SCOPED(silt_vector_drop) silt_vector *vector = NULL;
    TRY(silt_vector_load(silt_snapshot_store(self->snapshot), silt_snapshot_root(self->snapshot),
                         file.vector, (uint64_t)rows, &vector, err));
    SCOPED(silt_array_drop)
    silt_array *kept = silt_array_alloc(silt_type_of(SILT_TYPE_BOOLEAN), (size_t)rows);
    TRY_ALLOC(kept);
    silt_bitmap_fill(kept->values, 0, kept->length, true);
    silt_vector_mark(vector, 0, kept->length, kept->values, false);
    silt_builder_range(&columns[1].children[0], kept, 0, kept->length);
    silt_builder_close(&columns[1]);
    return append_location_of(self, &file, &columns[0], err);
}

/* The stream */

static const report_kind KINDS[] = {
    [SILT_REPORT_LOCATIONS] = {SILT_FILES_BARE, BATCH_FILES, prepare_locations, append_location},
    [SILT_REPORT_ACTIONS] = {SILT_FILES_WHOLE, BATCH_FILES, prepare_actions, append_action},
    [SILT_REPORT_PARTITIONS] = {SILT_FILES_BARE, BATCH_FILES, prepare_partitions, append_partition},
    [SILT_REPORT_DELETED_ROWS] = {SILT_FILES_WHOLE, 1, prepare_deleted_rows, append_deleted_rows},
};

static silt_status next_batch(silt_stream *stream, silt_array **batch, silt_error *err) {
    report_stream *self = (report_stream *)stream;
    *batch = NULL;
    if (self->done == self->count) return SILT_OK;
    SCOPED(silt_builder_release) silt_builder rows = {0};
    TRY(silt_builder_init(&rows, stream->schema, err));
    while (self->done < self->count && rows.length < self->kind->batch_files) {
        silt_arena_reset(&self->scratch);
        TRY(self->kind->append(self, self->positions[self->done++], rows.children, err));
        silt_builder_close(&rows);
    }
    return silt_builder_finish(&rows, batch, err);
}

static void close_report(silt_stream *stream) {
    report_stream *self = (report_stream *)stream;
    silt_arena_release(&self->scratch);
    silt_arena_release(&self->arena);
    silt_snapshot_drop(&self->snapshot);
    free(self);
}

silt_status silt_files_report(silt_snapshot *snapshot, silt_file_report report,
                              const uint32_t *positions, size_t count, silt_stream **out,
                              silt_error *err) {
    if ((size_t)report >= COUNT_OF(KINDS))
        return silt_fail(err, SILT_INVALID, "there is no report %d; give a silt_file_report",
                         (int)report);
    report_stream *self = malloc(sizeof *self);
    TRY_ALLOC(self);
    *self = (report_stream){.stream = {.next = next_batch, .close = close_report},
                            .kind = &KINDS[report],
                            .snapshot = silt_snapshot_retain(snapshot),
                            .metadata = silt_snapshot_metadata(snapshot),
                            .count = count};
    SCOPED(silt_stream_drop) silt_stream *stream = &self->stream;
    self->positions = (void *)silt_arena_copy(&self->arena, positions, count * sizeof *positions);
    TRY_ALLOC(self->positions);
    TRY(silt_snapshot_files(snapshot, self->kind->detail, &self->list, err));
    TRY(self->kind->prepare(self, err));
    TRY_ALLOC(stream->schema);
    *out = MOVE(stream);
    return SILT_OK;
}
