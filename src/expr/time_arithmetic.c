/* Sums and differences of dates, timestamps and intervals. */
#include "expr/clock.h"

#include "base/decimal.h"

silt_status silt_row_instant(silt_row *row, silt_clock clock, bool keeps_offset) {
    silt_int128 local = silt_clock_local(clock), kept = local - clock.offset;
    if (!clock.zone) return silt_row_integer(row, local);
    if (keeps_offset && kept == (int64_t)kept &&
        silt_clock_at((int64_t)kept, clock.zone).offset == clock.offset)
        return silt_row_integer(row, kept);
    if (local == (int64_t)local && silt_zone_to_utc(clock.zone, (int64_t)local, &row->out.integer))
        return SILT_OK;
    return silt_row_overflow(row);
}

int64_t silt_add_months(int64_t days, int64_t months) {
    silt_civil date = silt_civil_from_days(days);
    months += date.year * 12 + date.month - 1;
    date.year = silt_floor_div(months, 12);
    date.month = (int)silt_floor_mod(months, 12) + 1;
    date.day = MIN(date.day, silt_days_in_month(date.year, date.month));
    return silt_days_from_civil(date);
}

/* Months and whole days move the wall clock; the rest is time that passes. */
static silt_status advance(silt_row *row, size_t index, silt_int128 months, silt_int128 micros) {
    if (months != (int32_t)months || micros != (int64_t)micros) return silt_row_overflow(row);
    silt_clock clock = silt_row_clock(row, index);
    if (months) clock.days = silt_add_months(clock.days, (int64_t)months);
    clock.days += (int64_t)micros / SILT_MICROS_PER_DAY;
    TRY(silt_row_instant(row, clock, true));
    return silt_row_integer(row, row->out.integer + micros % SILT_MICROS_PER_DAY);
}

/* In these, the variant is the sign of the second operand. */

static silt_status add_counts(silt_row *row) {
    return silt_row_integer(row,
                            row->in[0].integer + (silt_int128)row->in[1].integer * row->variant);
}

static silt_status add_months(silt_row *row) {
    return silt_row_integer(row,
                            silt_add_months(row->in[0].integer, row->in[1].integer * row->variant));
}

static silt_status add_to_time(silt_row *row) {
    const silt_type *time = silt_row_type(row, 0), *other = silt_row_type(row, 1);
    silt_int128 amount = (silt_int128)row->in[1].integer * row->variant;
    if (time->id == SILT_TYPE_DATE && other->id == SILT_TYPE_DATE)
        return silt_row_integer(row, (row->in[0].integer + amount) * SILT_MICROS_PER_DAY);
    if (silt_type_is_timestamp(other))
        return silt_row_integer(row, silt_clock_local(silt_row_clock(row, 0)) -
                                         silt_clock_local(silt_row_clock(row, 1)));
    bool in_months = other->id == SILT_TYPE_YEAR_MONTH;
    if (silt_type_is_timestamp(time))
        return advance(row, 0, in_months ? amount : 0, in_months ? 0 : amount);
    if (time->id != SILT_TYPE_DATE || !silt_type_is_interval(other)) return add_counts(row);
    if (in_months) return add_months(row);
    return silt_row_integer(row, row->in[0].integer + amount / SILT_MICROS_PER_DAY);
}

static void swap_operands(silt_binding *call) {
    const silt_expr *first = call->arguments[0];
    call->arguments[0] = call->arguments[1];
    call->arguments[1] = first;
}

/* Chooses `row` as the way to compute an operator, keeping its name and its way with errors. */
static silt_status compute_with(silt_binding *call, silt_status (*row)(silt_row *), int variant,
                                silt_error *err) {
    silt_function *function = ARENA_NEW(call->arena, silt_function, 1);
    TRY_ALLOC(function);
    *function = (silt_function){call->function->name, NULL, row, variant, call->function->flags};
    call->function = function;
    return SILT_OK;
}

