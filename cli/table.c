/* Rows as an aligned table. Widths come from the first rows, so that memory stays bounded; if a
 * later batch needs more room, the table goes on wider, under a new heading. */
#include "cli.h"

#include <stdlib.h>
#include <string.h>

enum { HELD_BATCHES = 64, HELD_ROWS = 1000 };
/* One long value does not pad every other row to its width: past this, it sticks out. */
enum { MAX_COLUMN_WIDTH = 256 };

typedef struct column {
    const char *name;
    size_t width;
    bool is_number;
} column;

typedef struct table {
    column *columns;
    size_t column_count;
    bool has_heading; /* For the widths as they are now. */
    struct ArrowArray held[HELD_BATCHES];
    size_t held_count;
    int64_t held_rows;
} table;

static size_t cell_text(const struct ArrowArray *strings, int64_t row, const char **text) {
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

static void print_cell(const column *of, const char *text, size_t size) {
    size_t width = write_escaped(NULL, text, size),
           padding = of->width > width ? of->width - width : 0;
    putchar_unlocked('|');
    repeat(' ', 1 + (of->is_number ? padding : 0));
    write_escaped(stdout, text, size);
    repeat(' ', 1 + (of->is_number ? 0 : padding));
}

static void print_rule(const table *self) {
    for (size_t i = 0; i < self->column_count; i++) {
        putchar_unlocked('+');
        repeat('-', self->columns[i].width + 2);
    }
    puts("+");
}

static void print_heading(table *self) {
    print_rule(self);
    for (size_t i = 0; i < self->column_count; i++)
        print_cell(&self->columns[i], self->columns[i].name, strlen(self->columns[i].name));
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
            for (size_t i = 0; i < self->column_count; i++) {
                const char *text;
                size_t size = cell_text(batch->children[i], row, &text);
                print_cell(&self->columns[i], text, size);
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
