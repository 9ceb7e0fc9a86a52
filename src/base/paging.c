#include "base/paging.h"

#include <sys/mman.h>
#include <time.h>

#ifdef MADV_POPULATE_WRITE

enum { LONGEST_PAUSE = 64, MOST_SAVED_NANOS = 20000000 };

static _Atomic int64_t usual_nanos, usual_kilobytes;
static _Atomic int64_t saved_nanos; /* By huge pages of late, which excuses a slow one. */
/* In mappings. Each disappointment doubles the pause. */
static _Atomic unsigned pause_length, pause_left;

static int64_t thread_nanos(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

bool silt_paging_choose_huge(void *mapping, size_t size) {
    if (pause_left == 0) return madvise(mapping, size, MADV_HUGEPAGE) == 0;
    pause_left--;
    return false;
}

static bool still_pay(int64_t nanos, int64_t kilobytes) {
    int64_t saved = saved_nanos + usual_nanos / usual_kilobytes * kilobytes - nanos;
    saved_nanos = MIN(MAX(saved, 0), MOST_SAVED_NANOS);
    if (saved >= MOST_SAVED_NANOS) pause_length = 0;
    return saved >= 0;
}

bool silt_paging_back(void *first, size_t size, bool are_huge) {
    int64_t start = thread_nanos();
    if (madvise(first, size, MADV_POPULATE_WRITE) != 0) return true; /* Faults will do it. */
    int64_t nanos = thread_nanos() - start, kilobytes = (int64_t)(size >> 10);
    if (are_huge) return usual_kilobytes == 0 || still_pay(nanos, kilobytes);
    usual_nanos += nanos;
    usual_kilobytes += kilobytes;
    return true;
}

void silt_paging_give_up_huge(void *mapping, size_t size) {
    madvise(mapping, size, MADV_NOHUGEPAGE);
    pause_left = pause_length = MIN(2 * pause_length + 1, (unsigned)LONGEST_PAUSE);
}

#else

bool silt_paging_choose_huge(void *mapping, size_t size) {
    return (void)mapping, (void)size, false;
}
bool silt_paging_back(void *first, size_t size, bool are_huge) {
    return (void)first, (void)size, (void)are_huge, true;
}
void silt_paging_give_up_huge(void *mapping, size_t size) { (void)mapping, (void)size; }

#endif
