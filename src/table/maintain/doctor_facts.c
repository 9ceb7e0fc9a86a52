#include "table/maintain/doctor_facts.h"
#include "base/interner.h"
#include "base/system.h"
#include "log/history.h"
#include "log/properties.h"
#include "log/stats.h"

#include <stdio.h>

enum {
    SAMPLED_FILES = 400,
    SAMPLED_RUN =
        20, /* Neighbours in the list tend to share a partition, and so can be compared. */
    FEWEST_PAIRS = 28,
    SMALLEST_CLASS = 16 << 10,
    SEARCHED_COMMITS = 1000
};

silt_short_text silt_size_text(int64_t bytes) {
    static const char *const units[] = {"bytes", "KB", "MB", "GB", "TB", "PB", "EB"};
    silt_short_text out;
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1024; unit++) size /= 1024;
    int64_t tenths = (int64_t)(size * 10 + 0.5);
    if (unit == 0 || tenths >= 100)
        snprintf(out.text, sizeof out.text, "%" PRId64 " %s", (tenths + 5) / 10, units[unit]);
    else
        snprintf(out.text, sizeof out.text, "%" PRId64 ".%" PRId64 " %s", tenths / 10, tenths % 10,
                 units[unit]);
    return out;
}

static int largest_first(const void *a, const void *b) {
    int64_t one = ((const silt_partition_size *)a)->bytes,
            other = ((const silt_partition_size *)b)->bytes;
    return (one < other) - (one > other);
}

silt_status silt_measure_partitions(const silt_file_list *files, int64_t small_size,
                                    silt_arena *arena, silt_partition_size **out, size_t *count,
                                    silt_error *err) {
    size_t numbers = silt_file_list_partition_count(files);
    silt_partition_size *all = *out = ARENA_NEW(arena, silt_partition_size, numbers);
    TRY_ALLOC(all);
    const int64_t *sizes = silt_file_list_sizes(files);
    const uint32_t *partitions = silt_file_list_partitions(files);
    for (size_t i = 0, end = silt_file_list_count(files); i < end; i++) {
        silt_partition_size *partition = &all[partitions[i]];
        partition->number = partitions[i];
        partition->files++;
        partition->bytes += sizes[i];
        partition->small_files += sizes[i] < small_size;
        partition->small_bytes += sizes[i] < small_size ? sizes[i] : 0;
    }
    *count = 0;
    for (size_t i = 0; i < numbers; i++)
        if (all[i].files > 0) all[(*count)++] = all[i];
    qsort(all, *count, sizeof *all, largest_first);
    return SILT_OK;
}

void silt_partition_label(silt_buffer *out, const silt_metadata *metadata, const silt_bytes *values,
                          size_t depth) {
    for (size_t i = 0; i < depth; i++) {
        silt_bytes value = values[i].size ? values[i] : silt_bytes_of("null");
        silt_buffer_format(out, "%s%s=%.*s", i ? "/" : "", silt_partition_field(metadata, i)->name,
                           BYTES_ARGS(value));
    }
}

silt_size_histogram silt_measure_sizes(const silt_file_list *files) {
    silt_size_histogram histogram = {.first = SILT_SIZE_CLASSES};
    const int64_t *sizes = silt_file_list_sizes(files);
    for (size_t i = 0, end = silt_file_list_count(files); i < end; i++) {
        size_t size_class = 0;
        while (size_class + 1 < SILT_SIZE_CLASSES && sizes[i] >= (int64_t)SMALLEST_CLASS
                                                                     << 2 * size_class)
            size_class++;
        histogram.files[size_class]++;
        histogram.first = MIN(histogram.first, size_class);
        histogram.end = MAX(histogram.end, size_class + 1);
    }
    return histogram;
}

const char *silt_size_class_name(size_t size_class) {
    static const char *const names[SILT_SIZE_CLASSES] = {
        "under 16 KB", "16 to 64 KB", "64 to 256 KB", "256 KB to 1 MB", "1 to 4 MB",
        "4 to 16 MB",  "16 to 64 MB", "64 to 256 MB", "256 MB to 1 GB", "1 GB or more"};
    return names[size_class];
}

