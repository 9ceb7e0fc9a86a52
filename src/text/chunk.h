/* A run of whole lines of one file, which one thread surveys for types or turns into a batch. */
#pragma once

#include "text/columns.h"
#include "text/csv_layout.h"
#include "text/source.h"

/* What the chunks of one reading share. */
typedef struct silt_text_plan {
    silt_read_options options;
    const silt_type *declared; /* May be NULL. */
    /* The rest is set once the files are surveyed. */
    const silt_type *schema;
    const silt_spelling *spellings; /* For each column. */
    bool is_guess;                  /* Only their first rows were. */
} silt_text_plan;

typedef struct silt_text_chunk {
    const silt_text_plan *plan;
    const silt_text_file *file;
    const silt_csv_layout *layout; /* NULL for JSON Lines. */
    silt_buffer text;

    size_t line_count; /* All of its lines, or after a failure those before the fault. */
    silt_arena arena;
    silt_text_column survey;
    silt_array *batch;
} silt_text_chunk;

/* Fills `survey` if the plan has no schema yet, else `batch`. Errors leave file and line to the
 * caller. */
silt_status silt_text_chunk_read(silt_text_chunk *chunk, silt_error *err);
void silt_text_chunk_release(silt_text_chunk *chunk);
/* Fails if `text` is not UTF-8, and then gives the number of lines before the fault. */
silt_status silt_text_check_encoding(silt_bytes text, size_t *lines, silt_error *err);
