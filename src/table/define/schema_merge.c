#include "table/define/schema_merge.h"

#include "base/name_index.h"
#include "log/features.h"
#include "table/define/lengths.h"
#include "table/define/schema_edit.h"

typedef struct merger {
    silt_merge_rules rules;
    const silt_evolution *evolution; /* If given, it counts instead of the rules. */
    silt_arena *arena;
    silt_buffer column; /* The way to the field at hand, for messages. */
} merger;

/* The fields of a struct that grows, found by name in constant time. */
typedef struct field_set {
    silt_field *fields;
    silt_name_index names;
    silt_arena *arena;
} field_set;

/* Gives the position of the field's name, adding the field if that is new; -1 without memory. */
static ptrdiff_t field_set_place(field_set *set, const silt_field *field) {
    size_t known = set->names.count;
    ptrdiff_t place = silt_name_index_add(&set->names, field->name, set->arena);
    if (set->names.count > known) set->fields[place] = *field;
    return place;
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
    bool *is_merged = ARENA_NEW(&scratch, bool, most);
    field_set set = {ARENA_NEW(&scratch, silt_field, most), .arena = &scratch};
    TRY_ALLOC(is_merged && set.fields);
    for (size_t i = 0; i < base->field_count; i++) {
        TRY_ALLOC(field_set_place(&set, &base->fields[i]) >= 0);
        if (set.names.count == i) return fail_duplicate(base->fields[i].name, err);
    }

    bool has_changed = false;
    for (size_t i = 0; i < addition->field_count; i++) {
        const silt_field *field = &addition->fields[i];
        bool is_placed = m->evolution && m->evolution->by_position && i < base->field_count;
        ptrdiff_t at = is_placed ? (ptrdiff_t)i : field_set_place(&set, field);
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
    silt_field *fields = ARENA_NEW(m->arena, silt_field, set.names.count);
    TRY_ALLOC(merged && fields);
    memcpy(fields, set.fields, set.names.count * sizeof *fields);
    *merged = (silt_type){.id = base->id, .field_count = set.names.count, .fields = fields};
    TRY_ALLOC(silt_type_index(m->arena, merged));
    *out = merged;
    return SILT_OK;
}

static bool merges_to_wider(const silt_type *a, const silt_type *b, silt_merge_rules rules) {
    if (a->id == SILT_TYPE_VOID || b->id == SILT_TYPE_VOID) return true;
    if (silt_type_is_integer(a) && silt_type_is_integer(b))
        return rules == SILT_MERGE_WIDENING || MAX(a->id, b->id) < SILT_TYPE_LONG;
    return rules == SILT_MERGE_WIDENING && silt_type_is_floating(a) && silt_type_is_floating(b);
}

static const silt_type *evolved_type(const silt_evolution *evolution, const silt_type *base,
                                     const silt_type *rows) {
    if (silt_type_equal(base, rows)) return base;
    if (base->id == SILT_TYPE_VOID) return rows;
    if (silt_type_is_nested(base) || !silt_type_widens(base, rows)) return base;
    bool is_small = evolution->widens_small_integers && rows->id <= SILT_TYPE_INTEGER;
    return evolution->widens_types || is_small ? rows : base;
}

static silt_status merge_types(merger *m, const silt_type *base, const silt_type *addition,
                               const silt_type **out, silt_error *err) {
    if (base->id == addition->id && (base->id == SILT_TYPE_STRUCT || silt_type_is_list(base)))
        return merge_fields(m, base, addition, out, err);
    if (m->evolution) {
        *out = evolved_type(m->evolution, base, addition);
        return SILT_OK;
    }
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

/* In `after`, what differs from `before` was made by the merge, and so may be changed. */
static bool record_widenings(silt_arena *arena, const silt_type *before, const silt_type *after) {
    if (before == after || before->id != after->id) return true;
    if (before->id == SILT_TYPE_MAP)
        return record_widenings(arena, silt_map_key(before)->type, silt_map_key(after)->type) &&
               record_widenings(arena, silt_map_value(before)->type, silt_map_value(after)->type);
    for (size_t i = 0; i < before->field_count; i++) {
        silt_field *field = (silt_field *)&after->fields[i];
        const silt_type *old = before->fields[i].type;
        if (before->id == SILT_TYPE_STRUCT && !silt_field_record_widening(arena, field, old))
            return false;
        if (!record_widenings(arena, old, field->type)) return false;
    }
    return true;
}

/* Merges again, with the column's lengths at their strings. */
static silt_status keep_lengths(merger *m, silt_field before, silt_field *after, silt_error *err) {
    if (before.type == after->type || !silt_declared_type(&before)) return SILT_OK;
    TRY_ALLOC(silt_lengths_spread(m->arena, &before));
    TRY(merge_field(m, &before, after->type, err));
    TRY_ALLOC(silt_lengths_gather(m->arena, &before));
    *after = before;
    return SILT_OK;
}

static silt_status merge_rows(merger *m, const silt_type *base, const silt_type *rows,
                              const silt_type **out, silt_error *err) {
    TRY_ALLOC(rows = silt_type_copy_nullable(m->arena, rows));
    TRY_ALLOC(rows = silt_type_copy_plain(m->arena, rows));
    TRY(merge_types(m, base, rows, out, err));
    for (size_t i = 0; i < base->field_count; i++)
        TRY(keep_lengths(m, base->fields[i], (silt_field *)&(*out)->fields[i], err));
    if (m->evolution->widens_types) TRY_ALLOC(record_widenings(m->arena, base, *out));
    return SILT_OK;
}

silt_status silt_schema_merge_rows(const silt_type *table, const silt_type *rows,
                                   const silt_evolution *evolution, silt_arena *arena,
                                   const silt_type **out, silt_error *err) {
    merger m = {.evolution = evolution, .arena = arena};
    silt_status status = merge_rows(&m, table, rows, out, err);
    silt_buffer_release(&m.column);
    return status;
}
