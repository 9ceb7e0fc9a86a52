#include "table/convert/stats.h"

#include "log/stats.h"
#include "parquet/write.h"

enum { DECODED_ROWS = 32768 };

/* One indexed column of one file, and the bounds of the rows seen so far. */
typedef struct leaf {
    const silt_parquet_file *file;
    const silt_type *schema, *type;
    silt_field_path path;
    silt_arena *scratch;
    silt_bounds bounds;
    bool has_rows;
} leaf;

static void add_bounds(leaf *l, const silt_bounds *part) {
    if (l->has_rows)
        silt_bounds_merge(&l->bounds, part, l->type);
    else
        l->bounds = *part;
    l->has_rows = true;
}

/* The struct `type` with nothing but the way to one leaf, so that no sibling is read. */
static const silt_type *only_path(const silt_type *type, silt_field_path path, silt_arena *arena) {
    if (path.depth == 0) return type;
    silt_field *field = ARENA_NEW(arena, silt_field, 1);
    if (!field) return NULL;
    *field = type->fields[path.steps[0]];
    field->type = only_path(field->type, (silt_field_path){path.steps + 1, path.depth - 1}, arena);
    return field->type ? silt_struct_type(arena, field, 1) : NULL;
}

static silt_status add_decoded_rows(leaf *l, silt_parquet_reader *reader, size_t first,
                                    size_t count, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *values = NULL;
    TRY(silt_parquet_read(reader, first, count, NULL, &values, err));
    for (size_t depth = 1; depth < l->path.depth; depth++) {
        SCOPED(silt_array_drop) silt_array *parent = values;
        TRY_ALLOC(values = silt_array_field(parent, 0));
    }
    silt_bounds part;
    TRY(silt_array_bounds(values, l->scratch, &part, err));
    add_bounds(l, &part);
    return SILT_OK;
}

static silt_status decode_group(leaf *l, size_t group, silt_error *err) {
    const silt_type *wanted = only_path(l->schema, l->path, l->scratch);
    TRY_ALLOC(wanted);
    const silt_parquet_column *whole;
    TRY(silt_parquet_resolve(l->file, wanted, SILT_MATCH_PHYSICAL_NAME, l->scratch, &whole, err));
    SCOPED(silt_parquet_reader_drop) silt_parquet_reader *reader = NULL;
    TRY(silt_parquet_reader_open(silt_parquet_field(whole, 0), group, false, &reader, err));
    size_t rows = silt_parquet_group_rows(l->file, group);
    for (size_t first = 0; first < rows; first += DECODED_ROWS)
        TRY(add_decoded_rows(l, reader, first, MIN(rows - first, DECODED_ROWS), err));
    return SILT_OK;
}

static bool lacks_bounds(const silt_bounds *bounds, const silt_type *type) {
    bool is_all_null = bounds->null_count >= 0 && bounds->null_count == bounds->row_count;
    return silt_stats_has_bounds(type) && !bounds->has_min && !bounds->has_max && !is_all_null;
}

static silt_status find_bounds(leaf *l, const silt_parquet_column *column, bool may_decode,
                               silt_error *err) {
    for (size_t depth = 0; depth < l->path.depth; depth++)
        column = silt_parquet_field(column, l->path.steps[depth]);
    for (size_t group = 0; group < silt_parquet_group_count(l->file); group++) {
        if (silt_parquet_group_rows(l->file, group) == 0) continue;
        silt_bounds part = silt_parquet_group_bounds(column, group, l->scratch);
        if (may_decode && lacks_bounds(&part, l->type)) {
            TRY(decode_group(l, group, err));
            continue;
        }
        /* Footers give a zero the sign that widens the range, and the log must be exact. */
        if (silt_type_is_floating(l->type)) {
            part.has_min = part.has_min && part.min.real != 0;
            part.has_max = part.has_max && part.max.real != 0;
        }
        add_bounds(l, &part);
    }
    return SILT_OK;
}

silt_status silt_convert_file_stats(const silt_parquet_file *file, int64_t row_count,
                                    const silt_stats_request *request, silt_arena *scratch,
                                    silt_arena *arena, silt_file_action *action, silt_error *err) {
    const silt_type *schema = request->metadata.schema;
    const silt_parquet_column *whole;
    TRY(silt_parquet_resolve(file, schema, SILT_MATCH_PHYSICAL_NAME, scratch, &whole, err));
    silt_bounds *bounds = ARENA_NEW(scratch, silt_bounds, request->column_count);
    TRY_ALLOC(bounds);
    for (size_t i = 0; i < request->column_count; i++) {
        silt_field_path path = request->columns[i];
        leaf l = {file, schema,  silt_field_at(schema, path)->type,
                  path, scratch, SILT_BOUNDS_UNKNOWN};
        TRY(find_bounds(&l, whole, request->may_decode, err));
        bounds[i] = l.bounds;
    }
    return silt_stats_write(&request->metadata, request->columns, bounds, request->column_count,
                            row_count, arena, action, err);
}
