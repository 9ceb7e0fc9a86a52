#include "query/pile.h"

#include "base/settings.h"
#include "column/select.h"

enum { ENTRIES_IN_MEMORY_LIMIT = 64 };

typedef struct entry {
    silt_array *batch; /* NULL if it lies in the file, at `position`. */
    uint64_t position;
    size_t size;
} entry;

static size_t entry_count(const silt_pile *pile) { return pile->entries.size / sizeof(entry); }
static entry *entries_of(const silt_pile *pile) { return (entry *)pile->entries.data; }

static silt_status add_entry(silt_pile *pile, const silt_array *batch, size_t size,
                             silt_error *err) {
    TRY_ALLOC(silt_buffer_reserve(&pile->entries, sizeof(entry)));
    entry added = {.position = pile->spill->size, .size = size};
    if (pile->size + size <= pile->allowance)
        added.batch = silt_array_retain(batch);
    else
        TRY(silt_spill_write(pile->spill, batch, err));
    silt_buffer_append(&pile->entries, &added, sizeof added);
    pile->size += size;
    pile->row_count += batch->length;
    return SILT_OK;
}

silt_status silt_pile_add(silt_pile *pile, const silt_array *batch, silt_error *err) {
    if (batch->length == 0) return SILT_OK;
    size_t size = silt_array_size(batch) + batch->length * pile->row_overhead;
    if (batch->length == 1 || size <= silt_memory_limit() / ENTRIES_IN_MEMORY_LIMIT)
        return add_entry(pile, batch, size, err);
    size_t half = batch->length / 2;
    SCOPED(silt_array_drop) silt_array *front = silt_array_slice(batch, 0, half);
    SCOPED(silt_array_drop) silt_array *back = silt_array_slice(batch, half, batch->length - half);
    TRY_ALLOC(front && back);
    TRY(silt_pile_add(pile, front, err));
    return silt_pile_add(pile, back, err);
}

void silt_pile_release(silt_pile *pile) {
    for (size_t i = 0; i < entry_count(pile); i++) silt_array_drop(&entries_of(pile)[i].batch);
    silt_buffer_release(&pile->entries);
    pile->size = pile->row_count = 0;
}

static silt_status load(const silt_pile *pile, entry stored, silt_array **out, silt_error *err) {
    if (!stored.batch)
        return silt_spill_read(pile->spill, pile->schema, &stored.position, out, err);
    *out = silt_array_retain(stored.batch);
    return SILT_OK;
}

static silt_status next_batch(silt_stream *stream, silt_array **out, silt_error *err) {
    silt_pile_reader *reader = (silt_pile_reader *)stream;
    *out = NULL;
    if (silt_pile_reader_is_done(reader)) return SILT_OK;
    const entry *first = entries_of(reader->pile) + reader->next_entry;
    size_t left = entry_count(reader->pile) - reader->next_entry, count = 1;
    for (size_t size = first->size; count < left; count++)
        if ((size += first[count].size) > reader->batch_size) break;
    reader->next_entry += count;

    SCOPED(silt_malloc_drop) silt_array **parts = calloc(count, sizeof *parts);
    TRY_ALLOC(parts);
    silt_status status = SILT_OK;
    for (size_t i = 0; status == SILT_OK && i < count; i++)
        status = load(reader->pile, first[i], &parts[i], err);
    if (status == SILT_OK)
        status = silt_array_concat((const silt_array *const *)parts, count, out, err);
    for (size_t i = 0; i < count; i++) silt_array_drop(&parts[i]);
    return status;
}

static void close_nothing(silt_stream *stream) { (void)stream; }

silt_pile_reader silt_pile_read(const silt_pile *pile, size_t batch_size) {
    return (silt_pile_reader){{pile->schema, next_batch, close_nothing}, pile, batch_size};
}

bool silt_pile_reader_is_done(const silt_pile_reader *reader) {
    return reader->next_entry == entry_count(reader->pile);
}
