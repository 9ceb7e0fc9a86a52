#include "table/change/merge_names.h"

#include "base/system.h"
#include "expr/tree.h"
#include "query/subset.h"
#include "table/define/evolve.h"
#include "table/define/schema_merge.h"
#include "table/scan/spec.h"

static size_t count_leading_qualifiers(const silt_scope *side, silt_names parts) {
    size_t count = 0;
    while (count + 1 < parts.count && silt_names_find(side->qualifiers, parts.items[count]) >= 0)
        count++;
    return count;
}

/* Finds a column after as many qualifiers as possible, and gives their number; -1 if none. */
static ptrdiff_t find_column(const silt_scope *side, silt_names parts, size_t *position) {
    for (ptrdiff_t part = (ptrdiff_t)count_leading_qualifiers(side, parts); part >= 0; part--) {
        ptrdiff_t found = silt_type_find(side->schema, parts.items[part], 0);
        *position = (size_t)found;
        if (found >= 0) return part;
    }
    return -1;
}

silt_names silt_merge_assigned_path(const silt_merge_names *names, silt_names target) {
    size_t position;
    ptrdiff_t found = find_column(&names->target, target, &position);
    size_t first = found >= 0 ? (size_t)found : count_leading_qualifiers(&names->target, target);
    return (silt_names){target.items + first, target.count - first};
}

/* Evolution */

/* The part of `type` that lies along `path`; NULL if there is none. */
static silt_status keep_path(const silt_type *type, silt_names path, silt_arena *arena,
                             const silt_type **out, silt_error *err) {
    *out = path.count ? NULL : type;
    if (path.count == 0 || type->id != SILT_TYPE_STRUCT) return SILT_OK;
    ptrdiff_t found = silt_type_find(type, path.items[0], 0);
    if (found < 0) return SILT_OK;
    silt_field *field = ARENA_NEW(arena, silt_field, 1);
    TRY_ALLOC(field);
    *field = type->fields[found];
    TRY(keep_path(field->type, (silt_names){path.items + 1, path.count - 1}, arena, &field->type,
                  err));
    if (field->type) TRY_ALLOC(*out = silt_struct_type(arena, field, 1));
    return SILT_OK;
}

/* Flags the source's columns that a clause assigns whole, and adds single fields at once. */
static silt_status evolve_for_clause(silt_transaction *transaction, const silt_merge_names *names,
                                     const silt_when_clause *clause, bool *is_assigned,
                                     silt_error *err) {
    const silt_type *source = names->source.schema;
    for (size_t i = 0; clause->is_star && i < source->field_count; i++)
        is_assigned[i] |= silt_names_find(clause->except, source->fields[i].name) < 0;
    for (size_t i = 0; i < clause->assignments.count; i++) {
        silt_names path = silt_merge_assigned_path(names, clause->assignments.items[i].target);
        ptrdiff_t column = silt_type_find(source, path.items[0], i);
        if (column >= 0 && path.count == 1) is_assigned[column] = true;
        if (path.count == 1) continue;
        const silt_type *part;
        TRY(keep_path(source, path, names->arena, &part, err));
        if (part) TRY(silt_schema_evolve(transaction, part, SILT_BY_NAME_STORE, err));
    }
    return SILT_OK;
}

/* As in Spark, what is assigned gets its type from the source's column of the same name. */
static silt_status evolve(silt_transaction *transaction, const silt_merge_names *names,
                          const silt_merge_request *request, silt_error *err) {
    const silt_type *source = names->source.schema;
    bool *is_assigned = ARENA_NEW(names->arena, bool, source->field_count);
    TRY_ALLOC(is_assigned);
    for (size_t i = 0; i < request->clause_count; i++)
        if (request->clauses[i].group != SILT_GROUP_NOT_MATCHED_BY_SOURCE)
            TRY(evolve_for_clause(transaction, names, &request->clauses[i], is_assigned, err));
    silt_subset assigned;
    TRY(silt_subset_make(source, is_assigned, names->arena, &assigned, err));
    return silt_schema_evolve(transaction, assigned.narrow, SILT_BY_NAME_STORE, err);
}

silt_status silt_merge_names_make(silt_transaction *transaction, const silt_type *source,
                                  const silt_merge_request *request, silt_arena *arena,
                                  silt_merge_names *out, silt_error *err) {
    *out = (silt_merge_names){
        .target = {silt_transaction_metadata(transaction)->schema, request->target_qualifiers},
        .source = {source, request->source_qualifiers},
        .joined = {.zone = request->files.zone,
                   .now_micros = request->now_micros ? request->now_micros : silt_now_micros()},
        .arena = arena};
    /* Merging a schema with itself finds the names that it holds twice. */
    const silt_type *merged;
    TRY(silt_schema_merge(source, source, SILT_MERGE_STRICT, arena, &merged, err));
    if (request->evolves_schema) TRY(evolve(transaction, out, request, err));

    const silt_type *table = silt_transaction_metadata(transaction)->schema;
    out->source_start = table->field_count;
    out->positions_start = out->source_start + source->field_count;
    size_t count = out->positions_start + SILT_POSITION_COLUMNS;
    silt_field *fields = ARENA_NEW(arena, silt_field, count);
    TRY_ALLOC(fields);
    for (size_t i = 0; i < out->positions_start; i++)
        fields[i] =
            i < out->source_start ? table->fields[i] : source->fields[i - out->source_start];
    silt_field *positions = fields + out->positions_start;
    positions[SILT_POSITION_TASK] = (silt_field){"task", silt_type_of(SILT_TYPE_INTEGER)};
    positions[SILT_POSITION_ROW] = (silt_field){"position", silt_type_of(SILT_TYPE_LONG)};
    TRY_ALLOC(out->joined.schema = silt_struct_type(arena, fields, count));
    return SILT_OK;
}

