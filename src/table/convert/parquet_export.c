#include "table/convert/parquet_export.h"

#include "base/system.h"
#include "log/definition.h"
#include "log/segment.h"
#include "store/local.h"
#include "store/location.h"

#define SUCCESS_MARK "_SUCCESS"

typedef struct export_job {
    silt_store *store;
    const char *root;
    silt_arena arena;
    const char **written; /* Locations, sorted. */
    size_t written_count;
} export_job;

static void release_job(export_job *job) { silt_arena_release(&job->arena); }

typedef struct folder_state {
    bool exists, is_marked;
} folder_state;

static silt_status inspect(export_job *job, folder_state *out, silt_error *err) {
    silt_store *store = job->store;
    silt_entry entry = {.is_folder = true};
    silt_error caught;
    silt_status status = store->ops->stat(store, job->root, &entry, &caught);
    if (status != SILT_OK && status != SILT_NOT_FOUND) return silt_error_forward(&caught, err);
    if (status == SILT_OK && !entry.is_folder)
        return silt_fail_as(err, SILT_EXISTS, "PATH_ALREADY_EXISTS",
                            "'%s' is a file; name a folder to write to", job->root);
    silt_listing listing;
    TRY(store->ops->list(store, job->root, NULL, SILT_LIST_NAMES, &job->arena, &listing, err));
    *out = (folder_state){.exists = status == SILT_OK || listing.count > 0};
    for (size_t i = 0; i < listing.count; i++)
        out->is_marked |= strcmp(listing.entries[i].name, SUCCESS_MARK) == 0;
    return SILT_OK;
}

/* A table would not see added files, and an overwrite would destroy it with its history. */
static silt_status check_no_table(export_job *job, bool at_any_depth, silt_error *err) {
    silt_store *store = job->store;
    silt_listing all;
    TRY(at_any_depth
            ? silt_store_walk(store, job->root, NULL, SILT_LIST_NAMES, &job->arena, &all, err)
            : store->ops->list(store, job->root, NULL, SILT_LIST_NAMES, &job->arena, &all, err));
    for (size_t i = 0; i < all.count; i++) {
        const char *name = all.entries[i].name, *log = strstr(name, SILT_LOG_FOLDER);
        if (!log || (log != name && log[-1] != '/')) continue;
        const char *rest = log + strlen(SILT_LOG_FOLDER);
        if (*rest == '/' || !*rest)
            return silt_fail_as(err, SILT_INVALID, "DELTA_INVALID_FORMAT",
                                "'%s' holds a Delta table's '%.*s'; write in the format delta, or "
                                "to another folder",
                                job->root, (int)(rest - name), name);
    }
    return SILT_OK;
}

/* Without rows, only a file can tell readers the columns. */
static silt_status write_empty_file(export_job *job, const silt_type *schema,
                                    const silt_parquet_options *options, silt_error *err) {
    char uuid[SILT_UUID_SIZE];
    TRY(silt_uuid_new(uuid, err));
    const char *location =
        silt_arena_format(&job->arena, "%s/part-00000-%s-c000%s.parquet", job->root, uuid,
                          silt_compression_extension(options->compression));
    TRY_ALLOC(location);
    const silt_parquet_layout *layout;
    silt_parquet_summary summary;
    SCOPED(silt_parquet_writer_drop) silt_parquet_writer *writer = NULL;
    TRY(silt_parquet_layout_new(schema, options, &job->arena, &layout, err));
    job->written[job->written_count++] = location;
    TRY(silt_parquet_writer_start(job->store, location, SILT_PUT_FRESH, layout, &writer, err));
    return silt_parquet_writer_finish(writer, &job->arena, &summary, err);
}

static silt_status write_files(export_job *job, const silt_metadata *metadata, silt_stream *rows,
                               const silt_file_options *options, silt_error *err) {
    silt_written_files files;
    TRY(silt_write_data(job->store, job->root, metadata, rows, options, &job->arena, &files, err));
    TRY_ALLOC(job->written = ARENA_NEW(&job->arena, const char *, files.count + 1));
    for (; job->written_count < files.count; job->written_count++)
        TRY(silt_location_from_uri(job->root, files.adds[job->written_count].path, &job->arena,
                                   &job->written[job->written_count], err));
    if (files.count == 0 && metadata->partition_count == 0)
        TRY(write_empty_file(job, metadata->schema, &options->parquet, err));
    silt_texts_sort(job->written, job->written_count);
    silt_names written = {job->written, job->written_count};
    return silt_store_sync_names(job->store, job->root, written, err);
}

