#include "api/arguments.h"
#include "column/arrow.h"
#include "expr/parser.h"
#include "log/schema_json.h"

#include <silt/schema.h>

static silt_status give_json(const silt_type *type, char **out, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer json = {0};
    silt_type_write_json(&json, type);
    return silt_text_for_caller(&json, out, err);
}

silt_status silt_schema_to_arrow(const char *schema, struct ArrowSchema *out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    const silt_type *type;
    TRY(silt_schema_from_text(schema, &arena, &type, err));
    return silt_schema_export(type, out, err);
}

silt_status silt_schema_to_json(const char *schema, char **out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    const silt_type *type;
    TRY(silt_schema_from_text(schema, &arena, &type, err));
    return give_json(type, out, err);
}

silt_status silt_schema_from_arrow(const struct ArrowSchema *schema, char **out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    const silt_type *type;
    TRY(silt_schema_import(schema, &arena, &type, err));
    return give_json(type, out, err);
}

silt_status silt_type_to_json(const char *type, char **out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_parser parser = silt_parser_start(silt_bytes_of(type), SILT_DIALECT_SPARK, &arena);
    const silt_type *parsed;
    TRY(silt_parser_type(&parser, &parsed, NULL, err));
    TRY(silt_parser_expect_end(&parser, err));
    return give_json(parsed, out, err);
}

silt_status silt_quote(silt_quoting quoting, const char *text, size_t size, char **out,
                       silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer quoted = {0};
    if (quoting == SILT_QUOTE_STRING) {
        silt_quote_string(&quoted, (silt_bytes){text, size});
        return silt_text_for_caller(&quoted, out, err);
    }
    SCOPED(silt_malloc_drop) char *name = strndup(text, size);
    TRY_ALLOC(name);
    if (strlen(name) != size)
        return silt_fail(err, SILT_INVALID, "the name '%s' is followed by a NUL; remove it", name);
    silt_quote_name(&quoted, name);
    return silt_text_for_caller(&quoted, out, err);
}
