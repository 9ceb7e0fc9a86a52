/* Memory for bulk data. Page faults cost more than decoding does, so large blocks are cut from
 * regions that are mapped in bulk and reused. Any thread may free a block. */
#pragma once

#include "base/common.h"

/* So many bytes past the end of a block may be read or overwritten, which spares loops a tail. */
enum { SILT_BLOCK_PADDING = 64 };

/* Uninitialised and aligned to 16 bytes; NULL when memory runs out. */
void *silt_block_alloc(size_t size);
void *silt_block_zeroed(size_t size);
/* As realloc. Large blocks shrink in place, so it is cheap to reserve too much and give it back. */
void *silt_block_resize(void *block, size_t size);
void silt_block_free(void *block);

static inline void silt_block_drop(void *pointer) {
    silt_block_free(*(void **)pointer);
    *(void **)pointer = NULL;
}
