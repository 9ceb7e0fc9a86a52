/* Skipping, and the properties of random conditions on random rows. */
#include "base/block.h"
#include "base/cpu.h"
#include "base/zone.h"
#include "column/select.h"
#include "expr/skipping.h"
#include "support/expressions.h"

#include <math.h>

enum { ROUNDS = 3000, POOL = 6 };

static const struct column {
    const char *name, *type, *values; /* POOL of them. */
    const char *operands[4], *literals[6];
} columns[] = {
    {"b",
     "tinyint",
     "[-128, 0, 1, 2, 127, null]",
     {"b", "b", "b::double", "b + 0L"},
     {"1", "1.5", "-200", "127L", "'2'", "2e0"}},
    {"l",
     "bigint",
     "[-5, 0, 9007199254740993, 9007199254740992, 7, null]",
     {"l", "l", "try_cast(l as int)", "l::decimal(30,2)"},
     {"0", "7", "9007199254740992D", "9007199254740993", "-4.5", "1e30"}},
    {"r",
     "float",
     "['NaN', '-Infinity', -0.0, 0.0, 1.1, null]",
     {"r", "r", "r::double", "-r"},
     {"0", "1.1", "1.1F", "float('NaN')", "double('Infinity')", "-0.0F"}},
    {"n",
     "decimal(5,2)",
     "['-999.99', '0', '0.05', '1.50', '999.99', null]",
     {"n", "n", "n::decimal(5,1)", "n::double"},
     {"0", "0.1", "1.5", "0.051", "1000", "1.5D"}},
    {"s",
     "string",
     "['', 'a', 'ab', 'b', 'é', null]",
     {"s", "s", "s", "upper(s)"},
     {"''", "'a'", "'ab'", "'aa'", "'B'", "'é'"}},
    {"d",
     "date",
     "['1969-12-31', '1970-01-01', '2024-03-10', '2024-11-03', '2024-11-04', null]",
     {"d", "d", "d::timestamp", "d::timestamp_ntz"},
     {"'1970-01-01'", "date'2024-03-10'", "timestamp'2024-11-03 01:30:00'", "timestamp'2024-11-04'",
      "'2024-11-03'", "date'1900-01-01'"}},
    {"t",
     "timestamp",
     "['1969-12-31 23:59:59', '2024-11-03 05:30:00', '2024-11-03 06:10:00', '2024-11-04 04:00:00', "
     "'2024-11-04 05:00:00', null]",
     {"t", "t", "date(t)", "t::timestamp_ntz"},
     {"'2024-11-03 01:30:00'", "date'2024-11-03'", "date'2024-11-04'",
      "timestamp_ntz'2024-11-03 01:10:00'", "timestamp_ntz'2024-11-03 01:30:00'", "'1969-12-31'"}},
    {"f",
     "boolean",
     "[true, true, false, false, true, null]",
     {"f", "f", "f", "(not f)"},
     {"true", "false", "true", "false", "true", "false"}}};

#define PICK(items) (items)[random_below(seed, COUNT_OF(items))]

static void write_test(uint64_t *seed, silt_buffer *out) {
    static const char *const comparisons[] = {"=", "!=", "<", "<=", ">", ">=", "<=>"};
    static const char *const patterns[] = {"a%", "a_", "%b", "", "%", "é%", "a%b", "%a%"};
    const struct column *column = &PICK(columns);
    const char *operand = PICK(column->operands), *other = PICK(column->literals);
    const char *literal = random_below(seed, 12) ? PICK(column->literals) : "null";
    const char *comparison = PICK(comparisons);
    switch (random_below(seed, 11)) {
    case 0: silt_buffer_format(out, "%s is null", operand); break;
    case 1: silt_buffer_format(out, "%s in (%s, %s)", operand, literal, other); break;
    case 2: silt_buffer_format(out, "%s between %s and %s", operand, literal, other); break;
    case 3: silt_buffer_format(out, "%s %s %s", literal, comparison, operand); break;
    case 4: silt_buffer_format(out, "s like '%s'", PICK(patterns)); break;
    case 5:
        silt_buffer_format(out, "coalesce(%s %s %s, f)", operand, comparison, column->name);
        break;
    case 6:
        silt_buffer_format(out, "year(%s) %s 1970", random_below(seed, 2) ? "d" : "t", comparison);
        break;
    default: silt_buffer_format(out, "%s %s %s", operand, comparison, literal);
    }
}

static void write_condition(uint64_t *seed, int depth, silt_buffer *out) {
    silt_buffer_text(out, random_below(seed, 3) ? "(" : "not (");
    if (depth == 0 || random_below(seed, 2)) {
        write_test(seed, out);
    } else {
        write_condition(seed, depth - 1, out);
        silt_buffer_text(out, random_below(seed, 2) ? " and " : " or ");
        write_condition(seed, depth - 1, out);
    }
    silt_buffer_byte(out, ')');
}

typedef struct world {
    silt_scope scope;
    silt_array *pools[COUNT_OF(columns)];
} world;

