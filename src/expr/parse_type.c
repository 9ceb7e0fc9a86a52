/* The grammar of data types and column definitions. */
#include "expr/parser.h"

#include "base/limits.h"

/* A type being read. `declared` follows along as text, with the lengths of CHAR and VARCHAR. */
typedef struct type_reader {
    silt_parser *parser;
    silt_buffer declared;
    bool has_length;
    int depth;
} type_reader;

static const struct {
    const char *words;
    silt_type_id id;
} plain_types[] = {{"BOOLEAN", SILT_TYPE_BOOLEAN},
                   {"TINYINT", SILT_TYPE_BYTE},
                   {"BYTE", SILT_TYPE_BYTE},
                   {"SMALLINT", SILT_TYPE_SHORT},
                   {"SHORT", SILT_TYPE_SHORT},
                   {"INT", SILT_TYPE_INTEGER},
                   {"INTEGER", SILT_TYPE_INTEGER},
                   {"BIGINT", SILT_TYPE_LONG},
                   {"LONG", SILT_TYPE_LONG},
                   {"FLOAT", SILT_TYPE_FLOAT},
                   {"REAL", SILT_TYPE_FLOAT},
                   {"DOUBLE", SILT_TYPE_DOUBLE},
                   {"DATE", SILT_TYPE_DATE},
                   {"TIMESTAMP WITHOUT TIME ZONE", SILT_TYPE_TIMESTAMP_NTZ},
                   {"TIMESTAMP WITH LOCAL TIME ZONE", SILT_TYPE_TIMESTAMP},
                   {"TIMESTAMP", SILT_TYPE_TIMESTAMP},
                   {"TIMESTAMP_LTZ", SILT_TYPE_TIMESTAMP},
                   {"TIMESTAMP_NTZ", SILT_TYPE_TIMESTAMP_NTZ},
                   {"STRING COLLATE UTF8_BINARY", SILT_TYPE_STRING},
                   {"STRING", SILT_TYPE_STRING},
                   {"BINARY", SILT_TYPE_BINARY},
                   {"VARIANT", SILT_TYPE_VARIANT},
                   {"VOID", SILT_TYPE_VOID}};

static silt_status read_type(type_reader *reader, const silt_type **out, silt_error *err);

static bool add_metadata(silt_arena *arena, silt_field *field, const char *key, const char *text) {
    silt_json value = {SILT_JSON_STRING, .text = silt_bytes_of(text)};
    field->metadata = silt_json_rebuild(arena, SILT_JSON_OBJECT, field->metadata, key, &value);
    return field->metadata != NULL;
}

silt_status silt_parser_field_options(silt_parser *parser, silt_field *field, silt_error *err) {
    for (const char *comment = silt_json_string(silt_json_get(field->metadata, "comment"));;) {
        if (field->nullable && silt_parser_accept(parser, "NOT NULL")) {
            field->nullable = false;
        } else if (!comment && silt_parser_accept(parser, "COMMENT")) {
            TRY(silt_parser_string(parser, &comment, err));
            TRY_ALLOC(add_metadata(parser->arena, field, "comment", comment));
        } else {
            return SILT_OK;
        }
    }
}

static silt_status read_decimal(silt_parser *parser, const silt_type **out, silt_error *err) {
    int64_t precision = 10, scale = 0;
    if (silt_parser_accept(parser, "(")) {
        TRY(silt_parser_integer(parser, &precision, err));
        if (silt_parser_accept(parser, ",")) TRY(silt_parser_integer(parser, &scale, err));
        TRY(silt_parser_expect(parser, ")", err));
    }
    if (precision != (int)precision || scale != (int)scale ||
        !(*out = silt_decimal_type((int)precision, (int)scale)))
        return silt_fail_as(err, SILT_INVALID, "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
                            "there is no DECIMAL(%" PRId64 ", %" PRId64 "); use a precision from 1 "
                            "to 38, and a scale from 0 to the precision",
                            precision, scale);
    return SILT_OK;
}

