/* Batches parked in a temporary file, in `$TMPDIR` or else /tmp. The file has no name, so it goes
 * when it is released or the process dies. */
#pragma once

#include "column/array.h"

#include <stdio.h>

/* Zero is empty; the first write makes the file. It serves one thread at a time. */
typedef struct silt_spill {
    FILE *file;
    uint64_t size; /* Where the next batch will start. */
} silt_spill;

/* Appends a batch of plain arrays. */
silt_status silt_spill_write(silt_spill *spill, const silt_array *batch, silt_error *err);
/* Reads the batch that starts at `*position`, and moves that past it. */
silt_status silt_spill_read(silt_spill *spill, const silt_type *schema, uint64_t *position,
                            silt_array **out, silt_error *err);
void silt_spill_release(silt_spill *spill);
