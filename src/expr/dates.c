/* The parts of dates and timestamps, and the functions that make and truncate them. */
#include "expr/clock.h"

#include "base/decimal.h"

#include <math.h>
#include <strings.h>

/* Parts */

enum { YEAR, QUARTER, MONTH, WEEK, DAY, DAY_OF_YEAR, WEEKDAY, DAY_OF_WEEK, YEAR_OF_WEEK };

static int64_t part_of_date(int64_t days, int part) {
    int64_t thursday = days - silt_weekday(days) + 3; /* A week belongs to the year of this day. */
    switch (part) {
    case YEAR: return silt_civil_from_days(days).year;
    case QUARTER: return (silt_civil_from_days(days).month + 2) / 3;
    case MONTH: return silt_civil_from_days(days).month;
    case WEEK: return (silt_day_of_year(thursday) + 6) / 7;
    case DAY: return silt_civil_from_days(days).day;
    case DAY_OF_YEAR: return silt_day_of_year(days);
    case WEEKDAY: return silt_weekday(days);
    case DAY_OF_WEEK: return silt_weekday(days + 1) + 1;
    default: return silt_civil_from_days(thursday).year;
    }
}

/* Rows usually span few days, so each day is worked out once. */
static silt_status date_parts(const silt_call *call, silt_array **out, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *result = silt_array_alloc(call->node->type, call->length);
    SCOPED(silt_malloc_drop) int32_t *table = NULL;
    TRY_ALLOC(result);
    const int32_t *days = call->in[0]->values;
    int32_t *parts = result->values, first = days[0], last = days[0];
    int part = call->node->function->variant;
    for (size_t i = 0; i < call->length; i++) {
        first = MIN(first, days[i]);
        last = MAX(last, days[i]);
    }
    size_t span = (size_t)((int64_t)last - first + 1);
    if (span < call->length) TRY_ALLOC(table = malloc(span * sizeof *table));
    for (size_t i = 0; table && i < span; i++)
        table[i] = (int32_t)part_of_date(first + (int64_t)i, part);
    for (size_t i = 0; i < call->length; i++)
        parts[i] = table ? table[days[i] - first] : (int32_t)part_of_date(days[i], part);
    return silt_call_finish(call, &result, out, err);
}

/* The variant is the unit in seconds. */
static silt_status time_part(silt_row *row) {
    row->out.integer = silt_row_clock(row, 0).time / SILT_MICROS_PER_SECOND / row->variant % 60;
    return SILT_OK;
}

static silt_status exact_seconds(silt_row *row) {
    bool is_interval = silt_type_is_interval(silt_row_type(row, 0));
    row->out.decimal =
        (is_interval ? row->in[0].integer : silt_row_clock(row, 0).time) % SILT_MICROS_PER_MINUTE;
    return SILT_OK;
}

static const struct extract_field {
    const char *names;
    const char *of_time;
    silt_type_id interval; /* Its part is value / unit % limit. */
    int64_t unit, limit;
} extract_fields[] = {
    {"YEAR Y YEARS YR YRS", "year(a)", SILT_TYPE_YEAR_MONTH, 12, INT64_MAX},
    {"QUARTER QTR", "quarter(a)"},
    {"MONTH MON MONS MONTHS", "month(a)", SILT_TYPE_YEAR_MONTH, 1, 12},
    {"WEEK W WEEKS", "weekofyear(a)"},
    {"YEAROFWEEK", "`year of week`(a)"},
    {"DAY D DAYS", "day(a)", SILT_TYPE_DAY_TIME, SILT_MICROS_PER_DAY, INT64_MAX},
    {"DAYOFWEEK DOW", "dayofweek(a)"},
    {"DAYOFWEEK_ISO DOW_ISO", "weekday(a) + 1"},
    {"DOY", "dayofyear(a)"},
    {"HOUR H HOURS HR HRS", "hour(a)", SILT_TYPE_DAY_TIME, SILT_MICROS_PER_HOUR, 24},
    {"MINUTE M MIN MINS MINUTES", "minute(a)", SILT_TYPE_DAY_TIME, SILT_MICROS_PER_MINUTE, 60},
    {"SECOND S SEC SECONDS SECS", NULL, SILT_TYPE_DAY_TIME}};

