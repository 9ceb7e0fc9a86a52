#include "parquet/write_bounds.h"

enum { LONGEST_STORED_BOUND = 64, FEW_CODES = 512 };

#define DEFINE_INTEGER_RANGE(name, T, member)                                                      \
    KERNEL(name, (const T *values, size_t count, silt_bounds *out), (values, count, out)) {        \
        T low = values[0], high = values[0];                                                       \
        for (size_t i = 0; i < count; i++) {                                                       \
            low = MIN(low, values[i]);                                                             \
            high = MAX(high, values[i]);                                                           \
        }                                                                                          \
        out->min.member = low;                                                                     \
        out->max.member = high;                                                                    \
    }
DEFINE_INTEGER_RANGE(range_of_32, int32_t, integer)
DEFINE_INTEGER_RANGE(range_of_64, int64_t, integer)
DEFINE_INTEGER_RANGE(range_of_128, silt_int128, decimal)

/* Floats are compared as integers, which vectorises: flipping the other bits of negative ones puts
 * them in order, and flipping again undoes it. */
#define IN_ORDER(bits, largest) ((bits) ^ ((bits) < 0 ? (largest) : 0))
#define DEFINE_REAL_RANGE(name, Real, Bits, largest, infinity)                                     \
    KERNEL(name, (const Bits *values, size_t count, silt_bounds *out, size_t *nan_count),          \
           (values, count, out, nan_count)) {                                                      \
        Bits low = (largest), high = ~(largest), nans = 0;                                         \
        for (size_t i = 0; i < count; i++) {                                                       \
            Bits ordered = IN_ORDER(values[i], largest);                                           \
            Bits nan_mask = -(Bits)((values[i] & (largest)) > (infinity));                         \
            Bits as_low = (ordered & ~nan_mask) | ((largest)&nan_mask);                            \
            Bits as_high = (ordered & ~nan_mask) | (~(largest)&nan_mask);                          \
            low = MIN(low, as_low);                                                                \
            high = MAX(high, as_high);                                                             \
            nans -= nan_mask;                                                                      \
        }                                                                                          \
        Bits ends[2] = {IN_ORDER(low, largest), IN_ORDER(high, largest)};                          \
        Real reals[2];                                                                             \
        memcpy(reals, ends, sizeof reals);                                                         \
        out->min.real = reals[0];                                                                  \
        out->max.real = reals[1];                                                                  \
        *nan_count = (size_t)nans;                                                                 \
    }
DEFINE_REAL_RANGE(range_of_floats, float, int32_t, INT32_MAX, INT32_C(0x7f800000))
DEFINE_REAL_RANGE(range_of_doubles, double, int64_t, INT64_MAX, INT64_C(0x7ff0000000000000))

size_t silt_bounds_cover_numbers(silt_bounds *bounds, const silt_stored_leaf *leaf,
                                 const silt_dense_values *dense) {
    silt_bounds part = {0};
    size_t nans = 0, count = dense->count;
    switch (leaf->physical) {
    case SILT_PHYSICAL_FLOAT: range_of_floats(dense->data, count, &part, &nans); break;
    case SILT_PHYSICAL_DOUBLE: range_of_doubles(dense->data, count, &part, &nans); break;
    case SILT_PHYSICAL_FIXED_BYTES: range_of_128(dense->data, count, &part); break;
    case SILT_PHYSICAL_INT64: range_of_64(dense->data, count, &part); break;
    default: range_of_32(dense->data, count, &part);
    }
    if (leaf->type->id == SILT_TYPE_DECIMAL && leaf->physical != SILT_PHYSICAL_FIXED_BYTES) {
        int64_t low = part.min.integer, high = part.max.integer;
        part.min.decimal = low;
        part.max.decimal = high;
    }
    part.has_min = part.has_max = nans < count;
    part.may_hold_nan = nans > 0;
    silt_bounds_cover(bounds, &part, leaf->type);
    return nans;
}

void silt_bounds_cover(silt_bounds *total, const silt_bounds *part, const silt_type *type) {
    total->may_hold_nan |= part->may_hold_nan;
    total->null_count += part->null_count;
    total->row_count += part->row_count;
    if (!part->has_min) return;
    if (!total->has_min || silt_value_compare(type, &part->min, &total->min) < 0)
        total->min = part->min;
    if (!total->has_max || silt_value_compare(type, &part->max, &total->max) > 0)
        total->max = part->max;
    total->has_min = total->has_max = true;
}

