/* Rows gather in memory and are sorted at the end. Past the budget, what has gathered is sorted
 * and spilled as a run, and the runs are merged. Under a limit, the gathered rows are cut back to
 * the best ones now and then, and the worst of those turns later rows away. */
#include "query/operators.h"

#include "base/block.h"
#include "base/settings.h"
#include "column/select.h"
#include "column/sort.h"
#include "column/spill.h"
#include "query/operator.h"
#include "query/sorted_rows.h"

enum {
    MERGE_WIDTH = 32,         /* Runs merged at once; each holds one chunk in memory. */
    COPIES_WHILE_SORTING = 4, /* The batches, the keys twice over, and a margin. */
    MAX_RUN_SIZE = 1 << 30,   /* Keeps a run within 32-bit offsets. */
    SORT_BYTES_PER_ROW = 16,  /* A share of what sorting takes beside the values. */
    MIN_ROWS_BEFORE_CUT = 4096
};

/* A stretch of the spill file. */
typedef struct run {
    uint64_t position, end;
} run;

typedef struct run_reader {
    run rest;
    silt_array *chunk; /* NULL once the run is used up. */
    silt_sort_keys keys;
    size_t row;
} run_reader;

typedef struct sorter {
    silt_operator base;
    silt_ordering ordering;
    size_t budget;
    bool has_read_input;
    uint64_t rows_given;

    silt_held_rows gathered;
    const silt_array **key_columns;
    silt_sort_keys keys;
    silt_buffer cutoff; /* If not empty, `limit` rows with keys up to this one have been seen. */
    silt_sorted_rows sorted;

    silt_spill spill;
    silt_buffer runs;
    run_reader readers[MERGE_WIDTH];
    size_t reader_count;
} sorter;

static silt_status encode_keys(sorter *self, const silt_array *batch, silt_sort_keys *keys,
                               silt_error *err) {
    for (size_t i = 0; i < self->ordering.count; i++)
        self->key_columns[i] = batch->children[self->ordering.columns[i]];
    return silt_sort_keys_encode(keys, self->key_columns, self->ordering.orders,
                                 self->ordering.count, batch->length, err);
}

/* Takes over `batch`, after a failure too. */
static silt_status gather(sorter *self, silt_array *batch, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *taken = batch;
    TRY_ALLOC(taken);
    return silt_held_rows_add(&self->gathered, taken, err);
}

static bool is_over_budget(const sorter *self) {
    return self->gathered.size + self->gathered.row_count * SORT_BYTES_PER_ROW > self->budget;
}

static size_t chunk_rows(const sorter *self) {
    return silt_sorted_rows_fitting(&self->sorted, self->budget / MERGE_WIDTH);
}

/* Leaves in `keys` those of all gathered rows. */
static silt_status encode_gathered_keys(sorter *self, silt_error *err) {
    silt_array *const *batches = silt_held_batches(&self->gathered);
    size_t batch_count = silt_held_batch_count(&self->gathered);
    SCOPED(silt_malloc_drop) const silt_array **parts = calloc(batch_count, sizeof(silt_array *));
    SCOPED(silt_array_drop)
    silt_array *keys = silt_array_new(batches[0]->type, self->gathered.row_count);
    TRY_ALLOC(parts && keys);
    for (size_t key = 0; key < self->ordering.count; key++) {
        size_t column = self->ordering.columns[key];
        if (keys->children[column]) continue;
        for (size_t i = 0; i < batch_count; i++) parts[i] = batches[i]->children[column];
        TRY(silt_array_concat(parts, batch_count, &keys->children[column], err));
        TRY(silt_held_decode(self->gathered.dictionaries, column, &keys->children[column], err));
    }
    return encode_keys(self, keys, &self->keys, err);
}

/* Moves the gathered rows to `sorted`. `last_key` may be NULL. */
static silt_status sort_gathered(sorter *self, silt_buffer *last_key, silt_error *err) {
    silt_sorted_rows_release(&self->sorted);
    size_t count = MIN(self->gathered.row_count, self->ordering.limit);
    if (count == 0) return SILT_OK;
    SCOPED(silt_block_drop) int32_t *positions = NULL;
    TRY(silt_held_rows_seal(&self->gathered, err));
    TRY(encode_gathered_keys(self, err));
    TRY(silt_sort_rows(&self->keys, &positions, err));
    if (last_key) {
        silt_bytes key = silt_sort_key(&self->keys, positions[count - 1]);
        last_key->size = 0;
        silt_buffer_append(last_key, key.data, key.size);
        TRY_ALLOC(!last_key->failed);
    }
    silt_sort_keys_release(&self->keys);
    return silt_sorted_rows_make(&self->sorted, &self->gathered, positions, count, err);
}

