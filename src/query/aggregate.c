#include "query/aggregate.h"

#include "base/block.h"
#include "column/cast.h"
#include "column/hash.h"
#include "column/select.h"
#include "query/operator.h"

typedef struct aggregate_state {
    silt_buffer states;
    silt_grouper seen; /* For DISTINCT: the pairs of group and arguments. */
} aggregate_state;

typedef struct aggregator {
    silt_operator base;
    size_t key_count, aggregate_count;
    const silt_aggregate *aggregates;
    aggregate_state *states;
    silt_grouper grouper;
    size_t held; /* Bytes in `results` and behind the states. */

    /* A result batch for each input batch that brought new groups, so far with only its keys. */
    silt_array **results;
    size_t result_count, results_given, groups_given;
    bool has_read_input;
} aggregator;

static silt_status keep_rows(silt_array **columns, size_t column_count, const int32_t *rows,
                             size_t count, silt_error *err) {
    for (size_t i = 0; i < column_count; i++) {
        SCOPED(silt_array_drop) silt_array *all = MOVE(columns[i]);
        TRY(silt_array_take(all, rows, count, &columns[i], err));
    }
    return SILT_OK;
}

/* Writes the rows that pass the filter and have no null argument, unless that is all of them. */
static silt_status find_eligible(const silt_aggregate *aggregate, const silt_array *batch,
                                 int32_t **rows, size_t *count, silt_error *err) {
    const silt_array *const *arguments = silt_columns_of(batch) + aggregate->first_argument;
    size_t used = aggregate->argument_count + aggregate->has_filter;
    bool drops_rows = aggregate->has_filter;
    for (size_t i = 0; i < used; i++) drops_rows |= arguments[i]->null_count > 0;
    *count = batch->length;
    if (!drops_rows) return SILT_OK;

    SCOPED(silt_block_drop) uint8_t *keep = silt_bitmap_new(batch->length, true);
    TRY_ALLOC(keep && (*rows = silt_block_alloc(batch->length * sizeof **rows)));
    for (size_t i = 0; i < used; i++)
        if (arguments[i]->validity) silt_bitmap_and(keep, arguments[i]->validity, batch->length);
    if (aggregate->has_filter) silt_bitmap_and(keep, arguments[used - 1]->values, batch->length);
    *count = silt_bitmap_positions(keep, batch->length, *rows);
    return SILT_OK;
}

static silt_status keep_unseen(silt_grouper *seen, silt_array **columns, size_t column_count,
                               size_t *count, silt_error *err) {
    SCOPED(silt_block_drop) int32_t *pairs = silt_block_alloc(*count * sizeof *pairs);
    SCOPED(silt_block_drop) int32_t *rows = silt_block_alloc(*count * sizeof *rows);
    TRY_ALLOC(pairs && rows);
    size_t known = seen->count;
    TRY(silt_grouper_add(seen, (const silt_array *const *)columns, column_count, *count, pairs,
                         rows, err));
    *count = seen->count - known;
    return keep_rows(columns, column_count, rows, *count, err);
}

typedef struct column_list {
    silt_array **items;
    size_t count;
} column_list;

static void release_columns(column_list *list) {
    for (size_t i = 0; i < list->count; i++) silt_array_drop(&list->items[i]);
    free(list->items);
}

static silt_status accumulate(aggregator *self, size_t index, const silt_array *batch,
                              const silt_array *groups, silt_error *err) {
    const silt_aggregate *aggregate = &self->aggregates[index];
    const silt_accumulator *accumulator = &aggregate->accumulator;
    silt_aggregate_input input = {.held = &self->held};
    SCOPED(silt_block_drop) int32_t *rows = NULL;
    TRY(find_eligible(aggregate, batch, &rows, &input.count, err));
    if (input.count == 0) return SILT_OK;

    /* The arguments whose values matter, then the groups. */
    SCOPED(release_columns) column_list columns = {0};
    TRY_ALLOC(columns.items = calloc(aggregate->argument_count + 1, sizeof *columns.items));
    if (accumulator->argument || aggregate->distinct)
        for (size_t i = 0; i < aggregate->argument_count; i++)
            columns.items[columns.count++] =
                silt_array_retain(batch->children[aggregate->first_argument + i]);
    if (groups) columns.items[columns.count++] = silt_array_retain(groups);
    if (rows) TRY(keep_rows(columns.items, columns.count, rows, input.count, err));

    if (accumulator->argument) {
        SCOPED(silt_array_drop) silt_array *given = MOVE(columns.items[0]);
        TRY(silt_cast(given, accumulator->argument, SILT_CAST_ANSI, NULL, &columns.items[0], err));
    }
    if (aggregate->distinct)
        TRY(keep_unseen(&self->states[index].seen, columns.items, columns.count, &input.count,
                        err));
    if (accumulator->argument) input.values = columns.items[0];
    if (groups) input.groups = columns.items[columns.count - 1]->values;
    return accumulator->add(self->states[index].states.data, &input, err);
}

/* Makes the result batch and the states of `count` new groups, which start at these rows. Without
 * keys there is no `batch`. */
