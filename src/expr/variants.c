/* The functions that make variants and take them apart. */
#include "expr/function.h"

#include "base/number_text.h"
#include "column/format.h"
#include "column/variant.h"
#include "column/variant_encoding.h"

static silt_status bind_gives_variant(silt_binding *call, __attribute__((unused)) silt_error *err) {
    call->type = silt_type_of(SILT_TYPE_VARIANT);
    return SILT_OK;
}

static silt_status bind_takes_variant(silt_binding *call, silt_error *err) {
    silt_type_id id = call->arguments[0]->type->id;
    if (id != SILT_TYPE_VARIANT && id != SILT_TYPE_VOID)
        return silt_bind_mismatch(call, "a variant, such as parse_json gives", err);
    return silt_bind_cast(call, 0, silt_type_of(SILT_TYPE_VARIANT), err);
}

static silt_status parse_json(const silt_call *call, silt_array **out, silt_error *err) {
    return silt_variant_parse(call->in[0], call->node->function->flags & SILT_NULL_ON_ERROR, out,
                              err);
}

static silt_status to_json(const silt_call *call, silt_array **out, silt_error *err) {
    return silt_array_format(call->in[0], silt_row_write_json, call->node->zone, out, err);
}

static silt_status bind_to_object(silt_binding *call, silt_error *err) {
    const silt_type *type = call->arguments[0]->type;
    if (!silt_type_is_nested(type) || !silt_variant_can_hold(type, true))
        return silt_bind_mismatch(call, "a struct, an array, or a map with text keys", err);
    return bind_gives_variant(call, err);
}

static silt_status to_object(const silt_call *call, silt_array **out, silt_error *err) {
    return silt_variant_of(call->in[0], out, err);
}

static silt_status is_variant_null(const silt_call *call, silt_array **out, silt_error *err) {
    const silt_array *variants = call->in[0];
    TRY_ALLOC(*out = silt_array_alloc(call->node->type, call->length));
    memset((*out)->values, 0, silt_bitmap_size(call->length));
    for (size_t row = 0; row < call->length; row++) {
        silt_bytes value = silt_array_bytes(variants->children[1], row);
        if (!silt_array_is_null(variants, row) && value.size && *value.data == SILT_VARIANT_NULL)
            silt_bit_set((*out)->values, row);
    }
    return SILT_OK;
}

/* Paths */

typedef struct path {
    silt_variant_step *steps;
    size_t count;
} path;

/* Takes `.name`, `['name']`, `["name"]` or `[0]`, and gives what follows, or NULL. */
static const char *read_step(const char *text, silt_variant_step *out) {
    *out = (silt_variant_step){0};
    if (*text == '.') {
        out->name = (silt_bytes){text + 1, strcspn(text + 1, ".[")};
        return out->name.size ? text + 1 + out->name.size : NULL;
    }
    if (*text++ != '[') return NULL;
    if (*text == '\'' || *text == '"') {
        const char *end = strchr(text + 1, *text);
        if (!end || end[1] != ']') return NULL;
        out->name = (silt_bytes){text + 1, (size_t)(end - text - 1)};
        return end + 2;
    }
    int64_t index;
    size_t digits = strspn(text, "0123456789");
    if (text[digits] != ']' || !silt_integer_parse((silt_bytes){text, digits}, &index)) return NULL;
    out->index = (size_t)index;
    return text + digits + 1;
}

static silt_status read_path(silt_bytes given, silt_arena *arena, const void **out,
                             silt_error *err) {
    const char *text = silt_arena_copy(arena, given.data, given.size);
    path *way = ARENA_NEW(arena, path, 1);
    TRY_ALLOC(text && way);
    const char *rest = *text == '$' && strlen(text) == given.size ? text + 1 : NULL;
    while (rest && *rest) {
        TRY_ALLOC(way->steps = silt_arena_grow(arena, way->steps, way->count, sizeof *way->steps));
        rest = read_step(rest, &way->steps[way->count++]);
    }
    *out = way;
    if (rest) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "INVALID_VARIANT_GET_PATH",
                        "'%.*s' is no path into a variant; write one such as $.a['b c'][0]",
                        BYTES_ARGS(silt_utf8_prefix(given, 100)));
}

/* With a type, the call stands for a cast of the same call without it. The variant is the mode. */
static silt_status bind_typed_get(silt_binding *call, silt_error *err) {
    silt_parser parser =
        silt_parser_start(call->arguments[2]->value.bytes, SILT_DIALECT_SPARK, call->arena);
    const silt_type *type;
    TRY(silt_parser_type(&parser, &type, NULL, err));
    TRY(silt_parser_expect_end(&parser, err));
    const silt_expr *part;
    TRY(silt_bind_call(call, "variant_get", call->arguments, 2, &part, err));
    return silt_expr_cast(part, type, (silt_cast_mode)call->function->variant, call->scope->zone,
                          call->arena, &call->result, err);
}

static silt_status bind_get(silt_binding *call, silt_error *err) {
    TRY(bind_takes_variant(call, err));
    for (size_t i = 1; i < call->count; i++)
        if (!silt_expr_is_text(call->arguments[i]))
            return silt_bind_mismatch(call, "constant text for its path and type", err);
    if (call->count == 3) return bind_typed_get(call, err);
    call->type = call->arguments[0]->type;
    return read_path(call->arguments[1]->value.bytes, call->arena, &call->prepared, err);
}

static silt_status get(const silt_call *call, silt_array **out, silt_error *err) {
    const path *way = call->node->prepared;
    return silt_variant_extract(call->in[0], way->steps, way->count, out, err);
}

const silt_function silt_variant_functions[] = {
    {"parse_json", "s", NULL, 0, SILT_KEEPS_NULLS, bind_gives_variant, parse_json},
    {"try_parse_json", "s", NULL, 0, SILT_NULL_ON_ERROR, bind_gives_variant, parse_json},
    {"to_json", "*>s", NULL, 0, SILT_KEEPS_NULLS, bind_takes_variant, to_json},
    {"to_variant_object", "*", NULL, 0, SILT_KEEPS_NULLS, bind_to_object, to_object},
    {"is_variant_null", "*>b", NULL, 0, SILT_NEVER_NULL, bind_takes_variant, is_variant_null},
    {"variant_get", "*s?s", NULL, SILT_CAST_ANSI, 0, bind_get, get},
    {"try_variant_get", "*s?s", NULL, SILT_CAST_TRY, 0, bind_get, get},
    {0}};
