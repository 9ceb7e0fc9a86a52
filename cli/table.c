/* Rows as an aligned table. Widths come from the first rows, so that memory stays bounded; if a
 * later batch needs more room, the table goes on wider, under a new heading. On a terminal, the
 * widest columns are cut and then the last are left out, until the table fits. */
#include "cli.h"

#include <stdlib.h>
#include <string.h>

enum { HELD_BATCHES = 64, HELD_ROWS = 1000 };
/* One long value does not pad every other row to its width: past this, it sticks out. */
enum { MAX_COLUMN_WIDTH = 256 };
enum { NARROWEST_CUT = 12, CELL_MARGINS = 3 };

typedef struct column {
    const char *name;
    size_t width;
    bool is_number;
} column;

typedef struct table {
    column *columns;
    size_t column_count, shown_count;
    size_t widest;    /* Text is cut to this; SIZE_MAX where nothing is. */
    bool has_heading; /* For the widths as they are now. */
    struct ArrowArray held[HELD_BATCHES];
    size_t held_count;
    int64_t held_rows;
} table;

size_t cell_text(const struct ArrowArray *strings, int64_t row, const char **text) {
    const uint8_t *validity = strings->buffers[0];
    const int32_t *offsets = strings->buffers[1];
    if (validity && !(validity[row / 8] >> (row % 8) & 1)) return strlen(*text = "NULL");
    *text = offsets[row + 1] > offsets[row] ? (const char *)strings->buffers[2] + offsets[row] : "";
    return (size_t)(offsets[row + 1] - offsets[row]);
}

static void widen(table *self, column *target, const char *text, size_t size) {
    size_t width = write_escaped(NULL, text, size);
    if (width > MAX_COLUMN_WIDTH) width = MAX_COLUMN_WIDTH;
    if (width <= target->width) return;
    target->width = width;
    self->has_heading = false;
}

static void repeat(char character, size_t count) {
    while (count--) putchar_unlocked(character);
}

static size_t shown_width(const table *self, const column *of) {
    return of->width < self->widest ? of->width : self->widest;
}

static size_t line_width(const table *self) {
    size_t width = 1;
    for (size_t i = 0; i < self->shown_count; i++)
        width += shown_width(self, &self->columns[i]) + CELL_MARGINS;
    return width;
}

static void fit_terminal(table *self) {
    size_t room = terminal_width();
    self->shown_count = self->column_count;
    self->widest = room == SIZE_MAX ? SIZE_MAX : MAX_COLUMN_WIDTH;
    if (room == SIZE_MAX) return;
    while (self->widest > NARROWEST_CUT && line_width(self) > room) self->widest--;
    if (self->shown_count > room) self->shown_count = room;
    while (self->shown_count > 1 && line_width(self) > room) self->shown_count--;
}

/* The size of the longest start of `text` that takes at most `room` cells. */
static size_t fitting_start(const char *text, size_t size, size_t room) {
    size_t taken = 0;
    for (size_t next = 1; next <= size; next++) {
        if (next < size && (text[next] & 0xc0) == 0x80) continue;
        size_t width = write_escaped(NULL, text + taken, next - taken);
        if (width > room) break;
        room -= width;
        taken = next;
    }
    return taken;
}

static void print_cell(const table *self, const column *of, const char *text, size_t size) {
    size_t room = shown_width(self, of), width = write_escaped(NULL, text, size);
    bool is_cut = width > self->widest;
    if (is_cut) {
        size = fitting_start(text, size, room - 1);
        width = write_escaped(NULL, text, size) + 1;
    }
    size_t padding = room > width ? room - width : 0;
    putchar_unlocked('|');
    repeat(' ', 1 + (of->is_number ? padding : 0));
    write_escaped(stdout, text, size);
    if (is_cut) fputs("…", stdout);
    repeat(' ', 1 + (of->is_number ? 0 : padding));
}

static void print_rule(const table *self) {
    for (size_t i = 0; i < self->shown_count; i++) {
        putchar_unlocked('+');
        repeat('-', shown_width(self, &self->columns[i]) + 2);
    }
    puts("+");
}

static void print_heading(table *self) {
    start_rows();
    fit_terminal(self);
    print_rule(self);
    for (size_t i = 0; i < self->shown_count; i++)
        print_cell(self, &self->columns[i], self->columns[i].name, strlen(self->columns[i].name));
    puts("|");
    print_rule(self);
    self->has_heading = true;
}

static void release_held(table *self) {
    for (size_t i = 0; i < self->held_count; i++) self->held[i].release(&self->held[i]);
    self->held_count = 0;
    self->held_rows = 0;
}

static void print_held(table *self) {
    if (!self->has_heading) print_heading(self);
    for (const struct ArrowArray *batch = self->held; batch < self->held + self->held_count;
         batch++)
        for (int64_t row = 0; row < batch->length && output_may_go_on(); row++) {
            for (size_t i = 0; i < self->shown_count; i++) {
                const char *text;
                size_t size = cell_text(batch->children[i], row, &text);
                print_cell(self, &self->columns[i], text, size);
            }
            puts("|");
        }
    release_held(self);
}

static void hold(table *self, struct ArrowArray batch) {
    self->held[self->held_count++] = batch;
    self->held_rows += batch.length;
    for (size_t i = 0; i < self->column_count; i++)
        for (int64_t row = 0; row < batch.length; row++) {
            const char *text;
            size_t size = cell_text(batch.children[i], row, &text);
            widen(self, &self->columns[i], text, size);
        }
}

static silt_status print_strings(table *self, struct ArrowArrayStream *strings, silt_error *err) {
    while (output_may_go_on()) {
        struct ArrowArray batch;
        if (strings->get_next(strings, &batch) != 0) return silt_stream_error(strings, err);
        if (!batch.release) {
            print_held(self);
            print_rule(self);
            if (self->shown_count < self->column_count)
                report_note("%zu of %zu columns fit; name others, or use --format json.",
                            self->shown_count, self->column_count);
            break;
        }
        hold(self, batch);
        if (self->held_count == HELD_BATCHES || self->held_rows >= HELD_ROWS) print_held(self);
    }
    return SILT_OK;
}

static bool is_number(const char *format) { return format[0] && strchr("csilfgd", format[0]); }

static silt_status print_columns(struct ArrowArrayStream *rows, const struct ArrowSchema *schema,
                                 const silt_text_options *options, silt_error *err) {
    struct ArrowArrayStream strings;
    silt_status status = silt_rows_as_text(rows, options, &strings, err);
    if (status != SILT_OK) return status;
    table self = {calloc(schema->n_children, sizeof(column)), schema->n_children};
    if (self.columns) {
        for (size_t i = 0; i < self.column_count; i++) {
            const struct ArrowSchema *field = schema->children[i];
            self.columns[i] = (column){field->name, 0, is_number(field->format)};
            widen(&self, &self.columns[i], field->name, strlen(field->name));
        }
        status = print_strings(&self, &strings, err);
    } else {
        *err = (silt_error){status = SILT_NO_MEMORY, "SILT_NO_MEMORY", "out of memory"};
    }
    release_held(&self);
    free(self.columns);
    strings.release(&strings);
    return status;
}

silt_status print_table(struct ArrowArrayStream *rows, const silt_text_options *options,
                        silt_error *err) {
    struct ArrowSchema schema;
    if (rows->get_schema(rows, &schema) != 0) {
        silt_status status = silt_stream_error(rows, err);
        rows->release(rows);
        return status;
    }
    silt_status status = print_columns(rows, &schema, options, err);
    schema.release(&schema);
    return status;
}
