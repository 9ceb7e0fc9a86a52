/* Numbers distinct byte strings from 0, in order of first sight. Zero is an empty interner. */
#pragma once

#include "base/buffer.h"

typedef struct silt_interner {
    size_t count;
    struct silt_interner_slot *slots;
    size_t slot_count;
    silt_buffer keys; /* silt_bytes, by number. */
    silt_arena arena;
} silt_interner;

/* The key's number, which is `count - 1` if it is new; -1 when memory runs out. Copies the key. */
int64_t silt_interner_add(silt_interner *interner, silt_bytes key);
/* The same without a copy, for a key that outlives the interner. */
int64_t silt_interner_borrow(silt_interner *interner, silt_bytes key);
/* The key's number, or -1. Threads may call it together while nothing is added. */
int64_t silt_interner_find(const silt_interner *interner, silt_bytes key);
/* Lives as long as the interner, and has a NUL after it if it was copied. */
silt_bytes silt_interner_key(const silt_interner *interner, size_t number);
void silt_interner_release(silt_interner *interner);
