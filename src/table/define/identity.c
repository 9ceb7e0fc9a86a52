#include "table/define/identity.h"

#include "table/define/schema_edit.h"
#include "table/scan/scan.h"

bool silt_field_is_identity(const silt_field *field) {
    return silt_json_get(field->metadata, SILT_IDENTITY_START_KEY) ||
           silt_json_get(field->metadata, SILT_IDENTITY_STEP_KEY);
}

silt_status silt_identity_check_updatable(const silt_field *field, silt_error *err) {
    if (!silt_field_is_identity(field)) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_IDENTITY_COLUMNS_UPDATE_NOT_SUPPORTED",
                        "the identity column `%s` cannot be updated; leave it out of SET",
                        field->name);
}

silt_status silt_identity_check_insertable(const silt_field *field, silt_error *err) {
    if (!silt_field_is_identity(field) ||
        silt_json_is_true(silt_json_get(field->metadata, SILT_IDENTITY_EXPLICIT_KEY)))
        return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_IDENTITY_COLUMNS_EXPLICIT_INSERT_NOT_SUPPORTED",
                        "column `%s` is GENERATED ALWAYS AS IDENTITY, and takes no values; name "
                        "the other columns, and leave it out",
                        field->name);
}

static bool read_number(const silt_field *field, const char *key, int64_t *out) {
    const silt_json *value = silt_json_get(field->metadata, key);
    return value && value->kind == SILT_JSON_NUMBER && silt_json_integer(value, out);
}

silt_status silt_identity_read(const silt_field *field, silt_identity *out, silt_error *err) {
    const silt_json *allows = silt_json_get(field->metadata, SILT_IDENTITY_EXPLICIT_KEY);
    *out = (silt_identity){.name = field->name,
                           .allows_explicit = silt_json_is_true(allows),
                           .has_mark = silt_json_get(field->metadata, SILT_IDENTITY_MARK_KEY)};
    if (field->type->id != SILT_TYPE_LONG)
        return silt_fail_as(err, SILT_INVALID, "DELTA_IDENTITY_COLUMNS_UNSUPPORTED_DATA_TYPE",
                            "the identity column `%s` is of type %s; make it BIGINT", field->name,
                            silt_type_name(field->type).text);
    if (!read_number(field, SILT_IDENTITY_START_KEY, &out->start) ||
        !read_number(field, SILT_IDENTITY_STEP_KEY, &out->step) ||
        (out->has_mark && !read_number(field, SILT_IDENTITY_MARK_KEY, &out->mark)) ||
        !(out->allows_explicit || (allows && allows->kind == SILT_JSON_FALSE)))
        return silt_fail(err, SILT_INVALID,
                         "the identity column `%s` is not fully defined; give its metadata the "
                         "integers " SILT_IDENTITY_START_KEY " and " SILT_IDENTITY_STEP_KEY
                         ", and the boolean " SILT_IDENTITY_EXPLICIT_KEY,
                         field->name);
    if (out->step != 0) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_IDENTITY_COLUMNS_ILLEGAL_STEP",
                        "the identity column `%s` has a step of 0; choose another", field->name);
}

static bool store_number(silt_arena *arena, silt_field *field, const char *key, int64_t number) {
    silt_json *value = ARENA_NEW(arena, silt_json, 1);
    const char *text = silt_arena_format(arena, "%" PRId64, number);
    if (!value || !text) return false;
    *value = (silt_json){.kind = SILT_JSON_NUMBER, .text = silt_bytes_of(text)};
    return silt_field_annotate_json(arena, field, key, value);
}

bool silt_identity_store(const silt_identity *identity, silt_arena *arena, silt_field *field) {
    static const silt_json booleans[] = {{SILT_JSON_FALSE}, {SILT_JSON_TRUE}};
    return store_number(arena, field, SILT_IDENTITY_START_KEY, identity->start) &&
           store_number(arena, field, SILT_IDENTITY_STEP_KEY, identity->step) &&
           silt_field_annotate_json(arena, field, SILT_IDENTITY_EXPLICIT_KEY,
                                    &booleans[identity->allows_explicit]);
}

/* How many steps from the start reach `value`, or first pass it; 0 for a value before the start. */
static silt_int128 steps_to(const silt_identity *identity, silt_int128 value) {
    int sign = identity->step > 0 ? 1 : -1;
    silt_int128 distance = (value - identity->start) * sign;
    silt_int128 stride = (silt_int128)identity->step * sign;
    return distance <= 0 ? 0 : (distance + stride - 1) / stride;
}

/* A mark that another writer left off the sequence does not take later values off it. */
static silt_int128 steps_taken(const silt_identity *identity) {
    if (!identity->has_mark) return 0;
    return steps_to(identity, (silt_int128)identity->mark + (identity->step > 0 ? 1 : -1));
}