static world make_world(fixture *f) {
    world w = {0};
    silt_field *fields = ARENA_NEW(&f->arena, silt_field, COUNT_OF(columns));
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        w.pools[i] = rows_array(f, columns[i].type, columns[i].values);
        fields[i] = (silt_field){columns[i].name, w.pools[i]->type, true};
    }
    w.scope.schema = silt_struct_type(&f->arena, fields, COUNT_OF(columns));
    assert_ok(silt_zone_find(silt_bytes_of("America/New_York"), &w.scope.zone, &f->error));
    return w;
}

/* The same seed gives the same rows, coded or plain. */
static silt_array *random_batch(fixture *f, const world *w, uint64_t seed, size_t length,
                                bool coded) {
    silt_array *batch = rows_keep(f, silt_array_new(w->scope.schema, length));
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        SCOPED(silt_array_drop) silt_array *column = silt_array_new(w->pools[i]->type, length);
        int32_t *codes = column->values = silt_block_alloc(length * sizeof *codes);
        uint8_t *validity = silt_bitmap_new(length, random_below(&seed, 8) > 0);
        for (size_t row = 0; row < length; row++) {
            codes[row] = (int32_t)random_below(&seed, POOL - 1);
            if (random_below(&seed, POOL) == 0) silt_bit_clear(validity, row);
        }
        silt_array_set_validity(column, validity);
        column->dictionary = silt_array_slice(w->pools[i], 0, POOL - 1);
        if (coded)
            batch->children[i] = MOVE(column);
        else
            assert_ok(silt_array_decode(column, &batch->children[i], &f->error));
    }
    return batch;
}

static const char *random_condition(fixture *f, uint64_t *seed) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    write_condition(seed, 2, &text);
    return silt_buffer_copy(&text, &f->arena);
}

static const silt_expr *bind(fixture *f, const world *w, const char *text) {
    const silt_expr *bound = NULL;
    assert_ok(silt_expr_bind_condition(expression_parse(f, text), &w->scope, &f->arena, &bound,
                                       &f->error));
    return bound;
}

static silt_array *evaluate(fixture *f, const silt_expr *expr, const silt_array *batch) {
    silt_array *values = NULL;
    assert_ok(silt_expr_evaluate(expr, batch, &values, &f->error));
    return rows_keep(f, values);
}

static bool is_true(const silt_array *values, size_t row) {
    return !silt_array_is_null(values, row) && silt_bit_get(values->values, row);
}

static silt_bounds exact_bounds(const silt_array *array) {
    silt_bounds bounds = {.row_count = (int64_t)array->length,
                          .null_count = (int64_t)array->null_count};
    for (size_t row = 0; row < array->length; row++) {
        silt_value value = silt_array_value(array, row);
        bool is_nan = !value.is_null && silt_type_is_floating(array->type) && isnan(value.real);
        bounds.may_hold_nan |= is_nan;
        if (value.is_null || is_nan) continue;
        if (!bounds.has_min || silt_value_compare(array->type, &value, &bounds.min) < 0)
            bounds.min = value;
        if (!bounds.has_max || silt_value_compare(array->type, &value, &bounds.max) > 0)
            bounds.max = value;
        bounds.has_min = bounds.has_max = true;
    }
    return bounds;
}

static void forget_some(uint64_t *seed, silt_bounds *bounds) {
    switch (random_below(seed, 10)) {
    case 0: bounds->has_min = false; break;
    case 1: bounds->has_max = false; break;
    case 2: bounds->null_count = -1; break;
    case 3: bounds->row_count = -1; break;
    case 4: *bounds = SILT_BOUNDS_UNKNOWN; break;
    }
}

/* With a seed, some of what is known is forgotten. */
static bool may_match(const silt_skip_rule *rule, const silt_array *batch, uint64_t *seed) {
    silt_bounds bounds[COUNT_OF(columns)];
    for (size_t i = 0; i < rule->column_count; i++) {
        const silt_array *array = batch;
        silt_field_path path = rule->columns[i].path;
        for (size_t step = 0; step < path.depth; step++) array = array->children[path.steps[step]];
        bounds[i] = exact_bounds(array);
        if (seed) forget_some(seed, &bounds[i]);
    }
    return silt_skip_rule_may_match(rule, bounds);
}

static bool holds_listed_values(const silt_skip_rule *rule, const silt_array *batch, size_t row) {
    for (const silt_skip_column *c = rule->columns; c < rule->columns + rule->column_count; c++) {
        silt_value held = silt_array_value(batch->children[c->path.steps[0]], row);
        bool listed = c->value_count == 0;
        for (size_t i = 0; i < c->value_count && !held.is_null; i++)
            listed |= silt_value_compare(c->type, &held, &c->values[i]) == 0;
        if (!listed) return false;
    }
    return true;
}

