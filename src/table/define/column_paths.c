#include "table/define/column_paths.h"

#include "log/clustering.h"

silt_status silt_column_path_resolve(const silt_type *schema, silt_names names, silt_arena *arena,
                                     silt_field_path *out, silt_error *err) {
    size_t *steps = ARENA_NEW(arena, size_t, names.count);
    TRY_ALLOC(steps);
    *out = (silt_field_path){steps, 0};
    for (const silt_type *type = schema; out->depth < names.count && type->id == SILT_TYPE_STRUCT;
         type = type->fields[steps[out->depth++]].type)
        TRY(silt_type_resolve(type, names.items[out->depth], &steps[out->depth], err));
    return SILT_OK;
}

const char *silt_column_path_text(silt_names path, silt_arena *arena) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    for (size_t i = 0; i < path.count; i++) {
        if (i) silt_buffer_byte(&text, '.');
        silt_quote_name_if_needed(&text, path.items[i]);
    }
    return silt_buffer_copy(&text, arena);
}

silt_status silt_column_paths_write_json(silt_buffer *out, silt_column_paths paths,
                                         silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const char **texts = ARENA_NEW(&scratch, const char *, paths.count);
    TRY_ALLOC(texts);
    for (size_t i = 0; i < paths.count; i++)
        TRY_ALLOC(texts[i] = silt_column_path_text(paths.items[i], &scratch));
    silt_json_write_names(out, texts, paths.count);
    return SILT_OK;
}

silt_array *silt_batch_field(const silt_array *batch, silt_field_path path) {
    silt_array *values = silt_array_retain(batch);
    for (size_t depth = 0; values && depth < path.depth; depth++) {
        SCOPED(silt_array_drop) silt_array *parent = values;
        values = silt_array_field(parent, path.steps[depth]);
    }
    return values;
}

silt_status silt_fields_project(const silt_type *schema, const silt_field_path *fields,
                                size_t count, silt_arena *arena, silt_names *names,
                                const silt_field_path **projected, silt_error *err) {
    const char **items = ARENA_NEW(arena, const char *, count);
    silt_field_path *paths = ARENA_NEW(arena, silt_field_path, count);
    size_t *successors = ARENA_NEW(arena, size_t, schema->field_count); /* A place plus one. */
    TRY_ALLOC(items && paths && successors);
    *names = (silt_names){items};
    for (size_t i = 0; i < count; i++) {
        size_t *steps =
            (size_t *)silt_arena_copy(arena, fields[i].steps, fields[i].depth * sizeof *steps);
        TRY_ALLOC(steps);
        if (!successors[*steps]) {
            items[names->count++] = schema->fields[*steps].name;
            successors[*steps] = names->count;
        }
        *steps = successors[*steps] - 1;
        paths[i] = (silt_field_path){steps, fields[i].depth};
    }
    *projected = paths;
    return SILT_OK;
}

silt_status silt_clustering_names(silt_snapshot *snapshot, silt_arena *arena,
                                  silt_column_paths *out, silt_error *err) {
    const silt_field_path *columns;
    TRY(silt_clustering_columns(snapshot, arena, &columns, &out->count, err));
    silt_names *paths = ARENA_NEW(arena, silt_names, out->count);
    TRY_ALLOC(out->items = paths);
    for (size_t i = 0; i < out->count; i++) {
        const char **names = ARENA_NEW(arena, const char *, columns[i].depth);
        TRY_ALLOC(names);
        const silt_type *type = silt_snapshot_metadata(snapshot)->schema;
        for (size_t step = 0; step < columns[i].depth; step++) {
            const silt_field *field = &type->fields[columns[i].steps[step]];
            names[step] = field->name;
            type = field->type;
        }
        paths[i] = (silt_names){names, columns[i].depth};
    }
    return SILT_OK;
}

silt_status silt_cluster_by_names(silt_transaction *transaction, silt_column_paths columns,
                                  silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const silt_type *schema = silt_transaction_metadata(transaction)->schema;
    silt_field_path *paths = ARENA_NEW(&scratch, silt_field_path, columns.count);
    TRY_ALLOC(paths);
    for (size_t i = 0; i < columns.count; i++) {
        silt_names names = columns.items[i];
        TRY(silt_column_path_resolve(schema, names, &scratch, &paths[i], err));
        if (paths[i].depth < names.count)
            return silt_fail_as(err, SILT_INVALID, "INVALID_FIELD_NAME",
                                "cannot cluster by a part of `%s`, which is not a struct; choose "
                                "a column, or a field of a struct",
                                names.items[paths[i].depth - 1]);
    }
    return silt_transaction_cluster_by(transaction, paths, columns.count, err);
}