/* Whether a new file's location begins with `prefix`. */
static bool is_written(const export_job *job, const char *prefix) {
    size_t low = 0, high = job->written_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(job->written[middle], prefix) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < job->written_count && strncmp(job->written[low], prefix, strlen(prefix)) == 0;
}

/* Enters only folders that got a new file, so it goes no deeper than the partitioning, and follows
 * no link that the write did not. */
static silt_status remove_old(const export_job *job, const char *folder, silt_error *err) {
    silt_store *store = job->store;
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_listing listing;
    TRY(store->ops->list(store, folder, NULL, SILT_LIST_NAMES, &arena, &listing, err));
    for (const silt_entry *at = listing.entries; at < listing.entries + listing.count; at++) {
        const char *path = silt_location_join(&arena, folder, at->name);
        const char *inside = path ? silt_arena_format(&arena, "%s/", path) : NULL;
        TRY_ALLOC(inside);
        if (at->is_folder)
            TRY(is_written(job, inside) ? remove_old(job, path, err)
                                        : store->ops->remove_tree(store, path, err));
        else if (!job->written_count ||
                 !bsearch((const void *)&path, (const void *)job->written, job->written_count,
                          sizeof path, silt_texts_compare))
            TRY(store->ops->remove(store, path, err));
    }
    return store->ops->sync_folder(store, folder, err);
}

static silt_status mark(const export_job *job, const char *location, silt_error *err) {
    return silt_store_put(job->store, location, SILT_PUT_REPLACE, silt_bytes_of(""), err);
}

static silt_status finish_overwrite(const export_job *job, const char *success, silt_error *err) {
    silt_error caught;
    silt_status status = remove_old(job, job->root, &caught);
    if (status == SILT_OK) status = mark(job, success, &caught);
    if (status == SILT_OK) return SILT_OK;
    return silt_fail_as(err, status, SILT_COMMIT_UNKNOWN,
                        "%s. The new files are whole, but old ones may remain beside them",
                        caught.message);
}

/* Where the folders cannot be swapped: moves the files of `stage` to the same names in the root. */
static silt_status move_in(export_job *job, const char *stage, size_t old_root_size,
                           silt_error *err) {
    for (size_t i = 0; i < job->written_count; i++) {
        const char *name = job->written[i] + old_root_size + 1;
        const char *from = silt_location_join(&job->arena, stage, name);
        const char *to = silt_location_join(&job->arena, job->root, name);
        TRY_ALLOC(from && to);
        TRY(silt_local_check_within(job->root, to, err));
        TRY(silt_local_move(from, to, err));
        job->written[i] = to;
    }
    silt_names written = {job->written, job->written_count};
    return silt_store_sync_names(job->store, job->root, written, err);
}

static silt_status replace_file_by_file(export_job *job, const char *stage, size_t old_root_size,
                                        silt_error *err) {
    const char *success = silt_location_join(&job->arena, job->root, SUCCESS_MARK);
    TRY_ALLOC(success);
    TRY(job->store->ops->remove(job->store, success, err));
    silt_status status = move_in(job, stage, old_root_size, err);
    if (status == SILT_OK) return finish_overwrite(job, success, err);
    silt_store_discard(job->store, job->root, (silt_names){job->written, job->written_count});
    return status;
}

/* Another overwrite takes this one's stage away with the old files, and writing then makes it anew.
 * If that happens after this check, there is no stage left to swap in. */
static silt_status check_stage(const export_job *job, silt_error *err) {
    for (size_t i = 0; i < job->written_count; i++) {
        silt_entry entry;
        silt_status status = job->store->ops->stat(job->store, job->written[i], &entry, err);
        if (status == SILT_NOT_FOUND)
            return silt_fail(err, SILT_CONFLICT,
                             "another writer has overwritten the folder, and taken '%s' with it; "
                             "write again",
                             job->written[i]);
        TRY(status);
    }
    return SILT_OK;
}

