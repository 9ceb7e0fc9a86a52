/* A column adds a marker byte to each key, then its value: numbers big-endian with the sign bit
 * flipped, strings with each zero byte escaped and two zero bytes after them, arrays with a byte
 * before each element and another at the end. Descending inverts the value but not the marker. */
#include "column/sort_key.h"

#include "base/cpu.h"

#include <math.h>

enum { NULL_FIRST, PRESENT, NULL_LAST };
enum { END_OF_ARRAY, NEXT_ELEMENT };
enum { ESCAPED_ZERO = 0xff, TERMINATOR_SIZE = 2, WORDS_AT_ONCE = 512 };

bool silt_type_has_sort_word(const silt_type *type) {
    return type->id < SILT_TYPE_STRING && type->id != SILT_TYPE_DECIMAL;
}

static size_t word_width(const silt_type *type) {
    return type->id == SILT_TYPE_BOOLEAN ? 1 : silt_type_width(type);
}

#define INTEGER_WORDS(T)                                                                           \
    for (size_t i = 0; i < count; i++)                                                             \
    out[i] = ((const T *)column->values)[first + i] ^ (UINT64_C(1) << (8 * sizeof(T) - 1))

/* Adding zero turns -0.0 into 0.0. */
#define FLOATING_WORDS(T, Bits)                                                                    \
    for (size_t i = 0; i < count; i++) {                                                           \
        const Bits sign = (Bits)1 << (8 * sizeof(T) - 1);                                          \
        T value = ((const T *)column->values)[first + i] + (T)0;                                   \
        Bits bits;                                                                                 \
        memcpy(&bits, &value, sizeof bits);                                                        \
        out[i] = (Bits)(isnan(value) ? ~(Bits)0 : bits & sign ? ~bits : bits | sign);              \
    }

void silt_sort_words(const silt_array *column, size_t first, size_t count, uint64_t *out) {
    if (column->type->id == SILT_TYPE_BOOLEAN) {
        for (size_t i = 0; i < count; i++) out[i] = silt_bit_get(column->values, first + i);
    } else if (column->type->id == SILT_TYPE_FLOAT) {
        FLOATING_WORDS(float, uint32_t)
    } else if (column->type->id == SILT_TYPE_DOUBLE) {
        FLOATING_WORDS(double, uint64_t)
    } else {
        switch (silt_type_width(column->type)) {
        case 1: INTEGER_WORDS(uint8_t); break;
        case 2: INTEGER_WORDS(uint16_t); break;
        case 4: INTEGER_WORDS(uint32_t); break;
        case 8: INTEGER_WORDS(uint64_t); break;
        default: memset(out, 0, count * sizeof *out);
        }
    }
}

/* The word's low `width` bytes, most significant first in memory. */
static inline uint64_t big_endian(uint64_t word, size_t width) {
    return width ? __builtin_bswap64(word << (64 - 8 * width)) : 0;
}

static void append_escaped(silt_buffer *out, silt_bytes text) {
    for (size_t i = 0; i < text.size; i++) {
        silt_buffer_byte(out, text.data[i]);
        if (text.data[i] == 0) silt_buffer_byte(out, ESCAPED_ZERO);
    }
    silt_buffer_fill(out, 0, TERMINATOR_SIZE);
}

static inline void decimal_words(const silt_array *column, size_t row, uint64_t out[2]) {
    silt_uint128 value = ((const silt_uint128 *)column->values)[row];
    out[0] = __builtin_bswap64((uint64_t)(value >> 64) ^ UINT64_C(1) << 63);
    out[1] = __builtin_bswap64((uint64_t)value);
}

static void append_value(silt_buffer *out, const silt_array *column, size_t row);

static void append_part(silt_buffer *out, const silt_array *column, size_t row) {
    bool is_null = silt_array_is_null(column, row);
    silt_buffer_byte(out, is_null ? NULL_FIRST : PRESENT);
    if (!is_null) append_value(out, column, row);
}

/* The slow way, for nested values and for strings that hold zero bytes. */
static void append_value(silt_buffer *out, const silt_array *column, size_t row) {
    uint64_t words[2];
    if (silt_type_is_bytes(column->type)) {
        append_escaped(out, silt_array_bytes(column, row));
    } else if (silt_type_is_list(column->type)) {
        for (int32_t at = column->offsets[row]; at < column->offsets[row + 1]; at++) {
            silt_buffer_byte(out, NEXT_ELEMENT);
            append_part(out, column->children[0], at);
        }
        silt_buffer_byte(out, END_OF_ARRAY);
    } else if (silt_type_is_nested(column->type)) {
        for (size_t i = 0; i < column->child_count; i++) append_part(out, column->children[i], row);
    } else if (column->type->id == SILT_TYPE_DECIMAL) {
        decimal_words(column, row, words);
        silt_buffer_append(out, words, sizeof words);
    } else {
        silt_sort_words(column, row, 1, words);
        words[0] = big_endian(words[0], word_width(column->type));
        silt_buffer_append(out, words, word_width(column->type));
    }
}

static bool needs_slow_way(const silt_array *column) {
    if (!silt_type_is_bytes(column->type)) return silt_type_is_nested(column->type);
    size_t size = column->offsets[column->length] - column->offsets[0];
    return size && memchr((const char *)column->values + column->offsets[0], 0, size);
}

/* Adds the column's share to each row's size. The slow way leaves its values in `prepared`, each
 * after its size. */
