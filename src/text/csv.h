/* CSV's records and fields. A quote counts only at the start of a field, and a line ends with LF,
 * CR or both. The text lies in a block (base/block.h). */
#pragma once

#include "base/buffer.h"

typedef struct silt_csv_field {
    silt_bytes text; /* Without the quotes around it, but with inner ones still doubled. */
    bool is_quoted, has_doubled_quotes;
} silt_csv_field;

typedef struct silt_csv_dialect {
    char separator;
    bool is_padded; /* Spaces after a separator are no part of the field. */
} silt_csv_dialect;

/* Zero but for the first three members. */
typedef struct silt_csv_cursor {
    const char *next, *end;
    silt_csv_dialect dialect;
    const char *fault; /* What is wrong with the quotes of the last record, or NULL. */
    silt_buffer fields;
} silt_csv_cursor;

/* Takes the next record; false at the end, and when `fields` has run out of memory. */
bool silt_csv_next(silt_csv_cursor *cursor, const silt_csv_field **fields, size_t *count);
static inline void silt_csv_cursor_release(silt_csv_cursor *cursor) {
    silt_buffer_release(&cursor->fields);
}

/* The number of fields up to the last that is not blank; 0 for a blank row. */
size_t silt_csv_width(const silt_csv_field *fields, size_t count);
/* The field's value, which lies in `scratch` if quotes had to be undone. */
silt_bytes silt_csv_value(const silt_csv_field *field, silt_buffer *scratch);

/* The size of the records that end within `text`, which starts with one. Separator 0 means that
 * quotes hide no line ends, as in JSON Lines. */
size_t silt_csv_whole_records(silt_bytes text, silt_csv_dialect dialect);
size_t silt_count_lines(silt_bytes text);