/* `bounds` has a row of `stride` columns for each file. */
static double overlap_of(const silt_type *type, const silt_bounds *bounds, size_t stride,
                         const uint32_t *partitions, size_t count) {
    size_t pairs = 0, overlapping = 0;
    bool varies = false;
    for (size_t i = 0; i < count; i++) {
        const silt_bounds *one = &bounds[i * stride];
        for (size_t j = 0; j < i && one->has_min && one->has_max; j++) {
            const silt_bounds *other = &bounds[j * stride];
            if (partitions[i] != partitions[j] || !other->has_min || !other->has_max) continue;
            pairs++;
            overlapping += silt_value_compare(type, &one->min, &other->max) <= 0 &&
                           silt_value_compare(type, &other->min, &one->max) <= 0;
            /* A string's maximum has been widened, so one value shows only as equal minimums. */
            varies |=
                silt_value_compare(type, &one->min,
                                   type->id == SILT_TYPE_STRING ? &other->min : &other->max) != 0;
        }
    }
    return varies && pairs >= FEWEST_PAIRS ? (double)overlapping / (double)pairs : -1;
}

static silt_status bounded_columns(const silt_metadata *metadata, silt_arena *arena,
                                   silt_stats_sample *out, silt_error *err) {
    const silt_field_path *all;
    size_t count;
    TRY(silt_stats_columns(metadata, arena, &all, &count, err));
    silt_field_path *bounded = ARENA_NEW(arena, silt_field_path, count);
    TRY_ALLOC(out->columns = bounded);
    for (size_t i = 0; i < count; i++)
        if (silt_stats_has_bounds(silt_field_at(metadata->schema, all[i])->type))
            bounded[out->column_count++] = all[i];
    return SILT_OK;
}

silt_status silt_measure_statistics(const silt_metadata *metadata, const silt_file_list *files,
                                    silt_arena *arena, silt_stats_sample *out, silt_error *err) {
    size_t total = silt_file_list_count(files), count = MIN(total, SAMPLED_FILES);
    *out = (silt_stats_sample){.files = count};
    TRY(bounded_columns(metadata, arena, out, err));
    silt_bounds *bounds = ARENA_NEW(arena, silt_bounds, count * out->column_count);
    uint32_t *partitions = ARENA_NEW(arena, uint32_t, count);
    double *overlaps = ARENA_NEW(arena, double, out->column_count), rows = 0, bytes = 0;
    TRY_ALLOC(bounds && partitions && (out->overlaps = overlaps));
    for (size_t i = 0; i < count; i++) {
        size_t position = (i - i % SAMPLED_RUN) * total / count + i % SAMPLED_RUN;
        silt_file_action file = silt_file_list_get(files, position);
        int64_t row_count;
        TRY(silt_stats_read(&file, metadata->schema, out->columns, out->column_count, arena,
                            bounds + i * out->column_count, &row_count, err));
        partitions[i] = silt_file_list_partitions(files)[position];
        out->files_without += row_count < 0;
        if (row_count >= 0) rows += (double)row_count, bytes += (double)file.size;
    }
    out->rows_per_byte = bytes > 0 ? rows / bytes : 0;
    for (size_t i = 0; i < out->column_count; i++)
        overlaps[i] = overlap_of(silt_field_at(metadata->schema, out->columns[i])->type, bounds + i,
                                 out->column_count, partitions, count);
    return SILT_OK;
}

static bool has_text(const silt_json *object, const char *key, const char *text) {
    return silt_bytes_is(silt_json_scalar_text(silt_json_get(object, key)), text);
}

static bool only_adds(const silt_commit *commit) {
    return commit->version == 0 || has_text(commit->info, "isBlindAppend", "true") ||
           has_text(silt_json_get(commit->info, "operationParameters"), "mode", "Append");
}

