/* Which files a folder's table is made of. */
#include "base/number_text.h"
#include "log/partition_path.h"
#include "store/location.h"
#include "table/convert/partitions.h"

#define SINK_LOG "_spark_metadata"

/* A streaming sink of Spark's logs the files of each batch that it finished; other files in its
 * folder are debris. Batch N is logged as `N`, or with all before it as `N.compact`. */
typedef struct sink_log {
    silt_store *store;
    const char *root, *folder;
    silt_arena *arena;
    silt_listing files;
} sink_log;

static silt_status fail_sink_log(const char *path, silt_error *err) {
    return silt_fail(err, SILT_CORRUPT,
                     "the streaming log '%s' is damaged; restore it, or remove " SINK_LOG
                     " to take every file in the folder",
                     path);
}

static silt_status add_sink_file(sink_log *log, const char *path, silt_bytes line,
                                 silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const silt_json *entry = NULL;
    silt_status status = silt_json_parse(line, &scratch, &entry, err);
    if (status != SILT_OK) return status == SILT_CORRUPT ? fail_sink_log(path, err) : status;
    const char *uri = silt_json_string(silt_json_get(entry, "path"));
    const char *action = silt_json_string(silt_json_get(entry, "action"));
    silt_entry file = {0};
    if (!uri || !action || strcmp(action, "add") != 0 ||
        !silt_json_integer(silt_json_get(entry, "size"), &file.size) || file.size < 0 ||
        !silt_json_integer(silt_json_get(entry, "modificationTime"), &file.modified_millis))
        return fail_sink_log(path, err);

    const char *location;
    TRY(silt_location_from_uri(log->root, silt_bytes_of(uri), log->arena, &location, err));
    size_t root_size = strlen(log->root);
    if (!silt_starts_with(location, log->root) || location[root_size] != '/')
        return silt_fail(err, SILT_INVALID,
                         "the streaming log '%s' lists '%s', which is outside the folder; move the "
                         "folder back, or remove " SINK_LOG " to take every file in it",
                         path, location);
    file.name = location + root_size + 1;
    silt_listing *files = &log->files;
    TRY_ALLOC(files->entries =
                  silt_arena_grow(log->arena, files->entries, files->count, sizeof file));
    files->entries[files->count++] = file;
    return SILT_OK;
}

static silt_status read_sink_batch(sink_log *log, int64_t batch, bool is_compact, silt_error *err) {
    const char *path = silt_arena_format(log->arena, "%s/%" PRId64 "%s", log->folder, batch,
                                         is_compact ? ".compact" : "");
    TRY_ALLOC(path);
    SCOPED(silt_buffer_release) silt_buffer contents = {0};
    TRY(silt_store_read_all(log->store, path, &contents, err));
    const char *text = silt_buffer_string(&contents);
    if (strcspn(text, "\n") != 2 || !silt_starts_with(text, "v1")) return fail_sink_log(path, err);
    for (text += 2; *text == '\n';) {
        silt_bytes line = {text + 1, strcspn(text + 1, "\n")};
        if (line.size) TRY(add_sink_file(log, path, line, err));
        text = line.data + line.size;
    }
    return text == contents.data + contents.size ? SILT_OK : fail_sink_log(path, err);
}

static silt_status read_sink_log(sink_log *log, silt_listing batches, silt_error *err) {
    int64_t last = -1, last_compact = -1;
    for (size_t i = 0; i < batches.count; i++) {
        const char *name = batches.entries[i].name;
        silt_bytes digits = {name, strspn(name, "0123456789")};
        bool is_compact = strcmp(name + digits.size, ".compact") == 0;
        int64_t batch;
        if ((name[digits.size] && !is_compact) || !silt_integer_parse(digits, &batch)) continue;
        last = MAX(last, batch);
        if (is_compact) last_compact = MAX(last_compact, batch);
    }
    if (last_compact >= 0) TRY(read_sink_batch(log, last_compact, true, err));
    for (int64_t batch = last_compact; batch < last; batch++)
        TRY(read_sink_batch(log, batch + 1, false, err));
    return SILT_OK;
}

static silt_status list_files(silt_store *store, const char *root, silt_arena *arena,
                              silt_listing *out, silt_error *err) {
    sink_log log = {store, root, silt_location_join(arena, root, SINK_LOG), arena};
    TRY_ALLOC(log.folder);
    silt_listing batches;
    TRY(store->ops->list(store, log.folder, NULL, SILT_LIST_NAMES, arena, &batches, err));
    if (batches.count == 0)
        return silt_store_walk(store, root, silt_is_data_name, SILT_LIST_DETAILS, arena, out, err);
    TRY(read_sink_log(&log, batches, err));
    *out = log.files;
    return SILT_OK;
}

silt_status silt_convert_plan_files(const char *root, silt_listing files,
                                    const silt_convert_request *request, silt_arena *arena,
                                    silt_conversion *out, silt_error *err) {
    if (files.count == 0)
        return silt_fail_as(
            err, SILT_NOT_FOUND, "DELTA_EMPTY_DIRECTORY",
            "No file found in the directory: %s. Give the path of a folder; names that start "
            "with _ or . do not count.",
            root);
    const char **names = ARENA_NEW(arena, const char *, files.count);
    silt_file_action *adds = ARENA_NEW(arena, silt_file_action, files.count);
    TRY_ALLOC(names && adds);
    SCOPED(silt_buffer_release) silt_buffer uri = {0};
    for (size_t i = 0; i < files.count; i++) {
        const silt_entry *file = &files.entries[i];
        if (!silt_utf8_is_valid(silt_bytes_of(file->name)))
            return silt_fail(err, SILT_INVALID, "the name of '%s/%s' is not UTF-8; rename it", root,
                             file->name);
        uri.size = 0;
        silt_uri_write_path(&uri, silt_bytes_of(file->name));
        names[i] = file->name;
        adds[i] = (silt_file_action){.kind = SILT_FILE_ADD,
                                     .path = {silt_buffer_copy(&uri, arena), uri.size},
                                     .size = file->size,
                                     .time_millis = file->modified_millis,
                                     .data_change = true};
        TRY_ALLOC(adds[i].path.data);
    }
    *out = (silt_conversion){.root = root, .names = {names, files.count}, .adds = adds};
    return silt_convert_read_partitions(out, request, arena, err);
}

silt_status silt_convert_plan(silt_store *store, const char *root,
                              const silt_convert_request *request, silt_arena *arena,
                              silt_conversion *out, silt_error *err) {
    silt_listing files;
    TRY(list_files(store, root, arena, &files, err));
    return silt_convert_plan_files(root, files, request, arena, out, err);
}