static void measure(const silt_array *column, size_t *sizes, silt_buffer *prepared) {
    if (needs_slow_way(column)) {
        for (size_t row = 0; row < column->length; row++) {
            size_t start = prepared->size, size = 0;
            silt_buffer_append(prepared, &size, sizeof size);
            if (!silt_array_is_null(column, row)) append_value(prepared, column, row);
            if (prepared->failed) return;
            size = prepared->size - start - sizeof size;
            memcpy(prepared->data + start, &size, sizeof size);
            sizes[row] += 1 + size;
        }
    } else if (silt_type_is_bytes(column->type)) {
        for (size_t row = 0; row < column->length; row++) {
            size_t size = silt_array_bytes(column, row).size + TERMINATOR_SIZE;
            sizes[row] += 1 + (silt_array_is_null(column, row) ? 0 : size);
        }
    } else {
        size_t size = 1 + word_width(column->type);
        for (size_t row = 0; row < column->length; row++) sizes[row] += size;
    }
}

/* Where one column is being written: `ends[row]` is how far that row's key has come. */
typedef struct key_writer {
    char *bytes;
    size_t *ends;
    const silt_array *column;
    silt_sort_order order;
} key_writer;

/* Writes the marker, and gives the place for `size` bytes of value. */
static inline char *start_value(key_writer writer, size_t row, bool is_null, size_t size) {
    char *at = writer.bytes + writer.ends[row];
    *at = (char)(!is_null ? PRESENT : writer.order.nulls_last ? NULL_LAST : NULL_FIRST);
    writer.ends[row] += 1 + size;
    return at + 1;
}

static inline void invert(char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) bytes[i] = (char)~bytes[i];
}

ALWAYS_INLINE void write_words(key_writer writer, size_t width) {
    uint64_t words[WORDS_AT_ONCE], flip = writer.order.descending ? UINT64_MAX : 0;
    for (size_t first = 0; first < writer.column->length; first += WORDS_AT_ONCE) {
        size_t count = MIN((size_t)WORDS_AT_ONCE, writer.column->length - first);
        silt_sort_words(writer.column, first, count, words);
        for (size_t i = 0; i < count; i++) {
            bool is_null = silt_array_is_null(writer.column, first + i);
            uint64_t word = is_null ? 0 : big_endian(words[i] ^ flip, width);
            memcpy(start_value(writer, first + i, is_null, width), &word, width);
        }
    }
}

static void write_decimals(key_writer writer) {
    for (size_t row = 0; row < writer.column->length; row++) {
        bool is_null = silt_array_is_null(writer.column, row);
        uint64_t words[2] = {0};
        if (!is_null) decimal_words(writer.column, row, words);
        if (writer.order.descending) invert((char *)words, sizeof words);
        memcpy(start_value(writer, row, is_null, sizeof words), words, sizeof words);
    }
}

static void write_strings(key_writer writer) {
    for (size_t row = 0; row < writer.column->length; row++) {
        if (silt_array_is_null(writer.column, row)) {
            start_value(writer, row, true, 0);
            continue;
        }
        silt_bytes text = silt_array_bytes(writer.column, row);
        char *at = start_value(writer, row, false, text.size + TERMINATOR_SIZE);
        if (text.size) memcpy(at, text.data, text.size);
        memset(at + text.size, 0, TERMINATOR_SIZE);
        if (writer.order.descending) invert(at, text.size + TERMINATOR_SIZE);
    }
}

static const char *write_prepared(key_writer writer, const char *prepared) {
    for (size_t row = 0; row < writer.column->length; row++) {
        size_t size;
        memcpy(&size, prepared, sizeof size);
        char *at = start_value(writer, row, silt_array_is_null(writer.column, row), size);
        memcpy(at, prepared + sizeof size, size);
        if (writer.order.descending) invert(at, size);
        prepared += sizeof size + size;
    }
    return prepared;
}

static void write_atomic(key_writer writer) {
    if (silt_type_is_bytes(writer.column->type)) {
        write_strings(writer);
        return;
    }
    switch (word_width(writer.column->type)) {
    case 0: write_words(writer, 0); break;
    case 1: write_words(writer, 1); break;
    case 2: write_words(writer, 2); break;
    case 4: write_words(writer, 4); break;
    case 8: write_words(writer, 8); break;
    default: write_decimals(writer);
    }
}

silt_status silt_sort_keys_encode(silt_sort_keys *keys, const silt_array *const *columns,
                                  const silt_sort_order *orders, size_t column_count,
                                  size_t row_count, silt_error *err) {
    keys->count = keys->bytes.size = keys->offsets.size = 0;
    if (row_count == 0) return SILT_OK;
    silt_buffer_fill(&keys->offsets, 0, (row_count + 1) * sizeof(size_t));
    TRY_ALLOC(!keys->offsets.failed);

    /* A row's entry holds first its size, then its start, and once all is written its end. */
    size_t *ends = (size_t *)keys->offsets.data + 1, total = 0;
    SCOPED(silt_buffer_release) silt_buffer prepared = {0};
    for (size_t i = 0; i < column_count; i++) measure(columns[i], ends, &prepared);
    for (size_t row = 0; row < row_count; row++) {
        size_t size = ends[row];
        ends[row] = total;
        total += size;
    }
    TRY_ALLOC(!prepared.failed && silt_buffer_reserve(&keys->bytes, total));

    const char *next_prepared = silt_buffer_bytes(&prepared).data;
    for (size_t i = 0; i < column_count; i++) {
        key_writer writer = {keys->bytes.data, ends, columns[i], {0}};
        if (orders) writer.order = orders[i];
        if (needs_slow_way(columns[i]))
            next_prepared = write_prepared(writer, next_prepared);
        else
            write_atomic(writer);
    }
    keys->bytes.size = total;
    keys->count = row_count;
    return SILT_OK;
}

void silt_sort_keys_release(silt_sort_keys *keys) {
    silt_buffer_release(&keys->bytes);
    silt_buffer_release(&keys->offsets);
    keys->count = 0;
}