static bool counts_days(const silt_type *type) {
    return type->id == SILT_TYPE_VOID || (silt_type_is_integer(type) && type->id != SILT_TYPE_LONG);
}

static bool may_be_time(const silt_type *type) {
    return silt_type_is_datetime(type) || type->id == SILT_TYPE_STRING ||
           type->id == SILT_TYPE_VOID;
}

silt_status silt_bind_time_sum(silt_binding *call, int sign, silt_error *err) {
    if (sign > 0 && silt_type_is_datetime(call->arguments[1]->type)) swap_operands(call);
    const silt_type *a = call->type = call->arguments[0]->type, *b = call->arguments[1]->type;
    if (silt_type_is_datetime(a) && silt_type_is_interval(b)) {
        if (a->id == SILT_TYPE_DATE && b->id == SILT_TYPE_DAY_TIME && b != &silt_whole_days_type)
            TRY(silt_bind_letter(call, 0, 'T', err));
        call->type = call->arguments[0]->type;
    } else if (sign < 0 && may_be_time(a) && may_be_time(b)) {
        const silt_type *wall = a->id == SILT_TYPE_TIMESTAMP_NTZ ? a : b;
        for (size_t i = 0; i < 2 && wall->id == SILT_TYPE_TIMESTAMP_NTZ; i++)
            TRY(silt_bind_cast(call, i, wall, err));
        TRY(silt_bind_common(call, 0, 1, &a, err));
        call->type =
            a->id == SILT_TYPE_DATE ? &silt_whole_days_type : silt_type_of(SILT_TYPE_DAY_TIME);
    } else if (silt_type_is_interval(a) || silt_type_is_interval(b)) {
        TRY(silt_bind_common(call, 0, 1, &call->type, err));
    } else if (a->id != SILT_TYPE_DATE || !counts_days(b)) {
        return silt_bind_mismatch(call, "an interval, or for a date an INT number of days", err);
    }
    return compute_with(call, add_to_time, sign, err);
}

/* The variant is 1 to multiply and -1 to divide. Results round half away from zero. */
static silt_status scale_interval(silt_row *row) {
    const silt_type *by = silt_row_type(row, 1);
    bool is_real = silt_type_is_floating(by);
    silt_decimal interval = {row->in[0].integer, 0}, factor = {0, by->scale};
    if (!is_real)
        factor.unscaled = by->id == SILT_TYPE_DECIMAL ? row->in[1].decimal : row->in[1].integer;
    if (row->variant < 0 && (is_real ? row->in[1].real == 0 : factor.unscaled == 0))
        return silt_row_fail(row, "INTERVAL_DIVIDED_BY_ZERO",
                             "division by zero; try_divide gives null");
    if (is_real) {
        double length = (double)row->in[0].integer;
        length = round(row->variant > 0 ? length * row->in[1].real : length / row->in[1].real);
        return fabs(length) < 0x1p64 ? silt_row_integer(row, (silt_int128)length)
                                     : silt_row_overflow(row);
    }
    silt_int128 result;
    bool fits = (row->variant > 0 ? silt_decimal_multiply : silt_decimal_divide)(
        interval, factor, SILT_MAX_DECIMAL_PRECISION, 0, &result);
    return fits ? silt_row_integer(row, result) : silt_row_overflow(row);
}

silt_status silt_bind_interval_scale(silt_binding *call, int power, silt_error *err) {
    if (power > 0 && silt_type_is_interval(call->arguments[1]->type)) swap_operands(call);
    const silt_type *interval = call->arguments[0]->type;
    if (!silt_type_is_interval(interval) || silt_type_is_interval(call->arguments[1]->type))
        return silt_bind_mismatch(call, "an interval and then a number", err);
    TRY(silt_bind_letter(call, 1, 'n', err));
    call->type = silt_type_of(interval->id);
    return compute_with(call, scale_interval, power, err);
}

/* Functions */

