#include "base/block.h"
#include "base/poison.h"
#include "base/region.h"

/* Lies just before a block. */
typedef struct header {
    _Alignas(16) size_t size;
    silt_region *region; /* NULL for a block from malloc. */
} header;

enum { SMALLEST_RUN = 32 << 10, CACHE_LINE = 64 };

static header *header_of(void *block) { return (header *)block - 1; }
static size_t run_size(size_t size) { return CACHE_LINE + size + SILT_BLOCK_PADDING; }

/* The sanitizer finds leaks and overruns only in what comes from malloc. */
static bool belongs_in_run(size_t size) {
    return !IS_SANITIZED && size >= SMALLEST_RUN && size <= SILT_LARGEST_RUN - run_size(0);
}

static void *from_malloc(header *old, size_t size) {
    if (size > SIZE_MAX / 2) return NULL;
    size_t total = sizeof(header) + size + SILT_BLOCK_PADDING;
    header *made = realloc(old, total);
    if (!made) return NULL;
    *made = (header){.size = size};
    return made + 1;
}

void *silt_block_alloc(size_t size) {
    if (!belongs_in_run(size)) return from_malloc(NULL, size);
    silt_region *region = NULL;
    char *run = silt_run_alloc(run_size(size), &region);
    if (!run) return NULL;
    *header_of(run + CACHE_LINE) = (header){size, region};
    return run + CACHE_LINE;
}

void *silt_block_zeroed(size_t size) {
    void *block = silt_block_alloc(size);
    return block ? memset(block, 0, size) : NULL;
}

void *silt_block_resize(void *block, size_t size) {
    if (!block) return silt_block_alloc(size);
    header *old = header_of(block);
    if (!old->region && (!belongs_in_run(size) || size <= old->size)) return from_malloc(old, size);
    if (old->region && belongs_in_run(size) &&
        silt_run_resize(old->region, (char *)block - CACHE_LINE, run_size(old->size),
                        run_size(size))) {
        old->size = size;
        return block;
    }
    void *moved = silt_block_alloc(size);
    if (!moved) return NULL;
    memcpy(moved, block, MIN(size, old->size));
    silt_block_free(block);
    return moved;
}

void silt_block_free(void *block) {
    if (!block) return;
    header *old = header_of(block);
    if (old->region)
        silt_run_resize(old->region, (char *)block - CACHE_LINE, run_size(old->size), 0);
    else
        free(old);
}
