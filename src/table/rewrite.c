/* Each old row group makes one new one. The group that edits are arriving for is open; those before
 * it are being made on the pool, and join the file in order. */
#include "table/rewrite.h"

#include "base/settings.h"
#include "log/row_tracking.h"
#include "table/data_file.h"
#include "table/rewrite_group.h"
#include "table/write_output.h"

struct silt_rewrite {
    silt_arena arena;
    silt_old_file old;
    int64_t row_count, next_edit; /* No edit may come before `next_edit`. */

    size_t next_group;
    int64_t next_row; /* The first of `next_group`. */
    silt_rewrite_group *open, *oldest, *newest;
    size_t started_count, started_size;

    silt_write_output output;
    silt_partition_output partition;
    bool is_finished;
};

silt_status silt_rewrite_plan_new(silt_store *store, const char *root,
                                  const silt_metadata *metadata, const silt_file_options *options,
                                  silt_arena *arena, const silt_rewrite_plan **out,
                                  silt_error *err) {
    silt_rewrite_plan *plan = ARENA_NEW(arena, silt_rewrite_plan, 1);
    TRY_ALLOC(plan);
    silt_write_plan *write = &plan->write;
    *write = (silt_write_plan){store, root, metadata, options ? *options : (silt_file_options){0}};
    write->options.rows_are_checked = true;
    write->options.matching = SILT_BY_NAME_EXACT;
    write->options.target_file_size = INT64_MAX;
    TRY(silt_write_plan_complete(write, metadata->schema, arena, err));
    plan->schema = write->stored_schema;
    plan->data_count = metadata->schema->field_count - metadata->partition_count;
    silt_row_columns names;
    if (silt_row_tracking_columns(metadata, &names)) {
        TRY_ALLOC(plan->schema = silt_with_row_columns(plan->schema, names, arena));
        TRY(silt_parquet_layout_new(plan->schema, &write->options.parquet, arena, &write->layout,
                                    err));
    }
    *out = plan;
    return SILT_OK;
}

silt_status silt_rewrite_open(const silt_rewrite_plan *plan, const silt_file_action *file,
                              silt_rewrite **out, silt_error *err) {
    const silt_write_plan *write = &plan->write;
    SCOPED(silt_rewrite_drop) silt_rewrite *rewrite = malloc(sizeof *rewrite);
    TRY_ALLOC(rewrite);
    *rewrite = (silt_rewrite){.old = {plan, file},
                              .output = {write, PTHREAD_MUTEX_INITIALIZER, &rewrite->arena},
                              .partition = {file->partition_values}};
    silt_old_file *old = &rewrite->old;
    TRY(silt_data_file_open(write->store, write->root, write->metadata, file, plan->schema,
                            &rewrite->arena, &old->parquet, &old->columns, err));
    for (size_t i = 0; i < silt_parquet_group_count(old->parquet); i++)
        rewrite->row_count += (int64_t)silt_parquet_group_rows(old->parquet, i);
    if (file->vector)
        TRY(silt_vector_load(write->store, write->root, file->vector, (uint64_t)rewrite->row_count,
                             &old->hidden, err));
    *out = MOVE(rewrite);
    return SILT_OK;
}

static silt_rewrite_group *take_oldest(silt_rewrite *rewrite) {
    silt_rewrite_group *group = rewrite->oldest;
    rewrite->oldest = group->next;
    rewrite->started_count--;
    rewrite->started_size -= group->size;
    return group;
}

static silt_status write_oldest(silt_rewrite *rewrite, silt_error *err) {
    SCOPED(silt_rewrite_group_drop) silt_rewrite_group *group = take_oldest(rewrite);
    TRY(silt_job_finish(MOVE(group->job), err));
    return silt_write_output_append(&rewrite->output, &rewrite->partition, &group->made, false,
                                    NULL, NULL, err);
}

/* Every thread may be rewriting a file, and together they get a quarter of the memory. */
static bool has_too_much_started(const silt_rewrite *rewrite) {
    size_t threads = silt_thread_count();
    return rewrite->started_count >= threads ||
           rewrite->started_size > silt_memory_limit() / 4 / threads;
}

