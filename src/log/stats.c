#include "log/stats.h"

#include "base/datetime.h"
#include "base/decimal.h"
#include "base/number_text.h"
#include "column/cast.h"
#include "log/properties.h"

#include <math.h>

#define NO_NAN_TAG "silt.noNaN"
#define LAST_CHARACTER "\xF4\x8F\xBF\xBF"

enum { FIRST_DAY = -719162, LAST_DAY = 2932896 }; /* 0001-01-01 and 9999-12-31. */

typedef enum section { MINIMA, MAXIMA, NULL_COUNTS, SECTION_COUNT } section;
static const char *const section_names[] = {"minValues", "maxValues", "nullCount"};

static bool write_time(silt_buffer *out, silt_type_id id, int64_t value) {
    int64_t day = id == SILT_TYPE_DATE ? value : silt_floor_div(value, SILT_MICROS_PER_DAY);
    if (day < FIRST_DAY || day > LAST_DAY) return false;
    silt_buffer_byte(out, '"');
    if (id == SILT_TYPE_DATE) silt_date_write(out, value);
    if (id == SILT_TYPE_TIMESTAMP) silt_timestamp_write_iso(out, value, 3, NULL);
    if (id == SILT_TYPE_TIMESTAMP_NTZ) silt_timestamp_write_iso_ntz(out, value, 3);
    silt_buffer_byte(out, '"');
    return true;
}

bool silt_stats_write_value(silt_buffer *out, const silt_type *type, const silt_value *value) {
    if (silt_type_is_floating(type) && !isfinite(value->real)) return false;
    switch (type->id) {
    case SILT_TYPE_BOOLEAN: silt_buffer_text(out, value->integer ? "true" : "false"); return true;
    case SILT_TYPE_FLOAT: silt_float_write(out, (float)value->real); return true;
    case SILT_TYPE_DOUBLE: silt_double_write(out, value->real); return true;
    case SILT_TYPE_DECIMAL:
        silt_decimal_write(out, (silt_decimal){value->decimal, type->scale});
        return true;
    case SILT_TYPE_DATE:
    case SILT_TYPE_TIMESTAMP:
    case SILT_TYPE_TIMESTAMP_NTZ: return write_time(out, type->id, value->integer);
    case SILT_TYPE_STRING:
        if (!silt_utf8_is_valid(value->bytes)) return false;
        silt_json_write_string(out, value->bytes);
        return true;
    default: silt_buffer_integer(out, value->integer); return true;
    }
}

static size_t size_of_characters(silt_bytes text, size_t characters) {
    size_t size = 0;
    for (; size < text.size; size++)
        if ((text.data[size] & 0xC0) != 0x80 && characters-- == 0) break;
    return size;
}

/* A maximum that is cut short ends in a character above the first one that was dropped. */
static bool write_string_bound(silt_buffer *out, silt_bytes text, size_t characters, bool is_max) {
    silt_value kept = {.bytes = {text.data, size_of_characters(text, characters)}};
    silt_bytes dropped = {text.data + kept.bytes.size, text.size - kept.bytes.size};
    bool is_cut = is_max && dropped.size;
    if (is_cut && silt_bytes_compare(dropped, silt_bytes_of(LAST_CHARACTER)) >= 0) return false;
    if (!silt_stats_write_value(out, silt_type_of(SILT_TYPE_STRING), &kept)) return false;
    if (is_cut && !out->failed) {
        out->size--;
        silt_buffer_text(out,
                         (unsigned char)dropped.data[0] < 0x7F ? "\x7F\"" : LAST_CHARACTER "\"");
    }
    return true;
}

static bool write_entry(silt_buffer *out, section part, const silt_type *type,
                        const silt_bounds *bounds, size_t characters) {
    if (part == NULL_COUNTS) {
        if (bounds->null_count >= 0) silt_buffer_integer(out, bounds->null_count);
        return bounds->null_count >= 0;
    }
    bool is_max = part == MAXIMA;
    if (!silt_stats_has_bounds(type) || !(is_max ? bounds->has_max : bounds->has_min)) return false;
    /* Spark sorts NaN above every number, so it would skip a file for its finite maximum. */
    if (is_max && silt_type_is_floating(type) && bounds->may_hold_nan) return false;
    const silt_value *value = is_max ? &bounds->max : &bounds->min;
    return type->id == SILT_TYPE_STRING ? write_string_bound(out, value->bytes, characters, is_max)
                                        : silt_stats_write_value(out, type, value);
}

/* Closes the objects around `from` that do not hold `to`, opens those that do, and writes its key.
 */
