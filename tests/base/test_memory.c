#include "base/block.h"
#include "base/interner.h"
#include "base/region.h"
#include "base/settings.h"
#include "support/fixture.h"

#include <stdio.h>

/* The sanitized build gives blocks from malloc, so runs are tested by themselves. */
static void runs_never_overlap_however_they_are_cut_and_resized(void **state) {
    (void)state;
    enum { RUNS = 48, PAGE = 4096 };
    struct {
        uint8_t *start;
        size_t size;
        silt_region *region;
    } runs[RUNS] = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 3000 + RUNS; step++) {
        size_t i = step < 3000 ? random_below(&seed, RUNS) : (size_t)step - 3000;
        size_t size = 1 + random_below(&seed, step % 5 ? 300000 : SILT_LARGEST_RUN / 2);
        if (step >= 3000 || step % 3 == 0) size = 0;
        for (size_t at = 0; at < runs[i].size; at += PAGE) assert_int_equal(runs[i].start[at], i);
        if (runs[i].size == 0 && size > 0) {
            runs[i].start = silt_run_alloc(size, &runs[i].region);
            assert_non_null(runs[i].start);
        } else if (runs[i].size > 0 &&
                   !silt_run_resize(runs[i].region, runs[i].start, runs[i].size, size)) {
            assert_true(size > runs[i].size);
            continue;
        }
        runs[i].size = size;
        for (size_t at = 0; at < size; at += PAGE) runs[i].start[at] = (uint8_t)i;
    }
}

static void a_freed_run_is_used_again(void **state) {
    (void)state;
    silt_region *region;
    void *first = silt_run_alloc(1 << 20, &region);
    assert_true(silt_run_resize(region, first, 1 << 20, 0));
    assert_ptr_equal(silt_run_alloc(1 << 20, &region), first);
}

static void a_block_keeps_its_bytes_through_every_size(void **state) {
    (void)state;
    char *block = silt_block_alloc(6);
    memcpy(block, "delta", 6);
    static const size_t sizes[] = {100, 40000, 3 << 20, 40 << 20, 50000, 6};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        block = silt_block_resize(block, sizes[i]);
        memset(block + sizes[i], 0, SILT_BLOCK_PADDING);
        assert_string_equal(block, "delta");
    }
    assert_null(silt_block_resize(block, SIZE_MAX));
    silt_block_free(block);
}

static void arenas_align_grow_and_adopt(void **state) {
    fixture *f = *state;
    silt_arena other = {0};
    int64_t *list = NULL;
    for (size_t i = 0; i < 5000; i++) {
        assert_non_null(silt_arena_text(&other, "odd"));
        assert_int_equal((uintptr_t)silt_arena_alloc(&other, i % 40) % 16, 0);
        assert_int_equal((uintptr_t)silt_arena_copy(&other, &i, sizeof i) % sizeof i, 0);
        list = silt_arena_grow(&other, list, i, sizeof *list);
        list[i] = (int64_t)i;
    }
    assert_string_equal(silt_arena_format(&f->arena, "%d%s", 4, "2"), "42");
    silt_arena_adopt(&f->arena, &other);
    silt_arena_release(&other);
    for (size_t i = 0; i < 5000; i++) assert_int_equal(list[i], i);
    assert_null(silt_arena_zeroed(&f->arena, SIZE_MAX / 2, 4));
}

static void a_buffer_that_failed_stays_failed(void **state) {
    fixture *f = *state;
    silt_buffer buffer = {0};
    silt_buffer_integer(&buffer, INT64_MIN);
    silt_buffer_format(&buffer, "%300s", "!");
    assert_int_equal(strlen(silt_buffer_string(&buffer)), 320);
    assert_memory_equal(buffer.data, "-9223372036854775808 ", 21);
    assert_null(silt_buffer_reserve(&buffer, SIZE_MAX - 8));
    silt_buffer_text(&buffer, "more");
    assert_int_equal(buffer.size, 320);
    assert_null(silt_buffer_copy(&buffer, &f->arena));
    assert_null(silt_buffer_detach(&buffer));
}

static void an_interner_numbers_keys_by_first_sight(void **state) {
    (void)state;
    silt_interner interner = {0};
    assert_int_equal(silt_interner_find(&interner, silt_bytes_of("")), -1);
    for (int i = 0; i < 20000; i++) {
        char key[16];
        snprintf(key, sizeof key, "%.0d", i % 7000);
        assert_int_equal(silt_interner_add(&interner, silt_bytes_of(key)), i % 7000);
    }
    assert_int_equal(silt_interner_find(&interner, silt_bytes_of("6999")), 6999);
    assert_int_equal(silt_interner_find(&interner, silt_bytes_of("7000")), -1);
    assert_string_equal(silt_interner_key(&interner, 12).data, "12");
    silt_interner_release(&interner);
}

static void memory_limits_are_read_as_people_spell_them(void **state) {
    fixture *f = *state;
    static const char *const half_a_gigabyte[] = {"512MB", "512m", "512 MiB", "0.5GB", "536870912"};
    for (size_t i = 0; i < COUNT_OF(half_a_gigabyte); i++) {
        assert_ok(silt_set_memory_limit(half_a_gigabyte[i], &f->error));
        assert_int_equal(silt_memory_limit(), 512 << 20);
    }
    static const char *const wrong[] = {"", "512", "-1GB", "lots", "1,5GB", "2GBx", "99999999999T"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_fails(silt_set_memory_limit(wrong[i], &f->error), SILT_INVALID, "such as 512MB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_never_overlap_however_they_are_cut_and_resized),
        cmocka_unit_test(a_freed_run_is_used_again),
        cmocka_unit_test(a_block_keeps_its_bytes_through_every_size),
        FIXTURE_TEST(arenas_align_grow_and_adopt),
        FIXTURE_TEST(a_buffer_that_failed_stays_failed),
        cmocka_unit_test(an_interner_numbers_keys_by_first_sight),
        FIXTURE_TEST(memory_limits_are_read_as_people_spell_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
