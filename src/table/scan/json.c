/* Scans and their tasks as JSON, for running them on another machine. */
#include "base/zone.h"
#include "table/scan/spec.h"

void silt_scan_spec_write(silt_buffer *out, const silt_scan_spec *spec) {
    silt_buffer_byte(out, '{');
    silt_json_put_text(out, "root", spec->root);
    silt_json_put_text(out, "where", spec->where_sql);
    silt_json_put_text(out, "zone", silt_zone_name(spec->zone));
    silt_json_put_integer(out, "now", spec->now_micros);
    silt_json_put_integer(out, "changes", spec->has_changes);
    silt_json_put_boolean(out, "positions", spec->has_positions);
    if (spec->limit <= INT64_MAX) silt_json_put_integer(out, "limit", (int64_t)spec->limit);
    silt_json_write_key(out, "table");
    silt_metadata_write(out, spec->metadata);
    silt_json_write_key(out, "qualifiers");
    silt_json_write_names(out, spec->qualifiers.items, spec->qualifiers.count);
    silt_buffer_text(out, ",\"columns\":[");
    for (size_t i = 0; i < spec->output_count; i++) {
        if (i > 0) silt_buffer_byte(out, ',');
        silt_json_write_string(out, silt_bytes_of(spec->output->fields[i].name));
    }
    silt_buffer_text(out, "]}");
}

static silt_status not_ours(const char *what, silt_error *err) {
    return silt_fail(err, SILT_INVALID,
                     "this is no %s; pass the text that planning gave, unchanged", what);
}

static silt_status read_names(const silt_json *list, silt_arena *arena, silt_names *out,
                              silt_error *err) {
    const char **items = ARENA_NEW(arena, const char *, silt_json_count(list));
    TRY_ALLOC(items);
    *out = (silt_names){items};
    if (!list) return not_ours("scan", err);
    for (const silt_json *name = list->first; name; name = name->next)
        if (!(items[out->count++] = silt_json_string(name))) return not_ours("scan", err);
    return SILT_OK;
}

silt_status silt_scan_spec_read(silt_bytes text, silt_arena *arena, const silt_scan_spec **out,
                                silt_error *err) {
    const silt_json *json;
    TRY(silt_json_parse(text, arena, &json, err));
    const char *root = silt_json_string(silt_json_get(json, "root"));
    const char *zone = silt_json_string(silt_json_get(json, "zone"));
    const char *where = silt_json_string(silt_json_get(json, "where"));
    const silt_json *table = silt_json_get(json, "table");
    silt_names columns;
    silt_scan_request request = {.columns = &columns};
    int64_t has_changes, limit = 0;
    if (!root || !zone || !table ||
        !silt_json_integer(silt_json_get(json, "now"), &request.now_micros) ||
        !silt_json_integer(silt_json_get(json, "changes"), &has_changes))
        return not_ours("scan", err);
    request.has_limit = silt_json_integer(silt_json_get(json, "limit"), &limit);
    request.limit = (uint64_t)limit;
    request.with_positions = silt_json_is_true(silt_json_get(json, "positions"));
    silt_metadata *metadata = ARENA_NEW(arena, silt_metadata, 1);
    TRY_ALLOC(metadata);
    TRY(silt_metadata_read(table, arena, metadata, err));
    TRY(silt_zone_find(silt_bytes_of(zone), &request.zone, err));
    TRY(read_names(silt_json_get(json, "columns"), arena, &columns, err));
    TRY(read_names(silt_json_get(json, "qualifiers"), arena, &request.qualifiers, err));
    if (where) TRY(silt_expr_parse(where, SILT_DIALECT_SPARK, arena, &request.where, err));
    return silt_scan_spec_make(root, metadata, has_changes != 0, &request, arena, out, err);
}

void silt_scan_task_write(silt_buffer *out, const silt_scan_spec *spec,
                          const silt_scan_task *task) {
    silt_file_action file = task->file;
    file.kind = SILT_FILE_ADD;
    file.size = MAX(file.size, 0);
    /* Statistics would be most of the text, and only a file that gets a vector needs them again. */
    if (!spec->has_positions) file.stats = (silt_bytes){0};
    silt_buffer_text(out, "{\"file\":");
    silt_file_action_write(out, &file, spec->metadata);
    if (task->only) {
        file.vector = task->only;
        silt_json_write_key(out, "only");
        silt_file_action_write(out, &file, spec->metadata);
    }
    if (task->parts) {
        silt_json_put_integer(out, "part", task->part);
        silt_json_put_integer(out, "parts", task->parts);
    }
    if (spec->has_changes) {
        silt_json_put_text(out, "change", task->change_type);
        silt_json_put_integer(out, "version", task->commit_version);
        silt_json_put_integer(out, "time", task->commit_millis);
    }
    silt_buffer_byte(out, '}');
}

silt_status silt_scan_task_read(silt_bytes text, const silt_scan_spec *spec, silt_arena *arena,
                                silt_scan_task *out, silt_error *err) {
    const silt_json *json;
    TRY(silt_json_parse(text, arena, &json, err));
    const silt_json *file = silt_json_get(json, "file"), *only = silt_json_get(json, "only");
    *out = (silt_scan_task){.change_type = silt_json_string(silt_json_get(json, "change"))};
    bool has_commit = silt_json_integer(silt_json_get(json, "version"), &out->commit_version) &&
                      silt_json_integer(silt_json_get(json, "time"), &out->commit_millis);
    if (!file || has_commit != spec->has_changes) return not_ours("task of this scan", err);
    if (silt_json_integer(silt_json_get(json, "parts"), &out->parts) &&
        !silt_json_integer(silt_json_get(json, "part"), &out->part))
        return not_ours("task of this scan", err);
    if (only) {
        TRY(silt_file_action_read(only, spec->metadata, arena, &out->file, err));
        out->only = out->file.vector;
    }
    return silt_file_action_read(file, spec->metadata, arena, &out->file, err);
}
