#include "column/type.h"
#include "base/limits.h"

#include <stdio.h>

enum { MOST_NAMES_SHOWN = 20 };

static const silt_type plain_types[SILT_TYPE_VARIANT + 1];

static const silt_field variant_fields[] = {
    {.name = "metadata", .type = &plain_types[SILT_TYPE_BINARY]},
    {.name = "value", .type = &plain_types[SILT_TYPE_BINARY]},
};

#define PLAIN(name) [SILT_TYPE_##name] = {.id = SILT_TYPE_##name}
static const silt_type plain_types[] = {
    PLAIN(VOID),
    PLAIN(BOOLEAN),
    PLAIN(BYTE),
    PLAIN(SHORT),
    PLAIN(INTEGER),
    PLAIN(LONG),
    PLAIN(FLOAT),
    PLAIN(DOUBLE),
    PLAIN(DATE),
    PLAIN(TIMESTAMP),
    PLAIN(TIMESTAMP_NTZ),
    PLAIN(YEAR_MONTH),
    PLAIN(DAY_TIME),
    PLAIN(STRING),
    PLAIN(BINARY),
    PLAIN(STRUCT),
    [SILT_TYPE_VARIANT] = {.id = SILT_TYPE_VARIANT, .field_count = 2, .fields = variant_fields},
};

static const struct {
    const char *sql;
    size_t width;
} facts[] = {
    [SILT_TYPE_VOID] = {"void", 0},
    [SILT_TYPE_BOOLEAN] = {"boolean", 0},
    [SILT_TYPE_BYTE] = {"tinyint", 1},
    [SILT_TYPE_SHORT] = {"smallint", 2},
    [SILT_TYPE_INTEGER] = {"int", 4},
    [SILT_TYPE_LONG] = {"bigint", 8},
    [SILT_TYPE_FLOAT] = {"float", 4},
    [SILT_TYPE_DOUBLE] = {"double", 8},
    [SILT_TYPE_DECIMAL] = {"decimal", 16},
    [SILT_TYPE_DATE] = {"date", 4},
    [SILT_TYPE_TIMESTAMP] = {"timestamp", 8},
    [SILT_TYPE_TIMESTAMP_NTZ] = {"timestamp_ntz", 8},
    [SILT_TYPE_YEAR_MONTH] = {"interval year to month", 4},
    [SILT_TYPE_DAY_TIME] = {"interval day to second", 8},
    [SILT_TYPE_STRING] = {"string", 0},
    [SILT_TYPE_BINARY] = {"binary", 0},
    [SILT_TYPE_ARRAY] = {"array", 0},
    [SILT_TYPE_MAP] = {"map", 0},
    [SILT_TYPE_STRUCT] = {"struct", 0},
    [SILT_TYPE_VARIANT] = {"variant", 0},
};

static silt_type decimal_types[SILT_MAX_DECIMAL_PRECISION + 1][SILT_MAX_DECIMAL_PRECISION + 1];

__attribute__((constructor)) static void fill_decimal_types(void) {
    for (int precision = 1; precision <= SILT_MAX_DECIMAL_PRECISION; precision++)
        for (int scale = 0; scale <= precision; scale++)
            decimal_types[precision][scale] = (silt_type){SILT_TYPE_DECIMAL, precision, scale};
}

const silt_type *silt_type_of(silt_type_id id) { return &plain_types[id]; }

const silt_type *silt_decimal_type(int precision, int scale) {
    if (precision < 1 || precision > SILT_MAX_DECIMAL_PRECISION || scale < 0 || scale > precision)
        return NULL;
    return &decimal_types[precision][scale];
}

static const silt_type *nested_type(silt_arena *arena, silt_type_id id, const silt_field *fields,
                                    size_t count) {
    silt_type *type = ARENA_NEW(arena, silt_type, 1);
    if (!type || (count > 0 && !fields)) return NULL;
    for (size_t i = 0; i < count; i++)
        if (!fields[i].type || !fields[i].name) return NULL;
    *type = (silt_type){.id = id, .field_count = count, .fields = fields};
    return silt_type_index(arena, type) ? type : NULL;
}

static const silt_type *list_type(silt_arena *arena, silt_type_id id, silt_field child) {
    silt_field *field = ARENA_NEW(arena, silt_field, 1);
    if (field) *field = child;
    return nested_type(arena, id, field, 1);
}

const silt_type *silt_array_type(silt_arena *arena, const silt_type *element, bool nullable) {
    return list_type(arena, SILT_TYPE_ARRAY, (silt_field){"element", element, nullable});
}

const silt_type *silt_map_type(silt_arena *arena, const silt_type *key, const silt_type *value,
                               bool value_nullable) {
    silt_field *pair = ARENA_NEW(arena, silt_field, 2);
    if (!pair) return NULL;
    pair[0] = (silt_field){"key", key, false};
    pair[1] = (silt_field){"value", value, value_nullable};
    return list_type(arena, SILT_TYPE_MAP,
                     (silt_field){"entries", silt_struct_type(arena, pair, 2), false});
}

const silt_type *silt_struct_type(silt_arena *arena, const silt_field *fields, size_t count) {
    return nested_type(arena, SILT_TYPE_STRUCT, fields, count);
}

