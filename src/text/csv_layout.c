#include "text/csv_layout.h"
#include "base/limits.h"
#include "base/number_text.h"
#include "text/columns.h"

enum { SAMPLED_ROWS = 200, TYPED_ROWS = 30, FIRST_YEAR = 1800, LAST_YEAR = 2200 };

typedef struct sampled_row {
    const char *start;
    size_t count, width; /* Of its fields: all, and up to the last that is filled. */
    size_t values;       /* Fields that are numbers, dates or booleans, in the first few rows. */
    size_t labels;       /* Those of them that are years or dates, and so may head a column. */
    bool follows_blank;
} sampled_row;

/* The first rows that are not blank, as one separator cuts them. */
typedef struct sample {
    char separator;
    sampled_row rows[SAMPLED_ROWS];
    size_t row_count;
    size_t usual_count, usual_width, agreeing_rows;
    size_t rows_with_stray_quotes;
    size_t typed_fields, values; /* Totals over the first few rows. */
} sample;

static void find_usual(sample *of) {
    size_t same_width_most = 0;
    for (const sampled_row *row = of->rows; row < of->rows + of->row_count; row++) {
        size_t same_count = 0, same_width = 0;
        for (size_t i = 0; i < of->row_count; i++) {
            same_count += of->rows[i].count == row->count;
            same_width += of->rows[i].width == row->width;
        }
        if (same_count >= of->agreeing_rows)
            of->agreeing_rows = same_count, of->usual_count = row->count;
        if (same_width >= same_width_most)
            same_width_most = same_width, of->usual_width = row->width;
    }
}

static void count_values(const silt_csv_field *fields, sampled_row *row) {
    for (size_t i = 0; i < row->width; i++) {
        silt_bytes text = silt_bytes_trim(fields[i].text);
        silt_evidence evidence = {0};
        silt_evidence_add(&evidence, text, true);
        silt_type_id id = silt_evidence_type(&evidence)->id;
        if (id == SILT_TYPE_STRING) continue;
        int64_t year;
        row->values++;
        row->labels += id == SILT_TYPE_DATE ||
                       (silt_integer_parse(text, &year) && year >= FIRST_YEAR && year <= LAST_YEAR);
    }
}

static bool has_stray_quote(const silt_csv_field *fields, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!fields[i].is_quoted && memchr(fields[i].text.data, '"', fields[i].text.size))
            return true;
    return false;
}

static silt_status take_sample(silt_bytes text, char separator, sample *out, silt_error *err) {
    SCOPED(silt_csv_cursor_release)
    silt_csv_cursor cursor = {text.data, text.data + text.size, {separator, separator != ' '}};
    *out = (sample){separator};
    const silt_csv_field *fields;
    for (sampled_row row = {text.data};
         out->row_count < SAMPLED_ROWS && silt_csv_next(&cursor, &fields, &row.count);
         row.start = cursor.next) {
        row.width = silt_csv_width(fields, row.count);
        row.values = row.labels = 0;
        out->rows_with_stray_quotes += cursor.fault || has_stray_quote(fields, row.count);
        if (out->row_count < TYPED_ROWS) {
            count_values(fields, &row);
            out->typed_fields += row.width;
            out->values += row.values;
        }
        if (row.width > 0) out->rows[out->row_count++] = row;
        row.follows_blank = row.width == 0;
    }
    TRY_ALLOC(!cursor.fields.failed);
    find_usual(out);
    return SILT_OK;
}

/* Of two separators that both fit, the wrong one cuts through numbers, as the comma does in
 * `1,5;2,5`. Failing that, the one that gives more columns wins, though values seldom hold a tab.
 */
static bool wins_tie(const sample *tried, const sample *best) {
    size_t share = tried->values * best->typed_fields;
    size_t best_share = best->values * tried->typed_fields;
    if (best->separator == '\t') return false;
    return share != best_share ? share > best_share : tried->usual_count > best->usual_count;
}