static silt_status add_groups(aggregator *self, const silt_array *batch, const int32_t *rows,
                              size_t count, silt_error *err) {
    silt_array **results =
        silt_arena_grow(&self->base.arena, self->results, self->result_count, sizeof *results);
    TRY_ALLOC(results);
    self->results = results;
    silt_array *result = silt_array_new(self->base.stream.schema, count);
    TRY_ALLOC(result);
    results[self->result_count++] = result;
    for (size_t i = 0; batch && i < self->key_count; i++) {
        TRY(silt_array_take(batch->children[i], rows, count, &result->children[i], err));
        self->held += silt_array_size(result->children[i]);
    }
    for (size_t i = 0; i < self->aggregate_count; i++) {
        silt_buffer *states = &self->states[i].states;
        silt_buffer_fill(states, 0, count * self->aggregates[i].accumulator.state_size);
        TRY_ALLOC(!states->failed);
    }
    return SILT_OK;
}

static silt_status find_groups(aggregator *self, const silt_array *batch, silt_array **groups,
                               silt_error *err) {
    SCOPED(silt_block_drop) int32_t *rows = silt_block_alloc(batch->length * sizeof *rows);
    TRY_ALLOC(rows && (*groups = silt_array_alloc(silt_type_of(SILT_TYPE_INTEGER), batch->length)));
    size_t known = self->grouper.count;
    TRY(silt_grouper_add(&self->grouper, silt_columns_of(batch), self->key_count, batch->length,
                         (*groups)->values, rows, err));
    if (self->grouper.count == known) return SILT_OK;
    return add_groups(self, batch, rows, self->grouper.count - known, err);
}

static silt_status read_input(aggregator *self, silt_error *err) {
    self->has_read_input = true;
    if (self->key_count == 0) TRY(add_groups(self, NULL, NULL, 1, err));
    for (;;) {
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        SCOPED(silt_array_drop) silt_array *groups = NULL;
        TRY(self->base.input->next(self->base.input, &batch, err));
        if (!batch) return SILT_OK;
        if (self->key_count) TRY(find_groups(self, batch, &groups, err));
        size_t size = self->grouper.size;
        for (size_t i = 0; i < self->aggregate_count; i++) {
            TRY(accumulate(self, i, batch, groups, err));
            size += self->states[i].states.size + self->states[i].seen.size;
        }
        TRY(silt_operator_check_memory(size + self->held, groups ? "GROUP BY" : "an aggregate",
                                       err));
    }
}

static silt_status finish_column(aggregator *self, size_t index, silt_array *result,
                                 silt_error *err) {
    const silt_accumulator *accumulator = &self->aggregates[index].accumulator;
    const char *states = self->states[index].states.data;
    SCOPED(silt_builder_release) silt_builder builder = {0};
    TRY(silt_builder_init(&builder, accumulator->result, err));
    for (size_t group = self->groups_given; group < self->groups_given + result->length; group++)
        TRY(accumulator->finish(accumulator, states + group * accumulator->state_size, &builder,
                                err));
    return silt_builder_finish(&builder, &result->children[self->key_count + index], err);
}

static silt_status next_aggregated(silt_stream *stream, silt_array **out, silt_error *err) {
    aggregator *self = (aggregator *)stream;
    *out = NULL;
    if (!self->has_read_input) TRY(read_input(self, err));
    if (self->results_given == self->result_count) return SILT_OK;
    silt_array **result = &self->results[self->results_given++];
    for (size_t i = 0; i < self->aggregate_count; i++) TRY(finish_column(self, i, *result, err));
    self->groups_given += (*result)->length;
    *out = MOVE(*result);
    return SILT_OK;
}

static void release_aggregator(silt_operator *base) {
    aggregator *self = (aggregator *)base;
    for (size_t i = 0; i < self->aggregate_count; i++) {
        const silt_accumulator *accumulator = &self->aggregates[i].accumulator;
        silt_buffer *states = &self->states[i].states;
        for (size_t at = 0; accumulator->release && at < states->size;
             at += accumulator->state_size)
            accumulator->release(states->data + at);
        silt_buffer_release(states);
        silt_grouper_release(&self->states[i].seen);
    }
    for (size_t i = 0; i < self->result_count; i++) silt_array_drop(&self->results[i]);
    silt_grouper_release(&self->grouper);
}

silt_status silt_stream_aggregate(silt_stream **stream, const silt_type *schema, size_t key_count,
                                  const silt_aggregate *aggregates, silt_arena *arena,
                                  silt_error *err) {
    aggregator *self = silt_operator_new(sizeof *self, next_aggregated, stream, arena);
    TRY_ALLOC(self);
    size_t count = schema->field_count - key_count;
    TRY_ALLOC(self->states = ARENA_NEW(&self->base.arena, aggregate_state, count));
    self->base.release = release_aggregator;
    self->base.stream.schema = schema;
    self->key_count = key_count;
    self->aggregates = aggregates;
    self->aggregate_count = count;
    return SILT_OK;
}
