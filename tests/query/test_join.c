#include "column/builder.h"
#include "column/select.h"
#include "query/join.h"
#include "support/expressions.h"

enum { ROWS = 600, NULL_KEY = -1, BATCH_ROWS = 37 };

typedef struct join_case {
    size_t key_range, budget;
    bool has_key, nulls_match, has_residual;
} join_case;

/* The rows of both sides are numbered from 0, in a column beside the key. */
typedef struct trial {
    join_case shape;
    int64_t probe_keys[ROWS], build_keys[ROWS];
    int64_t partners[ROWS];
    int probe_reports[ROWS], build_reports[ROWS];
    bool saw_second_partner, was_out_of_order;
    int64_t last_probed;
} trial;

static int64_t number_of(const silt_array *rows, size_t row) {
    return silt_array_value(rows->children[1], row).integer;
}

static silt_status on_probed(void *context, const silt_array *rows, const silt_array *block,
                             const int32_t *partners, silt_error *err) {
    (void)err;
    trial *t = context;
    for (size_t i = 0; i < rows->length; i++) {
        if (partners[i] == SILT_JOIN_ELSEWHERE) continue;
        int64_t number = number_of(rows, i);
        t->probe_reports[number]++;
        t->partners[number] = partners[i] < 0 ? -1 : number_of(block, (size_t)partners[i]);
        t->was_out_of_order |= number < t->last_probed;
        t->last_probed = number;
    }
    return SILT_OK;
}

static silt_status on_second_partner(void *context, silt_error *err) {
    (void)err;
    ((trial *)context)->saw_second_partner = true;
    return SILT_OK;
}

static silt_status on_left_over(void *context, const silt_array *block, const int32_t *rows,
                                size_t count, silt_error *err) {
    (void)err;
    trial *t = context;
    for (size_t i = 0; i < count; i++) t->build_reports[number_of(block, (size_t)rows[i])]++;
    return SILT_OK;
}

static bool belong_together(const trial *t, int64_t probe, int64_t build) {
    int64_t key = t->probe_keys[probe];
    if (t->shape.has_residual && (probe + build) % 500 != 7) return false;
    return !t->shape.has_key ||
           (key == t->build_keys[build] && (key != NULL_KEY || t->shape.nulls_match));
}

static void fill_pile(fixture *f, const int64_t *keys, silt_pile *pile) {
    for (size_t first = 0; first < ROWS; first += BATCH_ROWS) {
        SCOPED(silt_builder_release) silt_builder rows = {0};
        assert_ok(silt_builder_init(&rows, pile->schema, &f->error));
        for (size_t i = first; i < MIN(first + BATCH_ROWS, (size_t)ROWS); i++) {
            silt_value key = {.is_null = keys[i] == NULL_KEY, .integer = keys[i]};
            silt_builder_value(&rows.children[0], &key);
            silt_builder_integer(&rows.children[1], (int64_t)i);
            silt_builder_close(&rows);
        }
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        assert_ok(silt_builder_finish(&rows, &batch, &f->error));
        assert_ok(silt_pile_add(pile, batch, &f->error));
    }
}

