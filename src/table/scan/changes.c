/* A commit's change files stand for the whole commit. Without any, its added and removed files are
 * its inserts and deletes, and a file that it both removes and adds differs by its two vectors. */
#include "table/scan/changes.h"
#include "base/block.h"
#include "base/interner.h"
#include "base/pool.h"
#include "log/history.h"
#include "log/properties.h"
#include "table/scan/prune.h"

typedef struct commit_changes {
    silt_arena arena;
    const silt_commit *commit;
    silt_scan_task *tasks;
    size_t task_count;
} commit_changes;

typedef struct feed {
    silt_store *store;
    const silt_scan_spec *spec;
    commit_changes *commits; /* Oldest first. */
} feed;

static silt_status incompatible(int64_t version, const char *what, const char *name,
                                silt_error *err) {
    return silt_fail_as(err, SILT_INVALID, "DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_DATA_SCHEMA",
                        "the %s `%s` of version %" PRId64 " has since been changed or removed; "
                        "start the change feed after that change",
                        what, name, version);
}

/* The name of a field of `old` that `read` has no place for, or NULL. */
static const char *lost_field(const silt_type *old, const silt_type *read) {
    for (size_t i = 0; i < old->field_count; i++) {
        const silt_field *field = &old->fields[i], *match = NULL;
        for (size_t step = 0; step < read->field_count && !match; step++) {
            const silt_field *other = &read->fields[(i + step) % read->field_count];
            if (silt_name_equal(silt_field_physical_name(field), silt_field_physical_name(other)))
                match = other;
        }
        const char *lost = match ? lost_field(field->type, match->type) : field->name;
        if (lost) return lost;
    }
    return NULL;
}

/* Whether the changes made under `old` were recorded, and can be read with the schema of `read`. */
static silt_status check_metadata(const silt_metadata *old, const silt_metadata *read,
                                  int64_t version, silt_error *err) {
    if (!silt_property_flag(old, "delta.enableChangeDataFeed"))
        return silt_fail_as(err, SILT_INVALID, "DELTA_MISSING_CHANGE_DATA",
                            "change data was not recorded for version %" PRId64
                            "; ask for versions written while the table property "
                            "delta.enableChangeDataFeed was true",
                            version);
    const char *lost = lost_field(old->schema, read->schema);
    if (lost) return incompatible(version, "column", lost, err);
    for (size_t i = 0; i < MAX(old->partition_count, read->partition_count); i++) {
        const silt_field *field = silt_partition_field(i < old->partition_count ? old : read, i);
        if (i >= MIN(old->partition_count, read->partition_count) ||
            !silt_name_equal(silt_field_physical_name(field),
                             silt_field_physical_name(silt_partition_field(read, i))))
            return incompatible(version, "partitioning by", field->name, err);
    }
    return SILT_OK;
}

/* Spark's MERGE may rewrite files without changing a row, and then writes no change file. */
static bool is_idle_merge(const silt_json *info) {
    static const char *const counts[] = {"numTargetRowsInserted", "numTargetRowsUpdated",
                                         "numTargetRowsDeleted"};
    const char *operation = silt_json_string(silt_json_get(info, "operation"));
    const silt_json *metrics = silt_json_get(info, "operationMetrics");
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        const silt_json *count = silt_json_get(metrics, counts[i]);
        if (!count || !silt_bytes_is(count->text, "0")) return false;
    }
    return operation && strcmp(operation, "MERGE") == 0;
}

static void add_task(commit_changes *changes, const silt_file_action *file, const char *change_type,
                     const silt_vector_descriptor *only) {
    changes->tasks[changes->task_count++] = (silt_scan_task){
        *file, .only = only, change_type, changes->commit->version, changes->commit->time_millis};
}

static silt_status add_file_tasks(commit_changes *changes, const silt_commit_actions *actions,
                                  silt_error *err) {
    SCOPED(silt_interner_release) silt_interner paths = {0};
    struct pair {
        const silt_file_action *added, *removed;
    } *pairs = ARENA_NEW(&changes->arena, struct pair, actions->file_count);
    TRY_ALLOC(pairs);
    SCOPED(silt_buffer_release) silt_buffer path = {0};
    for (const silt_file_action *file = actions->files; file < actions->files + actions->file_count;
         file++) {
        if (!file->data_change) continue;
        path.size = 0;
        silt_percent_decode(&path, file->path);
        int64_t number = silt_interner_add(&paths, silt_buffer_bytes(&path));
        TRY_ALLOC(number >= 0 && !path.failed);
        *(file->kind == SILT_FILE_ADD ? &pairs[number].added : &pairs[number].removed) = file;
    }
    for (size_t i = 0; i < paths.count; i++) {
        const silt_file_action *added = pairs[i].added, *removed = pairs[i].removed;
        if (removed && (!added || added->vector))
            add_task(changes, removed, "delete", added ? added->vector : NULL);
        if (added && (!removed || removed->vector))
            add_task(changes, added, "insert", removed ? removed->vector : NULL);
    }
    return SILT_OK;
}