static void move_to(silt_buffer *out, const silt_type *schema, silt_field_path from,
                    silt_field_path to) {
    size_t shared = 0;
    while (shared + 1 < MIN(from.depth, to.depth) && from.steps[shared] == to.steps[shared])
        shared++;
    if (from.depth) silt_buffer_fill(out, '}', from.depth - 1 - shared);
    for (size_t depth = shared + 1; depth <= to.depth; depth++) {
        const silt_field *field = silt_field_at(schema, (silt_field_path){to.steps, depth});
        silt_json_write_key(out, silt_field_physical_name(field));
        if (depth < to.depth) silt_buffer_byte(out, '{');
    }
}

static void write_section(silt_buffer *out, section part, const silt_metadata *metadata,
                          const silt_field_path *columns, const silt_bounds *bounds, size_t count) {
    int64_t characters = silt_property_integer(metadata, "delta.dataSkippingStringPrefixLength");
    silt_field_path last = {0};
    silt_json_put_object(out, section_names[part]);
    for (size_t i = 0; i < count; i++) {
        const silt_type *type = silt_field_at(metadata->schema, columns[i])->type;
        size_t start = out->size;
        move_to(out, metadata->schema, last, columns[i]);
        if (write_entry(out, part, type, &bounds[i], (size_t)characters))
            last = columns[i];
        else
            out->size = start;
    }
    silt_buffer_fill(out, '}', MAX(last.depth, 1));
}

static silt_status add_tag(silt_file_action *action, silt_arena *arena, silt_error *err) {
    silt_property *tags = ARENA_NEW(arena, silt_property, action->tags.count + 1);
    TRY_ALLOC(tags);
    for (size_t i = 0; i < action->tags.count; i++) tags[i] = action->tags.items[i];
    tags[action->tags.count++] = (silt_property){NO_NAN_TAG, "true"};
    action->tags.items = tags;
    return SILT_OK;
}

silt_status silt_stats_write(const silt_metadata *metadata, const silt_field_path *columns,
                             const silt_bounds *bounds, size_t count, int64_t row_count,
                             silt_arena *arena, silt_file_action *action, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_buffer_byte(&text, '{');
    silt_json_put_integer(&text, "numRecords", row_count);
    for (section part = 0; part < SECTION_COUNT && count; part++)
        write_section(&text, part, metadata, columns, bounds, count);
    silt_buffer_byte(&text, '}');
    action->stats = (silt_bytes){silt_buffer_copy(&text, arena), text.size};
    TRY_ALLOC(action->stats.data);

    bool has_floats = false;
    for (size_t i = 0; i < count; i++) {
        if (!silt_type_is_floating(silt_field_at(metadata->schema, columns[i])->type)) continue;
        if (bounds[i].may_hold_nan) return SILT_OK;
        has_floats = true;
    }
    return has_floats ? add_tag(action, arena, err) : SILT_OK;
}

/* One of a file's three objects. Columns are mostly asked for in the order that they were logged
 * in, so each search starts where the last one ended. */
typedef struct section_reader {
    const silt_json *first, *last_found;
} section_reader;

static const silt_json *find_entry(section_reader *reader, const silt_type *schema,
                                   silt_field_path path) {
    const silt_field *field = &schema->fields[path.steps[0]];
    silt_bytes name = silt_bytes_of(silt_field_physical_name(field));
    const silt_json *entry = reader->last_found;
    if (!entry) return NULL;
    while (!silt_bytes_equal(entry->key, name)) {
        entry = entry->next ? entry->next : reader->first;
        if (entry == reader->last_found) return NULL;
    }
    reader->last_found = entry;
    for (size_t depth = 1; depth < path.depth; depth++) {
        field = &field->type->fields[path.steps[depth]];
        entry = silt_json_get(entry, silt_field_physical_name(field));
    }
    return entry;
}

static bool read_bound(const silt_json *json, const silt_field *field, silt_value *out) {
    const silt_type *type = field->type;
    silt_bytes text = silt_json_scalar_text(json);
    if (!text.data || !(silt_stats_has_bounds(type) || type->id == SILT_TYPE_BOOLEAN)) return false;
    if (silt_type_is_integer(type)) return silt_json_integer(json, &out->integer);
    if (!silt_type_is_numeric(type) && type->id != SILT_TYPE_BOOLEAN &&
        json->kind != SILT_JSON_STRING)
        return false;
    /* The text of a float is not that of the double to which it was widened. */
    if (type->id == SILT_TYPE_DOUBLE && silt_json_get(field->metadata, "delta.typeChanges"))
        return false;
    return silt_value_parse(type, text, NULL, out);
}