static silt_status interval_part(silt_row *row) {
    const struct extract_field *field = row->node->prepared;
    row->out.integer = row->in[0].integer / field->unit % field->limit;
    return SILT_OK;
}

static bool is_one_of(silt_bytes name, const char *names) {
    for (size_t size; *names; names += size + (names[size] == ' ')) {
        size = strcspn(names, " ");
        if (size == name.size && strncasecmp(names, name.data, size) == 0) return true;
    }
    return false;
}

/* The field is left as a last argument, which tells one such call from another. */
static silt_status bind_extract(silt_binding *call, silt_error *err) {
    static const silt_function seconds = {"extract", NULL, exact_seconds, 0, SILT_TOTAL};
    static const silt_function of_interval = {"extract", NULL, interval_part, 0, SILT_TOTAL};
    TRY(silt_bind_constant(call, 0, err));
    const silt_expr *name = call->arguments[0], *source = call->arguments[1];
    const struct extract_field *field = extract_fields, *end = field + COUNT_OF(extract_fields);
    while (field < end && !(silt_expr_is_text(name) && is_one_of(name->value.bytes, field->names)))
        field++;
    bool is_interval = silt_type_is_interval(source->type);
    if (field == end || (is_interval && field->interval != source->type->id))
        return silt_fail_as(err, SILT_INVALID, "INVALID_EXTRACT_FIELD",
                            "a value of type %s has no field %s; use one such as YEAR, DAY or HOUR",
                            silt_type_name(source->type).text, silt_expr_describe(name).text);
    call->arguments[0] = source;
    call->arguments[1] = name;
    if (!is_interval && field->of_time) return silt_bind_meaning(call, field->of_time, err);
    call->prepared = field;
    call->function = field->of_time ? &of_interval : &seconds;
    call->type = !field->of_time
                     ? silt_decimal_type(8, 6)
                     : silt_type_of(field->limit > 60 ? SILT_TYPE_INTEGER : SILT_TYPE_BYTE);
    return is_interval ? SILT_OK : silt_bind_letter(call, 0, 't', err);
}

/* Truncating */

const silt_time_unit *silt_truncation_unit(silt_bytes name) {
    static const char *const short_names[][2] = {
        {"YYYY YY", "YEAR"}, {"MM MON", "MONTH"}, {"DD", "DAY"}};
    for (size_t i = 0; i < COUNT_OF(short_names); i++)
        if (is_one_of(name, short_names[i][0]))
            return silt_time_unit_find(silt_bytes_of(short_names[i][1]));
    const silt_time_unit *unit = silt_time_unit_find(name);
    return unit && strlen(unit->name) == name.size ? unit : NULL;
}

static bool spans_days(const silt_time_unit *unit) {
    return unit->months || unit->micros > SILT_MICROS_PER_DAY;
}

static int64_t first_day_of(int64_t days, const silt_time_unit *unit) {
    if (!unit->months) return days - silt_weekday(days);
    silt_civil date = silt_civil_from_days(days);
    return silt_days_from_civil(
        (silt_civil){date.year, date.month - (date.month - 1) % (int)unit->months, 1});
}

static silt_status truncate_date(silt_row *row) {
    const silt_time_unit *unit = silt_truncation_unit(row->in[1].bytes);
    if ((row->out.is_null = !unit || !spans_days(unit))) return SILT_OK;
    return silt_row_integer(row, first_day_of(row->in[0].integer, unit));
}

static silt_status truncate_timestamp(silt_row *row) {
    const silt_time_unit *unit = row->node->prepared;
    if ((row->out.is_null = !unit && !(unit = silt_truncation_unit(row->in[0].bytes))))
        return SILT_OK;
    silt_clock clock = silt_row_clock(row, 1);
    if (spans_days(unit)) clock.days = first_day_of(clock.days, unit);
    clock.time -= spans_days(unit) ? clock.time : clock.time % unit->micros;
    return silt_row_instant(row, clock, !spans_days(unit));
}

static silt_status truncate_dates(const silt_call *call, silt_array **out, silt_error *err) {
    return silt_call_by_period(call, 0, SILT_MICROS_PER_DAY, out, err);
}

/* Within a day, the result in a zone also depends on the row's offset. */
static silt_status truncate_timestamps(const silt_call *call, silt_array **out, silt_error *err) {
    const silt_time_unit *unit = call->node->prepared;
    if (!unit || (call->node->zone && !spans_days(unit))) return SILT_OK;
    return silt_call_by_period(call, 1, spans_days(unit) ? SILT_MICROS_PER_DAY : unit->micros, out,
                               err);
}

