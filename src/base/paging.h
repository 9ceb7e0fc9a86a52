/* Gets pages for new memory in bulk, at half the cost of a fault for each.
 *
 * Huge pages usually cost a third of that again. But they are several times dearer where the kernel
 * must first compact its memory, or get it back from a virtual machine's host. Only the clock tells
 * which holds at the moment. */
#pragma once

#include "base/common.h"

enum { SILT_LARGEST_USUAL_PAGE = 64 << 10, SILT_HUGE_PAGE = 2 << 20 };

/* Asks for huge pages in a new mapping, unless they were slow of late. One thread at a time. */
bool silt_paging_choose_huge(void *mapping, size_t size);
/* Backs whole pages of a mapping. False if they were huge, and huge pages no longer pay. */
bool silt_paging_back(void *first, size_t size, bool are_huge);
void silt_paging_give_up_huge(void *mapping, size_t size);
