#include "log/cleanup.h"

#include "base/system.h"
#include "log/features.h"
#include "log/properties.h"
#include "log/snapshot_state.h"
#include "store/location.h"

enum { MILLIS_PER_DAY = 86400000 };

typedef struct cleanup {
    silt_snapshot *latest;
    silt_arena *arena;
    silt_log_listing log;
    int64_t first_kept; /* The version of a checkpoint. */
} cleanup;

/* The last of the unbroken run of old commits, since their times need not rise; or -1. */
static int64_t last_expired(const cleanup *run, int64_t cutoff) {
    int64_t version = -1;
    for (size_t i = 0; i < run->log.count; i++) {
        const silt_log_entry *entry = &run->log.entries[i];
        if (entry->kind != SILT_LOG_COMMIT) continue;
        if (entry->file.modified_millis > cutoff || entry->version > run->latest->version) break;
        version = entry->version;
    }
    return version;
}

/* The checkpoint is about to be the only record of what came before, so all of it is read first. */
static silt_status check_readable(const cleanup *run, silt_names parts, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_checkpoint_drop) silt_checkpoint *checkpoint = NULL;
    SCOPED(silt_checkpoint_adds_drop) silt_checkpoint_adds *adds = NULL;
    silt_metadata metadata;
    TRY(silt_checkpoint_open(run->latest->store, run->latest->root, parts, &checkpoint, err));
    TRY(silt_metadata_from_json(silt_action_set_last(checkpoint->actions, "metaData"), &scratch,
                                &metadata, err));
    return silt_checkpoint_read_adds(checkpoint, &metadata, SILT_FILES_WHOLE, &adds, err);
}

static silt_status remove_expired(const cleanup *run, bool checkpoints, silt_error *err) {
    const char **paths = ARENA_NEW(run->arena, const char *, run->log.count);
    TRY_ALLOC(paths);
    size_t count = 0;
    for (size_t i = 0; i < run->log.count; i++) {
        const silt_log_entry *entry = &run->log.entries[i];
        if (entry->version < run->first_kept + (entry->kind == SILT_LOG_COMPACTED) &&
            (entry->kind == SILT_LOG_CHECKPOINT) == checkpoints)
            TRY_ALLOC(paths[count++] =
                          silt_log_path(run->arena, run->latest->root, entry->file.name));
    }
    return silt_store_remove_all(run->latest->store, (silt_names){paths, count}, err);
}

static silt_status find_used_sidecars(const cleanup *run, silt_interner *used, silt_error *err) {
    for (size_t i = 0; i < run->log.count; i++) {
        const silt_log_entry *entry = &run->log.entries[i];
        if (entry->kind != SILT_LOG_CHECKPOINT || entry->version < run->first_kept ||
            entry->part_count > 1)
            continue;
        SCOPED(silt_checkpoint_drop) silt_checkpoint *checkpoint = NULL;
        TRY(silt_checkpoint_open(run->latest->store, run->latest->root,
                                 (silt_names){&entry->file.name, 1}, &checkpoint, err));
        silt_names names;
        TRY(silt_checkpoint_sidecars(checkpoint->actions, run->arena, &names, err));
        for (size_t n = 0; n < names.count; n++)
            TRY_ALLOC(silt_interner_add(used, silt_bytes_of(names.items[n])) >= 0);
    }
    return SILT_OK;
}

/* One that is younger than a day may belong to a checkpoint that is being written. */
static silt_status remove_sidecars(const cleanup *run, silt_error *err) {
    SCOPED(silt_interner_release) silt_interner used = {0};
    silt_store *store = run->latest->store;
    const char *folder = silt_log_path(run->arena, run->latest->root, SILT_SIDECAR_FOLDER);
    TRY_ALLOC(folder);
    silt_listing found;
    TRY(store->ops->list(store, folder, NULL, SILT_LIST_DETAILS, run->arena, &found, err));
    if (!found.count) return SILT_OK;
    TRY(find_used_sidecars(run, &used, err));
    const char **paths = ARENA_NEW(run->arena, const char *, found.count);
    TRY_ALLOC(paths);
    size_t count = 0;
    int64_t cutoff = silt_now_millis() - MILLIS_PER_DAY;
    for (const silt_entry *file = found.entries; file < found.entries + found.count; file++)
        if (!file->is_folder && file->modified_millis < cutoff &&
            silt_interner_find(&used, silt_bytes_of(file->name)) < 0)
            TRY_ALLOC(paths[count++] = silt_location_join(run->arena, folder, file->name));
    return silt_store_remove_all(store, (silt_names){paths, count}, err);
}

/* Tells with one request that most tables have nothing to clean. */
static bool is_young(const silt_snapshot *table, int64_t cutoff, silt_arena *arena) {
    const char *path = silt_log_version_path(arena, table->root, 0, ".json");
    silt_entry first;
    return path && table->store->ops->stat(table->store, path, &first, NULL) == SILT_OK &&
           first.modified_millis > cutoff;
}

/* Protected checkpoints go all at once or not at all. */
static int64_t protected_before(const silt_snapshot *table) {
    return silt_protocol_has(&table->protocol, "checkpointProtection")
               ? silt_property_integer(&table->metadata, SILT_PROTECTED_VERSION_KEY)
               : 0;
}

silt_status silt_log_cleanup(silt_snapshot *latest, bool by_whole_days, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    cleanup run = {latest, &arena};
    TRY(silt_check_checkpointable(&latest->protocol, &latest->metadata, err));
    int64_t cutoff =
        silt_now_millis() - silt_property_millis(&latest->metadata, "delta.logRetentionDuration");
    if (by_whole_days) cutoff -= cutoff % MILLIS_PER_DAY;
    if (is_young(latest, cutoff, &arena)) return SILT_OK;
    TRY(silt_log_list(latest->store, latest->root, 0, SILT_LIST_DETAILS, &arena, &run.log, err));
    int64_t expired = last_expired(&run, cutoff);
    if (expired < silt_log_earliest(&run.log)) return SILT_OK;
    silt_segment segment;
    TRY(silt_segment_choose(&run.log, expired, (silt_segment_avoid){.compacted = true}, &arena,
                            &segment, err));
    run.first_kept = segment.checkpoint_version;
    if (run.first_kept <= run.log.entries[0].version || run.first_kept < protected_before(latest))
        return SILT_OK;
    TRY(check_readable(&run, segment.checkpoint, err));
    /* Commits go first: whatever remains of them after a failure still has its checkpoint. */
    TRY(remove_expired(&run, false, err));
    TRY(remove_expired(&run, true, err));
    return remove_sidecars(&run, err);
}