static void run_join(fixture *f, trial *t, const char *key_type, const char *key_format) {
    const silt_type *wide = rows_schema(f, "a bigint, p bigint, b bigint, q bigint");
    silt_subset probe, build;
    assert_ok(silt_subset_make(wide, (bool[]){1, 1, 0, 0}, &f->arena, &probe, &f->error));
    assert_ok(silt_subset_make(wide, (bool[]){0, 0, 1, 1}, &f->arena, &build, &f->error));
    silt_join_key key = {
        expression_bind(f, wide, silt_arena_format(&f->arena, "CAST(a AS %s)", key_type)),
        expression_bind(f, wide, silt_arena_format(&f->arena, "CAST(b AS %s)", key_type)),
        t->shape.nulls_match};
    silt_join join = {
        .probe = &probe,
        .build = &build,
        .keys = &key,
        .key_count = t->shape.has_key,
        .key_schema = rows_schema(f, key_format),
        .residual = t->shape.has_residual ? expression_bind(f, wide, "(p + q) % 500 = 7") : NULL,
        .budget = t->shape.budget,
        .context = t,
        .on_probed = on_probed,
        .on_second_partner = on_second_partner,
        .on_left_over = on_left_over};
    SCOPED(silt_spill_release) silt_spill spill = {0};
    SCOPED(silt_pile_release) silt_pile built = silt_join_pile(&join, &spill);
    SCOPED(silt_pile_release) silt_pile probed = {probe.narrow, &spill, SIZE_MAX};
    fill_pile(f, t->build_keys, &built);
    fill_pile(f, t->probe_keys, &probed);
    bool keeps_order = silt_join_keeps_order(&join, &built);
    assert_int_equal(spill.size == 0, keeps_order);
    silt_pile_reader reader = silt_pile_read(&probed, 0);
    assert_ok(silt_join_run(&join, &built, &reader.stream, &f->error));
    assert_false(keeps_order && t->was_out_of_order);
}

static void check_against_nested_loops(const trial *t) {
    bool has_second = false, is_matched[ROWS] = {0};
    for (int64_t probe = 0; probe < ROWS; probe++) {
        int count = 0;
        for (int64_t build = 0; build < ROWS; build++)
            if (belong_together(t, probe, build)) {
                count++;
                is_matched[build] = true;
            }
        has_second |= count > 1;
        assert_int_equal(t->probe_reports[probe], 1);
        assert_int_equal(t->partners[probe] >= 0, count > 0);
        assert_true(count == 0 || belong_together(t, probe, t->partners[probe]));
    }
    for (size_t i = 0; i < ROWS; i++) assert_int_equal(t->build_reports[i], !is_matched[i]);
    assert_int_equal(t->saw_second_partner, has_second);
}

/* Budgets of a few rows divide again and again, and few keys leave parts that cannot be divided. */
static void joins_agree_with_nested_loops_at_every_budget(void **state) {
    fixture *f = *state;
    static const size_t budgets[] = {1 << 20, 20000, 400}, ranges[] = {2, 300, 200000};
    uint64_t seed = 5;
    for (size_t i = 0; i < COUNT_OF(budgets) * COUNT_OF(ranges) * 8; i++) {
        trial t = {{ranges[i / 8 % 3], budgets[i / 24], i & 1, i & 2, i & 4}};
        for (size_t row = 0; row < ROWS; row++) {
            t.probe_keys[row] = (int64_t)random_below(&seed, t.shape.key_range) + NULL_KEY;
            t.build_keys[row] = (int64_t)random_below(&seed, t.shape.key_range) + NULL_KEY;
        }
        if (random_below(&seed, 2))
            run_join(f, &t, "STRING", "key string");
        else
            run_join(f, &t, "BIGINT", "key bigint");
        check_against_nested_loops(&t);
    }
}

static void a_pile_keeps_its_order_across_memory_and_disk(void **state) {
    fixture *f = *state;
    SCOPED(silt_spill_release) silt_spill spill = {0};
    SCOPED(silt_pile_release) silt_pile pile = {rows_schema(f, "s string"), &spill, 20};
    static const char *const batches[] = {"[['a'], [null]]", "[]", "[['long enough to spill']]",
                                          "[['b']]"};
    for (size_t i = 0; i < COUNT_OF(batches); i++)
        assert_ok(silt_pile_add(&pile, rows_batch(f, "s string", batches[i]), &f->error));
    assert_true(spill.size > 0);
    for (size_t batch_size = 0; batch_size < 100; batch_size += 33) {
        silt_pile_reader reader = silt_pile_read(&pile, batch_size);
        assert_string_equal(rows_stream_text(f, &reader.stream),
                            "{a}, {null}, {long enough to spill}, {b}");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(joins_agree_with_nested_loops_at_every_budget),
        FIXTURE_TEST(a_pile_keeps_its_order_across_memory_and_disk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