bool silt_bounds_cover_keeping(silt_bounds *total, const silt_bounds *part, const silt_type *type,
                               silt_arena *arena) {
    silt_bounds_cover(total, part, type);
    if (!part->has_min || !silt_type_is_bytes(type)) return true;
    bool took_min = total->min.bytes.data == part->min.bytes.data;
    bool took_max = total->max.bytes.data == part->max.bytes.data;
    return (!took_min || silt_value_keep(type, &total->min, arena)) &&
           (!took_max || silt_value_keep(type, &total->max, arena));
}

/* Both strings have slack after them. */
ALWAYS_INLINE bool is_less(silt_bytes a, silt_bytes b) {
    size_t shared = MIN(a.size, b.size), at = silt_first_difference(a.data, b.data, shared);
    return at < shared ? (uint8_t)a.data[at] < (uint8_t)b.data[at] : a.size < b.size;
}

/* The least and the greatest string so far. Most others show that they lie between the two by one
 * word, the eight bytes after the start that the two share. */
typedef struct string_range {
    silt_bytes low, high;
    size_t low_at, high_at, shared;
    uint64_t low_word, high_word;
} string_range;

/* Words order as their strings do, except that unequal strings may have equal words. */
ALWAYS_INLINE uint64_t word_after(silt_bytes text, size_t start) {
    uint64_t word = __builtin_bswap64(silt_load_word(text.data + start, sizeof word));
    size_t left = text.size - start;
    return left < sizeof word ? word & ~(UINT64_MAX >> 8 * left) : word;
}

static void widen_range(string_range *range, silt_bytes text, size_t at) {
    if (is_less(text, range->low)) range->low = text, range->low_at = at;
    if (is_less(range->high, text)) range->high = text, range->high_at = at;
    size_t shorter = MIN(range->low.size, range->high.size);
    range->shared = MIN(silt_first_difference(range->low.data, range->high.data, shorter), shorter);
    range->low_word = word_after(range->low, range->shared);
    range->high_word = word_after(range->high, range->shared);
}

ALWAYS_INLINE void cover_string(string_range *range, silt_bytes text, size_t at) {
    size_t shared = range->shared;
    if (text.size >= shared &&
        (shared == 0 || silt_first_difference(text.data, range->low.data, shared) >= shared)) {
        uint64_t word = word_after(text, shared);
        if (__builtin_expect(word > range->low_word && word < range->high_word, 1)) return;
    }
    if (is_less(text, range->low) || is_less(range->high, text)) widen_range(range, text, at);
}

static void set_strings(silt_bounds *bounds, const string_range *range) {
    bounds->has_min = bounds->has_max = true;
    bounds->min.bytes = range->low;
    bounds->max.bytes = range->high;
}

KERNEL(range_of_plain_strings, (string_range * range, silt_bytes plain), (range, plain)) {
    for (const char *next = plain.data, *end = next + plain.size; next < end;) {
        silt_bytes text = silt_plain_string_at(next);
        cover_string(range, text, 0);
        next = text.data + text.size;
    }
}

void silt_bounds_of_plain_strings(silt_bounds *bounds, silt_bytes plain) {
    silt_bytes first = silt_plain_string_at(plain.data);
    string_range range = {first, first};
    range_of_plain_strings(&range, plain);
    set_strings(bounds, &range);
}

KERNEL(range_of_strings, (const silt_dense_values *strings, string_range *out), (strings, out)) {
    const char *data = strings->data;
    const int32_t *starts = strings->starts, *ends = strings->ends;
    silt_bytes first = {data + starts[0], (uint32_t)(ends[0] - starts[0])};
    string_range range = {first, first};
    for (size_t i = 1, count = strings->count; i < count; i++)
        cover_string(&range, (silt_bytes){data + starts[i], (uint32_t)(ends[i] - starts[i])}, i);
    *out = range;
}

void silt_bounds_of_strings(silt_bounds *bounds, const silt_dense_values *strings) {
    string_range range;
    range_of_strings(strings, &range);
    set_strings(bounds, &range);
}

