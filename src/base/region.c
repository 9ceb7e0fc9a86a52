#include "base/region.h"

#include "base/paging.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum {
    UNIT = 8 << 10,
    REGION_SIZE = 64 << 20,
    UNITS = REGION_SIZE / UNIT,
    USUAL_PAGES_FIRST = 8 << 20, /* Keep a small job small, and show what such pages cost. */
    SPARE_REGIONS = 2 /* Empty ones that are kept, so that a streaming job does not fault anew. */
};

struct silt_region {
    silt_region *next;
    char *start;
    size_t used_units;
    char *backed_end;         /* Up to here it has been given pages. */
    char *_Atomic huge_start; /* From here on these are huge; its end if none are. */
    size_t longest_gap;       /* No gap is longer; spares searching a region that is full. */
    uint64_t used[UNITS / 64];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static silt_region *regions;
static size_t empty_regions;

static void lock_regions(void) { pthread_mutex_lock(&lock); }
static void unlock_regions(void) { pthread_mutex_unlock(&lock); }

__attribute__((constructor)) static void survive_forks(void) {
    pthread_atfork(lock_regions, unlock_regions, unlock_regions);
}

static size_t units_for(size_t size) { return (size + UNIT - 1) / UNIT; }

/* The first unit from `unit` on that is used, or that is free; UNITS if there is none. */
static size_t find_unit(const silt_region *region, size_t unit, bool used) {
    while (unit < UNITS) {
        uint64_t word = (used ? region->used[unit / 64] : ~region->used[unit / 64]) >> unit % 64;
        if (word) return unit + (size_t)__builtin_ctzll(word);
        unit += 64 - unit % 64;
    }
    return UNITS;
}

static void flip_units(silt_region *region, size_t first, size_t end) {
    while (first < end) {
        size_t count = MIN(end - first, 64 - first % 64);
        region->used[first / 64] ^= UINT64_MAX >> (64 - count) << first % 64;
        first += count;
    }
}

static void *cut(silt_region *region, size_t units) {
    if (units > region->longest_gap) return NULL;
    size_t longest = 0;
    for (size_t first = find_unit(region, 0, false); first < UNITS;) {
        size_t end = find_unit(region, first, true);
        if (end - first >= units) {
            flip_units(region, first, first + units);
            if (region->used_units == 0) empty_regions--;
            region->used_units += units;
            return region->start + first * UNIT;
        }
        longest = MAX(longest, end - first);
        first = find_unit(region, end, false);
    }
    region->longest_gap = longest;
    return NULL;
}

static silt_region *map_region(void) {
    silt_region *region = calloc(1, sizeof *region);
    if (!region) return NULL;
    region->start =
        mmap(NULL, REGION_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (region->start == MAP_FAILED) {
        free(region);
        return NULL;
    }
    region->backed_end = region->start;
    size_t usual = regions ? 0 : USUAL_PAGES_FIRST;
    bool is_huge = silt_paging_choose_huge(region->start + usual, REGION_SIZE - usual);
    region->huge_start = region->start + (is_huge ? usual : REGION_SIZE);
    region->longest_gap = UNITS;
    empty_regions++;
    return region;
}

/* Unlocks, then gets the pages of a run that are new. */
static void unlock_and_back(silt_region *region, char *run_end) {
    char *first = region->backed_end, *huge = region->huge_start;
    char *region_end = region->start + REGION_SIZE;
    size_t padding =
        -(uintptr_t)run_end % (run_end > huge ? SILT_HUGE_PAGE : SILT_LARGEST_USUAL_PAGE);
    char *end = MAX(first, run_end + MIN(padding, (size_t)(region_end - run_end)));
    region->backed_end = end;
    unlock_regions();
    huge = MIN(MAX(huge, first), end);
    if (first < huge) silt_paging_back(first, (size_t)(huge - first), false);
    if (huge < end && !silt_paging_back(huge, (size_t)(end - huge), true) &&
        atomic_exchange(&region->huge_start, region_end) != region_end)
        silt_paging_give_up_huge(region->start, REGION_SIZE);
}

void *silt_run_alloc(size_t size, silt_region **region) {
    void *run = NULL;
    lock_regions();
    for (silt_region **link = &regions; !run; link = &(*link)->next) {
        if (!*link) *link = map_region();
        if (!*link) break;
        *region = *link;
        run = cut(*link, units_for(size));
    }
    if (run)
        unlock_and_back(*region, (char *)run + size);
    else
        unlock_regions();
    return run;
}

/* Takes an empty region off the list if enough are spare; the caller unmaps it. */
static bool retire(silt_region *region) {
    if (empty_regions < SPARE_REGIONS) {
        empty_regions++;
        return false;
    }
    silt_region **link = &regions;
    while (*link != region) link = &(*link)->next;
    *link = region->next;
    return true;
}

bool silt_run_resize(silt_region *region, void *run, size_t old_size, size_t new_size) {
    size_t first = (size_t)((char *)run - region->start) / UNIT;
    size_t old_end = first + units_for(old_size), new_end = first + units_for(new_size);
    if (new_end == old_end) return true;

    lock_regions();
    bool fits = new_end < old_end || find_unit(region, old_end, true) >= new_end;
    if (fits) {
        flip_units(region, MIN(old_end, new_end), MAX(old_end, new_end));
        region->used_units += new_end - old_end;
        if (new_end < old_end) region->longest_gap = UNITS - region->used_units;
    }
    bool retired = region->used_units == 0 && retire(region);
    unlock_regions();

    if (retired) {
        munmap(region->start, REGION_SIZE);
        free(region);
    }
    return fits;
}
