#include "query/held_rows.h"

#include "base/pool.h"
#include "column/builder.h"
#include "column/cast.h"
#include "column/select.h"
#include "parquet/write_dictionary.h"

enum {
    FEWEST_CODED_ROWS = 1 << 15,
    STEP_SIZE = 4 << 20, /* Of the batches that are coded together. */
    SLICE_ROWS = 4096,
    /* Until so many rows are seen, one repeat in RARE_REPEAT is enough; then half must be. */
    TRIAL_ROWS = 1 << 17,
    RARE_REPEAT = 64
};

typedef struct silt_column_coder {
    size_t column;
    const silt_type *type;
    bool has_given_up;
    size_t seen_count;
    silt_dictionary dictionary;
} coder;

static bool still_pays(const coder *self) {
    size_t seen = self->seen_count, repeats = seen - self->dictionary.count;
    if (self->dictionary.plain.size > SILT_LARGE_DICTIONARY) return false;
    return seen < SLICE_ROWS || repeats >= seen / (seen < TRIAL_ROWS ? RARE_REPEAT : 2);
}

/* Leaves `*values` as they are, and sets `has_given_up`, if codes no longer pay. */
static silt_status code_values(coder *self, silt_array **values, silt_error *err) {
    silt_stored_leaf leaf = silt_stored_leaf_of(self->type);
    const silt_array *plain = *values;
    SCOPED(silt_dense_release) silt_dense_values dense = {0};
    SCOPED(silt_array_drop)
    silt_array *coded = silt_array_alloc(silt_type_of(SILT_TYPE_INTEGER), plain->length);
    TRY_ALLOC(coded);
    int32_t *codes = coded->values;
    for (size_t first = 0; first < plain->length; first += SLICE_ROWS) {
        silt_leaf_values slice = {
            .array = plain, .first = first, .count = MIN(plain->length - first, SLICE_ROWS)};
        TRY_ALLOC(silt_dense_load(&dense, &leaf, &slice));
        self->has_given_up =
            !still_pays(self) || !silt_dictionary_has_room(&self->dictionary, &dense);
        if (self->has_given_up) return SILT_OK;
        TRY_ALLOC(silt_dictionary_encode(&self->dictionary, 0, &dense, (uint32_t *)codes + first));
        self->seen_count += slice.count;
    }
    for (size_t row = 0; plain->validity && row < plain->length; row++)
        codes[row] |= (int32_t)silt_bit_get(plain->validity, row) - 1;
    silt_array_drop(values);
    *values = MOVE(coded);
    return SILT_OK;
}

static silt_status finish_dictionary(coder *self, silt_array **out, silt_error *err) {
    SCOPED(silt_builder_release) silt_builder builder = {0};
    TRY(silt_builder_init(&builder, self->type, err));
    for (uint32_t code = 0; code < self->dictionary.count; code++)
        silt_builder_bytes(&builder, silt_dictionary_string(&self->dictionary, code));
    silt_dictionary_release(&self->dictionary);
    return silt_builder_finish(&builder, out, err);
}

static silt_status resize_codes(silt_array **codes, silt_type_id id, silt_error *err) {
    if ((*codes)->type->id == id) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *old = MOVE(*codes);
    return silt_cast(old, silt_type_of(id), SILT_CAST_EXACT, NULL, codes, err);
}

static silt_type_id narrowest_type(const coder *self) {
    size_t count = self->dictionary.count;
    return count <= INT8_MAX    ? SILT_TYPE_BYTE
           : count <= INT16_MAX ? SILT_TYPE_SHORT
                                : SILT_TYPE_INTEGER;
}

static silt_status look_up(const silt_array *dictionary, silt_array **values, silt_error *err) {
    TRY(resize_codes(values, SILT_TYPE_INTEGER, err));
    SCOPED(silt_array_drop) silt_array *codes = MOVE(*values);
    return silt_array_take(dictionary, codes->values, codes->length, values, err);
}

