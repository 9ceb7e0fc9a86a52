/* Snappy streams put together from the library's output and from bytes stored as they are. Any
 * Snappy reader takes them. Both writers append, and leave a lack of memory to show in `out`.
 *
 * Where compressing gains little it is also slowest, as on hashes and random ids. Blocks of such
 * data are stored as they are, as far as an allowance reaches. */
#pragma once

#include "base/buffer.h"

/* The bytes that the files of one operation may still grow by. Its threads share it. Every
 * block that they write adds 4% of its compressed size, and large dictionaries add to it too. */
typedef _Atomic int64_t silt_size_allowance;

/* What the earlier blocks of a column have shown. Start with zero. */
typedef struct silt_snappy_history {
    size_t last_gain, total_gain, trial_count; /* Gains are bytes saved in a whole block. */
    size_t stored_in_row, confirmations;
} silt_snappy_history;

void silt_snappy_write(silt_buffer *out, silt_bytes plain, silt_snappy_history *history,
                       silt_size_allowance *allowance);
/* A stream of `prefix` and then the `size` bytes that `stream`, a valid one, holds. */
void silt_snappy_write_prefixed(silt_buffer *out, silt_bytes prefix, silt_bytes stream,
                                size_t size);
