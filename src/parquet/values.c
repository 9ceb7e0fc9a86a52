#include "parquet/values.h"

#include "base/block.h"
#include "base/cpu.h"
#include "column/select.h"
#include "column/utf8.h"

enum {
    LENGTH_SIZE = 4,
    /* Strings are copied in whole pieces, into and out of the padding, which spares most a loop. */
    PIECE = 32,
    LONGEST_IN_PIECES = 256,
    SAMPLED_STRINGS = 512,
};

static silt_status ends_early(const silt_values *values, silt_error *err) {
    return silt_parquet_damaged(values->conversion->file, err, "a page has too few values");
}

static size_t item_width(const silt_values *values) {
    return values->coded ? sizeof(int32_t) : values->conversion->width;
}

/* The first request makes room for all that are expected. */
static char *reserve_items(silt_buffer *buffer, size_t width, size_t count, size_t expected) {
    return silt_buffer_reserve(buffer, width * (buffer->data ? count : MAX(count, expected)));
}

char *silt_values_reserve(silt_values *values, size_t count) {
    return reserve_items(&values->data, item_width(values), count, values->expected);
}

/* Room for the ends of `count` more strings. */
static int32_t *reserve_ends(silt_values *values, size_t count) {
    silt_buffer *offsets = &values->offsets;
    if (!reserve_items(offsets, sizeof(int32_t), count + 1, values->expected + 1)) return NULL;
    if (offsets->size == 0) silt_buffer_fill(offsets, 0, sizeof(int32_t));
    return (int32_t *)(offsets->data + offsets->size);
}

typedef struct string_sample {
    size_t count, size;
} string_sample;

/* Room for `size` more bytes. Growing may copy, so it also makes room for the strings still
 * expected, judging by those so far and a sample of the next. Room that is left over becomes a gap
 * between arrays, too small to be used again. */
static char *reserve_bytes(silt_values *values, size_t size, string_sample next) {
    enum { MOST_AHEAD = 64 << 20, MARGIN_SHARE = 32 };
    silt_buffer *data = &values->data;
    if (size < data->capacity - data->size) return data->data + data->size;
    size_t to_come = values->expected > values->count ? values->expected - values->count : 0;
    size_t ahead = to_come * (data->size + next.size) / MAX(values->count + next.count, 1);
    return silt_buffer_reserve(data, size + MIN(ahead + ahead / MARGIN_SHARE, MOST_AHEAD));
}

static silt_status commit_strings(silt_values *values, size_t count, size_t new_size,
                                  silt_error *err) {
    if (new_size > INT32_MAX) {
        silt_status status = silt_array_too_large(err);
        silt_error_prefix(err, "in '%s': ", values->conversion->file->path);
        return status;
    }
    values->data.size = new_size;
    values->offsets.size += count * sizeof(int32_t);
    values->count += count;
    return SILT_OK;
}

ALWAYS_INLINE void copy_string(char *to, const char *from, size_t size) {
    memcpy(to, from, PIECE);
    if (size <= PIECE) return;
    if (size > LONGEST_IN_PIECES) {
        memcpy(to, from, size);
        return;
    }
    for (size_t done = PIECE; done < size; done += PIECE) memcpy(to + done, from + done, PIECE);
}

/* Where strings are being appended. */
typedef struct string_output {
    char *data;
    size_t size;
    int32_t *ends;
} string_output;

ALWAYS_INLINE void put_string(string_output *out, const char *from, size_t size) {
    copy_string(out->data + out->size, from, size);
    out->size += size;
    *out->ends++ = (int32_t)out->size;
}

/* Moves past one string. A length may be read from the padding, and then fails the check. */
ALWAYS_INLINE bool take_string(silt_bytes *input, silt_bytes *out) {
    uint32_t size;
    memcpy(&size, input->data, LENGTH_SIZE);
    size_t stored = (size_t)size + LENGTH_SIZE;
    if (stored > input->size) return false;
    *out = (silt_bytes){input->data + LENGTH_SIZE, size};
    *input = (silt_bytes){input->data + stored, input->size - stored};
    return true;
}

static string_sample sample_plain(silt_bytes input, size_t count) {
    string_sample sample = {0};
    for (silt_bytes string; sample.count < count && take_string(&input, &string); sample.count++)
        sample.size += string.size;
    return sample;
}

/* Leaves `*complete` false if the input ends early. */
KERNEL(copy_plain_strings,
       (silt_bytes * input, const silt_selection *selection, string_output *output, bool *complete),
       (input, selection, output, complete)) {
    silt_bytes in = *input, string;
    string_output out = *output;
    size_t count = selection->count, next = 0;
    if (selection->kept == count) {
        for (; next < count; next++) {
            if (!take_string(&in, &string)) return;
            put_string(&out, string.data, string.size);
        }
    }
    for (size_t first = next; first < count && selection->kept > 0; first += 64) {
        for (uint64_t word = selection->bits.words[first / 64]; word; word &= word - 1) {
            size_t wanted = first + (size_t)__builtin_ctzll(word);
            do {
                if (!take_string(&in, &string)) return;
            } while (next++ < wanted);
            put_string(&out, string.data, string.size);
        }
    }
    for (; next < count; next++)
        if (!take_string(&in, &string)) return;
    *input = in;
    *output = out;
    *complete = true;
}

