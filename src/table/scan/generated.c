/* Each partition's values become bounds on their source column, and the scan's own reasoning from
 * bounds does the rest. The log does not say in which time zone a writer computed a date, so what
 * passed through a zone is widened by a day: more than any offset, and as much as a clock has
 * ever skipped. */
#include "table/scan/generated.h"

#include "expr/clock.h"
#include "log/partition_value.h"
#include "table/define/stored.h"

typedef enum form {
    YEAR, /* These four only count together, from the year down. */
    MONTH,
    DAY,
    HOUR,
    FORMATTED, /* Some of the same four, as in `2024-03-01-10`. */
    TRUNCATED, /* The start of a span of time. */
    PREFIX,
    SUBSTRING,
    COPY
} form;
enum { CALENDAR_PARTS = HOUR + 1 };

typedef struct derivation {
    size_t partition, source; /* The latter among the columns of the skip rule. */
    form form;
    bool is_zoned;
    size_t part_count;       /* FORMATTED */
    int64_t span;            /* TRUNCATED: at least its length, in microseconds. */
    const silt_expr *wanted; /* SUBSTRING: its value for the one text that the scan looks for. */
} derivation;

/* Recognising expressions */

static bool is_path(const silt_expr *expr, silt_field_path path) {
    for (; path.depth > 1; expr = expr->arguments[0])
        if (expr->kind != SILT_EXPR_FIELD || expr->position != path.steps[--path.depth])
            return false;
    return expr->kind == SILT_EXPR_COLUMN && expr->position == path.steps[0];
}

static bool is_time_source(const silt_expr *expr, const silt_skip_column *source,
                           derivation *found) {
    found->is_zoned =
        expr->type->id == SILT_TYPE_TIMESTAMP || source->type->id == SILT_TYPE_TIMESTAMP;
    if (!silt_type_is_datetime(expr->type) || !silt_type_is_datetime(source->type)) return false;
    return is_path(expr->kind == SILT_EXPR_CAST ? expr->arguments[0] : expr, source->path);
}

static size_t count_pattern_parts(const silt_expr *pattern) {
    static const char *const patterns[] = {"yyyy", "yyyy-MM", "yyyy-MM-dd", "yyyy-MM-dd-HH"};
    for (size_t i = 0; silt_expr_is_text(pattern) && i < COUNT_OF(patterns); i++)
        if (silt_bytes_equal(pattern->value.bytes, silt_bytes_of(patterns[i]))) return i + 1;
    return 0;
}

static int64_t span_of(const silt_expr *name) {
    const silt_time_unit *unit =
        silt_expr_is_text(name) ? silt_truncation_unit(name->value.bytes) : NULL;
    return unit ? unit->months * 31 * SILT_MICROS_PER_DAY + unit->micros : 0;
}

static bool recognise_time(const silt_expr *expr, const silt_skip_column *source,
                           derivation *found) {
    static const char *const parts[] = {"year", "month", "day", "hour"};
    found->form = TRUNCATED;
    found->span = expr->type->id == SILT_TYPE_DATE ? SILT_MICROS_PER_DAY : 1;
    if (expr->kind != SILT_EXPR_CALL) return is_time_source(expr, source, found);
    const silt_expr *const *arguments = expr->arguments;
    if (silt_expr_calls(expr, "trunc"))
        return (found->span = span_of(arguments[1])) && is_time_source(arguments[0], source, found);
    if (silt_expr_calls(expr, "date_trunc"))
        return (found->span = span_of(arguments[0])) && is_time_source(arguments[1], source, found);
    if (silt_expr_calls(expr, "date_format")) {
        found->form = FORMATTED;
        return (found->part_count = count_pattern_parts(arguments[1])) &&
               is_time_source(arguments[0], source, found);
    }
    ptrdiff_t part = silt_expr_calls(expr, "dayofmonth")
                         ? DAY
                         : silt_names_find((silt_names){parts, CALENDAR_PARTS}, expr->name);
    found->form = (form)part;
    return part >= 0 && is_time_source(arguments[0], source, found);
}

static bool recognise_substring(const silt_expr *expr, const silt_skip_column *source,
                                silt_arena *arena, derivation *found) {
    if (!(silt_expr_calls(expr, "substring") || silt_expr_calls(expr, "substr")) ||
        expr->argument_count != 3 || source->type->id != SILT_TYPE_STRING ||
        !is_path(expr->arguments[0], source->path) || !silt_expr_has_value(expr->arguments[1]))
        return false;
    int64_t start = expr->arguments[1]->value.integer;
    found->form = start == 0 || start == 1 ? PREFIX : SUBSTRING;
    if (found->form == PREFIX) return true;
    if (source->value_count != 1) return false;
    const silt_expr *arguments[] = {silt_expr_string(arena, source->values[0].bytes),
                                    expr->arguments[1], expr->arguments[2]};
    return silt_bind_call(&(silt_binding){arena, &(silt_scope){0}}, expr->name, arguments, 3,
                          &found->wanted, NULL) == SILT_OK &&
           silt_expr_is_text(found->wanted);
}

