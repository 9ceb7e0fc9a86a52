/* Appends the text or JSON of a row's values to the builders of its columns. An error names the
 * column and the value. */
#pragma once

#include "column/builder.h"
#include "text/cell.h"

/* Zero but for the first two members. It serves one thread. */
typedef struct silt_filler {
    const silt_spelling *spellings; /* For each column. */
    bool is_guess;                  /* As in silt_text_plan. */
    silt_buffer scratch;
    silt_arena json;
} silt_filler;

/* A CSV field; its `data` is NULL for a null. A nested value is JSON. */
silt_status silt_fill_text(silt_filler *filler, silt_builder *rows, size_t column, silt_bytes text,
                           silt_error *err);
/* Ends a row or struct, with a null for each field that got no value. */
silt_status silt_fill_missing(silt_builder *rows, silt_error *err);
/* A whole row. */
silt_status silt_fill_row(silt_filler *filler, silt_builder *rows, const silt_json *object,
                          silt_error *err);
void silt_filler_release(silt_filler *filler);
