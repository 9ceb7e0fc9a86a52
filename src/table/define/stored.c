#include "table/define/stored.h"

#include "expr/literal.h"
#include "log/properties.h"
#include "table/define/identity.h"
#include "table/define/schema_edit.h"

#include <stdio.h>

static const char *annotation(const silt_field *field, const char *key) {
    return silt_json_string(silt_json_get(field->metadata, key));
}

bool silt_field_is_generated(const silt_field *field) {
    return annotation(field, SILT_GENERATION_KEY) != NULL;
}

bool silt_field_has_default(const silt_field *field) {
    return annotation(field, SILT_DEFAULT_KEY) != NULL;
}

silt_stored silt_stored_of_field(const silt_field *field, silt_stored_kind kind) {
    const char *key = kind == SILT_STORED_DEFAULT ? SILT_DEFAULT_KEY : SILT_GENERATION_KEY;
    return (silt_stored){kind, field->name, annotation(field, key), field};
}

const char *silt_constraint_key(silt_arena *arena, const char *name) {
    char *key = silt_arena_format(arena, SILT_CONSTRAINT_PREFIX "%s", name);
    for (char *letter = key; letter && *letter; letter++)
        if (*letter >= 'A' && *letter <= 'Z') *letter += 'a' - 'A';
    return key;
}

/* Listing */

typedef struct listing {
    silt_arena *arena;
    silt_stored *items;
    size_t count;
} listing;

static silt_status append(listing *list, silt_stored item, silt_error *err) {
    TRY_ALLOC(list->items = silt_arena_grow(list->arena, list->items, list->count, sizeof item));
    list->items[list->count++] = item;
    return SILT_OK;
}

/* An invariant is JSON inside a string: {"expression": {"expression": "x > 3"}}. */
static silt_status list_invariant(listing *list, const silt_field *field, silt_error *err) {
    const silt_json *json = silt_json_get(field->metadata, SILT_INVARIANT_KEY);
    if (!json) return SILT_OK;
    if (json->kind == SILT_JSON_STRING) {
        silt_status status = silt_json_parse(json->text, list->arena, &json, NULL);
        TRY_ALLOC(status != SILT_NO_MEMORY);
        if (status != SILT_OK) json = NULL;
    }
    const char *text =
        silt_json_string(silt_json_get(silt_json_get(json, "expression"), "expression"));
    if (text)
        return append(list, (silt_stored){SILT_STORED_INVARIANT, field->name, text, field}, err);
    return silt_fail_as(err, SILT_UNSUPPORTED, "DELTA_UNRECOGNIZED_INVARIANT",
                        "the invariant of column `%s` is of no known form; write it as "
                        "{\"expression\":{\"expression\":\"condition\"}}",
                        field->name);
}

static silt_status list_invariants(listing *list, const silt_type *type, silt_error *err) {
    for (size_t i = 0; type->id == SILT_TYPE_STRUCT && i < type->field_count; i++) {
        TRY(list_invariant(list, &type->fields[i], err));
        TRY(list_invariants(list, type->fields[i].type, err));
    }
    return SILT_OK;
}

silt_status silt_stored_list(const silt_metadata *metadata, silt_arena *arena,
                             const silt_stored **out, size_t *count, silt_error *err) {
    listing list = {arena};
    for (size_t i = 0; i < metadata->schema->field_count; i++) {
        silt_stored generation =
            silt_stored_of_field(&metadata->schema->fields[i], SILT_STORED_GENERATION);
        generation.column = i;
        if (generation.text) TRY(append(&list, generation, err));
    }
    TRY(list_invariants(&list, metadata->schema, err));
    for (size_t i = 0; i < metadata->configuration.count; i++) {
        silt_property property = metadata->configuration.items[i];
        if (!silt_is_constraint_key(property.key)) continue;
        const char *name = property.key + strlen(SILT_CONSTRAINT_PREFIX);
        TRY(append(&list, (silt_stored){SILT_STORED_CONSTRAINT, name, property.value}, err));
    }
    *out = list.items;
    *count = list.count;
    return SILT_OK;
}

/* Binding */