/* A wrong separator misses the quotes that open fields, and may then find many rows inside them. */
static bool is_better(const sample *tried, const sample *best) {
    if (tried->rows_with_stray_quotes != best->rows_with_stray_quotes)
        return tried->rows_with_stray_quotes < best->rows_with_stray_quotes;
    if (tried->agreeing_rows != best->agreeing_rows)
        return tried->agreeing_rows > best->agreeing_rows;
    return wins_tie(tried, best);
}

/* The separator that cuts the most rows into the same number of fields. Of equals the first wins,
 * so commas come late: they also lie inside numbers and names. */
static silt_status choose_separator(silt_bytes text, sample *best, silt_error *err) {
    bool has_best = false;
    for (const char *separator = "\t;,|"; *separator; separator++) {
        sample tried;
        TRY(take_sample(text, *separator, &tried, err));
        bool cuts = tried.usual_count > 1;
        if (has_best ? cuts && is_better(&tried, best) : cuts || *separator == ',') *best = tried;
        has_best |= cuts;
    }
    return SILT_OK;
}

/* Whether a space follows every separator of the row, as in `id, name, price`. */
static bool is_padded(silt_bytes text, const sampled_row *row, char separator) {
    size_t count = 0;
    for (const char *at = row->start, *end = text.data + text.size;
         at + 1 < end && *at != '\n' && *at != '\r'; at++) {
        if (*at == separator && at[1] != ' ') return false;
        count += *at == separator;
    }
    return count > 0 && separator != ' ';
}

static bool is_set_apart(const sample *of, const sampled_row *row) {
    return row->follows_blank && !(row + 1 < of->rows + of->row_count && row[1].follows_blank);
}

/* Words above numbers or dates. */
static bool heads_values(const sample *of, const sampled_row *row) {
    return row->values == row->labels && row + 1 < of->rows + of->row_count &&
           row[1].values > row->values;
}

/* The header is the first row that is as wide as the data. A row above it is a title only if it is
 * far narrower or stands apart; otherwise it is the header, and the rows are too long. */
static const sampled_row *find_header(silt_bytes text, const sample *of) {
    size_t wanted = MAX(of->usual_width, MIN(of->usual_count, 2)), header = 0;
    while (header < of->row_count && of->rows[header].width < wanted) header++;
    if (header == of->row_count) return of->rows;
    const sampled_row *next = &of->rows[header + 1]; /* `Sales, by day` is as wide as `id,total`. */
    if (header + 1 < of->row_count && is_set_apart(of, next) && heads_values(of, next) &&
        is_padded(text, next - 1, of->separator) && !is_padded(text, next, of->separator))
        return next;
    size_t first_near = header;
    while (first_near > 0 && !of->rows[first_near].follows_blank) first_near--;
    while (first_near < header && of->rows[first_near].width * 2 <= wanted) first_near++;
    return &of->rows[first_near];
}

/* A narrow row may as well be the header of rows that are too long, or of one column whose values
 * hold the separator. To skip it would then cost the names and the first row. */
static bool is_below_title(silt_bytes text, const sample *of, const sampled_row *header) {
    const sampled_row *above = header - 1;
    if (heads_values(of, header)) return true;
    if (is_set_apart(of, header))
        return above->width * 2 <= header->width || is_padded(text, above, of->separator);
    bool is_phrase =
        above->width == 1 && memchr(above->start, ' ', (size_t)(header->start - above->start));
    return is_phrase && header->values == 0 && !is_padded(text, header, of->separator);
}

static size_t lines_above(silt_bytes start, const sampled_row *row) {
    return silt_count_lines((silt_bytes){start.data, (size_t)(row->start - start.data)});
}

static silt_status check_header(silt_bytes start, const sample *of, const sampled_row *header,
                                const silt_read_options *options, silt_error *err) {
    size_t lines = lines_above(start, header);
    if (header > of->rows && !is_below_title(start, of, header))
        return silt_fail(err, SILT_INVALID,
                         "this may be a title or the header, as the rows have more fields; add "
                         "--skip-rows %zu if the header is on line %zu, else mend it or name the "
                         "separator with --delimiter (in SQL, skipRows and sep)",
                         lines, lines + 1);
    if (options->has_header || (header->values == header->labels && header->values < header->width))
        return SILT_OK;
    return silt_fail(
        err, SILT_INVALID,
        "line %zu holds values, so it may be no header; add --no-header if the file has "
        "none, or --skip-rows %zu if it is one (in SQL, header = false or true)",
        lines + 1, lines);
}

