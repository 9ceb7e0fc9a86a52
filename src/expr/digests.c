/* Checksums and hashes, with Spark's results. */
#include "expr/function.h"

#include <libdeflate.h>
#include <md5.h>
#include <sha1.h>
#include <sha2.h>
#include <xxhash.h>

enum { SPARK_SEED = 42, LONG_DECIMAL_DIGITS = 18 };

static silt_status crc32_of(silt_row *row) {
    row->out.integer = libdeflate_crc32(0, row->in[0].bytes.data, row->in[0].bytes.size);
    return SILT_OK;
}

static silt_status hex_digest(silt_row *row, char *(*digest)(const uint8_t *, size_t, char *)) {
    char hex[SHA512_DIGEST_STRING_LENGTH];
    silt_bytes bytes = row->in[0].bytes;
    silt_buffer_text(&row->text,
                     digest((const uint8_t *)(bytes.size ? bytes.data : ""), bytes.size, hex));
    return SILT_OK;
}

static silt_status md5(silt_row *row) { return hex_digest(row, MD5Data); }
static silt_status sha1(silt_row *row) { return hex_digest(row, SHA1Data); }

static silt_status sha2(silt_row *row) {
    switch (row->in[1].integer) {
    case 0:
    case 256: return hex_digest(row, SHA256Data);
    case 384: return hex_digest(row, SHA384Data);
    case 512: return hex_digest(row, SHA512Data);
    case 224:
        return silt_row_fail(row, "SILT_UNSUPPORTED", "needs SHA-224, which silt lacks; use 256");
    default: row->out.is_null = true; return SILT_OK;
    }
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
    {"md5", "y>s", md5, 0, SILT_TOTAL},
    {"sha", "y>s", sha1, 0, SILT_TOTAL},
    {"sha1", "y>s", sha1, 0, SILT_TOTAL},
    {"sha2", "yi>s", sha2},
    {"xxhash64", "*+>l", xxhash64, 0, SILT_SEES_NULLS | SILT_NEVER_NULL | SILT_CANNOT_FAIL,
     bind_atoms},
    {0}};
