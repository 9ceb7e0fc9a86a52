#include "column/format.h"

#include "base/base64.h"
#include "base/datetime.h"
#include "base/decimal.h"
#include "base/number_text.h"
#include "column/select.h"
#include "column/variant.h"

#include <math.h>

void silt_value_write_text(silt_buffer *out, const silt_type *type, const silt_value *value,
                           const silt_zone *zone) {
    switch (value->is_null ? SILT_TYPE_VOID : type->id) {
    case SILT_TYPE_BOOLEAN: silt_buffer_text(out, value->integer ? "true" : "false"); break;
    case SILT_TYPE_BYTE:
    case SILT_TYPE_SHORT:
    case SILT_TYPE_INTEGER:
    case SILT_TYPE_LONG: silt_buffer_integer(out, value->integer); break;
    case SILT_TYPE_FLOAT: silt_float_write(out, (float)value->real); break;
    case SILT_TYPE_DOUBLE: silt_double_write(out, value->real); break;
    case SILT_TYPE_DECIMAL:
        silt_decimal_write(out, (silt_decimal){value->decimal, type->scale});
        break;
    case SILT_TYPE_DATE: silt_date_write(out, value->integer); break;
    case SILT_TYPE_TIMESTAMP: silt_timestamp_write(out, value->integer, zone); break;
    case SILT_TYPE_TIMESTAMP_NTZ: silt_timestamp_write(out, value->integer, NULL); break;
    case SILT_TYPE_YEAR_MONTH: silt_year_month_write(out, (int32_t)value->integer); break;
    case SILT_TYPE_DAY_TIME: silt_day_time_write(out, value->integer); break;
    case SILT_TYPE_STRING:
    case SILT_TYPE_BINARY: silt_buffer_append(out, value->bytes.data, value->bytes.size); break;
    default: silt_buffer_text(out, "null");
    }
}

static void write_hex(silt_buffer *out, silt_bytes bytes, const char *open, const char *separator,
                      const char *close) {
    static const char digits[] = "0123456789ABCDEF";
    silt_buffer_text(out, open);
    for (size_t i = 0; i < bytes.size; i++) {
        if (i > 0) silt_buffer_text(out, separator);
        uint8_t byte = (uint8_t)bytes.data[i];
        silt_buffer_append(out, (char[]){digits[byte >> 4], digits[byte & 15]}, 2);
    }
    silt_buffer_text(out, close);
}

void silt_value_write_lossless(silt_buffer *out, const silt_type *type, const silt_value *value,
                               const silt_zone *zone) {
    switch (value->is_null ? SILT_TYPE_VOID : type->id) {
    case SILT_TYPE_TIMESTAMP: silt_timestamp_write_iso(out, value->integer, 6, zone); break;
    case SILT_TYPE_TIMESTAMP_NTZ: silt_timestamp_write_iso_ntz(out, value->integer, 6); break;
    case SILT_TYPE_BINARY: silt_base64_write(out, value->bytes); break;
    default: silt_value_write_text(out, type, value, zone);
    }
}

static bool is_not_finite(const silt_type *type, const silt_value *value) {
    return silt_type_is_floating(type) && !isfinite(value->real);
}

void silt_value_write_json(silt_buffer *out, const silt_type *type, const silt_value *value,
                           const silt_zone *zone) {
    if (!value->is_null && type->id == SILT_TYPE_STRING) {
        silt_json_write_string(out, value->bytes);
        return;
    }
    bool quoted = !value->is_null && type->id != SILT_TYPE_BOOLEAN &&
                  (!silt_type_is_numeric(type) || is_not_finite(type, value));
    if (quoted) silt_buffer_byte(out, '"');
    silt_value_write_lossless(out, type, value, zone);
    if (quoted) silt_buffer_byte(out, '"');
}

