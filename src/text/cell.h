/* One value in a text file: which types it could have, and its value as one of them. Nothing is
 * changed on the way, so `007` is no number, and a double is one only if it keeps every digit. */
#pragma once

#include "base/zone.h"
#include "column/value.h"
#include "text/options.h"

/* What the values of a column have shown. Zero is none yet. */
typedef struct silt_evidence {
    unsigned facts;
    int whole_digits, scale;
    char unclear[12]; /* A value that could be read two ways. */
    char culprit[32]; /* A value that made text of what looked like numbers or dates. */
} silt_evidence;

/* `text` is trimmed and not empty. */
void silt_evidence_add(silt_evidence *evidence, silt_bytes text, bool allows_comma);
/* For a JSON string, which is no number or boolean. */
void silt_evidence_add_string(silt_evidence *evidence, silt_bytes text);
void silt_evidence_merge(silt_evidence *total, const silt_evidence *part);

static inline bool silt_evidence_is_empty(const silt_evidence *evidence) {
    return !evidence->facts;
}
/* Whether it is text only for want of more values, as after nothing but NaN. */
bool silt_evidence_may_become_number(const silt_evidence *evidence);
const silt_type *silt_evidence_type(const silt_evidence *evidence);
/* A point or a comma; 0 unless it has shown numbers with one. */
char silt_evidence_decimal_mark(const silt_evidence *evidence);
/* Whether every mark in its numbers could also mark thousands, as in 1.250. */
bool silt_evidence_may_group_thousands(const silt_evidence *evidence);
/* False if both day first and month first fit, and differ. */
bool silt_evidence_date_order(const silt_evidence *evidence, silt_date_order *out);

/* The class of the error for a value or key that the first rows, from which types were guessed,
 * gave no sign of. */
#define SILT_GUESS_FAILED "SILT_GUESS_FAILED"

/* How a column's values are spelt. */
typedef struct silt_spelling {
    bool is_guess; /* Its type was inferred, so a value must be one from which it would be. */
    bool allows_point, allows_comma;
    silt_date_order date_order;
    const silt_zone *zone;
} silt_spelling;

/* False if `text`, which is trimmed, is no value of this atomic type or would change on the way. A
 * binary is Base64, and is decoded into `scratch`. */
bool silt_cell_read(const silt_type *type, silt_bytes text, const silt_spelling *spelling,
                    silt_buffer *scratch, silt_value *out);