static silt_status prune_tasks(const silt_scan_spec *spec, commit_changes *changes,
                               silt_error *err) {
    const silt_bytes **values = ARENA_NEW(&changes->arena, const silt_bytes *, changes->task_count);
    TRY_ALLOC(values);
    for (size_t i = 0; i < changes->task_count; i++) {
        const silt_file_action *file = &changes->tasks[i].file;
        values[i] = file->partition_values;
        if (!values[i] && spec->metadata->partition_count > 0)
            return silt_fail(err, SILT_CORRUPT,
                             "version %" PRId64 " removes '%.*s' without its partition values; "
                             "start the change feed after that version",
                             changes->commit->version, BYTES_ARGS(file->path));
    }
    SCOPED(silt_block_drop) uint8_t *keep = NULL;
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    TRY(silt_prune_partitions(spec, values, changes->task_count, &keep, err));
    size_t kept = 0;
    for (size_t i = 0; i < changes->task_count; i++) {
        bool may_match = silt_bit_get(keep, i);
        if (may_match)
            TRY(silt_prune_may_match(spec, &changes->tasks[i], &scratch, &may_match, err));
        if (may_match) changes->tasks[kept++] = changes->tasks[i];
    }
    changes->task_count = kept;
    return SILT_OK;
}

static silt_status plan_commit(void *context, size_t index, silt_error *err) {
    const feed *planning = context;
    const silt_scan_spec *spec = planning->spec;
    commit_changes *changes = &planning->commits[index];
    int64_t version = changes->commit->version;
    silt_commit_actions actions;
    TRY(silt_commit_read(planning->store, spec->root, version, spec->metadata, &changes->arena,
                         &actions, err));
    if (actions.metadata) TRY(check_metadata(actions.metadata, spec->metadata, version, err));
    TRY_ALLOC(changes->tasks = ARENA_NEW(&changes->arena, silt_scan_task, actions.file_count));
    for (size_t i = 0; i < actions.file_count; i++)
        if (actions.files[i].kind == SILT_FILE_CDC)
            add_task(changes, &actions.files[i], NULL, NULL);
    if (changes->task_count == 0 && !is_idle_merge(changes->commit->info))
        TRY(add_file_tasks(changes, &actions, err));
    return prune_tasks(spec, changes, err);
}

static silt_status plan_commits(silt_snapshot *end, int64_t first, const silt_scan_spec *spec,
                                silt_arena *arena, silt_scan_task **tasks, size_t *task_count,
                                silt_error *err) {
    const silt_commit *history;
    size_t count;
    TRY(silt_history_read(end, first, arena, &history, &count, err));
    int64_t oldest = silt_snapshot_version(end) + 1 - (int64_t)count;
    if (oldest > first)
        return silt_fail_as(err, SILT_NOT_FOUND, "DELTA_VERSION_NOT_FOUND",
                            "the commit of version %" PRId64 " is no longer in the log; start the "
                            "change feed at version %" PRId64 " or later",
                            first, oldest);
    feed planning = {silt_snapshot_store(end), spec, ARENA_NEW(arena, commit_changes, count)};
    TRY_ALLOC(planning.commits);
    for (size_t i = 0; i < count; i++) planning.commits[i].commit = &history[count - 1 - i];
    silt_status status = silt_parallel_for(count, plan_commit, &planning, err);

    SCOPED(silt_buffer_release) silt_buffer all = {0};
    for (commit_changes *at = planning.commits; at < planning.commits + count; at++) {
        silt_buffer_append(&all, at->tasks, at->task_count * sizeof(silt_scan_task));
        silt_arena_adopt(arena, &at->arena);
    }
    TRY(status);
    TRY_ALLOC(*tasks = (silt_scan_task *)silt_buffer_copy(&all, arena));
    *task_count = all.size / sizeof(silt_scan_task);
    return SILT_OK;
}