static void skipping_never_rules_out_a_row_that_matches(void **state) {
    fixture *f = *state;
    world w = make_world(f);
    uint64_t seed = 7;
    size_t skipped = 0;
    for (size_t round = 0; round < ROUNDS * 2; round++) {
        const char *text = random_condition(f, &seed);
        const silt_expr *condition = bind(f, &w, text);
        silt_skip_rule rule;
        assert_ok(silt_skip_rule_make(condition, &f->arena, &rule, &f->error));
        const silt_array *batch = random_batch(f, &w, random_next(&seed), 1 + round % 3, false);
        const silt_array *values = evaluate(f, condition, batch);
        bool kept = may_match(&rule, batch, &seed);
        skipped += !kept;
        for (size_t row = 0; row < batch->length; row++)
            if (is_true(values, row) &&
                !(kept && (!rule.column_count || holds_listed_values(&rule, batch, row))))
                fail_msg("%s loses a row of %s", text, rows_text(f, batch));
    }
    assert_true(skipped > ROUNDS / 5);
}

static void skipping_uses_what_the_bounds_show(void **state) {
    fixture *f = *state;
    const silt_array *batch =
        rows_batch(f, "i int, r double, s string, t timestamp, f boolean, v int, p struct<x:int>",
                   "[[10, 1.0, 'bb', '2024-03-01', true, null, [5]], [20, 'NaN', 'bd', "
                   "'2024-03-02', true, null, [5]]]");
    static const char *const ruled_out[] = {"i = 9",
                                            "i > 20",
                                            "21L <= i",
                                            "i < 9.5",
                                            "i > 20e0",
                                            "i = 20.5",
                                            "not (i between 10 and 20)",
                                            "i in (1, 2, 3, 4, 5, 6, 7, 8, 9, 21)",
                                            "i not in (1, null)",
                                            "i is null",
                                            "i = null",
                                            "i <=> null",
                                            "i = 1 or s = 'c'",
                                            "i = 1 and length(s) = 2",
                                            "r < 1",
                                            "r = 2",
                                            "s like 'a%'",
                                            "s like 'be%x'",
                                            "startswith(s, 'c')",
                                            "t > '2024-03-02'",
                                            "date(t) = '2024-03-03'",
                                            "year(t) != 2024",
                                            "t < date'2024-03-01'",
                                            "not f",
                                            "f is not true",
                                            "v is not null",
                                            "v != 1",
                                            "p.x != 5",
                                            "p.x not in (4, 5)",
                                            "false"};
    for (size_t i = 0; i < COUNT_OF(ruled_out); i++) {
        silt_skip_rule rule;
        assert_ok(silt_skip_rule_make(expression_bind(f, batch->type, ruled_out[i]), &f->arena,
                                      &rule, &f->error));
        if (may_match(&rule, batch, NULL)) fail_msg("%s skips nothing", ruled_out[i]);
    }
}

static void every_way_of_evaluating_agrees(void **state) {
    fixture *f = *state;
    world w = make_world(f);
    uint64_t seed = 11;
    for (size_t round = 0; round < ROUNDS / 5; round++) {
        const char *text = random_condition(f, &seed);
        const silt_expr *condition = bind(f, &w, text);
        size_t length = 1 + random_below(&seed, round % 20 ? 80 : 2500);
        const silt_array *plain = random_batch(f, &w, round, length, false);
        const silt_array *coded = random_batch(f, &w, round, length, true);
        const silt_array *values = evaluate(f, condition, plain);
        const char *expected = rows_text(f, values);
        assert_string_equal(rows_text(f, evaluate(f, condition, coded)), expected);
        silt_cpu_set_portable(true);
        assert_string_equal(rows_text(f, evaluate(f, condition, plain)), expected);
        silt_cpu_set_portable(false);

        SCOPED(silt_block_drop) uint8_t *keep = NULL;
        assert_ok(silt_expr_select(condition, coded, &keep, &f->error));
        for (size_t row = 0; row < length; row++)
            assert_int_equal(silt_bit_get(keep, row), is_true(values, row));
        const silt_array *last = rows_keep(f, silt_array_slice(plain, length - 1, 1));
        assert_int_equal(is_true(evaluate(f, condition, last), 0), is_true(values, length - 1));
    }
}

static void written_sql_binds_to_the_same_tree(void **state) {
    fixture *f = *state;
    world w = make_world(f);
    uint64_t seed = 13;
    for (size_t round = 0; round < ROUNDS; round++) {
        const char *text = random_condition(f, &seed);
        SCOPED(silt_buffer_release) silt_buffer written = {0};
        silt_expr_write_sql(&written, expression_parse(f, text));
        if (!silt_expr_equal(bind(f, &w, text), bind(f, &w, silt_buffer_string(&written))))
            fail_msg("%s became %s", text, silt_buffer_string(&written));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(skipping_never_rules_out_a_row_that_matches),
                                       FIXTURE_TEST(skipping_uses_what_the_bounds_show),
                                       FIXTURE_TEST(every_way_of_evaluating_agrees),
                                       FIXTURE_TEST(written_sql_binds_to_the_same_tree)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