static silt_status read_length(type_reader *reader, const char *name, const silt_type **out,
                               silt_error *err) {
    silt_parser *parser = reader->parser;
    int64_t length;
    if (!silt_parser_accept(parser, "("))
        return silt_fail_as(err, SILT_INVALID, "DATATYPE_MISSING_SIZE",
                            "%s needs a length; write %s(10), or STRING for any length", name,
                            name);
    silt_parser before = *parser;
    TRY(silt_parser_integer(parser, &length, err));
    if (length < 0 || length > INT32_MAX) return silt_parser_fail(&before, "a length", err);
    silt_buffer_format(&reader->declared, "%s(%" PRId64 ")", name, length);
    reader->has_length = true;
    *out = silt_type_of(SILT_TYPE_STRING);
    return silt_parser_expect(parser, ")", err);
}

/* Reads `symbol` and the type that follows it. */
static silt_status read_part(type_reader *reader, const char *symbol, const char *declared,
                             const silt_type **out, silt_error *err) {
    TRY(silt_parser_expect(reader->parser, symbol, err));
    silt_buffer_text(&reader->declared, declared);
    return read_type(reader, out, err);
}

static silt_status read_struct(type_reader *reader, const silt_type **out, silt_error *err) {
    silt_parser *parser = reader->parser;
    silt_field *fields = NULL;
    size_t count = 0;
    TRY(silt_parser_expect(parser, "<", err));
    silt_buffer_text(&reader->declared, "struct<");
    while (count ? silt_parser_accept(parser, ",") : !silt_parser_at(parser, ">")) {
        TRY_ALLOC(fields = silt_arena_grow(parser->arena, fields, count, sizeof *fields));
        silt_field *field = &fields[count];
        *field = (silt_field){.nullable = true};
        TRY(silt_parser_identifier(parser, &field->name, err));
        silt_parser_accept(parser, ":");
        if (count++) silt_buffer_byte(&reader->declared, ',');
        silt_quote_name_if_needed(&reader->declared, field->name);
        silt_buffer_byte(&reader->declared, ':');
        TRY(read_type(reader, &field->type, err));
        TRY(silt_parser_field_options(parser, field, err));
    }
    *out = silt_struct_type(parser->arena, fields, count);
    return SILT_OK;
}

static silt_status read_nested(type_reader *reader, const silt_type **out, silt_error *err) {
    silt_parser *parser = reader->parser;
    const silt_type *key, *element;
    if (++reader->depth > SILT_MAX_TYPE_DEPTH)
        return silt_fail(err, SILT_UNSUPPORTED, "a type nests deeper than %d levels; flatten it",
                         SILT_MAX_TYPE_DEPTH);
    if (silt_parser_accept(parser, "ARRAY")) {
        TRY(read_part(reader, "<", "array<", &element, err));
        *out = silt_array_type(parser->arena, element, true);
    } else if (silt_parser_accept(parser, "MAP")) {
        TRY(read_part(reader, "<", "map<", &key, err));
        TRY(read_part(reader, ",", ",", &element, err));
        *out = silt_map_type(parser->arena, key, element, true);
    } else {
        silt_parser_advance(parser);
        TRY(read_struct(reader, out, err));
    }
    TRY_ALLOC(*out);
    reader->depth--;
    silt_buffer_byte(&reader->declared, '>');
    return silt_parser_expect(parser, ">", err);
}

