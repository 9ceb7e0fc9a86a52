#include "api/arguments.h"
#include "base/number_text.h"
#include "column/arrow.h"
#include "table/convert/parquet_export.h"
#include "table/define/create.h"
#include "table/maintain/external_files.h"

#include <silt/write.h>

static const silt_save_mode SAVE_MODES[] = {[SILT_MODE_ERROR] = SILT_SAVE_ERROR,
                                            [SILT_MODE_APPEND] = SILT_SAVE_APPEND,
                                            [SILT_MODE_OVERWRITE] = SILT_SAVE_OVERWRITE,
                                            [SILT_MODE_IGNORE] = SILT_SAVE_IGNORE};
static const silt_compression CODECS[] = {[SILT_WRITE_SNAPPY] = SILT_COMPRESSION_SNAPPY,
                                          [SILT_WRITE_ZSTD] = SILT_COMPRESSION_ZSTD,
                                          [SILT_WRITE_UNCOMPRESSED] = SILT_COMPRESSION_NONE};

static silt_status read_apps(const char *const *list, silt_arena *arena, silt_commit_extras *out,
                             silt_error *err) {
    silt_properties pairs;
    TRY(silt_properties_from_list(list, arena, &pairs, err));
    silt_app_version *apps = ARENA_NEW(arena, silt_app_version, pairs.count);
    TRY_ALLOC(out->apps = apps);
    for (size_t i = 0; i < pairs.count; i++) {
        apps[i].app_id = pairs.items[i].key;
        if (!silt_integer_parse(silt_bytes_of(pairs.items[i].value), &apps[i].version))
            return silt_fail(err, SILT_INVALID,
                             "the version '%s' of the application '%s' is not a 64-bit integer",
                             pairs.items[i].value, apps[i].app_id);
    }
    out->app_count = pairs.count;
    return SILT_OK;
}

silt_status silt_write_request_read(const silt_write_options *given, silt_arena *arena,
                                    silt_write_request *out, silt_error *err) {
    if ((size_t)given->mode >= COUNT_OF(SAVE_MODES) || (size_t)given->codec >= COUNT_OF(CODECS))
        return silt_fail(err, SILT_INVALID,
                         "the mode or the codec is unknown; give those of silt/write.h");
    if (given->target_file_size < 0)
        return silt_fail(err, SILT_INVALID, "the target file size is negative; give 0 or more");
    *out = (silt_write_request){
        .mode = SAVE_MODES[given->mode],
        .schema_action = given->overwrite_schema ? SILT_OVERWRITE_SCHEMA
                         : given->merge_schema   ? SILT_MERGE_SCHEMA
                                                 : SILT_KEEP_SCHEMA,
        .name = given->name,
        .description = given->description,
        .files = {.parquet = {CODECS[given->codec], given->codec_level},
                  .target_file_size = given->target_file_size,
                  .progress = given->progress},
        .extras = {.user_metadata = given->user_metadata,
                   .custom_json = given->commit_info,
                   .always_cleans_log = given->always_clean_log,
                   .never_cleans_log = given->never_clean_log,
                   .skip_checkpoint = given->skip_checkpoint},
    };
    out->replaces_partitions = given->replace_partitions;
    if (given->replace_where)
        TRY(silt_expr_parse(given->replace_where, silt_dialect_of(given->deltalake_dialect), arena,
                            &out->replace_where, err));
    if (given->partition_by) {
        silt_names *columns = ARENA_NEW(arena, silt_names, 1);
        TRY_ALLOC(columns);
        *columns = silt_names_from_list(given->partition_by);
        out->partition_by = columns;
    }
    TRY(read_apps(given->app_transactions, arena, &out->extras, err));
    TRY(silt_properties_from_list(given->properties, arena, &out->properties, err));
    return silt_zone_from_name(given->time_zone, &out->files.zone, err);
}

void silt_write_target_release(silt_write_target *target) {
    silt_snapshot_drop(&target->base);
    silt_store_drop(&target->store);
    silt_arena_release(&target->arena);
}

silt_status silt_write_target_open(silt_table *table, const char *path,
                                   const silt_write_options *given, silt_write_target *out,
                                   silt_error *err) {
    TRY(silt_write_request_read(given, &out->arena, &out->request, err));
    if (table) {
        out->store = silt_store_retain(silt_snapshot_store(table->snapshot));
        out->root = table->info.location;
        out->base = silt_snapshot_retain(table->snapshot);
        return SILT_OK;
    }
    TRY(silt_store_open(path, given->storage, &out->arena, &out->store, &out->root, err));
    return silt_snapshot_find(out->store, out->root, &out->base, err);
}

