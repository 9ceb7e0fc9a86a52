#include "base/pool.h"
#include "parquet/write_bounds.h"
#include "parquet/write_footer.h"

/* Smaller pieces are joined before they go to the store. */
enum { LOCAL_APPEND_SIZE = 256 << 10, REMOTE_APPEND_SIZE = 16 << 20 };

struct silt_parquet_writer {
    const silt_parquet_layout *layout;
    silt_upload *upload;
    size_t append_size;
    silt_buffer pending;
    int64_t size; /* With what is pending. */
    silt_footer_draft footer;
    silt_bounds *summary;
    silt_arena arena;
};

silt_parquet_group *silt_parquet_group_new(const silt_parquet_layout *layout, size_t row_count) {
    silt_parquet_group *group =
        calloc(1, sizeof *group + layout->leaf_count * sizeof *group->chunks);
    if (!group) return NULL;
    group->layout = layout;
    group->row_count = row_count;
    return group;
}

void silt_parquet_group_drop(silt_parquet_group **group) {
    for (size_t i = 0; *group && i < (*group)->layout->leaf_count; i++)
        silt_chunk_release(&(*group)->chunks[i]);
    free(MOVE(*group));
}

typedef struct column_work {
    silt_parquet_group *group;
    size_t first_leaf;
    const silt_parquet_part *parts;
    size_t part_count;
} column_work;

static silt_status encode_leaf(void *context, size_t index, silt_error *err) {
    const column_work *work = context;
    const silt_parquet_layout *layout = work->group->layout;
    size_t leaf = work->first_leaf + index;
    return silt_chunk_encode(&work->group->chunks[leaf], &layout->leaves[leaf], layout, work->parts,
                             work->part_count, err);
}

silt_status silt_parquet_group_encode(silt_parquet_group *group, size_t column,
                                      const silt_parquet_part *parts, size_t count,
                                      silt_error *err) {
    const size_t *starts = group->layout->column_starts + column;
    column_work work = {group, starts[0], parts, count};
    return silt_parallel_for(starts[1] - starts[0], encode_leaf, &work, err);
}

static silt_status send_pending(silt_parquet_writer *writer, silt_error *err) {
    TRY_ALLOC(!writer->pending.failed);
    silt_bytes data = silt_buffer_bytes(&writer->pending);
    writer->pending.size = 0;
    return data.size ? writer->upload->ops->append(writer->upload, data, err) : SILT_OK;
}

static silt_status send(silt_parquet_writer *writer, silt_bytes data, silt_error *err) {
    writer->size += (int64_t)data.size;
    if (data.size >= writer->append_size) {
        TRY(send_pending(writer, err));
        return writer->upload->ops->append(writer->upload, data, err);
    }
    silt_buffer_append(&writer->pending, data.data, data.size);
    TRY_ALLOC(!writer->pending.failed);
    return writer->pending.size >= writer->append_size ? send_pending(writer, err) : SILT_OK;
}

static silt_status start_file(silt_parquet_writer *writer, silt_store *store, const char *path,
                              silt_put_mode mode, silt_error *err) {
    writer->footer.layout = writer->layout;
    writer->append_size = store->is_remote ? REMOTE_APPEND_SIZE : LOCAL_APPEND_SIZE;
    writer->summary = ARENA_NEW(&writer->arena, silt_bounds, writer->layout->summary_count);
    TRY_ALLOC(writer->summary);
    TRY(store->ops->create(store, path, mode, &writer->upload, err));
    return send(writer, silt_bytes_of(SILT_PARQUET_MAGIC), err);
}

silt_status silt_parquet_writer_start(silt_store *store, const char *path, silt_put_mode mode,
                                      const silt_parquet_layout *layout, silt_parquet_writer **out,
                                      silt_error *err) {
    SCOPED(silt_parquet_writer_drop) silt_parquet_writer *writer = calloc(1, sizeof *writer);
    TRY_ALLOC(writer);
    writer->layout = layout;
    TRY(start_file(writer, store, path, mode, err));
    *out = MOVE(writer);
    return SILT_OK;
}

silt_status silt_parquet_writer_open(silt_store *store, const char *path, silt_put_mode mode,
                                     const silt_type *schema, const silt_parquet_options *options,
                                     silt_parquet_writer **out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    const silt_parquet_layout *layout;
    TRY(silt_parquet_layout_new(schema, options, &arena, &layout, err));
    TRY(silt_parquet_writer_start(store, path, mode, layout, out, err));
    silt_arena_adopt(&(*out)->arena, &arena);
    return SILT_OK;
}

