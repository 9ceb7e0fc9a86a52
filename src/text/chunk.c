#include "text/chunk.h"
#include "base/number_text.h"
#include "text/csv.h"
#include "text/fill.h"

#include <utf8proc.h>

typedef struct reading {
    silt_text_chunk *chunk;
    const char *fault; /* Where the row being read starts. */
    silt_builder rows;
    silt_filler filler;
    silt_buffer unquoted;
    size_t *columns; /* For each field of a CSV row, its position in the schema. */
} reading;

static void release_reading(reading *at) {
    silt_builder_release(&at->rows);
    silt_filler_release(&at->filler);
    silt_buffer_release(&at->unquoted);
}

void silt_text_chunk_release(silt_text_chunk *chunk) {
    silt_buffer_release(&chunk->text);
    silt_arena_release(&chunk->arena);
    silt_array_drop(&chunk->batch);
}

silt_status silt_text_check_encoding(silt_bytes text, size_t *lines, silt_error *err) {
    if (silt_utf8_is_valid(text)) return SILT_OK;
    size_t good = 0;
    utf8proc_int32_t character;
    for (utf8proc_ssize_t size;
         (size = utf8proc_iterate((const uint8_t *)text.data + good,
                                  (utf8proc_ssize_t)(text.size - good), &character)) > 0;)
        good += (size_t)size;
    *lines = silt_count_lines((silt_bytes){text.data, good});
    return silt_fail_as(err, SILT_BAD_VALUE, "MALFORMED_CHARACTER_CODING",
                        "the text is not in the expected encoding; name the right one with "
                        "--encoding (in SQL, the option encoding), such as windows-1252 or UTF-16");
}

static bool is_null_field(const silt_csv_field *field, const char *null_text) {
    return !field->is_quoted &&
           (field->text.size == 0 ||
            (null_text && silt_bytes_is(silt_bytes_trim(field->text), null_text)));
}

static void survey_record(reading *at, const silt_csv_field *fields) {
    silt_text_chunk *chunk = at->chunk;
    for (size_t i = 0; i < chunk->survey.field_count; i++)
        if (!is_null_field(&fields[i], chunk->plan->options.null_text))
            silt_evidence_add(&chunk->survey.fields[i].evidence, silt_bytes_trim(fields[i].text),
                              chunk->layout->dialect.separator == ';');
}

static silt_status append_record(reading *at, const silt_csv_field *fields, silt_error *err) {
    const silt_text_chunk *chunk = at->chunk;
    size_t count = chunk->layout->names.count;
    for (size_t i = 0; i < count; i++) {
        silt_bytes text = {0};
        if (!is_null_field(&fields[i], chunk->plan->options.null_text))
            text = silt_csv_is_verbatim(&fields[i]) ? fields[i].text
                                                    : silt_csv_value(&fields[i], &at->unquoted);
        TRY(silt_fill_text(&at->filler, &at->rows, at->columns[i], text, err));
    }
    if (count < at->rows.child_count) return silt_fill_missing(&at->rows, err);
    silt_builder_close(&at->rows);
    return SILT_OK;
}

static silt_status match_fields(reading *at, silt_error *err) {
    silt_text_chunk *chunk = at->chunk;
    silt_names names = chunk->layout->names;
    TRY_ALLOC(at->columns = ARENA_NEW(&chunk->arena, size_t, names.count));
    TRY_ALLOC(chunk->survey.fields = ARENA_NEW(&chunk->arena, silt_text_column, names.count));
    chunk->survey.field_count = names.count;
    for (size_t i = 0; i < names.count; i++) {
        chunk->survey.fields[i].name = names.items[i];
        if (!chunk->plan->schema) continue;
        ptrdiff_t found = silt_type_find(chunk->plan->schema, names.items[i], i);
        if (found < 0)
            return silt_fail(err, SILT_IO, "the header changed while it was read; try again");
        at->columns[i] = (size_t)found;
    }
    return SILT_OK;
}