static silt_status spill_sorted(sorter *self, silt_error *err) {
    while (self->sorted.next < self->sorted.count) {
        SCOPED(silt_array_drop) silt_array *chunk = NULL;
        TRY(silt_sorted_rows_take(&self->sorted, chunk_rows(self), &chunk, err));
        TRY(silt_spill_write(&self->spill, chunk, err));
    }
    return silt_progress_report(&self->ordering.progress, "bytes", self->spill.size, 0, err);
}

static silt_status add_run(sorter *self, uint64_t start, silt_error *err) {
    run added = {start, self->spill.size};
    silt_buffer_append(&self->runs, &added, sizeof added);
    TRY_ALLOC(!self->runs.failed);
    return SILT_OK;
}

static silt_status spill_gathered(sorter *self, silt_error *err) {
    uint64_t start = self->spill.size;
    TRY(sort_gathered(self, NULL, err));
    TRY(spill_sorted(self, err));
    return add_run(self, start, err);
}

static silt_status cut_to_limit(sorter *self, silt_error *err) {
    TRY(sort_gathered(self, &self->cutoff, err));
    if (self->sorted.count == 0) return SILT_OK;
    silt_array *best = NULL;
    TRY(silt_sorted_rows_take(&self->sorted, self->sorted.count, &best, err));
    return gather(self, best, err);
}

static silt_status gather_before_cutoff(sorter *self, const silt_array *batch, silt_error *err) {
    if (self->cutoff.size == 0) return gather(self, silt_array_retain(batch), err);
    SCOPED(silt_block_drop) int32_t *rows = silt_block_alloc(batch->length * sizeof *rows);
    TRY_ALLOC(rows);
    TRY(encode_keys(self, batch, &self->keys, err));
    silt_bytes cutoff = silt_buffer_bytes(&self->cutoff);
    size_t count = 0;
    for (size_t row = 0; row < batch->length; row++) {
        rows[count] = (int32_t)row;
        count += silt_bytes_compare(silt_sort_key(&self->keys, row), cutoff) < 0;
    }
    if (count == 0) return SILT_OK;
    silt_array *better = NULL;
    TRY(silt_array_take(batch, rows, count, &better, err));
    return gather(self, better, err);
}

static silt_status read_input(sorter *self, silt_error *err) {
    for (;;) {
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        TRY(self->base.input->next(self->base.input, &batch, err));
        if (!batch) return SILT_OK;
        TRY(gather_before_cutoff(self, batch, err));
        bool is_large = self->gathered.row_count >= MIN_ROWS_BEFORE_CUT || is_over_budget(self);
        if (is_large && self->gathered.row_count / 2 >= self->ordering.limit)
            TRY(cut_to_limit(self, err));
        if (is_over_budget(self)) TRY(spill_gathered(self, err));
    }
}

static silt_status read_chunk(sorter *self, run_reader *reader, silt_error *err) {
    silt_array_drop(&reader->chunk);
    reader->row = 0;
    if (reader->rest.position == reader->rest.end) return SILT_OK;
    TRY(silt_spill_read(&self->spill, self->base.stream.schema, &reader->rest.position,
                        &reader->chunk, err));
    return encode_keys(self, reader->chunk, &reader->keys, err);
}

static silt_status start_merge(sorter *self, const run *runs, size_t count, silt_error *err) {
    self->reader_count = count;
    for (size_t i = 0; i < count; i++) {
        self->readers[i].rest = runs[i];
        TRY(read_chunk(self, &self->readers[i], err));
    }
    return SILT_OK;
}

static silt_bytes last_key(const run_reader *reader) {
    return silt_sort_key(&reader->keys, reader->chunk->length - 1);
}

/* Sorts the rows that no unread chunk can come before: those up to the least last key of the chunks
 * in memory. Equal keys of later runs wait, to keep the sort stable. Gives no rows at the end. */