silt_stored_title silt_stored_describe(const silt_stored *stored) {
    static const char *const kinds[] = {[SILT_STORED_CONSTRAINT] = "CHECK constraint",
                                        [SILT_STORED_INVARIANT] = "the invariant of column",
                                        [SILT_STORED_GENERATION] = "generated column",
                                        [SILT_STORED_DEFAULT] = "the DEFAULT of column"};
    silt_stored_title title;
    snprintf(title.text, sizeof title.text, "%s %.*s (%.*s)", kinds[stored->kind],
             BYTES_ARGS(silt_utf8_prefix(silt_bytes_of(stored->name), 150)),
             BYTES_ARGS(silt_utf8_prefix(silt_bytes_of(stored->text), 400)));
    return title;
}

static bool reads_generated(void *schema, const silt_expr *node) {
    return node->kind == SILT_EXPR_COLUMN &&
           silt_field_is_generated(&((const silt_type *)schema)->fields[node->position]);
}

static silt_status bind_text(const silt_stored *stored, const silt_scope *scope, silt_arena *arena,
                             const silt_expr **out, silt_error *err) {
    const silt_expr *parsed;
    TRY(silt_expr_parse(stored->text, SILT_DIALECT_SPARK, arena, &parsed, err));
    if (stored->kind == SILT_STORED_CONSTRAINT || stored->kind == SILT_STORED_INVARIANT)
        return silt_expr_bind_condition(parsed, scope, arena, out, err);
    TRY(silt_expr_bind(parsed, scope, arena, out, err));
    if (silt_expr_any(*out, reads_generated, (void *)scope->schema))
        return silt_fail_as(err, SILT_INVALID, "DELTA_INVALID_GENERATED_COLUMN_REFERENCES",
                            "it reads a generated column; use that column's expression instead");
    return silt_expr_cast(*out, stored->field->type, SILT_CAST_ANSI, scope->zone, arena, out, err);
}

silt_status silt_stored_bind(const silt_stored *stored, const silt_type *schema,
                             const silt_zone *zone, silt_arena *arena, const silt_expr **out,
                             silt_error *err) {
    silt_scope scope = {.schema = schema, .zone = zone};
    silt_status status = bind_text(stored, &scope, arena, out, err);
    if (status != SILT_OK)
        silt_error_prefix(err, "cannot evaluate %s: ", silt_stored_describe(stored).text);
    return status;
}

silt_status silt_field_default(const silt_field *field, const silt_zone *zone, silt_arena *arena,
                               const silt_expr **out, silt_error *err) {
    silt_stored stored = silt_stored_of_field(field, SILT_STORED_DEFAULT);
    if (stored.text) return silt_stored_bind(&stored, NULL, zone, arena, out, err);
    TRY_ALLOC(*out = silt_expr_null(arena, field->type));
    return SILT_OK;
}

bool silt_field_is_computed(const silt_field *field) {
    return silt_field_is_generated(field) || silt_field_has_default(field) ||
           silt_field_is_identity(field);
}

const silt_type *silt_schema_without_rules(silt_arena *arena, const silt_type *schema) {
    static const char *const keys[] = {SILT_GENERATION_KEY,     SILT_DEFAULT_KEY,
                                       "EXISTS_DEFAULT",        SILT_INVARIANT_KEY,
                                       SILT_IDENTITY_START_KEY, SILT_IDENTITY_STEP_KEY,
                                       SILT_IDENTITY_MARK_KEY,  SILT_IDENTITY_EXPLICIT_KEY};
    silt_field whole = {.type = schema};
    silt_field *fields = schema ? silt_field_open(arena, &whole) : NULL;
    for (size_t i = 0; fields && i < schema->field_count; i++) {
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            if (silt_json_get(fields[i].metadata, keys[k]) &&
                !silt_field_annotate(arena, &fields[i], keys[k], NULL))
                return NULL;
        if (fields[i].type->id == SILT_TYPE_STRUCT &&
            !(fields[i].type = silt_schema_without_rules(arena, fields[i].type)))
            return NULL;
    }
    return fields ? whole.type : NULL;
}
