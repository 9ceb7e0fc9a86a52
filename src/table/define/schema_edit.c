#include "table/define/schema_edit.h"

#include "expr/parser.h"

#define TYPE_CHANGES_KEY "delta.typeChanges"

static const char *const RESERVED_PREFIXES[] = {"delta.", "CURRENT_DEFAULT", "EXISTS_DEFAULT"};

bool silt_is_reserved_annotation(const char *key) {
    for (size_t i = 0; i < COUNT_OF(RESERVED_PREFIXES); i++)
        if (silt_starts_with(key, RESERVED_PREFIXES[i])) return true;
    return strcmp(key, SILT_CHAR_VARCHAR_KEY) == 0;
}

static bool forget_reserved(const silt_field *field, void *unused) {
    (void)unused;
    for (size_t i = 0; i < COUNT_OF(RESERVED_PREFIXES); i++)
        silt_field_forget(field, RESERVED_PREFIXES[i]);
    return false;
}

const silt_type *silt_type_copy_plain(silt_arena *arena, const silt_type *type) {
    const silt_type *copy = silt_type_copy(arena, type);
    if (copy) silt_schema_find_field(copy, forget_reserved, NULL);
    return copy;
}

silt_field *silt_field_open(silt_arena *arena, silt_field *field) {
    silt_type *type = ARENA_NEW(arena, silt_type, 1);
    silt_field *fields = ARENA_NEW(arena, silt_field, field->type->field_count);
    if (!type || !fields) return NULL;
    *type = *field->type;
    for (size_t i = 0; i < type->field_count; i++) fields[i] = type->fields[i];
    type->fields = fields;
    field->type = type;
    return fields;
}

static bool record_change(silt_arena *arena, silt_field *field, const char *path,
                          const silt_type *from, const silt_type *to) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_buffer_byte(&text, '{');
    silt_json_write_key(&text, "fromType");
    silt_type_write_json(&text, from);
    silt_json_write_key(&text, "toType");
    silt_type_write_json(&text, to);
    silt_json_put_text(&text, "fieldPath", path);
    silt_buffer_byte(&text, '}');
    const silt_json *change;
    if (text.failed || silt_json_parse(silt_buffer_bytes(&text), arena, &change, NULL) != SILT_OK)
        return false;
    const silt_json *earlier = silt_json_get(field->metadata, TYPE_CHANGES_KEY);
    const silt_json *changes = silt_json_rebuild(arena, SILT_JSON_ARRAY, earlier, NULL, change);
    return changes && silt_field_annotate_json(arena, field, TYPE_CHANGES_KEY, changes);
}

static bool record(silt_arena *arena, silt_field *field, const char *path, const silt_type *from,
                   const silt_type *to) {
    if (from == to || from->id == SILT_TYPE_VOID || from->id == SILT_TYPE_STRUCT) return true;
    if (!silt_type_is_list(from))
        return silt_type_equal(from, to) || record_change(arena, field, path, from, to);
    if (from->id == SILT_TYPE_MAP) {
        from = from->fields[0].type;
        to = to->fields[0].type;
    }
    for (size_t i = 0; i < from->field_count; i++) {
        const char *step = from->fields[i].name;
        const char *inner = path ? silt_arena_format(arena, "%s.%s", path, step) : step;
        if (!inner || !record(arena, field, inner, from->fields[i].type, to->fields[i].type))
            return false;
    }
    return true;
}

bool silt_field_record_widening(silt_arena *arena, silt_field *field, const silt_type *before) {
    return record(arena, field, NULL, before, field->type);
}