static void read_bounds(section_reader *sections, const silt_file_action *action,
                        const silt_type *schema, silt_field_path column, silt_arena *scratch,
                        silt_bounds *out) {
    const silt_field *field = silt_field_at(schema, column);
    out->has_min = read_bound(find_entry(&sections[MINIMA], schema, column), field, &out->min);
    out->has_max = read_bound(find_entry(&sections[MAXIMA], schema, column), field, &out->max);
    int64_t nulls;
    /* Once rows are deleted, a count says only whether none or all of them are null. */
    if (silt_json_integer(find_entry(&sections[NULL_COUNTS], schema, column), &nulls) &&
        nulls >= 0 && (!action->vector || nulls == 0 || nulls == out->row_count))
        out->null_count = nulls;
    /* The tag vouches only for the floats that were logged with it. */
    bool is_free_of_nan = silt_type_is_floating(field->type) && out->has_max &&
                          !isnan(out->max.real) && silt_properties_get(action->tags, NO_NAN_TAG);
    out->may_hold_nan = silt_type_is_floating(field->type) && !is_free_of_nan;
    silt_bounds_trust(out, field->type, SILT_BOUNDS_FROM_LOG, is_free_of_nan, scratch);
}

/* Gives NULL for statistics that are missing or unreadable. */
static silt_status parse_stats(silt_bytes text, const silt_type *schema,
                               const silt_field_path *columns, size_t count, silt_arena *scratch,
                               const silt_json **out, silt_error *err) {
    silt_bytes keys[8];
    bool is_few = count <= COUNT_OF(keys);
    for (size_t i = 0; is_few && i < count; i++)
        keys[i] = silt_bytes_of(silt_field_physical_name(&schema->fields[columns[i].steps[0]]));
    *out = NULL;
    if (text.size && silt_json_parse_inner_keys(text, is_few ? keys : NULL, count, scratch, out,
                                                NULL) == SILT_NO_MEMORY)
        return silt_no_memory(err);
    return SILT_OK;
}

silt_status silt_stats_read(const silt_file_action *action, const silt_type *schema,
                            const silt_field_path *columns, size_t count, silt_arena *scratch,
                            silt_bounds *bounds, int64_t *row_count, silt_error *err) {
    const silt_json *stats;
    TRY(parse_stats(action->stats, schema, columns, count, scratch, &stats, err));
    if (!silt_json_integer(silt_json_get(stats, "numRecords"), row_count) || *row_count < 0)
        *row_count = -1;
    section_reader sections[SECTION_COUNT];
    for (section part = 0; part < SECTION_COUNT; part++) {
        const silt_json *first = silt_json_members(silt_json_get(stats, section_names[part]));
        sections[part] = (section_reader){first, first};
    }
    for (size_t i = 0; i < count; i++) {
        bounds[i] = SILT_BOUNDS_UNKNOWN;
        bounds[i].row_count = *row_count;
        read_bounds(sections, action, schema, columns[i], scratch, &bounds[i]);
    }
    return SILT_OK;
}

/* Beside a vector, "all null" is told by the physical number of rows. */
static void write_wide_counts(silt_buffer *out, const silt_json *member, int64_t all_null,
                              int64_t row_count) {
    int64_t count;
    silt_json_write_comma(out);
    silt_json_write_string(out, member->key);
    silt_buffer_byte(out, ':');
    if (member->kind == SILT_JSON_OBJECT) {
        silt_buffer_byte(out, '{');
        for (const silt_json *item = member->first; item; item = item->next)
            write_wide_counts(out, item, all_null, row_count);
        silt_buffer_byte(out, '}');
    } else if (silt_json_integer(member, &count) && count == all_null) {
        silt_buffer_integer(out, row_count);
    } else {
        silt_json_write(out, member);
    }
}

silt_status silt_stats_widen(silt_file_action *action, int64_t row_count, silt_arena *arena,
                             silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    const silt_json *stats = NULL;
    TRY_ALLOC(!action->stats.size ||
              silt_json_parse(action->stats, arena, &stats, NULL) != SILT_NO_MEMORY);
    bool counts_live_rows =
        action->vector && silt_json_is_true(silt_json_get(stats, "tightBounds"));
    int64_t all_null = row_count - (counts_live_rows ? action->vector->cardinality : 0);
    silt_buffer_byte(&text, '{');
    silt_json_put_integer(&text, "numRecords", row_count);
    for (const silt_json *member = silt_json_members(stats); member; member = member->next) {
        if (silt_bytes_is(member->key, section_names[NULL_COUNTS]))
            write_wide_counts(&text, member, all_null, row_count);
        else if (!silt_bytes_is(member->key, "numRecords") &&
                 !silt_bytes_is(member->key, "tightBounds"))
            silt_json_write_member(&text, member);
    }
    silt_json_put_boolean(&text, "tightBounds", false);
    silt_buffer_byte(&text, '}');
    action->stats = (silt_bytes){silt_buffer_copy(&text, arena), text.size};
    TRY_ALLOC(action->stats.data);
    return SILT_OK;
}
