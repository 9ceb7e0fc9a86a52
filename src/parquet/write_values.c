#include "parquet/write_values.h"

#define DEFINE_LOAD(name, From, To)                                                                \
    KERNEL(name, (const silt_leaf_values *values, void *into), (values, into)) {                   \
        const From *from = values->array->values;                                                  \
        const int32_t *positions = values->positions;                                              \
        To *restrict to = into;                                                                    \
        size_t first = values->first, count = values->count;                                       \
        if (positions)                                                                             \
            for (size_t i = 0; i < count; i++) to[i] = (To)from[positions[i]];                     \
        else                                                                                       \
            for (size_t i = 0; i < count; i++) to[i] = (To)from[first + i];                        \
    }
DEFINE_LOAD(load_8_as_32, int8_t, int32_t) /* NOLINT(bugprone-signed-char-misuse) */
DEFINE_LOAD(load_16_as_32, int16_t, int32_t)
DEFINE_LOAD(load_32, int32_t, int32_t)
DEFINE_LOAD(load_64, int64_t, int64_t)
DEFINE_LOAD(load_128_as_32, silt_int128, int32_t)
DEFINE_LOAD(load_128_as_64, silt_int128, int64_t)
DEFINE_LOAD(load_128, silt_int128, silt_int128)

static size_t position_of(const silt_leaf_values *values, size_t index) {
    return values->positions ? (size_t)values->positions[index] : values->first + index;
}

static void load_bits(const silt_leaf_values *values, int32_t *restrict to) {
    for (size_t i = 0; i < values->count; i++)
        to[i] = silt_bit_get(values->array->values, position_of(values, i));
}

static bool load_fixed(silt_dense_values *dense, const silt_stored_leaf *leaf,
                       const silt_leaf_values *values) {
    size_t from = silt_type_width(leaf->type);
    size_t to = silt_dense_width(leaf);
    if (from == to && !values->positions) {
        dense->data = (const char *)values->array->values + values->first * from;
        return true;
    }
    void *into = silt_scratch_words(&dense->data_store, values->count * (to / sizeof(int32_t)));
    if (!into) return false;
    switch (from) {
    case 0: load_bits(values, into); break;
    case 1: load_8_as_32(values, into); break;
    case 2: load_16_as_32(values, into); break;
    case 4: load_32(values, into); break;
    case 8: load_64(values, into); break;
    default: (to == 4 ? load_128_as_32 : to == 8 ? load_128_as_64 : load_128)(values, into);
    }
    dense->data = into;
    return true;
}

static bool load_strings(silt_dense_values *dense, const silt_leaf_values *values) {
    const silt_array *array = values->array;
    const int32_t *offsets = array->offsets;
    size_t count = values->count;
    int32_t low = offsets[position_of(values, 0)];
    int32_t high = offsets[position_of(values, count - 1) + 1];
    dense->string_bytes = (size_t)(high - low);
    dense->data = array->values;
    dense->starts = offsets + values->first;
    dense->ends = dense->starts + 1;
    /* A caller's buffer has no padding, so strings near its end are copied to one that has. */
    bool is_block = array->values && !(array->borrowed & SILT_BORROWS_VALUES);
    bool has_slack = is_block || offsets[array->length] - high >= SILT_STRING_SLACK;
    if (has_slack && !values->positions) return true;

    int32_t *restrict starts = silt_scratch_words(&dense->start_store, count);
    int32_t *restrict ends = silt_scratch_words(&dense->end_store, count);
    if (!starts || !ends) return false;
    int32_t base = has_slack ? 0 : low;
    for (size_t i = 0; i < count; i++) {
        size_t position = position_of(values, i);
        starts[i] = offsets[position] - base;
        ends[i] = offsets[position + 1] - base;
    }
    dense->starts = starts;
    dense->ends = ends;
    if (has_slack) return true;
    dense->data_store.size = 0;
    char *copy = silt_buffer_reserve(&dense->data_store, dense->string_bytes);
    if (copy && array->values) memcpy(copy, (const char *)array->values + low, dense->string_bytes);
    dense->data = copy;
    return copy != NULL;
}

bool silt_dense_load(silt_dense_values *dense, const silt_stored_leaf *leaf,
                     const silt_leaf_values *values) {
    dense->count = values->count;
    return leaf->physical == SILT_PHYSICAL_BYTE_ARRAY ? load_strings(dense, values)
                                                      : load_fixed(dense, leaf, values);
}

void silt_dense_release(silt_dense_values *dense) {
    silt_buffer_release(&dense->data_store);
    silt_buffer_release(&dense->start_store);
    silt_buffer_release(&dense->end_store);
}

KERNEL(write_strings, (silt_buffer * out, const silt_dense_values *dense), (out, dense)) {
    const char *data = dense->data;
    const int32_t *starts = dense->starts, *ends = dense->ends;
    size_t count = dense->count;
    char *next = silt_buffer_reserve(out, dense->string_bytes + count * sizeof(uint32_t));
    if (!next) return;
    for (size_t i = 0; i < count; i++)
        next = silt_plain_store_string(next, data + starts[i], (uint32_t)(ends[i] - starts[i]));
    out->size = (size_t)(next - out->data);
}

/* Big-endian in `width` bytes, though it overwrites all 16. */
static void store_wide_decimal(char *out, silt_int128 value, size_t width) {
    silt_uint128 aligned = (silt_uint128)value << 8 * (sizeof value - width);
    uint64_t halves[2] = {__builtin_bswap64((uint64_t)(aligned >> 64)),
                          __builtin_bswap64((uint64_t)aligned)};
    memcpy(out, halves, sizeof halves);
}

void silt_plain_write(silt_buffer *out, const silt_stored_leaf *leaf,
                      const silt_dense_values *dense) {
    size_t width = leaf->width, size = dense->count * width;
    if (leaf->physical == SILT_PHYSICAL_BYTE_ARRAY) {
        write_strings(out, dense);
    } else if (leaf->physical != SILT_PHYSICAL_FIXED_BYTES) {
        silt_buffer_append(out, dense->data, size);
    } else {
        const silt_int128 *decimals = dense->data;
        char *next = silt_buffer_reserve(out, size);
        if (!next) return;
        for (size_t i = 0; i < dense->count; i++)
            store_wide_decimal(next + i * width, decimals[i], width);
        out->size += size;
    }
}

silt_bytes silt_plain_value(const silt_stored_leaf *leaf, const silt_value *value,
                            char room[sizeof(silt_int128)]) {
    if (leaf->physical == SILT_PHYSICAL_BYTE_ARRAY) return value->bytes;
    if (leaf->physical == SILT_PHYSICAL_FIXED_BYTES) {
        store_wide_decimal(room, value->decimal, leaf->width);
    } else if (leaf->physical == SILT_PHYSICAL_FLOAT) {
        float narrow = (float)value->real;
        memcpy(room, &narrow, sizeof narrow);
    } else {
        /* Little-endian: the first bytes of any other member of the union are its plain form. */
        memcpy(room, &value->integer, sizeof value->integer);
    }
    return (silt_bytes){room, MAX(leaf->width, 1)};
}