/* Notes the size of each file that the commit removes, by the number of its path. */
static silt_status note_removals(silt_snapshot *snapshot, int64_t version, silt_interner *paths,
                                 silt_buffer *sizes, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    silt_commit_actions actions;
    TRY(silt_commit_read(silt_snapshot_store(snapshot), silt_snapshot_root(snapshot), version,
                         silt_snapshot_metadata(snapshot), &scratch, &actions, err));
    for (const silt_file_action *file = actions.files; file < actions.files + actions.file_count;
         file++) {
        if (file->kind != SILT_FILE_REMOVE) continue;
        size_t known = paths->count;
        TRY_ALLOC(silt_interner_add(paths, file->path) >= 0);
        if (paths->count > known)
            silt_buffer_append(sizes, &(int64_t){MAX(file->size, 0)}, sizeof(int64_t));
    }
    TRY_ALLOC(!sizes->failed);
    return SILT_OK;
}

silt_status silt_measure_reclaimable(silt_snapshot *snapshot, const silt_file_list *files,
                                     int64_t *out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_interner_release) silt_interner paths = {0};
    SCOPED(silt_buffer_release) silt_buffer sizes = {0};
    const silt_commit *commits;
    size_t count;
    TRY(silt_history_read(snapshot, MAX(silt_snapshot_version(snapshot) - SEARCHED_COMMITS, 0),
                          &scratch, &commits, &count, err));
    int64_t retention = silt_property_millis(silt_snapshot_metadata(snapshot),
                                             "delta.deletedFileRetentionDuration");
    int64_t expired = silt_now_millis() - retention, vacuumed = INT64_MIN;
    for (const silt_commit *commit = commits;
         commit < commits + count && commit->time_millis > vacuumed; commit++) {
        if (has_text(commit->info, "operation", "VACUUM END"))
            vacuumed = MAX(vacuumed, commit->time_millis - retention);
        else if (commit->time_millis <= expired && !only_adds(commit))
            TRY(note_removals(snapshot, commit->version, &paths, &sizes, err));
    }
    for (size_t i = 0; paths.count > 0 && i < silt_file_list_count(files); i++) {
        int64_t still_live = silt_interner_find(&paths, silt_file_list_get(files, i).path);
        if (still_live >= 0) ((int64_t *)sizes.data)[still_live] = 0;
    }
    *out = 0;
    for (size_t i = 0; i < paths.count; i++) *out += ((const int64_t *)sizes.data)[i];
    return SILT_OK;
}

silt_status silt_measure_growth(silt_snapshot *snapshot, const silt_file_list *files, size_t most,
                                silt_arena *arena, const silt_version_size **out, size_t *count,
                                silt_error *err) {
    silt_version_size *end = ARENA_NEW(arena, silt_version_size, most);
    TRY_ALLOC(end);
    silt_version_size *first = end += most;
    *--first =
        (silt_version_size){silt_snapshot_version(snapshot), silt_file_list_total_size(files)};
    while ((size_t)(end - first) < most && first->version > 0) {
        SCOPED(silt_arena_release) silt_arena scratch = {0};
        silt_commit_actions actions;
        silt_error caught;
        if (silt_commit_read(silt_snapshot_store(snapshot), silt_snapshot_root(snapshot),
                             first->version, silt_snapshot_metadata(snapshot), &scratch, &actions,
                             &caught) != SILT_OK) {
            if (caught.status == SILT_NOT_FOUND) break;
            return silt_error_forward(&caught, err);
        }
        int64_t bytes = first->bytes;
        for (const silt_file_action *file = actions.files;
             file < actions.files + actions.file_count; file++)
            if (file->kind != SILT_FILE_CDC)
                bytes += (file->kind == SILT_FILE_ADD ? -1 : 1) * MAX(file->size, 0);
        first[-1] = (silt_version_size){first->version - 1, MAX(bytes, 0)};
        first--;
    }
    *out = first;
    *count = (size_t)(end - first);
    return SILT_OK;
}
