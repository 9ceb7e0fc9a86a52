#include "table/maintain/describe.h"

#include "log/features.h"
#include "log/history.h"
#include "store/location.h"
#include "table/define/column_paths.h"
#include "table/maintain/report.h"

static void add_names(silt_builder *list, silt_names names) {
    for (size_t i = 0; i < names.count; i++) silt_builder_text(list->children, names.items[i]);
    silt_builder_close(list);
}

static void add_map_entry(silt_builder *map, const char *key, const char *value) {
    silt_builder *entries = map->children;
    silt_builder_text(&entries->children[0], key);
    silt_builder_text(&entries->children[1], value);
    silt_builder_close(entries);
}

static void add_millis(silt_builder *timestamps, int64_t millis) {
    if (millis < 0 || millis > INT64_MAX / 1000)
        silt_builder_null(timestamps);
    else
        silt_builder_integer(timestamps, millis * 1000);
}

static silt_status add_clustering_columns(silt_builder *list, silt_snapshot *snapshot,
                                          silt_arena *scratch, silt_error *err) {
    silt_column_paths columns;
    TRY(silt_clustering_names(snapshot, scratch, &columns, err));
    for (size_t i = 0; i < columns.count; i++) {
        const char *name = silt_column_path_text(columns.items[i], scratch);
        TRY_ALLOC(name);
        silt_builder_text(list->children, name);
    }
    silt_builder_close(list);
    return SILT_OK;
}

silt_status silt_describe_detail(silt_snapshot *snapshot, const char *name, silt_stream **out,
                                 silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const silt_metadata *metadata = silt_snapshot_metadata(snapshot);
    const silt_protocol *protocol = silt_snapshot_protocol(snapshot);
    const silt_file_list *files;
    silt_names features;
    int64_t modified_millis;
    TRY(silt_snapshot_files(snapshot, SILT_FILES_BARE, &files, err));
    TRY(silt_protocol_features(protocol, &scratch, &features, err));
    TRY(silt_snapshot_time(snapshot, &modified_millis, err));
    SCOPED(silt_buffer_release) silt_buffer location = {0};
    silt_uri_write_location(&location, silt_snapshot_root(snapshot));
    TRY_ALLOC(!location.failed);

    SCOPED(silt_report_release) silt_report report = {0};
    TRY(silt_report_start(
        &report,
        "format STRING, id STRING, name STRING, description STRING, location STRING, "
        "createdAt TIMESTAMP, lastModified TIMESTAMP, partitionColumns ARRAY<STRING>, "
        "clusteringColumns ARRAY<STRING>, numFiles BIGINT, sizeInBytes BIGINT, "
        "properties MAP<STRING, STRING>, minReaderVersion INT, minWriterVersion INT, "
        "tableFeatures ARRAY<STRING>",
        err));
    silt_builder *cell = report.rows.children;
    silt_builder_text(cell++, "delta");
    silt_builder_text(cell++, metadata->id);
    silt_builder_text(cell++, name ? name : metadata->name);
    silt_builder_text(cell++, metadata->description);
    silt_builder_bytes(cell++, silt_buffer_bytes(&location));
    add_millis(cell++, metadata->created_millis);
    add_millis(cell++, modified_millis);
    for (size_t i = 0; i < metadata->partition_count; i++)
        silt_builder_text(cell->children, silt_partition_field(metadata, i)->name);
    silt_builder_close(cell++);
    TRY(add_clustering_columns(cell++, snapshot, &scratch, err));
    silt_builder_integer(cell++, (int64_t)silt_file_list_count(files));
    silt_builder_integer(cell++, (int64_t)silt_file_list_total_size(files));
    for (size_t i = 0; i < metadata->configuration.count; i++)
        add_map_entry(cell, metadata->configuration.items[i].key,
                      metadata->configuration.items[i].value);
    silt_builder_close(cell++);
    silt_builder_integer(cell++, protocol->reader_version);
    silt_builder_integer(cell++, protocol->writer_version);
    add_names(cell, features);
    silt_builder_close(&report.rows);
    return silt_report_finish(&report, out, err);
}

/* A string as it is, and anything else as JSON; NULL for a null. */
static const char *text_of(const silt_json *value, silt_buffer *spare) {
    if (!value || value->kind == SILT_JSON_NULL) return NULL;
    if (value->kind == SILT_JSON_STRING) return value->text.data;
    spare->size = 0;
    silt_json_write(spare, value);
    return silt_buffer_string(spare);
}

/* Writers may put anything in commitInfo: what does not suit the column is null. */
static void add_json(silt_builder *cell, const silt_json *value, silt_buffer *spare) {
    const silt_type *type = cell->type;
    silt_json_kind kind = value ? value->kind : SILT_JSON_NULL;
    int64_t number;
    if (type->id == SILT_TYPE_STRING) {
        silt_builder_text(cell, text_of(value, spare));
    } else if (type->id == SILT_TYPE_LONG && silt_json_integer(value, &number)) {
        silt_builder_integer(cell, number);
    } else if (type->id == SILT_TYPE_BOOLEAN &&
               (kind == SILT_JSON_TRUE || kind == SILT_JSON_FALSE)) {
        silt_builder_integer(cell, kind == SILT_JSON_TRUE);
    } else if (type->id == SILT_TYPE_MAP && kind == SILT_JSON_OBJECT) {
        for (const silt_json *member = value->first; member; member = member->next)
            add_map_entry(cell, member->key.data, text_of(member, spare));
        silt_builder_close(cell);
    } else if (type->id == SILT_TYPE_STRUCT && kind == SILT_JSON_OBJECT) {
        for (size_t i = 0; i < type->field_count; i++)
            add_json(&cell->children[i], silt_json_get(value, type->fields[i].name), spare);
        silt_builder_close(cell);
    } else {
        silt_builder_null(cell);
    }
}

silt_status silt_describe_history(silt_snapshot *snapshot, int64_t limit, silt_stream **out,
                                  silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const silt_commit *commits = NULL;
    size_t count = 0;
    int64_t first = limit <= 0 ? 0 : MAX(0, silt_snapshot_version(snapshot) - (limit - 1));
    if (limit != 0) TRY(silt_history_read(snapshot, first, &scratch, &commits, &count, err));

    SCOPED(silt_report_release) silt_report report = {0};
    TRY(silt_report_start(
        &report,
        "version BIGINT, timestamp TIMESTAMP, userId STRING, userName STRING, operation STRING, "
        "operationParameters MAP<STRING, STRING>, job STRUCT<jobId: STRING, jobName: STRING, "
        "jobRunId: STRING, runId: STRING, jobOwnerId: STRING, triggerType: STRING>, "
        "notebook STRUCT<notebookId: STRING>, clusterId STRING, readVersion BIGINT, "
        "isolationLevel STRING, isBlindAppend BOOLEAN, operationMetrics MAP<STRING, STRING>, "
        "userMetadata STRING, engineInfo STRING",
        err));
    const silt_type *schema = report.rows.type;
    SCOPED(silt_buffer_release) silt_buffer spare = {0};
    for (size_t i = 0; i < count; i++) {
        silt_builder *cells = report.rows.children;
        silt_builder_integer(&cells[0], commits[i].version);
        add_millis(&cells[1], commits[i].time_millis);
        for (size_t column = 2; column < schema->field_count; column++)
            add_json(&cells[column], silt_json_get(commits[i].info, schema->fields[column].name),
                     &spare);
        silt_builder_close(&report.rows);
    }
    TRY_ALLOC(!spare.failed);
    return silt_report_finish(&report, out, err);
}
