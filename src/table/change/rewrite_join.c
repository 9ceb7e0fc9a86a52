#include "table/change/rewrite_join.h"

#include "base/settings.h"
#include "table/change/rewrite_output.h"

enum {
    /* About what an open file holds in memory, and each column of each of its groups. */
    OPEN_FILE_SIZE = 64 << 10,
    OPEN_CHUNK_SIZE = 512,
    GROUP_SHARE_OF_MEMORY = 4,
    MOST_OPENED_TOGETHER = 64,
};

typedef struct joining {
    const silt_rewrite_plan *plan;
    const silt_file_action *unopened;
    silt_old_file *opened[MOST_OPENED_TOGETHER];

    /* The old groups that will make the next new one. */
    silt_rewrite_group *first, *last;
    size_t row_count, decoded_size;
    silt_rewrite_output output;
} joining;

/* In the order of the groups, since those of one file share it. */
static void joining_release(joining *self) {
    silt_rewrite_output_release(&self->output);
    silt_rewrite_group_drop(&self->first);
    for (size_t i = 0; i < MOST_OPENED_TOGETHER; i++) silt_old_file_drop(&self->opened[i]);
}

static bool sizes_suit(const silt_rewrite_plan *plan, const silt_file_action *files, size_t count) {
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        if ((uint64_t)files[i].size > plan->write.group_size) return false;
        total += (uint64_t)files[i].size;
    }
    return total >= count * OPEN_FILE_SIZE;
}

/* A small file may hold a huge group, which need not be small again once it is encoded anew. */
static bool groups_fit(const silt_old_file *file) {
    for (size_t i = 0; i < silt_parquet_group_count(file->parquet); i++)
        if (silt_parquet_decoded_size(file->columns, i) >
            silt_memory_limit() / GROUP_SHARE_OF_MEMORY)
            return false;
    return true;
}

static silt_status open_file(void *context, size_t index, silt_error *err) {
    joining *self = context;
    TRY(silt_old_file_open(self->plan, &self->unopened[index], &self->opened[index], err));
    /* A column's chunks are read one after another, which would wait for each request. */
    return self->plan->write.store->is_remote
               ? silt_parquet_fetch_whole(self->opened[index]->parquet, err)
               : SILT_OK;
}

static silt_status close_group(joining *self, silt_error *err) {
    self->row_count = self->decoded_size = 0;
    return self->first ? silt_rewrite_output_add(&self->output, &self->first, err) : SILT_OK;
}

/* A group that is under half full takes the next even if that makes it too large. */
static bool has_room(const joining *self, size_t rows, size_t size) {
    size_t most_size = self->plan->write.group_size;
    return (self->row_count + rows <= SILT_GROUP_ROWS && self->decoded_size + size <= most_size) ||
           (self->row_count < SILT_GROUP_ROWS / 2 && self->decoded_size < most_size / 2);
}

static silt_status take_group(joining *self, silt_rewrite_group **group, silt_error *err) {
    size_t all = (*group)->row_count, kept = silt_bitmap_count((*group)->keep, 0, all);
    uint64_t whole = silt_parquet_decoded_size((*group)->file->columns, (*group)->number);
    size_t overhead = self->plan->schema->field_count * OPEN_CHUNK_SIZE +
                      ((*group)->number == 0 ? OPEN_FILE_SIZE : 0);
    size_t size = MAX((size_t)((double)whole * (double)kept / (double)MAX(all, 1)),
                      MAX((*group)->size, overhead));
    if (!has_room(self, kept, size)) TRY(close_group(self, err));
    if (self->first) self->first->size += (*group)->size;
    *(self->first ? &self->last->joined : &self->first) = *group;
    self->last = MOVE(*group);
    self->row_count += kept;
    self->decoded_size += size;
    return SILT_OK;
}

static silt_status take_file(joining *self, silt_old_file **file, silt_error *err) {
    size_t count = silt_parquet_group_count((*file)->parquet);
    int64_t first_row = 0;
    for (size_t number = 0; number < count; number++) {
        SCOPED(silt_rewrite_group_drop)
        silt_rewrite_group *group = silt_rewrite_group_new(*file, number, first_row);
        TRY_ALLOC(group);
        first_row += (int64_t)group->row_count;
        TRY(take_group(self, &group, err));
    }
    if (count) self->last->owned_file = MOVE(*file);
    silt_old_file_drop(file);
    return SILT_OK;
}

static size_t count_to_open(const joining *self, size_t left) {
    size_t count = 0;
    for (size_t size = 0;
         count < MIN(left, (size_t)MOST_OPENED_TOGETHER) && size < self->plan->write.slice_size;)
        size += (size_t)self->unopened[count++].size;
    return count;
}

silt_status silt_rewrite_join(const silt_rewrite_plan *plan, const silt_file_action *files,
                              size_t count, silt_arena *arena, silt_rewritten_file *out,
                              bool *is_done, silt_error *err) {
    *is_done = false;
    if (!sizes_suit(plan, files, count)) return SILT_OK;
    const silt_progress *progress = &plan->write.options.progress;
    SCOPED(joining_release) joining self = {plan, files};
    silt_rewrite_output_init(&self.output, plan, files->partition_values);
    for (size_t done = 0, together; done < count; done += together) {
        TRY(silt_progress_report(progress, "files", done, count, err));
        self.unopened = files + done;
        together = count_to_open(&self, count - done);
        TRY(silt_parallel_for(together, open_file, &self, err));
        for (size_t i = 0; i < together; i++) {
            if (!groups_fit(self.opened[i])) return SILT_OK;
            TRY(take_file(&self, &self.opened[i], err));
        }
    }
    *is_done = true;
    TRY(close_group(&self, err));
    TRY(silt_progress_report(progress, "files", count, count, err));
    return silt_rewrite_output_finish(&self.output, arena, out, err);
}
