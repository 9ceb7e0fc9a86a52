#include "table/define/lengths.h"

#include "table/define/schema_edit.h"

const char *silt_declared_type(const silt_field *field) {
    return silt_json_string(silt_json_get(field->metadata, SILT_CHAR_VARCHAR_KEY));
}

silt_length_rule silt_length_rule_next(silt_parser *declared) {
    while (declared && declared->token.kind != SILT_TOKEN_END &&
           declared->token.kind != SILT_TOKEN_UNCLOSED) {
        bool is_fixed = silt_parser_accept(declared, "CHAR (");
        if (is_fixed || silt_parser_accept(declared, "VARCHAR (")) {
            int64_t length;
            if (silt_parser_integer(declared, &length, NULL) != SILT_OK || length < 0) break;
            return (silt_length_rule){is_fixed ? "char" : "varchar", (size_t)length};
        }
        bool is_string = silt_token_is(declared->token, "STRING");
        silt_parser_advance(declared);
        if (is_string && !silt_token_is(declared->token, ":")) break;
    }
    return (silt_length_rule){0};
}

static bool spread(silt_arena *arena, silt_field *field, silt_parser *declared) {
    const char *text = silt_declared_type(field);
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
    const char *text = silt_declared_type(field);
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