static silt_status code_column(void *context, size_t index, silt_error *err) {
    const silt_held_rows *held = context;
    silt_array **batches = silt_held_batches(held);
    coder *self = &held->coders[index];
    if (self->has_given_up) return SILT_OK;
    size_t done = held->coded_batches;
    for (; done < silt_held_batch_count(held); done++) {
        TRY(code_values(self, &batches[done]->children[self->column], err));
        if (self->has_given_up) break;
        TRY(resize_codes(&batches[done]->children[self->column], narrowest_type(self), err));
    }
    if (!self->has_given_up) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *dictionary = NULL;
    TRY(finish_dictionary(self, &dictionary, err));
    while (done > 0) TRY(look_up(dictionary, &batches[--done]->children[self->column], err));
    return SILT_OK;
}

static bool start_coding(silt_held_rows *held) {
    const silt_array *batch = silt_held_batches(held)[0];
    if (!(held->coders = calloc(batch->child_count + 1, sizeof(coder)))) return false;
    for (size_t i = 0; i < batch->child_count; i++)
        if (silt_type_is_bytes(batch->children[i]->type))
            held->coders[held->coder_count++] = (coder){i, batch->children[i]->type};
    return true;
}

static silt_status code_new_batches(silt_held_rows *held, silt_error *err) {
    if (!held->coders) TRY_ALLOC(start_coding(held));
    TRY(silt_parallel_for(held->coder_count, code_column, held, err));
    held->coded_batches = silt_held_batch_count(held);
    held->coded_size = held->size;
    return SILT_OK;
}

silt_status silt_held_rows_add(silt_held_rows *held, const silt_array *batch, silt_error *err) {
    if (batch->length == 0) return SILT_OK;
    TRY_ALLOC(silt_buffer_reserve(&held->batches, sizeof(silt_array *)));
    silt_array *own = silt_array_view(batch, batch->type);
    TRY_ALLOC(own);
    silt_buffer_append(&held->batches, &own, sizeof(silt_array *));
    held->row_count += batch->length;
    held->size += silt_array_size(batch);
    bool is_due = !held->stays_plain && held->row_count >= FEWEST_CODED_ROWS &&
                  held->size - held->coded_size >= STEP_SIZE;
    return is_due ? code_new_batches(held, err) : SILT_OK;
}

silt_status silt_held_rows_seal(silt_held_rows *held, silt_error *err) {
    if (held->coder_count) TRY(code_new_batches(held, err));
    for (size_t i = 0; i < held->coder_count; i++) {
        coder *each = &held->coders[i];
        if (each->has_given_up) continue;
        if (!held->dictionaries)
            TRY_ALLOC(held->dictionaries = silt_array_new(silt_held_batches(held)[0]->type, 0));
        for (size_t batch = 0; batch < silt_held_batch_count(held); batch++)
            TRY(resize_codes(&silt_held_batches(held)[batch]->children[each->column],
                             narrowest_type(each), err));
        TRY(finish_dictionary(each, &held->dictionaries->children[each->column], err));
    }
    return SILT_OK;
}

silt_status silt_held_decode(const silt_array *dictionaries, size_t column, silt_array **values,
                             silt_error *err) {
    const silt_array *dictionary = dictionaries ? dictionaries->children[column] : NULL;
    return dictionary ? look_up(dictionary, values, err) : SILT_OK;
}

void silt_held_rows_release(silt_held_rows *held) {
    for (size_t i = 0; i < silt_held_batch_count(held); i++)
        silt_array_drop(&silt_held_batches(held)[i]);
    for (size_t i = 0; i < held->coder_count; i++)
        silt_dictionary_release(&held->coders[i].dictionary);
    free(held->coders);
    silt_buffer_release(&held->batches);
    silt_array_drop(&held->dictionaries);
    *held = (silt_held_rows){.stays_plain = held->stays_plain};
}