static bool add_to_summary(silt_parquet_writer *writer, const silt_parquet_group *group) {
    for (size_t i = 0; i < writer->layout->summary_count; i++) {
        silt_summary_leaf leaf = writer->layout->summary[i];
        silt_bounds part = {.null_count = (int64_t)group->row_count};
        if (leaf.type->id != SILT_TYPE_VOID) {
            const silt_written_chunk *chunk = &group->chunks[leaf.first_stored];
            if (!silt_type_is_nested(leaf.type)) part = chunk->bounds;
            part.null_count = (int64_t)chunk->summary_null_count;
        }
        part.row_count = (int64_t)group->row_count;
        if (!silt_bounds_cover_keeping(&writer->summary[i], &part, leaf.type, &writer->arena))
            return false;
    }
    return true;
}

silt_status silt_parquet_writer_append(silt_parquet_writer *writer, silt_parquet_group **group,
                                       silt_error *err) {
    SCOPED(silt_parquet_group_drop) silt_parquet_group *taken = MOVE(*group);
    if (taken->row_count == 0) return SILT_OK;
    TRY(silt_footer_draft_add(&writer->footer, taken, writer->size, err));
    TRY_ALLOC(add_to_summary(writer, taken));
    for (size_t i = 0; i < writer->layout->leaf_count; i++) {
        TRY(send(writer, silt_buffer_bytes(&taken->chunks[i].dictionary_page), err));
        TRY(send(writer, silt_buffer_bytes(&taken->chunks[i].data_pages), err));
        silt_chunk_release(&taken->chunks[i]);
    }
    return SILT_OK;
}

silt_status silt_parquet_writer_rest(silt_parquet_writer *writer, silt_error *err) {
    TRY(send_pending(writer, err));
    silt_buffer_release(&writer->pending);
    return SILT_OK;
}

int64_t silt_parquet_writer_size(const silt_parquet_writer *writer) { return writer->size; }

typedef struct batches_work {
    silt_parquet_group *group;
    const silt_array *const *batches;
    size_t count;
} batches_work;

static silt_status encode_column_of_batches(void *context, size_t column, silt_error *err) {
    const batches_work *work = context;
    SCOPED(silt_malloc_drop) silt_parquet_part *parts = calloc(work->count, sizeof *parts);
    TRY_ALLOC(parts);
    for (size_t i = 0; i < work->count; i++)
        parts[i] =
            (silt_parquet_part){work->batches[i]->children[column], 0, work->batches[i]->length};
    return silt_parquet_group_encode(work->group, column, parts, work->count, err);
}

silt_status silt_parquet_write_group(silt_parquet_writer *writer, const silt_array *const *batches,
                                     size_t count, silt_error *err) {
    size_t rows = 0;
    for (size_t i = 0; i < count; i++) rows += batches[i]->length;
    if (rows == 0) return SILT_OK;
    SCOPED(silt_parquet_group_drop)
    silt_parquet_group *group = silt_parquet_group_new(writer->layout, rows);
    TRY_ALLOC(group);
    batches_work work = {group, batches, count};
    TRY(silt_parallel_for(writer->layout->schema->field_count, encode_column_of_batches, &work,
                          err));
    return silt_parquet_writer_append(writer, &group, err);
}

static bool copy_summary(const silt_parquet_writer *writer, silt_arena *arena,
                         silt_parquet_summary *out) {
    const silt_parquet_layout *layout = writer->layout;
    silt_bounds *leaves = ARENA_NEW(arena, silt_bounds, layout->summary_count);
    if (!leaves) return false;
    for (size_t i = 0; i < layout->summary_count; i++)
        if (!silt_bounds_cover_keeping(&leaves[i], &writer->summary[i], layout->summary[i].type,
                                       arena))
            return false;
    *out = (silt_parquet_summary){.size = writer->size,
                                  .row_count = (int64_t)writer->footer.row_count,
                                  .leaves = leaves,
                                  .leaf_count = layout->summary_count};
    return true;
}

silt_status silt_parquet_writer_finish(silt_parquet_writer *writer, silt_arena *arena,
                                       silt_parquet_summary *out, silt_error *err) {
    size_t before = writer->pending.size;
    TRY(silt_footer_draft_write(&writer->footer, writer->size, &writer->pending, err));
    writer->size += (int64_t)(writer->pending.size - before);
    TRY(send_pending(writer, err));
    if (out) TRY_ALLOC(copy_summary(writer, arena, out));
    silt_upload *upload = MOVE(writer->upload);
    return upload->ops->finish(upload, out ? &out->modified_millis : NULL, err);
}

void silt_parquet_writer_drop(silt_parquet_writer **writer) {
    if (!*writer) return;
    silt_upload_drop(&(*writer)->upload);
    silt_buffer_release(&(*writer)->pending);
    silt_footer_draft_release(&(*writer)->footer);
    silt_arena_release(&(*writer)->arena);
    free(MOVE(*writer));
}