static silt_status bind_truncation(silt_binding *call, __attribute__((unused)) silt_error *err) {
    if (silt_expr_is_text(call->arguments[0]))
        call->prepared = silt_truncation_unit(call->arguments[0]->value.bytes);
    return SILT_OK;
}

static silt_status last_day(silt_row *row) {
    silt_civil date = silt_civil_from_days(row->in[0].integer);
    return silt_row_integer(row, row->in[0].integer - date.day +
                                     silt_days_in_month(date.year, date.month));
}

static silt_status next_day(silt_row *row) {
    static const char *const names[] = {"MO MON MONDAY",   "TU TUE TUESDAY", "WE WED WEDNESDAY",
                                        "TH THU THURSDAY", "FR FRI FRIDAY",  "SA SAT SATURDAY",
                                        "SU SUN SUNDAY"};
    int64_t days = row->in[0].integer;
    for (int64_t next = days + 1; next <= days + 7; next++)
        if (is_one_of(row->in[1].bytes, names[silt_weekday(next)]))
            return silt_row_integer(row, next);
    return silt_row_fail(row, "ILLEGAL_DAY_OF_WEEK", "name a day, such as 'Mon'");
}

/* Making */

static silt_status read_date(const silt_row *row, int64_t *days) {
    silt_civil date = {row->in[0].integer, (int)row->in[1].integer, (int)row->in[2].integer};
    if (!silt_civil_is_valid(date))
        return silt_row_fail(row, "DATETIME_FIELD_OUT_OF_BOUNDS",
                             "there is no such date; correct it");
    *days = silt_days_from_civil(date);
    return SILT_OK;
}

static silt_status make_date(silt_row *row) {
    int64_t days = 0;
    TRY(read_date(row, &days));
    return silt_row_integer(row, days);
}

/* Looks a zone up, unless it is the one of the row before. */
typedef struct known_zone {
    const silt_zone *zone;
    size_t size;
    char name[];
} known_zone;

static silt_status read_zone(silt_row *row, size_t index, const silt_zone **out) {
    silt_bytes name = row->in[index].bytes;
    known_zone *known = row->state;
    if (known && silt_bytes_equal(name, (silt_bytes){known->name, known->size})) {
        *out = known->zone;
        return SILT_OK;
    }
    TRY(silt_zone_find(name, out, row->err));
    free(known);
    row->release_state = free;
    if (!(row->state = known = malloc(sizeof *known + name.size))) return SILT_NO_MEMORY;
    known->zone = *out;
    known->size = name.size;
    memcpy(known->name, name.data, name.size);
    return SILT_OK;
}

static silt_status make_timestamp(silt_row *row) {
    silt_clock clock = {.zone = row->node->zone};
    int64_t hour = row->in[3].integer, minute = row->in[4].integer;
    int64_t micros = (int64_t)row->in[5].decimal;
    TRY(read_date(row, &clock.days));
    if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || micros < 0 ||
        micros > SILT_MICROS_PER_MINUTE)
        return silt_row_fail(row, "DATETIME_FIELD_OUT_OF_BOUNDS",
                             "there is no such time; correct it");
    if (row->count > 6) TRY(read_zone(row, 6, &clock.zone));
    clock.time = hour * SILT_MICROS_PER_HOUR + minute * SILT_MICROS_PER_MINUTE + micros;
    return silt_row_instant(row, clock, false);
}

static silt_status bind_make_timestamp(silt_binding *call, silt_error *err) {
    return silt_bind_cast(call, 5, silt_decimal_type(16, 6), err);
}

enum { FROM_UTC, TO_UTC };

static silt_status shift_zone(silt_row *row) {
    const silt_zone *zone;
    TRY(read_zone(row, 1, &zone));
    bool fits = row->variant == TO_UTC
                    ? silt_zone_to_utc(zone, row->in[0].integer, &row->out.integer)
                    : silt_zone_to_local(zone, row->in[0].integer, &row->out.integer);
    return fits ? SILT_OK : silt_row_overflow(row);
}

/* Counts since 1970. The variant is the unit in microseconds. */