static silt_status read_plain(silt_parser *parser, const silt_type **out, silt_error *err) {
    if (silt_parser_accept(parser, "DECIMAL") || silt_parser_accept(parser, "DEC") ||
        silt_parser_accept(parser, "NUMERIC"))
        return read_decimal(parser, out, err);
    if (silt_parser_accept(parser, "STRUCT <>")) {
        TRY_ALLOC(*out = silt_struct_type(parser->arena, NULL, 0));
        return SILT_OK;
    }
    for (size_t i = 0; i < COUNT_OF(plain_types); i++) {
        if (!silt_parser_accept(parser, plain_types[i].words)) continue;
        *out = silt_type_of(plain_types[i].id);
        if (!silt_parser_at(parser, "COLLATE")) return SILT_OK;
        return silt_fail(err, SILT_UNSUPPORTED, "silt has no collations; remove COLLATE");
    }
    if (parser->token.kind != SILT_TOKEN_WORD) return silt_parser_fail(parser, "a data type", err);
    return silt_fail_as(
        err, SILT_INVALID, "UNSUPPORTED_DATATYPE",
        "'%.*s' is not a data type that silt knows; use BOOLEAN, TINYINT, SMALLINT, "
        "INT, BIGINT, FLOAT, DOUBLE, DECIMAL(p, s), DATE, TIMESTAMP, TIMESTAMP_NTZ, "
        "STRING, BINARY, ARRAY<...>, MAP<...> or STRUCT<...>",
        BYTES_ARGS(silt_utf8_prefix(parser->token.text, 80)));
}

static silt_status read_type(type_reader *reader, const silt_type **out, silt_error *err) {
    silt_parser *parser = reader->parser;
    if (silt_parser_accept(parser, "VARCHAR")) return read_length(reader, "varchar", out, err);
    if (silt_parser_accept(parser, "CHAR") || silt_parser_accept(parser, "CHARACTER"))
        return read_length(reader, "char", out, err);
    if (silt_parser_at(parser, "ARRAY") || silt_parser_at(parser, "MAP") ||
        (silt_parser_at(parser, "STRUCT") && !silt_parser_at(parser, "STRUCT <>")))
        return read_nested(reader, out, err);
    TRY(read_plain(parser, out, err));
    silt_type_write_sql(&reader->declared, *out);
    return SILT_OK;
}

silt_status silt_parser_type(silt_parser *parser, const silt_type **out, const char **declared,
                             silt_error *err) {
    type_reader reader = {.parser = parser};
    silt_status status = read_type(&reader, out, err);
    if (declared) *declared = NULL;
    if (status == SILT_OK && declared && reader.has_length &&
        !(*declared = silt_buffer_copy(&reader.declared, parser->arena)))
        status = silt_no_memory(err);
    silt_buffer_release(&reader.declared);
    return status;
}

silt_status silt_parser_column_named(silt_parser *parser, const char *name, silt_field *out,
                                     silt_error *err) {
    const char *declared;
    *out = (silt_field){.name = name, .nullable = true};
    TRY(silt_parser_type(parser, &out->type, &declared, err));
    if (declared) TRY_ALLOC(add_metadata(parser->arena, out, SILT_CHAR_VARCHAR_KEY, declared));
    return silt_parser_field_options(parser, out, err);
}

silt_status silt_parser_column(silt_parser *parser, silt_field *out, silt_error *err) {
    const char *name;
    TRY(silt_parser_identifier(parser, &name, err));
    silt_parser_accept(parser, ":");
    return silt_parser_column_named(parser, name, out, err);
}

silt_status silt_parser_columns(silt_parser *parser, const silt_type **out, silt_error *err) {
    silt_field *fields = NULL;
    size_t count = 0;
    do {
        TRY_ALLOC(fields = silt_arena_grow(parser->arena, fields, count, sizeof *fields));
        TRY(silt_parser_column(parser, &fields[count++], err));
    } while (silt_parser_accept(parser, ","));
    TRY_ALLOC(*out = silt_struct_type(parser->arena, fields, count));
    return SILT_OK;
}

silt_status silt_schema_parse_sql(const char *text, silt_arena *arena, const silt_type **out,
                                  silt_error *err) {
    silt_parser parser = silt_parser_start(silt_bytes_of(text), SILT_DIALECT_SPARK, arena);
    TRY(silt_parser_columns(&parser, out, err));
    if (parser.token.kind == SILT_TOKEN_END) return SILT_OK;
    return silt_parser_fail(&parser, "a comma, or nothing more", err);
}
