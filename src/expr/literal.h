/* The grammar of literals. */
#pragma once

#include "expr/parser.h"
#include "expr/tree.h"

/* Reads a literal if one comes next; otherwise `*out` is NULL. */
silt_status silt_parser_literal(silt_parser *parser, const silt_expr **out, silt_error *err);

/* A day-time interval that is known to hold whole days, so that a date plus one is still a date. It
 * differs from silt_type_of(SILT_TYPE_DAY_TIME) by its address alone. */
extern const silt_type silt_whole_days_type;

/* A unit of time is so many months or so many microseconds. */
typedef struct silt_time_unit {
    const char *name;
    int64_t months, micros;
} silt_time_unit;

/* From YEAR to MICROSECOND, singular or plural, in any case; NULL for any other word. */
const silt_time_unit *silt_time_unit_find(silt_bytes name);

/* Decodes hex digits; an odd number of them has a zero put in front. False if one is not a digit.
 */
bool silt_hex_decode(silt_buffer *out, silt_bytes digits);

static inline const silt_expr *silt_expr_integer(silt_arena *arena, silt_type_id id,
                                                 int64_t value) {
    return silt_expr_literal(arena, silt_type_of(id), (silt_value){.integer = value});
}
static inline const silt_expr *silt_expr_string(silt_arena *arena, silt_bytes text) {
    return silt_expr_literal(arena, silt_type_of(SILT_TYPE_STRING), (silt_value){.bytes = text});
}
static inline const silt_expr *silt_expr_null(silt_arena *arena, const silt_type *type) {
    return silt_expr_literal(arena, type, (silt_value){.is_null = true});
}