static silt_status read_csv(reading *at, silt_bytes text, silt_error *err) {
    const silt_csv_layout *layout = at->chunk->layout;
    SCOPED(silt_csv_cursor_release)
    silt_csv_cursor cursor = {text.data, text.data + text.size, layout->dialect};
    TRY(match_fields(at, err));
    const silt_csv_field *fields;
    for (size_t count; at->fault = cursor.next, silt_csv_next(&cursor, &fields, &count);) {
        if (cursor.fault)
            return silt_fail_as(
                err, SILT_BAD_VALUE, "MALFORMED_RECORD_IN_PARSING",
                "%s; put a field that holds a quote in quotes, and double that quote",
                cursor.fault);
        size_t width = silt_csv_width(fields, count), expected = layout->names.count;
        if (width == 0) continue;
        if (count < expected || width > expected)
            return silt_fail_as(
                err, SILT_BAD_VALUE, "MALFORMED_RECORD_IN_PARSING",
                "the row that starts with '%.*s' has %zu field%s, not %zu; mend it, "
                "or check --delimiter and --skip-rows",
                BYTES_ARGS(silt_utf8_prefix(fields->text, 40)), count, count == 1 ? "" : "s",
                expected);
        if (at->rows.type)
            TRY(append_record(at, fields, err));
        else
            survey_record(at, fields);
    }
    TRY_ALLOC(!cursor.fields.failed && !at->unquoted.failed);
    return SILT_OK;
}

static silt_status read_json_line(reading *at, silt_bytes line, silt_error *err) {
    silt_text_chunk *chunk = at->chunk;
    const silt_json *object;
    silt_error caught;
    silt_arena_reset(&at->filler.json);
    silt_status status = silt_json_parse(line, &at->filler.json, &object, &caught);
    if (status != SILT_OK && status != SILT_CORRUPT) return silt_error_forward(&caught, err);
    if (status != SILT_OK || object->kind != SILT_JSON_OBJECT)
        return silt_fail_as(err, SILT_BAD_VALUE, "MALFORMED_RECORD_IN_PARSING",
                            "'%.*s' is not one whole JSON object; each line needs one, and `jq -c "
                            "'.[]'` makes such lines of an array",
                            BYTES_ARGS(silt_utf8_prefix(line, 40)));
    if (chunk->plan->schema) return silt_fill_row(&at->filler, &at->rows, object, err);
    return silt_text_column_add_json(&chunk->survey, object, chunk->plan->declared, &chunk->arena,
                                     err);
}

static silt_status read_json(reading *at, silt_bytes text, silt_error *err) {
    for (const char *end = text.data + text.size, *stop; at->fault < end; at->fault = stop + 1) {
        stop = memchr(at->fault, '\n', (size_t)(end - at->fault));
        if (!stop) stop = end;
        silt_bytes line = silt_bytes_trim((silt_bytes){at->fault, (size_t)(stop - at->fault)});
        if (line.size > 0) TRY(read_json_line(at, line, err));
    }
    return SILT_OK;
}

silt_status silt_text_chunk_read(silt_text_chunk *chunk, silt_error *err) {
    const silt_text_plan *plan = chunk->plan;
    silt_bytes text = silt_buffer_bytes(&chunk->text);
    TRY(silt_text_check_encoding(text, &chunk->line_count, err));
    SCOPED(release_reading)
    reading at = {chunk, text.data, .filler = {plan->spellings, plan->is_guess}};
    if (plan->schema) TRY(silt_builder_init(&at.rows, plan->schema, err));
    silt_status status = chunk->layout ? read_csv(&at, text, err) : read_json(&at, text, err);
    if (status != SILT_OK) text.size = (size_t)(at.fault - text.data);
    chunk->line_count = silt_count_lines(text);
    silt_buffer_release(&chunk->text);
    TRY(status);
    TRY_ALLOC(!at.filler.scratch.failed);
    return plan->schema ? silt_builder_finish(&at.rows, &chunk->batch, err) : SILT_OK;
}