/* The version that one end of the range means. Past the newest commit, it is past that version. */
static silt_status resolve_bound(silt_snapshot *latest, silt_as_of bound, bool is_start,
                                 int64_t *out, silt_error *err) {
    *out = bound.kind == SILT_AT_VERSION ? bound.value : silt_snapshot_version(latest);
    if (bound.kind != SILT_AT_TIME) return SILT_OK;
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const silt_commit *history;
    size_t count;
    TRY(silt_history_read(latest, 0, &scratch, &history, &count, err));
    *out += 1;
    for (size_t i = 0; i < count; i++) {
        silt_int128 micros = (silt_int128)history[i].time_millis * 1000;
        if (micros < bound.value) break;
        *out = history[i].version - (!is_start && micros > bound.value);
    }
    return SILT_OK;
}

static silt_status resolve_range(silt_snapshot *latest, const silt_changes_request *range,
                                 int64_t *first, int64_t *last, silt_error *err) {
    int64_t newest = silt_snapshot_version(latest);
    TRY(resolve_bound(latest, range->start, true, first, err));
    TRY(resolve_bound(latest, range->end, false, last, err));
    bool has_end = range->end.kind != SILT_LATEST;
    bool is_between_commits = range->start.kind == SILT_AT_TIME &&
                              range->end.kind == SILT_AT_TIME &&
                              range->start.value <= range->end.value;
    if (has_end && *last < *first && !is_between_commits)
        return silt_fail_as(err, SILT_INVALID, "DELTA_INVALID_CDC_RANGE",
                            "the change feed would end at version %" PRId64 ", before its start at "
                            "version %" PRId64 "; give an end that is not before the start",
                            *last, *first);
    bool is_late_time = (range->start.kind == SILT_AT_TIME && *first > newest) ||
                        (range->end.kind == SILT_AT_TIME && *last > newest);
    if (is_late_time && !range->allow_out_of_range)
        return silt_fail_as(err, SILT_NOT_FOUND, "DELTA_TIMESTAMP_GREATER_THAN_COMMIT",
                            "the time given is after the newest commit, version %" PRId64
                            "; give an earlier time, or a version",
                            newest);
    /* Like Spark, this takes an end version past the newest for the newest. */
    *last = MIN(*last, newest);
    if (*first > newest && !range->allow_out_of_range)
        return silt_fail_as(err, SILT_NOT_FOUND, "DELTA_CDC_START_VERSION_AFTER_LATEST",
                            "the change feed cannot start at version %" PRId64
                            "; the newest is %" PRId64,
                            *first, newest);
    return SILT_OK;
}

static silt_status open_version(silt_snapshot *latest, int64_t version, silt_snapshot **out,
                                silt_error *err) {
    if (version != silt_snapshot_version(latest))
        return silt_snapshot_open(silt_snapshot_store(latest), silt_snapshot_root(latest),
                                  (silt_as_of){SILT_AT_VERSION, version}, out, err);
    *out = silt_snapshot_retain(latest);
    return SILT_OK;
}

silt_status silt_changes_plan(silt_store *store, const char *root,
                              const silt_changes_request *range, const silt_scan_request *request,
                              silt_scan **out, silt_error *err) {
    SCOPED(silt_snapshot_drop) silt_snapshot *latest = NULL;
    SCOPED(silt_snapshot_drop) silt_snapshot *start = NULL;
    SCOPED(silt_snapshot_drop) silt_snapshot *end = NULL;
    int64_t first, last;
    TRY(silt_snapshot_open(store, root, (silt_as_of){SILT_LATEST}, &latest, err));
    TRY(resolve_range(latest, range, &first, &last, err));
    if (first <= last) {
        TRY(open_version(latest, first, &start, err));
        TRY(open_version(latest, last, &end, err));
    }
    /* As in Spark: the latest schema, unless columns can be renamed. */
    bool is_mapped = silt_snapshot_metadata(latest)->mapping != SILT_MAPPING_NONE;
    silt_snapshot *shape = is_mapped && end ? end : latest;
    const silt_metadata *metadata = silt_snapshot_metadata(shape);

    SCOPED(silt_arena_release) silt_arena arena = {0};
    const silt_scan_spec *spec;
    silt_scan_task *tasks = NULL;
    size_t count = 0;
    TRY(silt_scan_spec_make(silt_snapshot_root(shape), metadata, true, request, &arena, &spec,
                            err));
    if (start) {
        TRY(check_metadata(silt_snapshot_metadata(start), metadata, first, err));
        TRY(plan_commits(end, first, spec, &arena, &tasks, &count, err));
    }
    return silt_scan_of_tasks(store, shape, spec, tasks, count, &arena, out, err);
}
