#include "text/csv_layout.h"
#include "base/limits.h"
#include "base/number_text.h"
#include "text/cell.h"

enum { SAMPLED_ROWS = 200 };

typedef struct sampled_row {
    const char *start;
    size_t count, width; /* Of its fields: all, and up to the last that is filled. */
    bool follows_blank;
} sampled_row;

/* The first rows that are not blank, as one separator cuts them. */
typedef struct sample {
    char separator;
    sampled_row rows[SAMPLED_ROWS];
    size_t row_count;
    size_t usual_count, usual_width, agreeing_rows;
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

static silt_status take_sample(silt_bytes text, char separator, sample *out, silt_error *err) {
    SCOPED(silt_csv_cursor_release)
    silt_csv_cursor cursor = {text.data, text.data + text.size, {separator, separator != ' '}};
    *out = (sample){separator};
    const silt_csv_field *fields;
    for (sampled_row row = {text.data};
         out->row_count < SAMPLED_ROWS && silt_csv_next(&cursor, &fields, &row.count);
         row.start = cursor.next) {
        row.width = silt_csv_width(fields, row.count);
        if (row.width > 0) out->rows[out->row_count++] = row;
        row.follows_blank = row.width == 0;
    }
    TRY_ALLOC(!cursor.fields.failed);
    find_usual(out);
    return SILT_OK;
}

/* The separator that cuts the most rows into the same number of fields. Of equals the first wins,
 * so commas come last: they also lie inside numbers and names. */
static silt_status choose_separator(silt_bytes text, sample *best, silt_error *err) {
    size_t best_score = 0;
    for (const char *separator = "\t;,|"; *separator; separator++) {
        sample tried;
        TRY(take_sample(text, *separator, &tried, err));
        size_t score = tried.usual_count > 1 ? tried.agreeing_rows : 0;
        bool is_wider = score == best_score && score > 0 && tried.usual_count > best->usual_count;
        if (score > best_score || is_wider || (best_score == 0 && *separator == ',')) {
            *best = tried;
            best_score = score;
        }
    }
    return SILT_OK;
}

/* The header is the first row that is as wide as the data. A row above it is a title only if it is
 * far narrower or stands apart; otherwise it is the header, and the rows are too long. */
static const sampled_row *find_header(const sample *of) {
    size_t wanted = MAX(of->usual_width, MIN(of->usual_count, 2)), header = 0;
    while (header < of->row_count && of->rows[header].width < wanted) header++;
    if (header == of->row_count) return of->rows;
    size_t first_near = header;
    while (first_near > 0 && !of->rows[first_near].follows_blank) first_near--;
    while (first_near < header && of->rows[first_near].width * 2 <= wanted) first_near++;
    return &of->rows[first_near];
}

static silt_status read_names(silt_csv_cursor *cursor, silt_arena *arena, silt_names *out,
                              silt_error *err) {
    const silt_csv_field *fields;
    size_t count, worded = 0;
    TRY_ALLOC(silt_csv_next(cursor, &fields, &count));
    if (cursor->fault) return silt_fail(err, SILT_BAD_VALUE, "in the header, %s", cursor->fault);
    count = silt_csv_width(fields, count);
    const char **names = ARENA_NEW(arena, const char *, count);
    TRY_ALLOC(names);
    SCOPED(silt_buffer_release) silt_buffer scratch = {0};
    for (size_t i = 0; i < count; i++) {
        silt_bytes name = silt_bytes_trim(silt_csv_value(&fields[i], &scratch));
        TRY_ALLOC(names[i] = name.size ? silt_arena_copy(arena, name.data, name.size)
                                       : silt_arena_format(arena, "_c%zu", i));
        silt_evidence evidence = {0};
        silt_evidence_add(&evidence, name, true);
        worded += silt_evidence_is_text(&evidence);
    }
    TRY_ALLOC(!scratch.failed);
    if (worded == 0)
        return silt_fail(
            err, SILT_INVALID,
            "the header starts with '%s' and holds no names; if the file has none, add "
            "--no-header (in SQL, header = false), else check --delimiter",
            names[0]);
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
    const sampled_row *header =
        options->has_skip || options->no_header ? rows.rows : find_header(&rows);
    if (header->count > SILT_MAX_TEXT_COLUMNS)
        return silt_fail(err, SILT_UNSUPPORTED, "there are more than %d columns; check --delimiter",
                         SILT_MAX_TEXT_COLUMNS);
    out->dialect.is_padded = is_padded(text, header, rows.separator);
    if (options->no_header) return number_columns(header->count, arena, &out->names, err);

    SCOPED(silt_csv_cursor_release)
    silt_csv_cursor cursor = {header->start, text.data + text.size, out->dialect};
    TRY(read_names(&cursor, arena, &out->names, err));
    out->data_offset = (size_t)(cursor.next - start.data);
    if (header > rows.rows)
        out->title_lines =
            silt_count_lines((silt_bytes){start.data, (size_t)(header->start - start.data)});
    return SILT_OK;
}