static silt_status value_at(const silt_identity *identity, silt_int128 steps, int64_t *out,
                            silt_error *err) {
    silt_int128 distance;
    if (!__builtin_mul_overflow(steps, identity->step, &distance) &&
        !__builtin_add_overflow(distance, identity->start, out))
        return SILT_OK;
    return silt_fail_as(err, SILT_BAD_VALUE, "ARITHMETIC_OVERFLOW",
                        "the identity column `%s` has run out of BIGINT values; make the table "
                        "anew, with another start or step",
                        identity->name);
}

silt_status silt_identity_values(const silt_identity *identity, int64_t first, int64_t stride,
                                 size_t count, silt_array **out, silt_error *err) {
    int64_t start, last;
    silt_int128 steps = steps_taken(identity) + first;
    TRY(value_at(identity, steps, &start, err));
    TRY(value_at(identity, steps + (silt_int128)(count - 1) * stride, &last, err));
    TRY_ALLOC(*out = silt_array_alloc(silt_type_of(SILT_TYPE_LONG), count));
    /* Both ends are in range, so sums that wrap on the way come out right. */
    uint64_t *values = (*out)->values, gap = (uint64_t)identity->step * (uint64_t)stride;
    for (size_t i = 0; i < count; i++) values[i] = (uint64_t)start + i * gap;
    return SILT_OK;
}

static silt_status move_mark(silt_transaction *transaction, size_t column,
                             const silt_identity *identity, silt_int128 steps, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    int64_t mark;
    TRY(value_at(identity, steps, &mark, err));
    silt_field whole = {.type = silt_transaction_metadata(transaction)->schema};
    silt_field *fields = silt_field_open(&arena, &whole);
    TRY_ALLOC(fields && store_number(&arena, &fields[column], SILT_IDENTITY_MARK_KEY, mark));
    return silt_transaction_alter(transaction, &(silt_metadata_change){.schema = whole.type}, err);
}

static const silt_field *column_of(const silt_transaction *transaction, size_t column) {
    return &silt_transaction_metadata(transaction)->schema->fields[column];
}

silt_status silt_identity_advance(silt_transaction *transaction, size_t column, int64_t count,
                                  silt_error *err) {
    if (count == 0) return SILT_OK;
    silt_identity identity;
    TRY(silt_identity_read(column_of(transaction, column), &identity, err));
    return move_mark(transaction, column, &identity, steps_taken(&identity) + count - 1, err);
}

/* Leaves `*furthest` as it is unless a row lies beyond it, in the direction of the step. */
static silt_status find_furthest(silt_snapshot *base, const silt_identity *identity,
                                 silt_int128 *furthest, silt_error *err) {
    silt_scan *scan;
    SCOPED(silt_stream_drop) silt_stream *rows = NULL;
    TRY(silt_scan_plan(base, &(silt_scan_request){&(silt_names){&identity->name, 1}}, &scan, err));
    TRY(silt_scan_run(scan, &rows, err));
    for (;;) {
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        TRY(rows->next(rows, &batch, err));
        if (!batch) return SILT_OK;
        const int64_t *values = batch->children[0]->values;
        for (size_t i = 0; i < batch->length; i++)
            if (!silt_array_is_null(batch->children[0], i) &&
                (identity->step > 0 ? values[i] > *furthest : values[i] < *furthest))
                *furthest = values[i];
    }
}

silt_status silt_identity_sync(silt_transaction *transaction, silt_snapshot *base, silt_names path,
                               size_t *column, silt_error *err) {
    TRY(silt_type_resolve(silt_transaction_metadata(transaction)->schema, path.items[0], column,
                          err));
    const silt_field *field = column_of(transaction, *column);
    if (path.count > 1 || !silt_field_is_identity(field))
        return silt_fail_as(err, SILT_INVALID, "DELTA_IDENTITY_COLUMNS_ALTER_NON_IDENTITY_COLUMN",
                            "`%s` is not an identity column; name one that is",
                            path.items[path.count - 1]);
    silt_identity identity;
    TRY(silt_identity_read(field, &identity, err));
    silt_transaction_read_all(transaction);
    silt_int128 before_start = (silt_int128)identity.start - (identity.step > 0 ? 1 : -1);
    silt_int128 furthest = before_start;
    TRY(find_furthest(base, &identity, &furthest, err));
    silt_int128 steps = steps_to(&identity, furthest);
    if (furthest == before_start || steps < steps_taken(&identity)) return SILT_OK;
    return move_mark(transaction, *column, &identity, steps, err);
}
