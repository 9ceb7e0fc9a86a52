/* Checksums and hashes, with Spark's results. */
#include "expr/function.h"

#include <libdeflate.h>
#include <xxhash.h>

enum { SPARK_SEED = 42, LONG_DECIMAL_DIGITS = 18 };

static silt_status crc32_of(silt_row *row) {
    row->out.integer = libdeflate_crc32(0, row->in[0].bytes.data, row->in[0].bytes.size);
    return SILT_OK;
}

/* The fewest big-endian bytes of two's complement, as Java gives them. */
static uint64_t hash_wide_decimal(silt_int128 value, uint64_t seed) {
    uint8_t bytes[sizeof value];
    size_t first = sizeof bytes;
    do {
        bytes[--first] = (uint8_t)value;
        value >>= 8;
    } while (first > 0 && value != -(bytes[first] >> 7));
    return XXH64(bytes + first, sizeof bytes - first, seed);
}

static uint64_t hash_value(const silt_type *type, const silt_value *value, uint64_t seed) {
    if (silt_type_is_bytes(type)) return XXH64(value->bytes.data, value->bytes.size, seed);
    if (type->precision > LONG_DECIMAL_DIGITS) return hash_wide_decimal(value->decimal, seed);
    if (silt_type_is_floating(type)) { /* All zeros hash alike, and all NaNs. */
        double real = isnan(value->real) ? NAN : value->real + 0.0;
        return type->id == SILT_TYPE_FLOAT ? XXH64(&(float){(float)real}, sizeof(float), seed)
                                           : XXH64(&real, sizeof real, seed);
    }
    return XXH64(&value->integer, silt_type_width(type) > 4 ? 8 : 4, seed);
}

static silt_status xxhash64(silt_row *row) {
    uint64_t hash = SPARK_SEED;
    for (size_t i = 0; i < row->count; i++)
        if (!row->in[i].is_null) hash = hash_value(silt_row_type(row, i), &row->in[i], hash);
    row->out.integer = (int64_t)hash;
    return SILT_OK;
}

static silt_status bind_atoms(silt_binding *call, silt_error *err) {
    for (size_t i = 0; i < call->count; i++)
        if (silt_type_is_nested(call->arguments[i]->type))
            return silt_bind_mismatch(call, "values that are not nested", err);
    return SILT_OK;
}

const silt_function silt_digest_functions[] = {
    {"crc32", "y>l", crc32_of, 0, SILT_TOTAL},
    {"xxhash64", "*+>l", xxhash64, 0, SILT_SEES_NULLS | SILT_NEVER_NULL | SILT_CANNOT_FAIL,
     bind_atoms},
    {0}};
