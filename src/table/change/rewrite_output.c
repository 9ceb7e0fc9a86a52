#include "table/change/rewrite_output.h"

#include "base/settings.h"

void silt_rewrite_output_init(silt_rewrite_output *self, const silt_rewrite_plan *plan,
                              const silt_bytes *partition_values) {
    *self = (silt_rewrite_output){.output = {&plan->write, PTHREAD_MUTEX_INITIALIZER, &self->arena},
                                  .partition = {partition_values}};
}

static silt_rewrite_group *take_oldest(silt_rewrite_output *self) {
    silt_rewrite_group *group = self->oldest;
    self->oldest = group->next;
    self->started_count--;
    self->started_size -= group->size;
    return group;
}

static silt_status write_oldest(silt_rewrite_output *self, silt_error *err) {
    SCOPED(silt_rewrite_group_drop) silt_rewrite_group *group = take_oldest(self);
    TRY(silt_job_finish(MOVE(group->job), err));
    return silt_write_output_append(&self->output, &self->partition, &group->made, false, NULL,
                                    NULL, err);
}

/* Every thread may be rewriting a file, and together they get a quarter of the memory. */
static bool has_too_much_started(const silt_rewrite_output *self) {
    size_t threads = silt_thread_count();
    return self->started_count >= threads || self->started_size > silt_memory_limit() / 4 / threads;
}

silt_status silt_rewrite_output_add(silt_rewrite_output *self, silt_rewrite_group **group,
                                    silt_error *err) {
    *(self->oldest ? &self->newest->next : &self->oldest) = *group;
    self->newest = MOVE(*group);
    self->started_count++;
    self->started_size += self->newest->size;
    TRY(silt_rewrite_group_start(self->newest, err));
    while (self->oldest && has_too_much_started(self)) TRY(write_oldest(self, err));
    return SILT_OK;
}

silt_status silt_rewrite_output_finish(silt_rewrite_output *self, silt_arena *arena,
                                       silt_rewritten_file *out, silt_error *err) {
    while (self->oldest) TRY(write_oldest(self, err));
    *out = (silt_rewritten_file){0};
    silt_parquet_group *none = NULL;
    self->output.arena = arena;
    TRY(silt_write_output_append(&self->output, &self->partition, &none, true, &out->add,
                                 &out->row_count, err));
    self->is_finished = true;
    return SILT_OK;
}

void silt_rewrite_output_release(silt_rewrite_output *self) {
    while (self->oldest) {
        silt_rewrite_group *group = take_oldest(self);
        silt_rewrite_group_drop(&group);
    }
    silt_write_output *output = &self->output;
    silt_parquet_writer_drop(&self->partition.writer);
    if (!self->is_finished && output->started_count)
        silt_store_discard(output->plan->store, output->plan->root,
                           (silt_names){output->started, output->started_count});
    pthread_mutex_destroy(&output->lock);
    silt_arena_release(&self->arena);
}