static silt_status write_rows(silt_table *table, const char *path, struct ArrowArrayStream *from,
                              const silt_write_options *options, int64_t *version,
                              silt_error *err) {
    SCOPED(silt_arrow_stream_release) struct ArrowArrayStream *unread = from;
    READ_OPTIONS(silt_write_options, given, options);
    SCOPED(silt_write_target_release) silt_write_target target = {0};
    TRY(silt_write_target_open(table, path, &given, &target, err));
    SCOPED(silt_stream_drop) silt_stream *rows = NULL;
    silt_import_options import = {.truncate_timestamps = given.truncate_timestamps};
    TRY(silt_stream_import(MOVE(unread), &import, &rows, err));
    return silt_write_table(target.store, target.root, target.base, rows, &target.request, version,
                            err);
}

static silt_status commit_files(silt_table *table, const char *path, const char *schema,
                                const char *actions, const silt_write_options *options,
                                int64_t *version, silt_error *err) {
    READ_OPTIONS(silt_write_options, given, options);
    SCOPED(silt_write_target_release) silt_write_target target = {0};
    const silt_type *columns;
    TRY(silt_schema_from_text(schema, &target.arena, &columns, err));
    TRY(silt_write_target_open(table, path, &given, &target, err));
    return silt_commit_external_files(target.store, target.root, target.base, columns,
                                      silt_bytes_of(actions), &target.request, version, err);
}

silt_status silt_write(const char *path, struct ArrowArrayStream *rows,
                       const silt_write_options *options, int64_t *version, silt_error *err) {
    return write_rows(NULL, path, rows, options, version, err);
}

silt_status silt_table_write(silt_table *table, struct ArrowArrayStream *rows,
                             const silt_write_options *options, int64_t *version, silt_error *err) {
    return write_rows(table, NULL, rows, options, version, err);
}

silt_status silt_commit_files(const char *path, const char *schema, const char *actions,
                              const silt_write_options *options, int64_t *version,
                              silt_error *err) {
    return commit_files(NULL, path, schema, actions, options, version, err);
}

silt_status silt_table_commit_files(silt_table *table, const char *schema, const char *actions,
                                    const silt_write_options *options, int64_t *version,
                                    silt_error *err) {
    return commit_files(table, NULL, schema, actions, options, version, err);
}

static bool is_only_about_files(const silt_write_options *given) {
    silt_write_options allowed = {.struct_size = given->struct_size,
                                  .partition_by = given->partition_by,
                                  .time_zone = given->time_zone,
                                  .target_file_size = given->target_file_size,
                                  .progress = given->progress,
                                  .mode = given->mode,
                                  .codec = given->codec,
                                  .codec_level = given->codec_level,
                                  .truncate_timestamps = given->truncate_timestamps,
                                  .storage = given->storage};
    return memcmp(&allowed, given, sizeof allowed) == 0;
}

silt_status silt_write_parquet(const char *path, struct ArrowArrayStream *rows,
                               const silt_write_options *options, silt_error *err) {
    SCOPED(silt_arrow_stream_release) struct ArrowArrayStream *unread = rows;
    READ_OPTIONS(silt_write_options, given, options);
    if (!is_only_about_files(&given))
        return silt_fail(err, SILT_INVALID,
                         "an option is about tables or commits, which plain Parquet lacks; leave "
                         "it out, or write a Delta table");
    SCOPED(silt_write_target_release) silt_write_target target = {0};
    TRY(silt_write_request_read(&given, &target.arena, &target.request, err));
    TRY(silt_store_open(path, given.storage, &target.arena, &target.store, &target.root, err));
    SCOPED(silt_stream_drop) silt_stream *imported = NULL;
    silt_import_options import = {.truncate_timestamps = given.truncate_timestamps};
    TRY(silt_stream_import(MOVE(unread), &import, &imported, err));
    return silt_parquet_export(target.store, target.root, imported, &target.request, err);
}

silt_status silt_create(const char *path, const char *schema, const silt_write_options *options,
                        silt_error *err) {
    static const silt_create_mode MODES[] = {[SILT_MODE_ERROR] = SILT_CREATE_NEW,
                                             [SILT_MODE_OVERWRITE] = SILT_CREATE_OR_REPLACE,
                                             [SILT_MODE_IGNORE] = SILT_CREATE_IGNORE};
    READ_WRITE_OPTIONS(given, write, arena, options);
    if (given.mode == SILT_MODE_APPEND)
        return silt_fail(err, SILT_INVALID,
                         "creating a table has no mode append; give error, overwrite or ignore");
    silt_create_request request = {
        .mode = MODES[given.mode],
        .definition = {.partition_by = silt_names_from_list(given.partition_by),
                       .properties = write.properties,
                       .name = write.name,
                       .description = write.description},
        .files = write.files,
        .extras = write.extras,
    };
    TRY(silt_schema_from_text(schema, &arena, &request.definition.schema, err));

    SCOPED(silt_store_drop) silt_store *store = NULL;
    const char *root;
    silt_creation creation;
    TRY(silt_store_open(path, given.storage, &arena, &store, &root, err));
    return silt_create_table(store, root, &request, &arena, &creation, err);
}