static const silt_type *copy_type(silt_arena *arena, const silt_type *type, bool loosen,
                                  bool is_map_entry) {
    if (type->id == SILT_TYPE_DECIMAL) return silt_decimal_type(type->precision, type->scale);
    if (!silt_type_is_nested(type) || type->id == SILT_TYPE_VARIANT) return silt_type_of(type->id);
    silt_field *fields = ARENA_NEW(arena, silt_field, type->field_count);
    if (!fields) return NULL;
    bool is_map = type->id == SILT_TYPE_MAP;
    for (size_t i = 0; i < type->field_count; i++) {
        silt_field *field = &fields[i];
        *field = type->fields[i];
        field->name = silt_arena_text(arena, field->name);
        field->type = copy_type(arena, field->type, loosen, is_map);
        field->nullable |= loosen && !is_map && !(is_map_entry && i == 0);
        if (field->physical_name &&
            !(field->physical_name = silt_arena_text(arena, field->physical_name)))
            return NULL;
        if (field->metadata && !(field->metadata = silt_json_copy(arena, field->metadata)))
            return NULL;
    }
    return nested_type(arena, type->id, fields, type->field_count);
}

const silt_type *silt_type_copy(silt_arena *arena, const silt_type *type) {
    return copy_type(arena, type, false, false);
}

const silt_type *silt_type_copy_nullable(silt_arena *arena, const silt_type *type) {
    return copy_type(arena, type, true, false);
}

size_t silt_type_width(const silt_type *type) { return facts[type->id].width; }

bool silt_type_equal(const silt_type *a, const silt_type *b) {
    if (a == b) return true;
    if (a->id != b->id || a->precision != b->precision || a->scale != b->scale ||
        a->field_count != b->field_count)
        return false;
    for (size_t i = 0; i < a->field_count; i++)
        if (!silt_name_equal(a->fields[i].name, b->fields[i].name) ||
            !silt_type_equal(a->fields[i].type, b->fields[i].type))
            return false;
    return true;
}

bool silt_type_contains(const silt_type *type, silt_type_id id) {
    if (type->id == id) return true;
    for (size_t i = 0; type->id != SILT_TYPE_VARIANT && i < type->field_count; i++)
        if (silt_type_contains(type->fields[i].type, id)) return true;
    return false;
}

silt_status silt_type_resolve(const silt_type *type, const char *name, size_t *out,
                              silt_error *err) {
    ptrdiff_t found = silt_type_find(type, name, 0);
    if (found >= 0) {
        *out = (size_t)found;
        return SILT_OK;
    }
    SCOPED(silt_malloc_drop) const char **names = calloc(type->field_count + 1, sizeof *names);
    TRY_ALLOC(names);
    SCOPED(silt_buffer_release) silt_buffer hint = {0};
    for (size_t i = 0; i < type->field_count; i++) names[i] = type->fields[i].name;
    const char *closest = silt_names_closest((silt_names){names, type->field_count}, name);
    if (closest)
        silt_buffer_format(&hint, "did you mean `%s`? The columns are ", closest);
    else
        silt_buffer_text(&hint, type->field_count ? "the columns are " : "there are no columns");
    for (size_t i = 0; i < MIN(type->field_count, MOST_NAMES_SHOWN); i++)
        silt_buffer_format(&hint, "%s`%s`", i ? ", " : "", names[i]);
    if (type->field_count > MOST_NAMES_SHOWN)
        silt_buffer_format(&hint, " and %zu more", type->field_count - MOST_NAMES_SHOWN);
    return silt_fail_as(err, SILT_NOT_FOUND, "UNRESOLVED_COLUMN", "there is no column `%s`; %s",
                        name, silt_buffer_string(&hint));
}

void silt_type_write_sql(silt_buffer *out, const silt_type *type) {
    silt_buffer_text(out, facts[type->id].sql);
    if (type->id == SILT_TYPE_DECIMAL)
        silt_buffer_format(out, "(%d,%d)", type->precision, type->scale);
    if (!silt_type_is_nested(type) || type->id == SILT_TYPE_VARIANT) return;
    const silt_type *parts = type->id == SILT_TYPE_MAP ? type->fields[0].type : type;
    silt_buffer_byte(out, '<');
    for (size_t i = 0; i < parts->field_count; i++) {
        if (i > 0) silt_buffer_byte(out, ',');
        if (type->id == SILT_TYPE_STRUCT) {
            silt_quote_name_if_needed(out, parts->fields[i].name);
            silt_buffer_byte(out, ':');
        }
        silt_type_write_sql(out, parts->fields[i].type);
    }
    silt_buffer_byte(out, '>');
}

silt_short_text silt_short_text_of(silt_bytes text) {
    silt_short_text cut;
    silt_bytes shown = silt_utf8_prefix(text, sizeof cut.text - sizeof "...");
    snprintf(cut.text, sizeof cut.text, "%.*s%s", BYTES_ARGS(shown),
             shown.size < text.size ? "..." : "");
    return cut;
}

silt_short_text silt_type_name(const silt_type *type) {
    SCOPED(silt_buffer_release) silt_buffer sql = {0};
    silt_type_write_sql(&sql, type);
    return silt_short_text_of(silt_buffer_bytes(&sql));
}

const silt_field *silt_field_at(const silt_type *schema, silt_field_path path) {
    const silt_field *field = &schema->fields[path.steps[0]];
    for (size_t i = 1; i < path.depth; i++) field = &field->type->fields[path.steps[i]];
    return field;
}