/* A decimal literal takes its precision from its digits, so it needs a cast, as NaN and null do. */
static void write_sql_cast(silt_buffer *out, const silt_type *type, const silt_value *value) {
    const char *quote = !value->is_null && silt_type_is_floating(type) ? "'" : "";
    silt_buffer_format(out, "CAST(%s", quote);
    if (value->is_null)
        silt_buffer_text(out, "NULL");
    else
        silt_value_write_text(out, type, value, NULL);
    silt_buffer_format(out, "%s AS ", quote);
    silt_type_write_sql(out, type);
    silt_buffer_byte(out, ')');
}

static void write_literal(silt_buffer *out, const silt_type *type, const silt_value *value) {
    static const char *const around[SILT_TYPE_VARIANT + 1][2] = {
        [SILT_TYPE_BYTE] = {"", "Y"},
        [SILT_TYPE_SHORT] = {"", "S"},
        [SILT_TYPE_LONG] = {"", "L"},
        [SILT_TYPE_FLOAT] = {"", "F"},
        [SILT_TYPE_DOUBLE] = {"", "D"},
        [SILT_TYPE_DATE] = {"DATE '", "'"},
        [SILT_TYPE_TIMESTAMP] = {"TIMESTAMP '", "Z'"},
        [SILT_TYPE_TIMESTAMP_NTZ] = {"TIMESTAMP_NTZ '", "'"}};
    const char *const *marks = around[type->id];
    if (marks[0]) silt_buffer_text(out, marks[0]);
    silt_value_write_text(out, type, value, NULL);
    if (marks[1]) silt_buffer_text(out, marks[1]);
}

void silt_value_write_sql(silt_buffer *out, const silt_type *type, const silt_value *value) {
    if (type->id == SILT_TYPE_VOID)
        silt_buffer_text(out, "NULL");
    else if (value->is_null || type->id == SILT_TYPE_DECIMAL || is_not_finite(type, value))
        write_sql_cast(out, type, value);
    else if (type->id == SILT_TYPE_STRING)
        silt_quote_string(out, value->bytes);
    else if (type->id == SILT_TYPE_BINARY)
        write_hex(out, value->bytes, "X'", "", "'");
    else
        write_literal(out, type, value);
}

silt_short_text silt_value_name(const silt_type *type, const silt_value *value) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    if (silt_type_is_numeric(type))
        silt_value_write_text(&text, type, value, NULL);
    else
        silt_value_write_sql(&text, type, value);
    return silt_short_text_of(silt_buffer_bytes(&text));
}

typedef enum style { AS_CAST, AS_SHOWN, AS_JSON } style;

typedef struct row_writer {
    silt_buffer *out;
    style style;
    const silt_zone *zone;
} row_writer;

static silt_status write_row(const row_writer *w, const silt_array *array, size_t row,
                             silt_error *err);

static void write_atom(const row_writer *w, const silt_type *type, const silt_value *value) {
    if (w->style == AS_JSON)
        silt_value_write_json(w->out, type, value, w->zone);
    else if (w->style == AS_SHOWN && value->is_null)
        silt_buffer_text(w->out, "NULL");
    else if (w->style == AS_SHOWN && type->id == SILT_TYPE_BINARY)
        write_hex(w->out, value->bytes, "[", " ", "]");
    else
        silt_value_write_text(w->out, type, value, w->zone);
}

static const char *separator(const row_writer *w) { return w->style == AS_JSON ? "," : ", "; }

/* JSON's keys are strings. A nested key is spelled as a cast spells it, since JSON inside JSON
 * would double its escapes at each level. */
static silt_status write_json_key(const row_writer *w, const silt_array *keys, size_t row,
                                  silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    if (silt_type_is_nested(keys->type)) {
        TRY(silt_row_write_shown(&text, keys, row, w->zone, err));
    } else {
        silt_value key = silt_array_value(keys, row);
        silt_value_write_lossless(&text, keys->type, &key, w->zone);
    }
    TRY_ALLOC(!text.failed);
    silt_json_write_string(w->out, silt_buffer_bytes(&text));
    return SILT_OK;
}

