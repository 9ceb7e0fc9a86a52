/* A file's text as UTF-8, unpacked if it is gzipped. */
#pragma once

#include "store/store.h"

typedef struct silt_text_file {
    silt_store *store;
    const char *path;
    const char *name; /* As messages call it. */
    uint64_t size;
} silt_text_file;

typedef struct silt_text_source silt_text_source;

/* Borrows `file`. A NULL `encoding` is UTF-8. */
silt_status silt_text_source_open(const silt_text_file *file, const char *encoding,
                                  silt_text_source **out, silt_error *err);
/* Appends text until `out` holds at least `size` bytes or the file ends. Where the file breaks its
 * encoding, the text ends with a byte that is not UTF-8. */
silt_status silt_text_source_fill(silt_text_source *source, silt_buffer *out, size_t size,
                                  bool *has_ended, silt_error *err);
/* How many of the file's bytes have been taken. */
uint64_t silt_text_source_position(const silt_text_source *source);
void silt_text_source_drop(silt_text_source **source);
