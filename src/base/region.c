#include "base/region.h"

#include <pthread.h>
#include <sys/mman.h>

enum {
    UNIT = 8 << 10,
    LARGEST_PAGE = 64 << 10,
    REGION_SIZE = 64 << 20,
    UNITS = REGION_SIZE / UNIT,
    SPARE_REGIONS = 2 /* Empty ones that are kept, so that a streaming job does not fault anew. */
};

struct silt_region {
    silt_region *next;
    char *start;
    size_t used_units;
    size_t backed_size; /* From its start, so many bytes have been given pages. */
    size_t longest_gap; /* No gap is longer; spares searching a region that is full. */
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
    region->longest_gap = UNITS;
    empty_regions++;
    return region;
}

/* Unlocks, then gets the pages of a run that are new in one call, at half the cost of a fault for
 * each. Huge pages are cheaper still on bare metal, but several times dearer in a virtual machine
 * that hands its free memory back to the host. */
static void unlock_and_back(silt_region *region, const char *run_end) {
    size_t first = region->backed_size, end = (size_t)(run_end - region->start);
    end += -end % LARGEST_PAGE;
    region->backed_size = MAX(first, end);
    unlock_regions();
#ifdef MADV_POPULATE_WRITE
    if (end > first) madvise(region->start + first, end - first, MADV_POPULATE_WRITE);
#endif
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