/* Columns at the end that have no name count only if the rows fill them. */
static silt_status read_names(silt_csv_cursor *cursor, size_t usual_width, silt_arena *arena,
                              silt_names *out, silt_error *err) {
    const silt_csv_field *fields;
    size_t count;
    TRY_ALLOC(silt_csv_next(cursor, &fields, &count));
    if (cursor->fault)
        return silt_fail(
            err, SILT_BAD_VALUE,
            "in the header, %s; put a name that holds a quote in quotes, and double that quote",
            cursor->fault);
    count = MAX(silt_csv_width(fields, count), MIN(count, usual_width));
    const char **names = ARENA_NEW(arena, const char *, count);
    TRY_ALLOC(names);
    SCOPED(silt_buffer_release) silt_buffer scratch = {0};
    for (size_t i = 0; i < count; i++) {
        silt_bytes name = silt_bytes_trim(silt_csv_value(&fields[i], &scratch));
        TRY(silt_text_check_name(name, err));
        TRY_ALLOC(names[i] = name.size ? silt_arena_copy(arena, name.data, name.size)
                                       : silt_arena_format(arena, "_c%zu", i));
    }
    TRY_ALLOC(!scratch.failed);
    *out = (silt_names){names, count};
    return SILT_OK;
}

static silt_status number_columns(size_t count, silt_arena *arena, silt_names *out,
                                  silt_error *err) {
    const char **names = ARENA_NEW(arena, const char *, count);
    TRY_ALLOC(names);
    for (size_t i = 0; i < count; i++) TRY_ALLOC(names[i] = silt_arena_format(arena, "_c%zu", i));
    *out = (silt_names){names, count};
    return SILT_OK;
}

static silt_bytes after_line(silt_bytes text) {
    size_t size = 0;
    while (size < text.size && text.data[size] != '\n' && text.data[size] != '\r') size++;
    if (size + 1 < text.size && memcmp(text.data + size, "\r\n", 2) == 0) size++;
    size += size < text.size;
    return (silt_bytes){text.data + size, text.size - size};
}

/* Excel's `sep=;` on a line of its own. */
static char declared_separator(silt_bytes *text) {
    if (text->size < 6 || memcmp(text->data, "sep=", 4) != 0 || !strchr("\r\n", text->data[5]))
        return 0;
    char separator = text->data[4];
    *text = after_line(*text);
    return separator;
}

silt_status silt_csv_layout_find(silt_bytes start, const silt_read_options *options,
                                 silt_arena *arena, silt_csv_layout *out, silt_error *err) {
    silt_bytes text = start;
    for (size_t i = 0; i < options->skipped_lines && text.size > 0; i++) text = after_line(text);
    char separator = declared_separator(&text);
    if (options->separator) separator = options->separator;
    sample rows;
    TRY(separator ? take_sample(text, separator, &rows, err) : choose_separator(text, &rows, err));
    *out = (silt_csv_layout){{rows.separator}, .data_offset = (size_t)(text.data - start.data)};
    if (rows.row_count == 0) return SILT_OK;
    bool is_told = options->has_skip || options->no_header;
    const sampled_row *header = is_told ? rows.rows : find_header(text, &rows);
    if (!is_told) TRY(check_header(start, &rows, header, options, err));
    if (header->count > SILT_MAX_TEXT_COLUMNS)
        return silt_fail(err, SILT_UNSUPPORTED, "there are more than %d columns; check --delimiter",
                         SILT_MAX_TEXT_COLUMNS);
    out->dialect.is_padded = is_padded(text, header, rows.separator);
    if (options->no_header) return number_columns(header->count, arena, &out->names, err);

    SCOPED(silt_csv_cursor_release)
    silt_csv_cursor cursor = {header->start, text.data + text.size, out->dialect};
    TRY(read_names(&cursor, rows.usual_width, arena, &out->names, err));
    out->data_offset = (size_t)(cursor.next - start.data);
    if (header > rows.rows) out->title_lines = lines_above(start, header);
    return SILT_OK;
}
