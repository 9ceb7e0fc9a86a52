/* Reads CSV and JSON Lines files as rows. Types come from the values, unless they are declared. */
#pragma once

#include "column/stream.h"
#include "text/chunk.h"

typedef struct silt_text_request {
    silt_read_options options; /* With a format. */
    /* Types for the columns of these names; may be NULL. The rows have only columns that the files
     * have. */
    const silt_type *declared;
    const silt_zone *zone;
    /* Types may come from the first rows alone, which saves reading the files twice. The caller is
     * then ready to start again without it after an error of the class SILT_GUESS_FAILED. */
    bool may_guess;
    silt_progress progress;
} silt_text_request;

/* The stream copies what it needs. Lines of remarks for the user are appended to `notes`, which may
 * be NULL. */
silt_status silt_text_open(const silt_text_file *files, size_t count,
                           const silt_text_request *request, silt_buffer *notes, silt_stream **out,
                           silt_error *err);
