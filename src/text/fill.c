#include "text/fill.h"
#include "base/number_text.h"
#include "column/variant.h"
#include "text/columns.h"

enum { LONGEST_SHOWN = 80 };

/* The top-level column that a value belongs to. */
typedef struct place {
    silt_filler *filler;
    const char *column;
    const silt_spelling *spelling;
} place;

void silt_filler_release(silt_filler *filler) {
    silt_buffer_release(&filler->scratch);
    silt_arena_release(&filler->json);
}

static silt_status refuse(place at, const silt_type *type, silt_bytes text, silt_error *err) {
    bool is_date = silt_type_is_datetime(type);
    /* The order of day and month is guessed too, even where the type is known. */
    bool may_be_guess = at.filler->is_guess && (at.spelling->is_guess || is_date);
    return silt_fail_as(
        err, SILT_BAD_VALUE, may_be_guess ? SILT_GUESS_FAILED : "CAST_INVALID_INPUT",
        "column `%s` is %s, which cannot hold '%.*s' unchanged; mend the value%s", at.column,
        silt_type_name(type).text, BYTES_ARGS(silt_utf8_prefix(text, LONGEST_SHOWN)),
        is_date ? ", or check --date-format" : ", or name a marker of nulls with --null");
}

static silt_status refuse_json(place at, const silt_type *type, const silt_json *value,
                               silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_json_write(&text, value);
    return refuse(at, type, silt_buffer_bytes(&text), err);
}

static silt_status fill_null(silt_builder *builder, const silt_field *field, silt_error *err) {
    silt_builder_null(builder);
    if (field->nullable) return SILT_OK;
    return silt_fail_as(err, SILT_BAD_VALUE, "DELTA_NOT_NULL_CONSTRAINT_VIOLATED",
                        "column `%s` is NOT NULL, and has no value; give it one", field->name);
}

static inline silt_status fill_atom(const place *at, silt_builder *builder, const silt_field *field,
                                    silt_bytes text, silt_error *err) {
    if (field->type->id == SILT_TYPE_STRING) {
        silt_builder_bytes(builder, text);
        return SILT_OK;
    }
    silt_value value;
    if (!silt_cell_read(field->type, silt_bytes_trim(text), at->spelling, &at->filler->scratch,
                        &value))
        return refuse(*at, field->type, text, err);
    if (value.is_null) return fill_null(builder, field, err);
    silt_builder_value(builder, &value);
    return SILT_OK;
}

silt_status silt_fill_missing(silt_builder *rows, silt_error *err) {
    for (size_t i = 0; i < rows->child_count; i++)
        if (rows->children[i].length == rows->length)
            TRY(fill_null(&rows->children[i], &rows->type->fields[i], err));
    silt_builder_close(rows);
    return SILT_OK;
}

static silt_status fill_json(place at, silt_builder *builder, const silt_field *field,
                             const silt_json *value, silt_error *err);

/* At the top, `at` has no column yet. */
static silt_status fill_struct(place at, silt_builder *builder, const silt_json *object,
                               silt_error *err) {
    ptrdiff_t found = -1;
    for (const silt_json *member = object->first; member; member = member->next) {
        TRY(silt_text_check_name(member->key, err));
        found = silt_type_find(builder->type, member->key.data, (size_t)(found + 1));
        if (found < 0)
            return silt_fail_as(err, SILT_BAD_VALUE,
                                at.filler->is_guess ? SILT_GUESS_FAILED : "DELTA_METADATA_MISMATCH",
                                "there is no field `%s` in %s; remove the key, or add the field",
                                member->key.data, silt_type_name(builder->type).text);
        const silt_field *field = &builder->type->fields[found];
        if (builder->children[found].length > builder->length)
            return silt_fail_as(err, SILT_BAD_VALUE, "COLUMN_ALREADY_EXISTS",
                                "the key `%s` comes twice, letter case aside; rename one",
                                field->name);
        place inner =
            at.column ? at : (place){at.filler, field->name, &at.filler->spellings[found]};
        TRY(fill_json(inner, &builder->children[found], field, member, err));
    }
    return silt_fill_missing(builder, err);
}