static bool recognise(const silt_expr *expr, const silt_skip_column *source, silt_arena *arena,
                      derivation *found) {
    if (silt_type_is_datetime(source->type)) return recognise_time(expr, source, found);
    found->form = COPY;
    return is_path(expr, source->path) ? !silt_type_is_floating(source->type)
                                       : recognise_substring(expr, source, arena, found);
}

/* An expression that silt cannot evaluate prunes nothing, and does not stand in a reader's way. */
static silt_status find_derivations(const silt_scan_spec *spec, silt_arena *arena, derivation **out,
                                    size_t *count, silt_error *err) {
    const silt_metadata *metadata = spec->metadata;
    TRY_ALLOC(*out = ARENA_NEW(arena, derivation, metadata->partition_count));
    for (size_t i = 0; i < metadata->partition_count; i++) {
        const silt_field *field = silt_partition_field(metadata, i);
        silt_stored stored = silt_stored_of_field(field, SILT_STORED_GENERATION);
        if (!stored.text) continue;
        const silt_expr *expr;
        silt_status status = silt_stored_bind(&stored, metadata->schema, NULL, arena, &expr, NULL);
        TRY_ALLOC(status != SILT_NO_MEMORY);
        for (size_t source = 0; status == SILT_OK && source < spec->skip.column_count; source++) {
            derivation found = {i, source};
            if (!recognise(expr, &spec->skip.columns[source], arena, &found)) continue;
            (*out)[(*count)++] = found;
            break;
        }
    }
    return SILT_OK;
}

/* From values to bounds */

typedef struct calendar {
    int64_t parts[CALENDAR_PARTS];
    bool has[CALENDAR_PARTS], is_zoned;
} calendar;

/* Narrows the bounds of a date or timestamp to the microseconds from `start` up to `end`. */
static void narrow(silt_bounds *bounds, const silt_type *type, silt_int128 start, silt_int128 end,
                   int64_t slack) {
    if (start - slack < INT64_MIN || end + slack > INT64_MAX) return;
    int64_t unit = type->id == SILT_TYPE_DATE ? SILT_MICROS_PER_DAY : 1;
    int64_t min = silt_floor_div((int64_t)(start - slack), unit);
    int64_t max = silt_floor_div((int64_t)(end + slack - 1), unit);
    bounds->min.integer = bounds->has_min ? MAX(min, bounds->min.integer) : min;
    bounds->max.integer = bounds->has_max ? MIN(max, bounds->max.integer) : max;
    bounds->has_min = bounds->has_max = true;
}

static void narrow_to_calendar(silt_bounds *bounds, const silt_type *type, const calendar *known) {
    size_t count = 0;
    while (count < CALENDAR_PARTS && known->has[count]) count++;
    const int64_t *parts = known->parts;
    silt_civil date = {parts[YEAR], count > MONTH ? (int)parts[MONTH] : 1,
                       count > DAY ? (int)parts[DAY] : 1};
    if (count == 0 || !silt_civil_is_valid(date)) return;
    int64_t first_day = silt_days_from_civil(date);
    int64_t end_day =
        count > DAY ? first_day + 1 : silt_add_months(first_day, count > MONTH ? 1 : 12);
    silt_int128 start = (silt_int128)first_day * SILT_MICROS_PER_DAY;
    silt_int128 end = (silt_int128)end_day * SILT_MICROS_PER_DAY;
    if (count > HOUR) {
        start += (silt_int128)parts[HOUR] * SILT_MICROS_PER_HOUR;
        end = start + SILT_MICROS_PER_HOUR;
    }
    narrow(bounds, type, start, end, known->is_zoned ? SILT_MICROS_PER_DAY : 0);
}

/* Knows nothing unless the text is just `count` parts, with a year of four digits. */
static calendar read_formatted(silt_bytes text, size_t count) {
    calendar known = {.is_zoned = true};
    if (text.size != 1 + 3 * count) return known;
    for (size_t at = 0, part = 0; at < text.size; at++) {
        char letter = text.data[at];
        bool is_between = at >= 4 && at % 3 == 1;
        if (is_between ? letter != '-' : letter < '0' || letter > '9') return (calendar){0};
        part += is_between;
        if (!is_between) known.parts[part] = known.parts[part] * 10 + (letter - '0');
        known.has[part] = true;
    }
    return known;
}

