#include "table/schema_merge.h"

#include "base/interner.h"

typedef struct merger {
    silt_merge_rules rules;
    silt_arena *arena;
    silt_buffer column; /* The way to the field at hand, for messages. */
} merger;

/* The fields of a struct that grows, found by name in constant time. */
typedef struct field_set {
    silt_field *fields;
    size_t count;
    silt_interner hashes;
    size_t *first_with_hash;
} field_set;

static void field_set_release(field_set *set) { silt_interner_release(&set->hashes); }

/* Gives the position of the field's name, adding the field if that is new; -1 without memory. */
static ptrdiff_t field_set_place(field_set *set, const silt_field *field) {
    uint64_t hash = silt_name_hash(field->name);
    size_t known = set->hashes.count;
    int64_t number = silt_interner_add(&set->hashes, (silt_bytes){(char *)&hash, sizeof hash});
    if (number < 0) return -1;
    if ((size_t)number == known) set->first_with_hash[number] = set->count;
    for (size_t i = set->first_with_hash[number]; i < set->count; i++)
        if (silt_name_equal(set->fields[i].name, field->name)) return (ptrdiff_t)i;
    set->fields[set->count] = *field;
    return (ptrdiff_t)set->count++;
}

static silt_status fail_duplicate(const char *name, silt_error *err) {
    return silt_fail_as(err, SILT_INVALID, "DELTA_DUPLICATE_COLUMNS_FOUND",
                        "two columns are called `%s`, as names match without regard to case; "
                        "rename one",
                        name);
}

static silt_status merge_types(merger *m, const silt_type *base, const silt_type *addition,
                               const silt_type **out, silt_error *err);

static silt_status merge_field(merger *m, silt_field *field, const silt_type *addition,
                               silt_error *err) {
    size_t parent_size = m->column.size;
    if (parent_size) silt_buffer_byte(&m->column, '.');
    silt_quote_name(&m->column, field->name);
    TRY(merge_types(m, field->type, addition, &field->type, err));
    m->column.size = parent_size;
    return SILT_OK;
}

/* Arrays and maps merge this way too, as their fields have fixed names. */
static silt_status merge_fields(merger *m, const silt_type *base, const silt_type *addition,
                                const silt_type **out, silt_error *err) {
    size_t most = base->field_count + addition->field_count;
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(field_set_release) field_set set = {0};
    bool *is_merged = ARENA_NEW(&scratch, bool, most);
    set.fields = ARENA_NEW(&scratch, silt_field, most);
    set.first_with_hash = ARENA_NEW(&scratch, size_t, most);
    TRY_ALLOC(is_merged && set.fields && set.first_with_hash);
    for (size_t i = 0; i < base->field_count; i++) {
        TRY_ALLOC(field_set_place(&set, &base->fields[i]) >= 0);
        if (set.count == i) return fail_duplicate(base->fields[i].name, err);
    }

    bool has_changed = false;
    for (size_t i = 0; i < addition->field_count; i++) {
        const silt_field *field = &addition->fields[i];
        ptrdiff_t at = field_set_place(&set, field);
        TRY_ALLOC(at >= 0);
        if (is_merged[at]) return fail_duplicate(field->name, err);
        is_merged[at] = true;
        bool is_new = (size_t)at >= base->field_count;
        if (!is_new) TRY(merge_field(m, &set.fields[at], field->type, err));
        has_changed |= is_new || set.fields[at].type != base->fields[at].type;
    }
    *out = base;
    if (!has_changed) return SILT_OK;

    silt_type *merged = ARENA_NEW(m->arena, silt_type, 1);
    silt_field *fields = ARENA_NEW(m->arena, silt_field, set.count);
    TRY_ALLOC(merged && fields);
    memcpy(fields, set.fields, set.count * sizeof *fields);
    *merged = (silt_type){.id = base->id, .field_count = set.count, .fields = fields};
    *out = merged;
    return SILT_OK;
}

static bool merges_to_wider(const silt_type *a, const silt_type *b, silt_merge_rules rules) {
    if (a->id == SILT_TYPE_VOID || b->id == SILT_TYPE_VOID) return true;
    if (silt_type_is_integer(a) && silt_type_is_integer(b))
        return rules == SILT_MERGE_WIDENING || MAX(a->id, b->id) < SILT_TYPE_LONG;
    return rules == SILT_MERGE_WIDENING && silt_type_is_floating(a) && silt_type_is_floating(b);
}

static silt_status merge_types(merger *m, const silt_type *base, const silt_type *addition,
                               const silt_type **out, silt_error *err) {
    if (base->id == addition->id && (base->id == SILT_TYPE_STRUCT || silt_type_is_list(base)))
        return merge_fields(m, base, addition, out, err);
    if (!silt_type_equal(base, addition) && !merges_to_wider(base, addition, m->rules))
        return silt_fail_as(err, SILT_INVALID, "DELTA_FAILED_TO_MERGE_FIELDS",
                            "the column %s is %s here, but %s before",
                            silt_buffer_string(&m->column), silt_type_name(addition).text,
                            silt_type_name(base).text);
    *out = addition->id > base->id ? addition : base;
    return SILT_OK;
}

silt_status silt_schema_merge(const silt_type *base, const silt_type *addition,
                              silt_merge_rules rules, silt_arena *arena, const silt_type **out,
                              silt_error *err) {
    merger m = {.rules = rules, .arena = arena};
    silt_status status = merge_types(&m, base, addition, out, err);
    silt_buffer_release(&m.column);
    return status;
}