static silt_status merge_step(sorter *self, silt_error *err) {
    run_reader *readers = self->readers, *end = readers + self->reader_count, *least = NULL;
    for (run_reader *reader = readers; reader < end; reader++) {
        if (reader->chunk && reader->row == reader->chunk->length)
            TRY(read_chunk(self, reader, err));
        if (reader->chunk && (!least || silt_bytes_compare(last_key(reader), last_key(least)) < 0))
            least = reader;
    }
    for (run_reader *reader = readers; least && reader < end; reader++) {
        size_t first = reader->row;
        for (; reader->chunk && reader->row < reader->chunk->length; reader->row++) {
            int order =
                silt_bytes_compare(silt_sort_key(&reader->keys, reader->row), last_key(least));
            if (order > 0 || (order == 0 && reader > least)) break;
        }
        if (reader->row > first)
            TRY(gather(self, silt_array_slice(reader->chunk, first, reader->row - first), err));
    }
    return sort_gathered(self, NULL, err);
}

/* Merges neighbouring runs until one merge can take them all, and starts that one. */
static silt_status merge_runs(sorter *self, silt_error *err) {
    while (self->runs.size > MERGE_WIDTH * sizeof(run)) {
        SCOPED(silt_buffer_release) silt_buffer old = self->runs;
        self->runs = (silt_buffer){0};
        for (size_t i = 0, count = old.size / sizeof(run); i < count; i += MERGE_WIDTH) {
            uint64_t start = self->spill.size;
            TRY(start_merge(self, (run *)old.data + i, MIN(count - i, (size_t)MERGE_WIDTH), err));
            TRY(merge_step(self, err));
            while (self->sorted.count) {
                TRY(spill_sorted(self, err));
                TRY(merge_step(self, err));
            }
            TRY(add_run(self, start, err));
        }
    }
    return start_merge(self, (run *)self->runs.data, self->runs.size / sizeof(run), err);
}

static silt_status sort_input(sorter *self, silt_error *err) {
    self->has_read_input = true;
    TRY(read_input(self, err));
    if (self->runs.size == 0)
        TRY(sort_gathered(self, NULL, err));
    else
        TRY(spill_gathered(self, err));
    self->gathered.stays_plain = true;
    return merge_runs(self, err);
}

static silt_status next_ordered(silt_stream *stream, silt_array **out, silt_error *err) {
    sorter *self = (sorter *)stream;
    uint64_t wanted = self->ordering.limit - self->rows_given;
    *out = NULL;
    if (!self->has_read_input) TRY(sort_input(self, err));
    if (wanted && self->sorted.next == self->sorted.count) TRY(merge_step(self, err));
    if (wanted == 0 || self->sorted.count == 0) return SILT_OK;
    TRY(silt_progress_report(&self->ordering.progress, "rows", self->rows_given, 0, err));
    TRY(silt_sorted_rows_take(&self->sorted, MIN(wanted, chunk_rows(self)), out, err));
    self->rows_given += (*out)->length;
    return SILT_OK;
}

static void release_sorter(silt_operator *base) {
    sorter *self = (sorter *)base;
    silt_held_rows_release(&self->gathered);
    silt_sorted_rows_release(&self->sorted);
    for (size_t i = 0; i < MERGE_WIDTH; i++) {
        silt_array_drop(&self->readers[i].chunk);
        silt_sort_keys_release(&self->readers[i].keys);
    }
    silt_sort_keys_release(&self->keys);
    silt_buffer_release(&self->cutoff);
    silt_buffer_release(&self->runs);
    silt_spill_release(&self->spill);
}

silt_status silt_stream_order(silt_stream **stream, const silt_ordering *ordering,
                              silt_arena *arena, silt_error *err) {
    sorter *self = silt_operator_new(sizeof *self, next_ordered, stream, arena);
    TRY_ALLOC(self);
    self->base.release = release_sorter;
    self->ordering = *ordering;
    self->gathered.stays_plain = ordering->limit != SILT_ALL_ROWS;
    size_t memory = ordering->memory ? ordering->memory : silt_memory_limit();
    self->budget = MIN(memory / COPIES_WHILE_SORTING, (size_t)MAX_RUN_SIZE);
    TRY_ALLOC(self->key_columns =
                  ARENA_NEW(&self->base.arena, const silt_array *, ordering->count));
    return SILT_OK;
}