static silt_status open_group(silt_rewrite *rewrite, silt_error *err) {
    if (rewrite->open) return SILT_OK;
    rewrite->open = silt_rewrite_group_new(&rewrite->old, rewrite->next_group++, rewrite->next_row);
    TRY_ALLOC(rewrite->open);
    rewrite->next_row += (int64_t)rewrite->open->row_count;
    return SILT_OK;
}

static silt_status close_group(silt_rewrite *rewrite, silt_error *err) {
    silt_rewrite_group *group = MOVE(rewrite->open);
    *(rewrite->oldest ? &rewrite->newest->next : &rewrite->oldest) = group;
    rewrite->newest = group;
    rewrite->started_count++;
    rewrite->started_size += group->size;
    TRY(silt_rewrite_group_start(group, err));
    while (rewrite->oldest && has_too_much_started(rewrite)) TRY(write_oldest(rewrite, err));
    return SILT_OK;
}

/* Raises `*after` past the rows. */
static bool rows_are_valid(const silt_rewrite *rewrite, const int64_t *rows, size_t count,
                           int64_t *after) {
    int64_t least = rewrite->next_edit;
    for (size_t i = 0; i < count; i++) {
        if (rows[i] < least || rows[i] >= rewrite->row_count) return false;
        least = rows[i] + 1;
    }
    *after = MAX(*after, least);
    return true;
}

silt_status silt_rewrite_apply(silt_rewrite *rewrite, const silt_row_edits *edits,
                               silt_error *err) {
    int64_t after = 0;
    if (!rows_are_valid(rewrite, edits->dropped, edits->dropped_count, &after) ||
        !rows_are_valid(rewrite, edits->updated, edits->updated_count, &after))
        return silt_fail(err, SILT_INVALID, "rows of '%.*s' were edited out of order or range",
                         BYTES_ARGS(rewrite->old.action->path));
    rewrite->next_edit = after;
    for (size_t dropped = 0, updated = 0;
         dropped < edits->dropped_count || updated < edits->updated_count;) {
        TRY(open_group(rewrite, err));
        TRY(silt_rewrite_group_edit(rewrite->open, edits, &dropped, &updated, err));
        if (after >= rewrite->next_row) TRY(close_group(rewrite, err));
    }
    return SILT_OK;
}

silt_status silt_rewrite_finish(silt_rewrite *rewrite, silt_arena *arena, silt_rewritten_file *out,
                                silt_error *err) {
    while (rewrite->open || rewrite->next_row < rewrite->row_count) {
        TRY(open_group(rewrite, err));
        TRY(close_group(rewrite, err));
    }
    while (rewrite->oldest) TRY(write_oldest(rewrite, err));
    *out = (silt_rewritten_file){0};
    silt_parquet_group *none = NULL;
    rewrite->output.arena = arena;
    TRY(silt_write_output_append(&rewrite->output, &rewrite->partition, &none, true, &out->add,
                                 &out->row_count, err));
    rewrite->is_finished = true;
    return SILT_OK;
}

void silt_rewrite_drop(silt_rewrite **pointer) {
    silt_rewrite *rewrite = MOVE(*pointer);
    if (!rewrite) return;
    silt_rewrite_group_drop(&rewrite->open);
    while (rewrite->oldest) {
        silt_rewrite_group *group = take_oldest(rewrite);
        silt_rewrite_group_drop(&group);
    }
    silt_write_output *output = &rewrite->output;
    silt_parquet_writer_drop(&rewrite->partition.writer);
    if (!rewrite->is_finished && output->started_count)
        silt_store_discard(output->plan->store, output->plan->root,
                           (silt_names){output->started, output->started_count});
    pthread_mutex_destroy(&output->lock);
    silt_vector_drop(&rewrite->old.hidden);
    silt_parquet_drop(&rewrite->old.parquet);
    silt_arena_release(&rewrite->arena);
    free(rewrite);
}
