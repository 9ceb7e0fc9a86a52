/* Runs of pages, cut first-fit from large mappings that are reused. See base/block.h. */
#pragma once

#include "base/common.h"

enum { SILT_LARGEST_RUN = 32 << 20 };

typedef struct silt_region silt_region;

/* At most SILT_LARGEST_RUN bytes, aligned to a page; NULL when memory runs out. */
void *silt_run_alloc(size_t size, silt_region **region);
/* Changes the size in place, which always works for shrinking. Size 0 frees the run. */
bool silt_run_resize(silt_region *region, void *run, size_t old_size, size_t new_size);