static silt_status bind_days(silt_binding *call, silt_error *err) {
    const silt_type *days = call->arguments[1]->type;
    if (counts_days(days) || days->id == SILT_TYPE_STRING)
        return silt_bind_letter(call, 1, 'i', err);
    return silt_bind_mismatch(call, "an INT number of days", err);
}

static silt_status months_between(silt_row *row) {
    silt_clock end = silt_row_clock(row, 0), start = silt_row_clock(row, 1);
    silt_civil a = silt_civil_from_days(end.days), b = silt_civil_from_days(start.days);
    row->out.real = (double)((a.year - b.year) * 12 + a.month - b.month);
    if (a.day == b.day || (a.day == silt_days_in_month(a.year, a.month) &&
                           b.day == silt_days_in_month(b.year, b.month)))
        return SILT_OK;
    int64_t seconds = (a.day - b.day) * INT64_C(86400);
    for (size_t i = 0; i < 2; i++) { /* The time that has passed since midnight. */
        int64_t midnight;
        if (!silt_date_to_timestamp(i ? start.days : end.days, end.zone, &midnight))
            return silt_row_overflow(row);
        seconds += (row->in[i].integer - midnight) / SILT_MICROS_PER_SECOND * (i ? -1 : 1);
    }
    row->out.real += (double)seconds / (31.0 * 86400);
    if (row->count < 3 || row->in[2].integer)
        row->out.real = floor(row->out.real * 1e8 + 0.5) / 1e8 + 0.0;
    return SILT_OK;
}

static silt_status timestamp_add(silt_row *row) {
    const silt_time_unit *unit = row->node->prepared;
    silt_int128 count = row->in[1].integer;
    if (!unit->months && unit->micros < SILT_MICROS_PER_DAY)
        return silt_row_integer(row, row->in[2].integer + count * unit->micros);
    return advance(row, 2, count * unit->months, count * unit->micros);
}

/* Counts whole units on the wall clock. */
static silt_status timestamp_diff(silt_row *row) {
    const silt_time_unit *unit = row->node->prepared;
    silt_clock start = silt_row_clock(row, 1), end = silt_row_clock(row, 2);
    if (!unit->months)
        return silt_row_integer(row,
                                (silt_clock_local(end) - silt_clock_local(start)) / unit->micros);
    if (end.days > start.days && end.time < start.time)
        end.days--;
    else if (end.days < start.days && end.time > start.time)
        end.days++;
    silt_civil a = silt_civil_from_days(end.days), b = silt_civil_from_days(start.days);
    int64_t months = (((a.year - b.year) * 12 + a.month - b.month) * 32 + a.day - b.day) / 32;
    row->out.integer = months / unit->months;
    return SILT_OK;
}

static silt_status bind_unit(silt_binding *call, silt_error *err) {
    const silt_expr *unit = call->arguments[0];
    if (!silt_expr_is_text(unit) || !(call->prepared = silt_time_unit_find(unit->value.bytes)))
        return silt_bind_mismatch(call, "a unit from YEAR to MICROSECOND first", err);
    if (call->type->id == SILT_TYPE_VOID) call->type = call->arguments[2]->type;
    return SILT_OK;
}

const silt_function silt_time_functions[] = {
    {"date_add", "D*>D", add_counts, 1, SILT_KEEPS_NULLS, bind_days},
    {"dateadd", "D*>D", add_counts, 1, SILT_KEEPS_NULLS, bind_days},
    {"date_sub", "D*>D", add_counts, -1, SILT_KEEPS_NULLS, bind_days},
    {"datediff", "DD>i", add_counts, -1, SILT_KEEPS_NULLS},
    {"date_diff", "DD>i", add_counts, -1, SILT_KEEPS_NULLS},
    {"add_months", "Di>D", add_months, 1, SILT_KEEPS_NULLS},
    {"months_between", "TT?b>d", months_between},
    {"timestampadd", "slt", timestamp_add, .bind = bind_unit},
    {"timestampdiff", "sTT>l", timestamp_diff, .bind = bind_unit},
    {0}};
