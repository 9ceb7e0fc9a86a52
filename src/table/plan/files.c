/* The new files that results name. A plan commits or removes them on a result's word, so it looks
 * first. */
#include "base/pool.h"
#include "log/segment.h"
#include "store/location.h"
#include "table/plan/state.h"

/* Tasks write nothing but files named so, inside the table. */
static silt_status check_new(const silt_plan *plan, const silt_file_action *file, silt_arena *arena,
                             silt_error *err) {
    const char *folder = silt_location_join(arena, plan->root, ""), *location;
    TRY_ALLOC(folder);
    TRY(silt_location_from_uri(plan->root, file->path, arena, &location, err));
    if (file->kind == SILT_FILE_REMOVE || !silt_starts_with(location, folder) ||
        !silt_starts_with(strrchr(location, '/'), "/part-"))
        return silt_message_damaged(err);
    if (silt_interner_find(&plan->committed, file->path) < 0) return SILT_OK;
    return silt_fail(err, SILT_EXISTS,
                     "an earlier plan has committed this write to '%s'; free this one, as the rows "
                     "are in the table",
                     plan->root);
}

silt_status silt_plan_read_written(const silt_plan *plan, silt_message *result, silt_error *err) {
    int64_t count;
    TRY(silt_message_count(result->header, "written", &count, err));
    if ((uint64_t)count > result->rest.size || (count > 0 && !plan->metadata))
        return silt_message_damaged(err);
    silt_file_action *files = ARENA_NEW(&result->arena, silt_file_action, (size_t)count);
    TRY_ALLOC(result->written = files);
    for (; result->written_count < (size_t)count; result->written_count++) {
        silt_file_action *file = &files[result->written_count];
        const silt_json *line;
        TRY(silt_message_json(result, &line, err));
        TRY(silt_file_action_read(line, plan->metadata, &result->arena, file, err));
        TRY(check_new(plan, file, &result->arena, err));
    }
    return SILT_OK;
}

silt_status silt_plan_note_committed(silt_plan *plan, int64_t first, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    silt_log_listing log;
    TRY(silt_log_list(plan->store, plan->root, first, SILT_LIST_NAMES, &scratch, &log, err));
    for (int64_t version = first; version <= log.latest; version++) {
        SCOPED(silt_action_set_drop) silt_action_set *commit = NULL;
        TRY(silt_action_set_of_version(plan->store, plan->root, version, &commit, err));
        for (size_t i = 0; i < commit->file_count; i++)
            TRY_ALLOC(silt_interner_add(&plan->committed, commit->files[i].action.path) >= 0);
    }
    return SILT_OK;
}

silt_status silt_plan_note_sample(silt_plan *plan, const silt_message *result, silt_error *err) {
    if (result->written_count == 0) return SILT_OK;
    const char *location;
    TRY(silt_location_from_uri(plan->root, result->written[0].path, &plan->arena, &location, err));
    silt_buffer_append(&plan->samples, (const void *)&location, sizeof location);
    TRY_ALLOC(!plan->samples.failed);
    return SILT_OK;
}

static silt_status find_sample(void *context, size_t index, silt_error *err) {
    const silt_plan *plan = context;
    const char *location = ((const char *const *)plan->samples.data)[index];
    silt_entry entry;
    silt_error caught;
    silt_status status = plan->store->ops->stat(plan->store, location, &entry, &caught);
    if (status == SILT_OK) return SILT_OK;
    if (status != SILT_NOT_FOUND) return silt_error_forward(&caught, err);
    return silt_fail(err, SILT_IO,
                     "a task wrote '%s', which is not there, so nothing was committed; keep the "
                     "table on storage that every machine shares, and run the operation again",
                     location);
}

silt_status silt_plan_find_samples(silt_plan *plan, silt_error *err) {
    return silt_parallel_for(plan->samples.size / sizeof(const char *), find_sample, plan, err);
}