static void narrow_to_span(silt_bounds *bounds, const silt_type *type, const derivation *from,
                           const silt_field *field, silt_bytes text, int64_t value) {
    silt_int128 start =
        (silt_int128)value * (field->type->id == SILT_TYPE_DATE ? SILT_MICROS_PER_DAY : 1);
    /* An instant may have been logged on its writer's clock, and a day may be longer than most. */
    bool is_instant = field->type->id == SILT_TYPE_TIMESTAMP;
    int margin = from->is_zoned + is_instant + (is_instant && text.data[text.size - 1] != 'Z');
    narrow(bounds, type, start, start + from->span, margin * SILT_MICROS_PER_DAY);
}

static bool bound_by_prefix(silt_bounds *bounds, silt_bytes prefix, silt_arena *arena) {
    char *end = silt_arena_copy(arena, prefix.data, prefix.size);
    if (!end) return false;
    end[prefix.size] = (char)0xFF; /* Above every byte of UTF-8. */
    bounds->min.bytes = prefix;
    bounds->max.bytes = (silt_bytes){end, prefix.size + 1};
    return bounds->has_min = bounds->has_max = true;
}

/* What one partition says of the skip rule's columns. */
typedef struct evidence {
    silt_bounds *bounds;
    calendar *calendars;
    bool rules_out;
} evidence;

static silt_status weigh(const silt_scan_spec *spec, const derivation *from, silt_bytes text,
                         silt_arena *arena, evidence *known, silt_error *err) {
    const silt_field *field =
        &spec->source->fields[spec->metadata->partition_columns[from->partition]];
    const silt_type *type = spec->skip.columns[from->source].type;
    silt_bounds *bounds = &known->bounds[from->source];
    calendar *date = &known->calendars[from->source];
    silt_value value;
    TRY(silt_partition_value_read(field, text, NULL, &value, err));
    if (value.is_null) return SILT_OK; /* It may stand for an empty string, or a failed cast. */
    bounds->null_count = 0;
    calendar formatted;
    switch (from->form) {
    case FORMATTED:
        formatted = read_formatted(value.bytes, from->part_count);
        narrow_to_calendar(bounds, type, &formatted);
        break;
    case TRUNCATED: narrow_to_span(bounds, type, from, field, text, value.integer); break;
    case PREFIX: TRY_ALLOC(bound_by_prefix(bounds, value.bytes, arena)); break;
    case SUBSTRING:
        known->rules_out |= !silt_bytes_equal(value.bytes, from->wanted->value.bytes);
        break;
    case COPY: *bounds = (silt_bounds){true, true, value, value, .row_count = -1}; break;
    default:
        date->parts[from->form] = value.integer;
        date->has[from->form] = true;
        date->is_zoned |= from->is_zoned;
    }
    return SILT_OK;
}

static silt_status may_match(const silt_scan_spec *spec, const derivation *derivations,
                             size_t count, const silt_bytes *values, silt_arena *scratch, bool *out,
                             silt_error *err) {
    const silt_skip_rule *rule = &spec->skip;
    silt_arena_reset(scratch);
    evidence known = {ARENA_NEW(scratch, silt_bounds, rule->column_count),
                      ARENA_NEW(scratch, calendar, rule->column_count)};
    TRY_ALLOC(known.bounds && known.calendars);
    for (size_t i = 0; i < rule->column_count; i++) {
        known.bounds[i] = SILT_BOUNDS_UNKNOWN;
        known.bounds[i].may_hold_nan = silt_type_is_floating(rule->columns[i].type);
    }
    for (size_t i = 0; i < count; i++)
        TRY(weigh(spec, &derivations[i], values[derivations[i].partition], scratch, &known, err));
    for (size_t i = 0; i < rule->column_count; i++)
        narrow_to_calendar(&known.bounds[i], rule->columns[i].type, &known.calendars[i]);
    *out = !known.rules_out && silt_skip_rule_may_match(rule, known.bounds);
    return SILT_OK;
}

silt_status silt_prune_generated(const silt_scan_spec *spec, const silt_bytes *const *values,
                                 size_t count, uint8_t *keep, silt_error *err) {
    if (spec->skip.column_count == 0) return SILT_OK;
    SCOPED(silt_arena_release) silt_arena arena = {0};
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    derivation *derivations;
    size_t derivation_count = 0;
    TRY(find_derivations(spec, &arena, &derivations, &derivation_count, err));
    for (size_t i = 0; derivation_count > 0 && i < count; i++) {
        if (!silt_bit_get(keep, i)) continue;
        bool is_kept;
        TRY(may_match(spec, derivations, derivation_count, values[i], &scratch, &is_kept, err));
        if (!is_kept) silt_bit_clear(keep, i);
    }
    return SILT_OK;
}
