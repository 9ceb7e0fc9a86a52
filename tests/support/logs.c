#include "support/logs.h"

#include "log/checkpoint.h"

#include <stdio.h>

const char *logs_json(fixture *f, const char *text) {
    char *json = silt_arena_text(&f->arena, text);
    for (char *quote = json; (quote = strchr(quote, '\''));) *quote = '"';
    return json;
}

const char *logs_metadata(fixture *f, const char *fields, const char *partition_columns,
                          const char *configuration) {
    SCOPED(silt_buffer_release) silt_buffer schema = {0};
    const char *text = silt_arena_format(&f->arena, "{'type':'struct','fields':[%s]}", fields);
    silt_json_write_string(&schema, silt_bytes_of(logs_json(f, text)));
    return silt_arena_format(
        &f->arena,
        "{'metaData':{'id':'table','format':{'provider':'parquet','options':{}},"
        "'schemaString':%s,'partitionColumns':[%s],'configuration':{%s}}}\n",
        silt_buffer_string(&schema), partition_columns, configuration);
}

const char *logs_name(fixture *f, int version, const char *ending) {
    return silt_arena_format(&f->arena, "_delta_log/%020d%s", version, ending);
}

void logs_commit(fixture *f, int version, const char *format, ...) {
    SCOPED(silt_malloc_drop) char *lines = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&lines, format, arguments);
    va_end(arguments);
    assert_true(size >= 0);
    fixture_put(f, logs_name(f, version, ".json"), logs_json(f, lines));
}

void logs_create(fixture *f, const char *lines) {
    logs_commit(f, 0, PROTOCOL(1, 2) "%s%s", logs_metadata(f, ID_FIELD(""), "", ""), lines);
}

void logs_remove(fixture *f, int version, const char *ending) {
    assert_int_equal(remove(fixture_path(f, logs_name(f, version, ending))), 0);
}

static silt_status open_version(fixture *f, int version, silt_snapshot **out) {
    silt_as_of as_of = {version < 0 ? SILT_LATEST : SILT_AT_VERSION, version};
    return silt_snapshot_open(f->store, f->folder, as_of, out, &f->error);
}

silt_snapshot *logs_open(fixture *f, int version) {
    silt_snapshot *snapshot = NULL;
    assert_ok(open_version(f, version, &snapshot));
    return snapshot;
}

const char *logs_list(fixture *f, silt_snapshot *snapshot, silt_file_detail detail) {
    const silt_file_list *list;
    assert_ok(silt_snapshot_files(snapshot, detail, &list, &f->error));
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    size_t width = silt_snapshot_metadata(snapshot)->partition_count;
    for (size_t i = 0; i < silt_file_list_count(list); i++) {
        silt_file_action file = silt_file_list_get(list, i);
        silt_buffer_format(&text, "%s%.*s", i ? " " : "", BYTES_ARGS(file.path));
        for (size_t n = 0; n < width; n++) {
            silt_bytes value =
                file.partition_values[n].data ? file.partition_values[n] : silt_bytes_of("null");
            silt_buffer_format(&text, "%s%.*s%s", n ? "," : "[", BYTES_ARGS(value),
                               n + 1 == width ? "]" : "");
        }
        if (file.vector) silt_buffer_format(&text, "+%.*s", BYTES_ARGS(file.vector->path_or_data));
    }
    return silt_buffer_copy(&text, &f->arena);
}

const char *logs_files(fixture *f, int version) {
    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = logs_open(f, version);
    return logs_list(f, snapshot, SILT_FILES_BARE);
}

silt_status logs_try(fixture *f, int version) {
    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = NULL;
    const silt_file_list *list;
    TRY(open_version(f, version, &snapshot));
    return silt_snapshot_files(snapshot, SILT_FILES_WHOLE, &list, &f->error);
}

void logs_checkpoint(fixture *f, int version) {
    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = logs_open(f, version);
    assert_ok(silt_checkpoint_write(snapshot, &f->error));
}