static silt_status append_strings(silt_values *values, silt_bytes *input,
                                  const silt_selection *selection, silt_error *err) {
    const silt_conversion *conversion = values->conversion;
    size_t fixed = conversion->stored_width, kept = selection->kept;
    if (selection->count * MAX(fixed, 1) > input->size) return ends_early(values, err);
    string_output out = {.size = values->data.size};
    if (kept > 0) {
        TRY_ALLOC(out.ends = reserve_ends(values, kept));
        string_sample next =
            fixed ? (string_sample){1, fixed}
                  : sample_plain(*input, values->count ? 0 : MIN(kept, SAMPLED_STRINGS));
        TRY_ALLOC(reserve_bytes(values, fixed ? kept * fixed : input->size, next));
        out.data = values->data.data;
    }
    if (fixed) {
        if (kept > 0) silt_compact(input->data, fixed, selection, out.data + out.size);
        for (size_t i = 0; i < kept; i++) out.ends[i] = (int32_t)(out.size += fixed);
        input->data += selection->count * fixed;
        input->size -= selection->count * fixed;
    } else {
        bool complete = false;
        copy_plain_strings(input, selection, &out, &complete);
        if (!complete) return ends_early(values, err);
    }
    if (kept == 0) return SILT_OK;
    TRY(commit_strings(values, kept, out.size, err));
    const int32_t *offsets = (const int32_t *)values->offsets.data + (values->count - kept);
    if (conversion->type->id == SILT_TYPE_BINARY || silt_strings_are_utf8(out.data, offsets, kept))
        return SILT_OK;
    return silt_fail_as(
        err, SILT_BAD_VALUE, "INVALID_UTF8_STRING",
        "column `%s` of '%s' holds a string that is not UTF-8; restore the file, or "
        "declare the column as binary",
        conversion->element->name, conversion->file->path);
}

static silt_status append_fixed(silt_values *values, silt_bytes *input,
                                const silt_selection *selection, silt_error *err) {
    const silt_conversion *conversion = values->conversion;
    size_t size = selection->count * conversion->stored_width, kept = selection->kept;
    if (size > input->size) return ends_early(values, err);
    const char *stored = input->data;
    *input = (silt_bytes){stored + size, input->size - size};
    if (kept == 0) return SILT_OK;
    char *out = silt_values_reserve(values, kept);
    TRY_ALLOC(out);
    SCOPED(silt_block_drop) char *scratch = NULL;
    if (kept < selection->count) {
        bool is_copy = conversion->kind == SILT_CONVERT_COPY;
        if (!is_copy) TRY_ALLOC(scratch = silt_block_alloc(kept * conversion->stored_width));
        silt_compact(stored, conversion->stored_width, selection, is_copy ? out : scratch);
        stored = is_copy ? out : scratch;
    }
    TRY(silt_conversion_apply(conversion, stored, kept, out, err));
    values->data.size += kept * conversion->width;
    values->count += kept;
    return SILT_OK;
}

/* Replaces the codes so far by their values. */
static silt_status decode_codes(silt_values *values, silt_error *err) {
    SCOPED(silt_values_release) silt_values coded = *values;
    *values = (silt_values){.conversion = coded.conversion, .expected = coded.expected};
    for (size_t first = 0; first < coded.count; first += SILT_STEP)
        TRY(silt_values_append_codes(values, coded.coded, (const uint32_t *)coded.data.data + first,
                                     MIN(coded.count - first, SILT_STEP), err));
    return SILT_OK;
}

silt_status silt_values_append_plain(silt_values *values, silt_bytes *input,
                                     const silt_selection *selection, silt_error *err) {
    if (values->coded && selection->kept > 0) TRY(decode_codes(values, err));
    if (values->conversion->kind == SILT_CONVERT_BYTES)
        return append_strings(values, input, selection, err);
    return append_fixed(values, input, selection, err);
}

KERNEL(greatest_code, (const uint32_t *codes, size_t count, uint32_t *out), (codes, count, out)) {
    uint32_t greatest = 0;
    for (size_t i = 0; i < count; i++) greatest = MAX(greatest, codes[i]);
    *out = greatest;
}

ALWAYS_INLINE void gather_width(const char *restrict entries, size_t width,
                                const uint32_t *restrict codes, size_t count, char *restrict out) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) memcpy(out + i * width, entries + codes[i] * width, width);
}

static void gather_fixed(const void *entries, size_t width, const uint32_t *codes, size_t count,
                         char *out) {
    switch (width) {
    case 1: gather_width(entries, 1, codes, count, out); break;
    case 2: gather_width(entries, 2, codes, count, out); break;
    case 4: gather_width(entries, 4, codes, count, out); break;
    case 8: gather_width(entries, 8, codes, count, out); break;
    default: gather_width(entries, 16, codes, count, out);
    }
}