static silt_status write_entry(const row_writer *w, const silt_array *entries, size_t row,
                               silt_error *err) {
    TRY((w->style == AS_JSON ? write_json_key : write_row)(w, entries->children[0], row, err));
    silt_buffer_text(w->out, w->style == AS_JSON ? ":" : " -> ");
    return write_row(w, entries->children[1], row, err);
}

static silt_status write_list(const row_writer *w, const silt_array *list, size_t row,
                              silt_error *err) {
    bool is_map = list->type->id == SILT_TYPE_MAP;
    silt_buffer_byte(w->out, is_map ? '{' : '[');
    for (int32_t i = list->offsets[row]; i < list->offsets[row + 1]; i++) {
        if (i > list->offsets[row]) silt_buffer_text(w->out, separator(w));
        TRY((is_map ? write_entry : write_row)(w, list->children[0], (size_t)i, err));
    }
    silt_buffer_byte(w->out, is_map ? '}' : ']');
    return SILT_OK;
}

static silt_status write_struct(const row_writer *w, const silt_array *array, size_t row,
                                silt_error *err) {
    silt_buffer_byte(w->out, '{');
    for (size_t i = 0; i < array->child_count; i++) {
        if (i > 0) silt_buffer_text(w->out, separator(w));
        if (w->style == AS_JSON) {
            silt_json_write_string(w->out, silt_bytes_of(array->type->fields[i].name));
            silt_buffer_byte(w->out, ':');
        }
        TRY(write_row(w, array->children[i], row, err));
    }
    silt_buffer_byte(w->out, '}');
    return SILT_OK;
}

static silt_status write_row(const row_writer *w, const silt_array *array, size_t row,
                             silt_error *err) {
    if (silt_array_is_null(array, row)) {
        write_atom(w, array->type, &(silt_value){.is_null = true});
        return SILT_OK;
    }
    if (silt_type_is_list(array->type)) return write_list(w, array, row, err);
    if (array->type->id == SILT_TYPE_STRUCT) return write_struct(w, array, row, err);
    if (array->type->id == SILT_TYPE_VARIANT)
        return silt_variant_write_json(w->out, silt_array_bytes(array->children[0], row),
                                       silt_array_bytes(array->children[1], row), w->zone, err);
    silt_value value = silt_array_value(array, row);
    write_atom(w, array->type, &value);
    return SILT_OK;
}

silt_status silt_row_write_text(silt_buffer *out, const silt_array *array, size_t row,
                                const silt_zone *zone, silt_error *err) {
    return write_row(&(row_writer){out, AS_CAST, zone}, array, row, err);
}

silt_status silt_row_write_shown(silt_buffer *out, const silt_array *array, size_t row,
                                 const silt_zone *zone, silt_error *err) {
    return write_row(&(row_writer){out, AS_SHOWN, zone}, array, row, err);
}

silt_status silt_row_write_json(silt_buffer *out, const silt_array *array, size_t row,
                                const silt_zone *zone, silt_error *err) {
    return write_row(&(row_writer){out, AS_JSON, zone}, array, row, err);
}

silt_status silt_array_format(const silt_array *array, silt_row_writer write, const silt_zone *zone,
                              silt_array **out, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    SCOPED(silt_array_drop)
    silt_array *result = silt_array_alloc(silt_type_of(SILT_TYPE_STRING), array->length);
    TRY_ALLOC(result && silt_array_add_nulls(result, array) &&
              silt_buffer_reserve(&text, array->length));
    result->offsets[0] = 0;
    for (size_t row = 0; row < array->length; row++) {
        if (!silt_array_is_null(array, row)) TRY(write(&text, array, row, zone, err));
        if (text.size > INT32_MAX) return silt_array_too_large(err);
        result->offsets[row + 1] = (int32_t)text.size;
    }
    TRY_ALLOC(result->values = silt_buffer_detach(&text));
    *out = MOVE(result);
    return SILT_OK;
}
