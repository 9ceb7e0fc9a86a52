/* Tasks as JSON, for running them on another machine. */
#include "base/limits.h"
#include "table/optimize/task.h"

void silt_optimize_task_write(silt_buffer *out, const silt_optimize_task *task) {
    silt_buffer_byte(out, '{');
    silt_json_put_text(out, "root", task->input.root);
    silt_json_put_integer(out, "outputs", task->output_count);
    silt_json_put_integer(out, "curve", task->curve);
    silt_json_put_text(out, "tag", task->cluster_tag);
    silt_json_write_key(out, "table");
    silt_metadata_write(out, task->input.metadata);
    silt_buffer_text(out, ",\"columns\":[");
    for (size_t i = 0; i < task->column_count; i++) {
        silt_json_write_comma(out);
        silt_buffer_byte(out, '[');
        for (size_t depth = 0; depth < task->columns[i].depth; depth++) {
            silt_json_write_comma(out);
            silt_buffer_integer(out, (int64_t)task->columns[i].steps[depth]);
        }
        silt_buffer_byte(out, ']');
    }
    silt_buffer_text(out, "],\"files\":[");
    for (size_t i = 0; i < task->input.count; i++) {
        silt_file_action file = task->input.files[i];
        file.stats = (silt_bytes){0};
        silt_json_write_comma(out);
        silt_file_action_write(out, &file, task->input.metadata);
    }
    silt_buffer_text(out, "]}");
}

static silt_status not_a_task(silt_error *err) {
    return silt_fail(err, SILT_INVALID,
                     "this is no task of OPTIMIZE; pass the text that planning gave, unchanged");
}

static silt_status read_path(const silt_json *list, const silt_type *type, silt_arena *arena,
                             silt_field_path *out, silt_error *err) {
    size_t *steps = ARENA_NEW(arena, size_t, silt_json_count(list));
    TRY_ALLOC(steps);
    *out = (silt_field_path){steps};
    for (const silt_json *item = silt_json_elements(list); item; item = item->next) {
        int64_t step;
        if (type->id != SILT_TYPE_STRUCT || !silt_json_integer(item, &step) ||
            (uint64_t)step >= type->field_count)
            return not_a_task(err);
        steps[out->depth++] = (size_t)step;
        type = type->fields[step].type;
    }
    return silt_type_is_nested(type) ? not_a_task(err) : SILT_OK;
}

silt_status silt_optimize_task_read(silt_bytes text, silt_arena *arena, silt_optimize_task *out,
                                    silt_error *err) {
    const silt_json *json;
    TRY(silt_json_parse(text, arena, &json, err));
    const silt_json *table = silt_json_get(json, "table"), *files = silt_json_get(json, "files");
    const silt_json *columns = silt_json_get(json, "columns");
    silt_metadata *metadata = ARENA_NEW(arena, silt_metadata, 1);
    silt_file_action *actions = ARENA_NEW(arena, silt_file_action, silt_json_count(files));
    silt_field_path *paths = ARENA_NEW(arena, silt_field_path, silt_json_count(columns));
    TRY_ALLOC(metadata && actions && paths);
    *out = (silt_optimize_task){{silt_json_string(silt_json_get(json, "root")), metadata, actions},
                                .columns = paths,
                                .cluster_tag = silt_json_string(silt_json_get(json, "tag"))};
    int64_t curve;
    if (!out->input.root || !table || !silt_json_elements(files) ||
        !silt_json_integer(silt_json_get(json, "outputs"), &out->output_count) ||
        !silt_json_integer(silt_json_get(json, "curve"), &curve) || out->output_count < 1 ||
        (uint64_t)curve > SILT_CURVE_HILBERT ||
        (curve == SILT_CURVE_NONE) != !silt_json_elements(columns) ||
        silt_json_count(columns) > SILT_MAX_ZORDER_COLUMNS)
        return not_a_task(err);
    out->curve = (silt_curve_kind)curve;
    TRY(silt_metadata_read(table, arena, metadata, err));
    for (const silt_json *path = silt_json_elements(columns); path; path = path->next)
        TRY(read_path(path, metadata->schema, arena, &paths[out->column_count++], err));
    for (const silt_json *file = silt_json_elements(files); file; file = file->next)
        TRY(silt_file_action_read(file, metadata, arena, &actions[out->input.count++], err));
    return SILT_OK;
}
