#include "table/schema_edit.h"

#include "expr/parser.h"
#include "log/schema_json.h"
#include "table/conform_plan.h"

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

static const char *declared_type(const silt_field *field) {
    return silt_json_string(silt_json_get(field->metadata, SILT_CHAR_VARCHAR_KEY));
}

static bool spread(silt_arena *arena, silt_field *field, silt_parser *declared) {
    const char *text = declared_type(field);
    silt_parser own;
    if (text && !declared) {
        own = silt_parser_start(silt_bytes_of(text), SILT_DIALECT_SPARK, arena);
        declared = &own;
    }
    if (text && !silt_field_annotate(arena, field, SILT_CHAR_VARCHAR_KEY, NULL)) return false;
    if (field->type->id == SILT_TYPE_STRING) {
        silt_length_rule rule = silt_length_rule_next(declared);
        if (!rule.type_name) return true;
        text = silt_arena_format(arena, "%s(%zu)", rule.type_name, rule.length);
        return text && silt_field_annotate(arena, field, SILT_CHAR_VARCHAR_KEY, text);
    }
    if (!silt_type_contains(field->type, SILT_TYPE_STRING)) return true;
    silt_field *fields = silt_field_open(arena, field);
    for (size_t i = 0; fields && i < field->type->field_count; i++)
        if (!spread(arena, &fields[i], declared)) return false;
    return fields != NULL;
}

bool silt_lengths_spread(silt_arena *arena, silt_field *column) {
    return spread(arena, column, NULL);
}

typedef struct gathering {
    silt_arena *arena;
    silt_buffer declared;
    bool has_length;
} gathering;

static bool gather(gathering *g, silt_field *field, bool is_entries) {
    const char *text = declared_type(field);
    silt_type_id id = field->type->id;
    if (text) {
        g->has_length = true;
        silt_buffer_text(&g->declared, text);
        return silt_field_annotate(g->arena, field, SILT_CHAR_VARCHAR_KEY, NULL);
    }
    if (id != SILT_TYPE_STRUCT && !silt_type_is_list(field->type)) {
        silt_type_write_sql(&g->declared, field->type);
        return true;
    }
    bool has_names = id == SILT_TYPE_STRUCT && !is_entries;
    if (!is_entries)
        silt_buffer_text(&g->declared, has_names             ? "struct<"
                                       : id == SILT_TYPE_MAP ? "map<"
                                                             : "array<");
    silt_field *fields = silt_field_open(g->arena, field);
    for (size_t i = 0; fields && i < field->type->field_count; i++) {
        if (i) silt_buffer_byte(&g->declared, ',');
        if (has_names) {
            silt_quote_name_if_needed(&g->declared, fields[i].name);
            silt_buffer_byte(&g->declared, ':');
        }
        if (!gather(g, &fields[i], id == SILT_TYPE_MAP)) return false;
    }
    if (!is_entries) silt_buffer_byte(&g->declared, '>');
    return fields != NULL;
}

bool silt_lengths_gather(silt_arena *arena, silt_field *column) {
    gathering g = {.arena = arena};
    bool is_done = gather(&g, column, false);
    if (is_done && g.has_length) {
        const char *text = silt_buffer_copy(&g.declared, arena);
        is_done = text && silt_field_annotate(arena, column, SILT_CHAR_VARCHAR_KEY, text);
    }
    silt_buffer_release(&g.declared);
    return is_done;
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