static silt_status fill_stage(export_job *job, const silt_metadata *metadata, silt_stream *rows,
                              const silt_file_options *options, silt_error *err) {
    const char *success = silt_location_join(&job->arena, job->root, SUCCESS_MARK);
    TRY_ALLOC(success);
    TRY(write_files(job, metadata, rows, options, err));
    TRY(mark(job, success, err));
    return check_stage(job, err);
}

/* Fills a hidden folder within the root, which then takes the root's place. */
static silt_status replace_local_folder(export_job *job, const silt_metadata *metadata,
                                        silt_stream *rows, const silt_file_options *options,
                                        silt_error *err) {
    silt_store *store = job->store;
    const char *root = job->root, *stage = silt_location_join(&job->arena, root, SUCCESS_MARK);
    TRY_ALLOC(stage);
    TRY(silt_location_aside(stage, &job->arena, &stage, err));
    size_t stage_size = strlen(job->root = stage);
    silt_status status = fill_stage(job, metadata, rows, options, err);
    job->root = root;
    bool is_swapped = false;
    if (status == SILT_OK) status = silt_local_swap_in(&stage, root, &job->arena, &is_swapped, err);
    if (!is_swapped) {
        if (status == SILT_OK) status = replace_file_by_file(job, stage, stage_size, err);
        store->ops->remove_tree(store, stage, NULL);
        return status;
    }
    silt_error caught;
    status = silt_store_sync_ancestors(store, stage, &caught);
    if (status == SILT_OK) status = store->ops->remove_tree(store, stage, &caught);
    if (status == SILT_OK) return SILT_OK;
    return silt_fail_as(err, status, SILT_COMMITTED,
                        "'%s' has its new rows, but old files remain in '%s': %s", root, stage,
                        caught.message);
}

static silt_status change_folder(export_job *job, folder_state before,
                                 const silt_metadata *metadata, silt_stream *rows,
                                 const silt_write_request *request, silt_error *err) {
    silt_store *store = job->store;
    const char *kept, *success = silt_location_join(&job->arena, job->root, SUCCESS_MARK);
    TRY_ALLOC(success);
    TRY(silt_store_existing_folder(store, job->root, &job->arena, &kept, err));
    if (before.is_marked) TRY(store->ops->remove(store, success, err));

    bool replaces = before.exists && request->mode == SILT_SAVE_OVERWRITE;
    silt_status status = write_files(job, metadata, rows, &request->files, err);
    if (status == SILT_OK && !replaces) status = mark(job, success, err);
    if (status == SILT_OK && !before.exists)
        status = silt_store_sync_ancestors(store, job->root, err);
    if (status != SILT_OK) {
        silt_store_discard(store, kept, (silt_names){job->written, job->written_count});
        if (before.is_marked)
            mark(job, success, NULL);
        else
            silt_store_discard(store, kept, (silt_names){&success, 1});
        return status;
    }
    return replaces ? finish_overwrite(job, success, err) : SILT_OK;
}

silt_status silt_parquet_export(silt_store *store, const char *root, silt_stream *rows,
                                const silt_write_request *request, silt_error *err) {
    SCOPED(release_job) export_job job = {.store = store, .root = root};
    folder_state before = {0};
    TRY(inspect(&job, &before, err));
    if (before.exists && request->mode == SILT_SAVE_IGNORE) return SILT_OK;
    if (before.exists && request->mode == SILT_SAVE_ERROR)
        return silt_fail_as(err, SILT_EXISTS, "PATH_ALREADY_EXISTS",
                            "'%s' already exists; write with the mode append or overwrite", root);
    if (before.exists) TRY(check_no_table(&job, request->mode == SILT_SAVE_OVERWRITE, err));

    silt_table_definition definition = {.schema =
                                            silt_type_copy_nullable(&job.arena, rows->schema)};
    TRY_ALLOC(definition.schema);
    if (request->partition_by) definition.partition_by = *request->partition_by;
    silt_metadata metadata;
    silt_protocol unused;
    TRY(silt_definition_resolve(&definition, NULL, &job.arena, &metadata, &unused, err));
    if (before.exists && request->mode == SILT_SAVE_OVERWRITE && silt_location_is_local(root))
        return replace_local_folder(&job, &metadata, rows, &request->files, err);
    return change_folder(&job, before, &metadata, rows, request, err);
}
