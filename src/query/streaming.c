/* The operators that hand rows on as they come. */
#include "query/operators.h"

#include "base/block.h"
#include "column/hash.h"
#include "column/select.h"
#include "query/operator.h"

typedef struct filter {
    silt_operator base;
    const silt_expr *condition;
} filter;

static silt_status next_filtered(silt_stream *stream, silt_array **out, silt_error *err) {
    filter *self = (filter *)stream;
    for (*out = NULL;;) {
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        SCOPED(silt_block_drop) uint8_t *keep = NULL;
        TRY(self->base.input->next(self->base.input, &batch, err));
        if (!batch) return SILT_OK;
        TRY(silt_expr_select(self->condition, batch, &keep, err));
        if (silt_bitmap_count(keep, 0, batch->length))
            return silt_array_filter(batch, keep, out, err);
    }
}

silt_status silt_stream_filter(silt_stream **stream, const silt_expr *condition, silt_arena *arena,
                               silt_error *err) {
    filter *self = silt_operator_new(sizeof *self, next_filtered, stream, arena);
    TRY_ALLOC(self);
    self->condition = condition;
    return SILT_OK;
}

typedef struct projection {
    silt_operator base;
    const silt_expr *const *columns;
} projection;

static silt_status next_projected(silt_stream *stream, silt_array **out, silt_error *err) {
    projection *self = (projection *)stream;
    SCOPED(silt_array_drop) silt_array *batch = NULL;
    *out = NULL;
    TRY(self->base.input->next(self->base.input, &batch, err));
    if (!batch) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *result = silt_array_new(stream->schema, batch->length);
    TRY_ALLOC(result);
    for (size_t i = 0; i < result->child_count; i++)
        TRY(silt_expr_evaluate(self->columns[i], batch, &result->children[i], err));
    *out = MOVE(result);
    return SILT_OK;
}

silt_status silt_stream_project(silt_stream **stream, const silt_type *schema,
                                const silt_expr *const *columns, silt_arena *arena,
                                silt_error *err) {
    projection *self = silt_operator_new(sizeof *self, next_projected, stream, arena);
    TRY_ALLOC(self);
    self->base.stream.schema = schema;
    self->columns = columns;
    return SILT_OK;
}

typedef struct limiter {
    silt_operator base;
    uint64_t to_skip, to_give;
} limiter;

/* The same rows, borrowing `type` and no longer any part of their own. */
static silt_array *with_type(const silt_array *array, const silt_type *type) {
    if (!silt_type_is_nested(type)) return silt_array_retain(array);
    SCOPED(silt_array_drop) silt_array *view = silt_array_view(array, type);
    for (size_t i = 0; view && i < view->child_count; i++) {
        silt_array_drop(&view->children[i]);
        if (!(view->children[i] = with_type(array->children[i], type->fields[i].type))) return NULL;
    }
    return MOVE(view);
}

static silt_status next_limited(silt_stream *stream, silt_array **out, silt_error *err) {
    limiter *self = (limiter *)stream;
    for (*out = NULL; self->to_give && !*out;) {
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        TRY(self->base.input->next(self->base.input, &batch, err));
        if (!batch) break;
        size_t first = MIN(self->to_skip, batch->length);
        size_t count = MIN(self->to_give, batch->length - first);
        self->to_skip -= first;
        self->to_give -= count;
        if (count == 0) continue;
        SCOPED(silt_array_drop) silt_array *part = silt_array_slice(batch, first, count);
        TRY_ALLOC(part && (*out = with_type(part, stream->schema)));
    }
    if (self->to_give == 0) silt_stream_drop(&self->base.input);
    return SILT_OK;
}

silt_status silt_stream_limit(silt_stream **stream, uint64_t offset, uint64_t limit,
                              silt_error *err) {
    /* The input's types go when it is closed, which is before the batches do. */
    SCOPED(silt_arena_release) silt_arena arena = {0};
    const silt_type *schema = silt_type_copy(&arena, (*stream)->schema);
    TRY_ALLOC(schema);
    limiter *self = silt_operator_new(sizeof *self, next_limited, stream, &arena);
    TRY_ALLOC(self);
    self->base.stream.schema = schema;
    self->to_skip = offset;
    self->to_give = limit;
    return SILT_OK;
}

typedef struct distinct {
    silt_operator base;
    silt_grouper seen;
} distinct;