static silt_status to_count(silt_row *row) {
    row->out.integer = silt_floor_div(row->in[0].integer, row->variant);
    return SILT_OK;
}

static silt_status from_count(silt_row *row) {
    return silt_row_integer(row, (silt_int128)row->in[0].integer * row->variant);
}

static silt_status from_seconds(silt_row *row) {
    const silt_type *type = silt_row_type(row, 0);
    if (silt_type_is_integer(type)) return from_count(row);
    if (silt_type_is_floating(type)) {
        row->out.is_null = !isfinite(row->in[0].real);
        row->out.integer = silt_real_to_long(row->in[0].real * row->variant);
        return SILT_OK;
    }
    silt_decimal seconds = {row->in[0].decimal, type->scale}, micros = {0, 6};
    if (!silt_decimal_rescale(seconds, SILT_MAX_DECIMAL_PRECISION, 6, &micros.unscaled))
        return silt_row_overflow(row);
    if (silt_decimal_compare(seconds, micros) != 0)
        return silt_row_fail(row, "ARITHMETIC_OVERFLOW", "round it to whole microseconds first");
    return silt_row_integer(row, micros.unscaled);
}

/* The present */

static silt_status bind_now(silt_binding *call, silt_error *err) {
    TRY_ALLOC(call->result =
                  silt_expr_integer(call->arena, SILT_TYPE_TIMESTAMP, call->scope->now_micros));
    return SILT_OK;
}

static silt_status bind_zone_name(silt_binding *call, silt_error *err) {
    TRY_ALLOC(call->result =
                  silt_expr_string(call->arena, silt_bytes_of(silt_zone_name(call->scope->zone))));
    return SILT_OK;
}

#define DATE_PART(name, part, flags)                                                               \
    { name, "D>i", NULL, part, SILT_TOTAL | (flags), NULL, date_parts }

const silt_function silt_date_functions[] = {
    DATE_PART("year", YEAR, 0),
    DATE_PART("quarter", QUARTER, 0),
    DATE_PART("month", MONTH, 0),
    DATE_PART("weekofyear", WEEK, 0),
    DATE_PART("day", DAY, 0),
    DATE_PART("dayofmonth", DAY, 0),
    DATE_PART("dayofyear", DAY_OF_YEAR, 0),
    DATE_PART("weekday", WEEKDAY, 0),
    DATE_PART("dayofweek", DAY_OF_WEEK, 0),
    DATE_PART("year of week", YEAR_OF_WEEK, SILT_SYNTAX),
    {"hour", "t>i", time_part, 3600, SILT_KEEPS_NULLS, NULL, silt_time_parts},
    {"minute", "t>i", time_part, 60, SILT_KEEPS_NULLS, NULL, silt_time_parts},
    {"second", "t>i", time_part, 1, SILT_KEEPS_NULLS, NULL, silt_time_parts},
    {"extract", "s*", .bind = bind_extract},
    {"date_part", "s*", .bind = bind_extract},
    {"datepart", "s*", .bind = bind_extract},
    {"trunc", "Ds>D", truncate_date, .kernel = truncate_dates},
    {"date_trunc", "sT>T", truncate_timestamp, .bind = bind_truncation,
     .kernel = truncate_timestamps},
    {"last_day", "D>D", last_day},
    {"next_day", "Ds>D", next_day},
    {"make_date", "iii>D", make_date},
    {"make_timestamp", "iiiiin?s>T", make_timestamp, .bind = bind_make_timestamp},
    {"from_utc_timestamp", "Ts>T", shift_zone, FROM_UTC},
    {"to_utc_timestamp", "Ts>T", shift_zone, TO_UTC},
    {"unix_date", "D>i", to_count, 1},
    {"unix_seconds", "T>l", to_count, 1000000},
    {"unix_millis", "T>l", to_count, 1000},
    {"unix_micros", "T>l", to_count, 1},
    {"date_from_unix_date", "i>D", from_count, 1},
    {"timestamp_seconds", "n>T", from_seconds, 1000000},
    {"timestamp_millis", "k>T", from_count, 1000},
    {"timestamp_micros", "k>T", from_count, 1},
    {"current_timestamp", "", .bind = bind_now},
    {"now", "", .bind = bind_now},
    {"current_date", "", .means = "date(now())"},
    {"curdate", "", .means = "date(now())"},
    {"current_timezone", "", .bind = bind_zone_name},
    {0}};