/* Expressions */

typedef struct resolver {
    const silt_merge_names *names;
    unsigned visible;
    const char *place;
} resolver;

static void write_columns(silt_buffer *out, const silt_scope *side) {
    enum { MOST_SHOWN = 20 };
    for (size_t i = 0; i < MIN(side->schema->field_count, (size_t)MOST_SHOWN); i++) {
        if (out->size) silt_buffer_text(out, ", ");
        if (side->qualifiers.count)
            silt_buffer_format(out, "%s.", side->qualifiers.items[side->qualifiers.count - 1]);
        silt_quote_name_if_needed(out, side->schema->fields[i].name);
    }
    if (side->schema->field_count > MOST_SHOWN) silt_buffer_text(out, ", ...");
}

/* A name that is no column may still be a function without brackets, such as current_date. */
static silt_status resolve_other(const resolver *self, const silt_expr *name, const silt_expr **out,
                                 silt_error *err) {
    const silt_merge_names *names = self->names;
    if (silt_expr_bind(name, &(silt_scope){0}, names->arena, out, NULL) == SILT_OK) {
        TRY_ALLOC(*out = silt_expr_call(names->arena, name->parts.items[0], NULL, 0));
        return SILT_OK;
    }
    SCOPED(silt_buffer_release) silt_buffer written = {0};
    SCOPED(silt_buffer_release) silt_buffer columns = {0};
    silt_expr_write_sql(&written, name);
    if (self->visible & SILT_SIDE_TARGET) write_columns(&columns, &names->target);
    if (self->visible & SILT_SIDE_SOURCE) write_columns(&columns, &names->source);
    return silt_fail_as(err, SILT_INVALID, "DELTA_MERGE_UNRESOLVED_EXPRESSION",
                        "there is no column %s in %s; use one of: %s", silt_buffer_string(&written),
                        self->place, silt_buffer_string(&columns));
}

static silt_status resolve_name(void *context, const silt_expr *node, const silt_expr **out,
                                silt_error *err) {
    if (node->kind != SILT_EXPR_NAME) return SILT_OK;
    const resolver *self = context;
    const silt_merge_names *names = self->names;
    silt_names parts = node->parts;
    size_t in_target = 0, in_source = 0;
    ptrdiff_t target_part =
        self->visible & SILT_SIDE_TARGET ? find_column(&names->target, parts, &in_target) : -1;
    ptrdiff_t source_part =
        self->visible & SILT_SIDE_SOURCE ? find_column(&names->source, parts, &in_source) : -1;
    size_t part = (size_t)MAX(target_part, source_part);
    if (target_part < 0 && source_part < 0) return resolve_other(self, node, out, err);
    if (target_part == source_part)
        return silt_fail_as(err, SILT_INVALID, "AMBIGUOUS_REFERENCE",
                            "`%s` in %s may be the table's column or the source's; give them "
                            "different aliases, and put one before it",
                            parts.items[part], self->place);
    *out =
        silt_expr_column(names->arena, names->joined.schema,
                         target_part > source_part ? in_target : names->source_start + in_source);
    while (*out && ++part < parts.count)
        *out = silt_expr_node(names->arena, SILT_EXPR_FIELD, parts.items[part], out, 1);
    TRY_ALLOC(*out);
    return SILT_OK;
}

silt_status silt_merge_resolve(const silt_merge_names *names, const silt_expr *parsed,
                               unsigned visible, const char *place, const silt_expr **out,
                               silt_error *err) {
    resolver self = {names, visible, place};
    return silt_expr_replace(parsed, resolve_name, &self, names->arena, out, err);
}

typedef struct side_search {
    size_t source_start;
    unsigned found;
} side_search;

static bool note_side(void *context, const silt_expr *node) {
    side_search *search = context;
    if (node->kind == SILT_EXPR_COLUMN)
        search->found |=
            node->position < search->source_start ? SILT_SIDE_TARGET : SILT_SIDE_SOURCE;
    return search->found == SILT_SIDE_BOTH;
}

unsigned silt_merge_sides(const silt_merge_names *names, const silt_expr *expr) {
    side_search search = {names->source_start};
    silt_expr_any(expr, note_side, &search);
    return search.found;
}