void silt_bounds_extreme_codes(const silt_dense_values *strings, const uint32_t *codes,
                               uint32_t out[2]) {
    string_range range;
    range_of_strings(strings, &range);
    out[0] = codes[range.low_at];
    out[1] = codes[range.high_at];
}

void silt_bounds_note_codes(silt_buffer *candidates, const silt_dense_values *strings,
                            const uint32_t *codes, size_t code_count) {
    if (code_count > MIN(strings->count / 2, FEW_CODES)) {
        uint32_t extremes[2];
        silt_bounds_extreme_codes(strings, codes, extremes);
        silt_buffer_append(candidates, extremes, sizeof extremes);
        return;
    }
    bool occurs[FEW_CODES] = {0};
    for (size_t i = 0, count = strings->count; i < count; i++) occurs[codes[i]] = true;
    for (uint32_t code = 0; code < code_count; code++)
        if (occurs[code]) silt_buffer_append(candidates, &code, sizeof code);
}

void silt_bounds_of_coded_strings(silt_bounds *bounds, const silt_dictionary *dictionary,
                                  const uint32_t *codes, size_t count) {
    silt_bytes first = silt_dictionary_string(dictionary, codes[0]);
    string_range range = {first, first};
    for (size_t i = 1; i < count; i++)
        cover_string(&range, silt_dictionary_string(dictionary, codes[i]), i);
    set_strings(bounds, &range);
}

silt_status silt_array_bounds(const silt_array *array, silt_arena *arena, silt_bounds *out,
                              silt_error *err) {
    *out = (silt_bounds){.null_count = (int64_t)array->null_count,
                         .row_count = (int64_t)array->length};
    if (array->null_count == array->length) return SILT_OK;
    silt_stored_leaf leaf = silt_stored_leaf_of(array->type);
    SCOPED(silt_levels_release) silt_levels levels = {0};
    SCOPED(silt_dense_release) silt_dense_values dense = {0};
    TRY(silt_levels_compute(&levels, &leaf, (silt_parquet_part){array, 0, array->length}, err));
    TRY_ALLOC(silt_dense_load(&dense, &leaf, &levels.values));
    if (!silt_type_is_bytes(array->type)) {
        silt_bounds_cover_numbers(out, &leaf, &dense);
        return SILT_OK;
    }
    silt_bounds_of_strings(out, &dense);
    TRY_ALLOC(silt_value_keep(array->type, &out->min, arena) &&
              silt_value_keep(array->type, &out->max, arena));
    return SILT_OK;
}

static silt_bytes cut_short(silt_bytes bytes, bool is_text) {
    if (is_text) return silt_utf8_prefix(bytes, LONGEST_STORED_BOUND);
    return (silt_bytes){bytes.data, MIN(bytes.size, LONGEST_STORED_BOUND)};
}

/* The size of the longest start of `whole` that is above it once its last byte is raised, or 0. In
 * text, that byte must end a character, and still do so. */
static size_t raisable_size(silt_bytes whole, bool is_text) {
    const uint8_t *bytes = (const uint8_t *)whole.data;
    for (size_t size = LONGEST_STORED_BOUND; size > 0; size--) {
        uint8_t last = bytes[size - 1];
        bool ends_character = (bytes[size] & 0xc0) != 0x80;
        if (is_text ? ends_character && last != 0x7f && last < 0xbf : last != 0xff) return size;
    }
    return 0;
}

bool silt_bounds_for_file(silt_bounds *bounds, const silt_type *type, silt_arena *arena) {
    if (!bounds->has_min) return true;
    if (silt_type_is_floating(type)) {
        if (bounds->min.real == 0) bounds->min.real = -0.0;
        if (bounds->max.real == 0) bounds->max.real = 0.0;
    }
    if (!silt_type_is_bytes(type)) return true;

    bool is_text = type->id == SILT_TYPE_STRING;
    silt_bytes *max = &bounds->max.bytes;
    size_t raised = max->size > LONGEST_STORED_BOUND ? raisable_size(*max, is_text) : 0;
    if (raised) max->size = raised;
    char *copy = silt_arena_copy(arena, max->data, max->size);
    if (!copy) return false;
    if (raised) copy[raised - 1] = (char)((uint8_t)copy[raised - 1] + 1);
    max->data = copy;
    bounds->min.bytes = cut_short(bounds->min.bytes, is_text);
    return silt_value_keep(type, &bounds->min, arena);
}
