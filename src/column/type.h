/* Delta's types. A schema is a struct type. Types are immutable; the atomic ones are static, and
 * the nested ones live in the arena that they were made in. */
#pragma once

#include "base/json.h"
#include "base/text.h"

typedef enum silt_type_id {
    SILT_TYPE_VOID,          /* Only nulls, and no buffers but validity. */
    SILT_TYPE_BOOLEAN,       /* Bits. */
    SILT_TYPE_BYTE,          /* int8_t */
    SILT_TYPE_SHORT,         /* int16_t */
    SILT_TYPE_INTEGER,       /* int32_t */
    SILT_TYPE_LONG,          /* int64_t */
    SILT_TYPE_FLOAT,         /* float */
    SILT_TYPE_DOUBLE,        /* double */
    SILT_TYPE_DECIMAL,       /* silt_int128, unscaled, aligned to 16 bytes. */
    SILT_TYPE_DATE,          /* int32_t days since 1970. */
    SILT_TYPE_TIMESTAMP,     /* int64_t microseconds since 1970 in UTC. */
    SILT_TYPE_TIMESTAMP_NTZ, /* The same on a wall clock. */
    SILT_TYPE_YEAR_MONTH,    /* An interval in int32_t months; expressions only. */
    SILT_TYPE_DAY_TIME,      /* An interval in int64_t microseconds; expressions only. */
    SILT_TYPE_STRING,
    SILT_TYPE_BINARY,
    SILT_TYPE_ARRAY,  /* One field, `element`. */
    SILT_TYPE_MAP,    /* One field, `entries`: a struct of `key` and `value`, as in Arrow. */
    SILT_TYPE_STRUCT, /* Any number of fields. */
    SILT_TYPE_VARIANT /* Laid out as a struct of the binary fields `metadata` and `value`. */
} silt_type_id;

typedef struct silt_field {
    const char *name;
    const struct silt_type *type;
    bool nullable;
    bool has_id;               /* Under column mapping, or from a Parquet file. */
    int32_t id;                /* Parquet's field id. */
    const char *physical_name; /* The name in files and statistics, if it is not `name`. */
    const silt_json *metadata; /* Delta's field metadata, an object; may be NULL. */
} silt_field;

typedef struct silt_type {
    silt_type_id id;
    int precision, scale; /* Of a decimal. */
    size_t field_count;
    const silt_field *fields;
    /* Of a wide struct. Whoever renames, moves or removes a field in place sets it to NULL. */
    struct silt_field_index *index;
} silt_type;

/* Any type without parameters, so not decimal, array or map. Its struct has no fields. */
const silt_type *silt_type_of(silt_type_id id);
/* NULL unless 1 <= precision <= 38 and 0 <= scale <= precision. */
const silt_type *silt_decimal_type(int precision, int scale);

/* These give NULL when memory runs out or a part is NULL. They point to their parts, not copies. */
const silt_type *silt_array_type(silt_arena *arena, const silt_type *element, bool nullable);
const silt_type *silt_map_type(silt_arena *arena, const silt_type *key, const silt_type *value,
                               bool value_nullable);
const silt_type *silt_struct_type(silt_arena *arena, const silt_field *fields, size_t count);

/* Deep copies, with names and metadata; NULL when memory runs out. */
const silt_type *silt_type_copy(silt_arena *arena, const silt_type *type);
/* Every field, element and map value of the copy may be null. */
const silt_type *silt_type_copy_nullable(silt_arena *arena, const silt_type *type);

static inline bool silt_type_is_integer(const silt_type *type) {
    return type->id >= SILT_TYPE_BYTE && type->id <= SILT_TYPE_LONG;
}
static inline bool silt_type_is_floating(const silt_type *type) {
    return type->id == SILT_TYPE_FLOAT || type->id == SILT_TYPE_DOUBLE;
}
static inline bool silt_type_is_numeric(const silt_type *type) {
    return type->id >= SILT_TYPE_BYTE && type->id <= SILT_TYPE_DECIMAL;
}
static inline bool silt_type_is_timestamp(const silt_type *type) {
    return type->id == SILT_TYPE_TIMESTAMP || type->id == SILT_TYPE_TIMESTAMP_NTZ;
}
static inline bool silt_type_is_interval(const silt_type *type) {
    return type->id == SILT_TYPE_YEAR_MONTH || type->id == SILT_TYPE_DAY_TIME;
}
static inline bool silt_type_is_datetime(const silt_type *type) {
    return type->id == SILT_TYPE_DATE || silt_type_is_timestamp(type);
}
static inline bool silt_type_is_bytes(const silt_type *type) {
    return type->id == SILT_TYPE_STRING || type->id == SILT_TYPE_BINARY;
}
/* An array or a map: offsets into one child. */
static inline bool silt_type_is_list(const silt_type *type) {
    return type->id == SILT_TYPE_ARRAY || type->id == SILT_TYPE_MAP;
}
static inline bool silt_type_has_offsets(const silt_type *type) {
    return silt_type_is_bytes(type) || silt_type_is_list(type);
}
static inline bool silt_type_is_nested(const silt_type *type) {
    return type->id >= SILT_TYPE_ARRAY;
}

static inline const silt_field *silt_map_key(const silt_type *map) {
    return &map->fields[0].type->fields[0];
}
static inline const silt_field *silt_map_value(const silt_type *map) {
    return &map->fields[0].type->fields[1];
}
static inline const char *silt_field_physical_name(const silt_field *field) {
    return field->physical_name ? field->physical_name : field->name;
}

/* Bytes per value; 0 for void, boolean, string, binary and the nested types. */
size_t silt_type_width(const silt_type *type);
/* The greatest value of a type that is held as an integer. */
static inline int64_t silt_integer_max(const silt_type *type) {
    return (int64_t)(UINT64_MAX >> (65 - 8 * silt_type_width(type)));
}
/* Compares names without regard to case, and ignores nullability and metadata. */
bool silt_type_equal(const silt_type *a, const silt_type *b);
/* Whether `type` is `id` or holds one at any depth. */
bool silt_type_contains(const silt_type *type, silt_type_id id);

/* The position of the field called `name`, without regard to case, or -1. `hint` is where to look
 * first. */
ptrdiff_t silt_type_find(const silt_type *type, const char *name, size_t hint);
/* Lets that take constant time, in a type that was made by hand or has gained fields at its end.
 * False when memory runs out. */
bool silt_type_index(silt_arena *arena, silt_type *type);
/* If so, no two of its fields have the same name. */
bool silt_type_is_indexed(const silt_type *type);
/* As silt_type_find, failing with the fields that there are and the likely one. */
silt_status silt_type_resolve(const silt_type *type, const char *name, size_t *out,
                              silt_error *err);

/* As DESCRIBE shows it and SQL reads it: `bigint`, `array<struct<a:int>>`. */
void silt_type_write_sql(silt_buffer *out, const silt_type *type);

/* Text for a message, cut short if need be: printf("%s", silt_type_name(type).text). */
typedef struct silt_short_text {
    char text[200];
} silt_short_text;
silt_short_text silt_short_text_of(silt_bytes text);
silt_short_text silt_type_name(const silt_type *type);

/* A way down through structs: field positions, the top-level column's first. */
typedef struct silt_field_path {
    const size_t *steps;
    size_t depth;
} silt_field_path;

const silt_field *silt_field_at(const silt_type *schema, silt_field_path path);