static silt_status fill_map(place at, silt_builder *builder, const silt_json *object,
                            silt_error *err) {
    silt_builder *entries = builder->children;
    for (const silt_json *member = object->first; member; member = member->next) {
        const silt_field *key = silt_map_key(builder->type);
        const silt_json *parsed = &(silt_json){SILT_JSON_STRING, .text = member->key};
        if (silt_type_is_nested(key->type) &&
            silt_json_parse(member->key, &at.filler->json, &parsed, NULL) != SILT_OK)
            return refuse(at, key->type, member->key, err);
        TRY(fill_json(at, &entries->children[0], key, parsed, err));
        TRY(fill_json(at, &entries->children[1], silt_map_value(builder->type), member, err));
        silt_builder_close(entries);
    }
    silt_builder_close(builder);
    return SILT_OK;
}

static silt_status fill_variant(place at, silt_builder *builder, const silt_json *value,
                                silt_error *err) {
    silt_buffer *text = &at.filler->scratch;
    text->size = 0;
    silt_json_write(text, value);
    TRY_ALLOC(!text->failed);
    SCOPED(silt_array_drop) silt_array *texts = NULL;
    SCOPED(silt_array_drop) silt_array *variants = NULL;
    TRY(silt_array_repeat_value(silt_type_of(SILT_TYPE_STRING),
                                &(silt_value){.bytes = silt_buffer_bytes(text)}, 1, &texts, err));
    silt_status status = silt_variant_parse(texts, false, &variants, err);
    if (status == SILT_OK)
        silt_builder_range(builder, variants, 0, 1);
    else
        silt_error_prefix(err, "in column `%s`, ", at.column);
    return status;
}

/* Whether a column could have got its inferred type from a value of this kind. */
static bool suits_guess(const silt_type *type, const silt_json *value) {
    if (value->kind != SILT_JSON_STRING || type->id == SILT_TYPE_STRING) return true;
    if (value->text.size == 0 || silt_bytes_trim(value->text).size != value->text.size)
        return false;
    if (type->id == SILT_TYPE_DOUBLE) return value->text.data[value->text.size - 1] > '9';
    return type->id == SILT_TYPE_DATE || type->id == SILT_TYPE_TIMESTAMP;
}

static silt_status fill_json(place at, silt_builder *builder, const silt_field *field,
                             const silt_json *value, silt_error *err) {
    silt_type_id id = field->type->id;
    bool is_object = value->kind == SILT_JSON_OBJECT, is_array = value->kind == SILT_JSON_ARRAY;
    if (value->kind == SILT_JSON_NULL) return fill_null(builder, field, err);
    if (id == SILT_TYPE_VARIANT) return fill_variant(at, builder, value, err);
    if (is_object && id == SILT_TYPE_STRUCT) return fill_struct(at, builder, value, err);
    if (is_object && id == SILT_TYPE_MAP) return fill_map(at, builder, value, err);
    if (is_array && id == SILT_TYPE_ARRAY) {
        for (const silt_json *element = value->first; element; element = element->next)
            TRY(fill_json(at, builder->children, field->type->fields, element, err));
        silt_builder_close(builder);
        return SILT_OK;
    }
    if ((is_object || is_array) && id == SILT_TYPE_STRING) {
        at.filler->scratch.size = 0;
        silt_json_write(&at.filler->scratch, value);
        silt_builder_bytes(builder, silt_buffer_bytes(&at.filler->scratch));
        return SILT_OK;
    }
    if (is_object || is_array || silt_type_is_nested(field->type) ||
        (at.spelling->is_guess && !suits_guess(field->type, value)))
        return refuse_json(at, field->type, value, err);
    return fill_atom(&at, builder, field, silt_json_scalar_text(value), err);
}

silt_status silt_fill_row(silt_filler *filler, silt_builder *rows, const silt_json *object,
                          silt_error *err) {
    return fill_struct((place){filler}, rows, object, err);
}

silt_status silt_fill_text(silt_filler *filler, silt_builder *rows, size_t column, silt_bytes text,
                           silt_error *err) {
    const silt_field *field = &rows->type->fields[column];
    silt_builder *builder = &rows->children[column];
    place at = {filler, field->name, &filler->spellings[column]};
    if (!text.data) return fill_null(builder, field, err);
    if (!silt_type_is_nested(field->type)) return fill_atom(&at, builder, field, text, err);
    const silt_json *value;
    silt_arena_reset(&filler->json);
    silt_status status = silt_json_parse(text, &filler->json, &value, err);
    if (status == SILT_CORRUPT) return refuse(at, field->type, text, err);
    TRY(status);
    /* CSV has its own null, so JSON's stays a value. */
    if (field->type->id == SILT_TYPE_VARIANT) return fill_variant(at, builder, value, err);
    return fill_json(at, builder, field, value, err);
}