static silt_status next_distinct(silt_stream *stream, silt_array **out, silt_error *err) {
    distinct *self = (distinct *)stream;
    for (*out = NULL;;) {
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        TRY(self->base.input->next(self->base.input, &batch, err));
        if (!batch) return SILT_OK;
        SCOPED(silt_block_drop) int32_t *groups = silt_block_alloc(batch->length * sizeof *groups);
        SCOPED(silt_block_drop) int32_t *rows = silt_block_alloc(batch->length * sizeof *rows);
        TRY_ALLOC(groups && rows);
        size_t known = self->seen.count;
        TRY(silt_grouper_add(&self->seen, silt_columns_of(batch), batch->child_count, batch->length,
                             groups, rows, err));
        TRY(silt_operator_check_memory(self->seen.size, "DISTINCT", err));
        if (self->seen.count > known)
            return silt_array_take(batch, rows, self->seen.count - known, out, err);
    }
}

static void release_distinct(silt_operator *base) {
    silt_grouper_release(&((distinct *)base)->seen);
}

silt_status silt_stream_distinct(silt_stream **stream, silt_error *err) {
    distinct *self = silt_operator_new(sizeof *self, next_distinct, stream, NULL);
    TRY_ALLOC(self);
    self->base.release = release_distinct;
    return SILT_OK;
}

/* Finished parts stay open, as their batches may still be in use. */
typedef struct chain {
    silt_operator base;
    silt_stream **later;
    size_t later_count, finished;
} chain;

static silt_status next_chained(silt_stream *stream, silt_array **out, silt_error *err) {
    chain *self = (chain *)stream;
    for (*out = NULL; self->finished <= self->later_count; self->finished++) {
        silt_stream *part = self->finished ? self->later[self->finished - 1] : self->base.input;
        TRY(part->next(part, out, err));
        if (*out) break;
    }
    return SILT_OK;
}

static void release_chain(silt_operator *base) {
    chain *self = (chain *)base;
    for (size_t i = 0; i < self->later_count; i++) silt_stream_drop(&self->later[i]);
}

silt_status silt_stream_append(silt_stream **stream, silt_stream **more, silt_error *err) {
    if ((*stream)->next != next_chained)
        TRY_ALLOC(silt_operator_new(sizeof(chain), next_chained, stream, NULL));
    chain *self = (chain *)*stream;
    self->base.release = release_chain;
    silt_stream **later =
        silt_arena_grow(&self->base.arena, self->later, self->later_count, sizeof *later);
    TRY_ALLOC(later);
    later[self->later_count++] = MOVE(*more);
    self->later = later;
    return SILT_OK;
}

enum { RANGE_BATCH_ROWS = 32768 };

typedef struct counter {
    silt_operator base;
    silt_sequence range;
    silt_progress progress;
    uint64_t done, total;
    silt_field id;
    silt_type schema;
} counter;

static silt_status next_counted(silt_stream *stream, silt_array **out, silt_error *err) {
    counter *self = (counter *)stream;
    size_t count = MIN(self->total - self->done, (uint64_t)RANGE_BATCH_ROWS);
    *out = NULL;
    if (count == 0) return SILT_OK;
    TRY(silt_progress_report(&self->progress, "rows", self->done, self->total, err));
    SCOPED(silt_array_drop) silt_array *batch = silt_array_new(stream->schema, count);
    TRY_ALLOC(batch &&
              (batch->children[0] = silt_array_alloc(silt_type_of(SILT_TYPE_LONG), count)));
    uint64_t *ids = batch->children[0]->values, step = (uint64_t)self->range.step;
    uint64_t id = (uint64_t)self->range.start + self->done * step;
    for (size_t i = 0; i < count; i++, id += step) ids[i] = id;
    self->done += count;
    *out = MOVE(batch);
    return SILT_OK;
}

silt_status silt_stream_of_range(silt_sequence range, silt_progress progress, silt_stream **out,
                                 silt_error *err) {
    silt_stream *stream = NULL;
    counter *self = silt_operator_new(sizeof *self, next_counted, &stream, NULL);
    TRY_ALLOC(self);
    self->id = (silt_field){.name = "id", .type = silt_type_of(SILT_TYPE_LONG)};
    self->schema = (silt_type){.id = SILT_TYPE_STRUCT, .field_count = 1, .fields = &self->id};
    stream->schema = &self->schema;
    *out = stream;
    silt_int128 span = (silt_int128)range.end - range.start;
    silt_int128 total = (span + range.step - (range.step > 0 ? 1 : -1)) / range.step;
    self->total = total > 0 ? (uint64_t)total : 0;
    self->range = range;
    self->progress = progress;
    return SILT_OK;
}

silt_status silt_stream_of_bare_rows(size_t count, silt_stream **out, silt_error *err) {
    SCOPED(silt_array_drop)
    silt_array *rows = silt_array_new(silt_type_of(SILT_TYPE_STRUCT), count);
    TRY_ALLOC(rows);
    return silt_stream_of_batch(silt_type_of(SILT_TYPE_STRUCT), rows, NULL, out, err);
}
