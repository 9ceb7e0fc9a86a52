/* Tasks and their results as JSON. */
#include "log/schema_json.h"
#include "table/convert/task.h"

static silt_status fail_damaged(silt_error *err) {
    return silt_fail(err, SILT_CORRUPT,
                     "a conversion task or its result is damaged; use the same version of silt on "
                     "every machine");
}

void silt_inspect_task_write(silt_buffer *out, const silt_inspect_task *task) {
    silt_buffer_byte(out, '{');
    silt_json_put_text(out, "root", task->root);
    silt_json_write_key(out, "files");
    silt_json_write_names(out, task->files.items, task->files.count);
    silt_json_write_key(out, "partitions");
    silt_type_write_json(out, task->partitions);
    silt_json_write_key(out, "schema");
    silt_type_write_json(out, task->schema);
    silt_json_put_boolean(out, "schemaIsMerged", task->schema_is_merged);
    silt_json_put_boolean(out, "readsNanoseconds", task->reads_nanoseconds);
    silt_json_put_integer(out, "statistics", task->statistics);
    silt_json_write_key(out, "configuration");
    silt_properties_write_json(out, task->configuration);
    silt_buffer_byte(out, '}');
}

static silt_status read_struct(const silt_json *json, silt_arena *arena, const silt_type **out,
                               silt_error *err) {
    if (!json) return fail_damaged(err);
    TRY(silt_type_from_json(json, arena, out, err));
    return (*out)->id == SILT_TYPE_STRUCT ? SILT_OK : fail_damaged(err);
}

silt_status silt_inspect_task_read(silt_bytes text, silt_arena *arena, silt_inspect_task *out,
                                   silt_error *err) {
    const silt_json *json;
    TRY(silt_json_parse(text, arena, &json, err));
    const silt_json *files = silt_json_get(json, "files");
    const char *root = silt_json_string(silt_json_get(json, "root"));
    int64_t statistics;
    if (!root || !files || !silt_json_integer(silt_json_get(json, "statistics"), &statistics) ||
        statistics < 0 || statistics > SILT_STATISTICS_NONE)
        return fail_damaged(err);

    const char **names = ARENA_NEW(arena, const char *, silt_json_count(files));
    TRY_ALLOC(names);
    size_t count = 0;
    for (const silt_json *file = files->first; file; file = file->next, count++) {
        names[count] = silt_json_string(file);
        if (!names[count]) return fail_damaged(err);
    }
    *out = (silt_inspect_task){
        .root = root,
        .files = {names, count},
        .schema_is_merged = silt_json_is_true(silt_json_get(json, "schemaIsMerged")),
        .reads_nanoseconds = silt_json_is_true(silt_json_get(json, "readsNanoseconds")),
        .statistics = (silt_convert_statistics)statistics};
    TRY(read_struct(silt_json_get(json, "partitions"), arena, &out->partitions, err));
    TRY(read_struct(silt_json_get(json, "schema"), arena, &out->schema, err));
    return silt_properties_from_json(silt_json_get(json, "configuration"), arena,
                                     &out->configuration, err);
}

void silt_inspected_files_write(silt_buffer *out, const silt_inspected_file *files, size_t count) {
    silt_buffer_byte(out, '[');
    for (size_t i = 0; i < count; i++) {
        silt_buffer_text(out, i ? ",{" : "{");
        silt_json_put_integer(out, "rows", files[i].row_count);
        silt_json_put_text(out, "schema", files[i].schema);
        if (files[i].stats.size) {
            silt_json_write_key(out, "stats");
            silt_json_write_string(out, files[i].stats);
        }
        silt_json_write_key(out, "tags");
        silt_properties_write_json(out, files[i].tags);
        silt_buffer_byte(out, '}');
    }
    silt_buffer_byte(out, ']');
}

/* Copies the text, unless it is NULL or equals `*kept`, which is then shared. */
static bool keep_text(const silt_json *value, silt_arena *arena, const char **kept,
                      const char **out) {
    const char *text = *out = silt_json_string(value);
    if (!text) return true;
    if (!*kept || strcmp(*kept, text) != 0) *kept = silt_arena_text(arena, text);
    return (*out = *kept) != NULL;
}

silt_status silt_inspected_files_read(silt_bytes text, size_t count, silt_arena *arena,
                                      silt_inspected_file *out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const silt_json *json;
    TRY(silt_json_parse(text, &scratch, &json, err));
    if (json->kind != SILT_JSON_ARRAY || silt_json_count(json) != count) return fail_damaged(err);
    const char *last_schema = NULL, *last_stats = NULL, *stats;
    for (const silt_json *file = json->first; file; file = file->next, out++) {
        TRY_ALLOC(keep_text(silt_json_get(file, "schema"), arena, &last_schema, &out->schema) &&
                  keep_text(silt_json_get(file, "stats"), arena, &last_stats, &stats));
        out->stats = silt_bytes_of(stats);
        if (!silt_json_integer(silt_json_get(file, "rows"), &out->row_count) || out->row_count < 0)
            return fail_damaged(err);
        TRY(silt_properties_from_json(silt_json_get(file, "tags"), arena, &out->tags, err));
    }
    return SILT_OK;
}
