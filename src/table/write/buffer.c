#include "table/write/buffer.h"

#include "base/block.h"
#include "column/select.h"
#include "log/partition_value.h"

static size_t segment_size(const silt_segment *segment) {
    const silt_array *batch = segment->batch;
    return silt_array_size(batch) + (segment->order ? batch->length * sizeof(int32_t) : 0) +
           segment->span_count * sizeof(silt_span) + batch->child_count * sizeof(silt_array);
}

silt_segment *silt_write_buffer_hold(silt_write_buffer *buffer, const silt_array *batch,
                                     silt_partition_runs *runs) {
    silt_segment *segment = malloc(sizeof *segment + runs->count * sizeof(silt_span));
    if (!segment) return NULL;
    *segment = (silt_segment){.after = buffer->segments,
                              .batch = silt_array_retain(batch),
                              .order = MOVE(runs->order),
                              .span_count = runs->count,
                              .live_spans = runs->count};
    for (size_t i = 0; i < runs->count; i++) {
        uint32_t first = i ? (uint32_t)runs->ends[i - 1] : 0;
        segment->spans[i] = (silt_span){
            .segment = segment, .first = first, .count = (uint32_t)runs->ends[i] - first};
    }
    if (buffer->segments) buffer->segments->before = segment;
    buffer->segments = segment;
    buffer->size += segment->size = segment_size(segment);
    return segment;
}

static void free_segment(silt_write_buffer *buffer, silt_segment *segment) {
    *(segment->before ? &segment->before->after : &buffer->segments) = segment->after;
    if (segment->after) segment->after->before = segment->before;
    buffer->size -= segment->size;
    silt_array_drop(&segment->batch);
    silt_block_free(segment->order);
    free(segment);
}

static silt_status read_values(const silt_metadata *metadata, const silt_span *span,
                               silt_arena *arena, silt_bytes *values, silt_error *err) {
    const silt_segment *segment = span->segment;
    size_t row = segment->order ? (size_t)segment->order[span->first] : span->first;
    for (size_t i = 0; i < metadata->partition_count; i++) {
        size_t column = metadata->partition_columns[i];
        const silt_field *field = &metadata->schema->fields[column];
        silt_value value = silt_array_value(segment->batch->children[column], row);
        TRY(silt_partition_value_write(field, &value, arena, &values[i], err));
        if (!values[i].data && !field->nullable)
            return silt_fail_as(err, SILT_BAD_VALUE, "DELTA_NOT_NULL_CONSTRAINT_VIOLATED",
                                "NOT NULL constraint violated for column `%s`, as an empty "
                                "partition value is read as null; give every row a value",
                                field->name);
    }
    return SILT_OK;
}

static bool add_partition(silt_write_buffer *buffer, const silt_bytes *values) {
    silt_arena *arena = &buffer->arena;
    size_t count = buffer->plan->metadata->partition_count;
    silt_partition *partition = ARENA_NEW(arena, silt_partition, 1);
    silt_bytes *kept = ARENA_NEW(arena, silt_bytes, count);
    silt_partition **partitions =
        silt_arena_grow(arena, buffer->partitions, buffer->partition_count, sizeof *partitions);
    if (!partition || !kept || !partitions) return false;
    for (size_t i = 0; i < count; i++) {
        if (!values[i].data) continue;
        kept[i] =
            (silt_bytes){silt_arena_copy(arena, values[i].data, values[i].size), values[i].size};
        if (!kept[i].data) return false;
    }
    partition->output.values = kept;
    partitions[buffer->partition_count++] = partition;
    buffer->partitions = partitions;
    return true;
}

silt_status silt_write_buffer_partition(silt_write_buffer *buffer, const silt_span *span,
                                        silt_arena *scratch, silt_partition **out,
                                        silt_error *err) {
    const silt_metadata *metadata = buffer->plan->metadata;
    silt_arena_reset(scratch);
    silt_bytes *values = ARENA_NEW(scratch, silt_bytes, metadata->partition_count);
    TRY_ALLOC(values);
    TRY(read_values(metadata, span, scratch, values, err));
    SCOPED(silt_buffer_release) silt_buffer key = {0};
    for (size_t i = 0; i < metadata->partition_count; i++) {
        silt_buffer_append(&key, &values[i].size, sizeof values[i].size);
        silt_buffer_append(&key, values[i].data, values[i].size);
    }
    int64_t number = key.failed ? -1 : silt_interner_add(&buffer->keys, silt_buffer_bytes(&key));
    TRY_ALLOC(number >= 0);
    if ((size_t)number == buffer->partition_count) TRY_ALLOC(add_partition(buffer, values));
    *out = buffer->partitions[number];
    return SILT_OK;
}

size_t silt_span_size(const silt_span *span) {
    return span->segment->size * span->count / span->segment->batch->length;
}

void silt_span_list_append(silt_span_list *list, silt_span *span) {
    *(list->last ? &list->last->next : &list->first) = span;
    list->last = span;
    list->span_count++;
    list->row_count += span->count;
    list->size += silt_span_size(span);
}

void silt_write_buffer_forget(silt_write_buffer *buffer, silt_span_list *list) {
    for (silt_span *span = list->first, *next; span; span = next) {
        next = span->next;
        span->count = 0;
        if (--span->segment->live_spans == 0) free_segment(buffer, span->segment);
    }
    *list = (silt_span_list){0};
}

static silt_status compact_segment(silt_segment *segment, silt_error *err) {
    SCOPED(silt_block_drop) int32_t *rows = silt_block_alloc(segment->batch->length * sizeof *rows);
    TRY_ALLOC(rows);
    uint32_t count = 0;
    for (size_t i = 0; i < segment->span_count; i++) {
        silt_span *span = &segment->spans[i];
        for (uint32_t at = span->first; at < span->first + span->count; at++)
            rows[count++] = segment->order ? segment->order[at] : (int32_t)at;
        span->first = count - span->count;
    }
    if (count == segment->batch->length && !segment->order) return SILT_OK;
    silt_array *kept;
    TRY(silt_array_take(segment->batch, rows, count, &kept, err));
    silt_array_drop(&segment->batch);
    silt_block_drop(&segment->order);
    segment->batch = kept;
    return SILT_OK;
}

silt_status silt_write_buffer_compact(silt_write_buffer *buffer, silt_error *err) {
    for (silt_segment *segment = buffer->segments; segment; segment = segment->after) {
        TRY(compact_segment(segment, err));
        buffer->size -= segment->size;
        buffer->size += segment->size = segment_size(segment);
    }
    return SILT_OK;
}

void silt_write_buffer_release(silt_write_buffer *buffer) {
    while (buffer->segments) free_segment(buffer, buffer->segments);
    for (size_t i = 0; i < buffer->partition_count; i++)
        silt_parquet_writer_drop(&buffer->partitions[i]->output.writer);
    buffer->partition_count = 0;
    silt_interner_release(&buffer->keys);
    silt_arena_release(&buffer->arena);
}