/* Copies `piece` bytes for every string, or as many as it takes if that is 0. */
ALWAYS_INLINE void gather_pieces(const silt_array *entries, size_t piece, const uint32_t *codes,
                                 size_t count, string_output *output) {
    const char *data = entries->values;
    const uint32_t *offsets = (const uint32_t *)entries->offsets;
    string_output out = *output;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        const uint32_t *entry = offsets + codes[i];
        size_t start = entry[0], size = entry[1] - start;
        if (piece)
            memcpy(out.data + out.size, data + start, piece);
        else
            copy_string(out.data + out.size, data + start, size);
        out.size += size;
        out.ends[i] = (int32_t)out.size;
    }
    output->size = out.size;
}

KERNEL(gather_strings,
       (const silt_chunk_dictionary *dictionary, const uint32_t *codes, size_t count,
        string_output *out),
       (dictionary, codes, count, out)) {
    if (dictionary->longest <= 8)
        gather_pieces(dictionary->values, 8, codes, count, out);
    else if (dictionary->longest <= 16)
        gather_pieces(dictionary->values, 16, codes, count, out);
    else if (dictionary->longest <= 32)
        gather_pieces(dictionary->values, 32, codes, count, out);
    else if (dictionary->longest <= 64)
        gather_pieces(dictionary->values, 64, codes, count, out);
    else
        gather_pieces(dictionary->values, 0, codes, count, out);
}

static silt_status append_coded_strings(silt_values *values,
                                        const silt_chunk_dictionary *dictionary,
                                        const uint32_t *codes, size_t count, silt_error *err) {
    const int32_t *offsets = dictionary->values->offsets;
    bool has_long = dictionary->longest > LONGEST_IN_PIECES; /* It says little of the others. */
    string_sample next = {has_long ? count : values->count ? 0 : MIN(count, SAMPLED_STRINGS)};
    for (size_t i = 0; i < next.count; i++)
        next.size += (size_t)(offsets[codes[i] + 1] - offsets[codes[i]]);
    size_t size = has_long ? next.size : count * dictionary->longest;
    if (size > INT32_MAX) return commit_strings(values, count, size, err);
    string_output out = {.size = values->data.size, .ends = reserve_ends(values, count)};
    TRY_ALLOC(out.ends && reserve_bytes(values, size, next));
    out.data = values->data.data;
    gather_strings(dictionary, codes, count, &out);
    return commit_strings(values, count, out.size, err);
}

silt_status silt_values_append_codes(silt_values *values, const silt_chunk_dictionary *dictionary,
                                     const uint32_t *codes, size_t count, silt_error *err) {
    uint32_t greatest;
    if (count == 0) return SILT_OK;
    greatest_code(codes, count, &greatest);
    if (greatest >= dictionary->values->length)
        return silt_parquet_damaged(values->conversion->file, err,
                                    "a page refers to a value that its dictionary lacks");
    size_t width = item_width(values);
    if (width == 0) return append_coded_strings(values, dictionary, codes, count, err);
    char *out = silt_values_reserve(values, count);
    TRY_ALLOC(out);
    if (values->coded)
        memcpy(out, codes, count * width);
    else
        gather_fixed(dictionary->values->values, width, codes, count, out);
    values->data.size += count * width;
    values->count += count;
    return SILT_OK;
}

static bool finish_strings(silt_values *values, silt_array *array) {
    size_t nulls = array->length - values->count;
    if (!reserve_ends(values, nulls)) return false;
    if (nulls)
        silt_spread_offsets((int32_t *)values->offsets.data, values->count, array->validity,
                            array->length);
    values->offsets.size += nulls * sizeof(int32_t);
    return (array->offsets = silt_buffer_detach(&values->offsets)) &&
           (array->values = silt_buffer_detach(&values->data));
}

static bool finish_fixed(silt_values *values, silt_array *array) {
    size_t width = item_width(values), slots = array->length;
    if (!silt_values_reserve(values, slots - values->count)) return false;
    if (array->validity)
        silt_spread(values->data.data, width, values->count, array->validity, slots);
    if (array->type->id == SILT_TYPE_BOOLEAN) {
        if (!(array->values = silt_block_alloc(silt_bitmap_size(slots)))) return false;
        silt_bitmap_pack(array->values, (const uint8_t *)values->data.data, slots);
        return true;
    }
    values->data.size = slots * width;
    if (values->coded) array->dictionary = silt_array_retain(values->coded->values);
    return (array->values = silt_buffer_detach(&values->data));
}

silt_status silt_values_finish(silt_values *values, uint8_t **validity, size_t slots,
                               silt_array **out, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *array = silt_array_new(values->conversion->type, slots);
    TRY_ALLOC(array);
    silt_array_set_validity(array, MOVE(*validity));
    if (slots - array->null_count != values->count)
        return silt_parquet_damaged(values->conversion->file, err,
                                    "the levels of a column do not match its values");
    if (values->count == 0)
        values->coded = NULL; /* There may be no entry for a null to point at. */
    TRY_ALLOC(item_width(values) ? finish_fixed(values, array) : finish_strings(values, array));
    *out = MOVE(array);
    return SILT_OK;
}

void silt_values_release(silt_values *values) {
    silt_buffer_release(&values->data);
    silt_buffer_release(&values->offsets);
}
