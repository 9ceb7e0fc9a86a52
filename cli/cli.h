/* The `silt` command. Results go to standard output, and all else to standard error. */
#pragma once

#include <silt/silt.h>

#include <stdio.h>

#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

typedef enum exit_status { EXIT_DONE, EXIT_FAILED, EXIT_USAGE } exit_status;
typedef enum row_format { FORMAT_TABLE, FORMAT_CSV, FORMAT_JSON } row_format;

typedef struct option_spec {
    const char *name;  /* Without its dashes. */
    const char *value; /* What help calls its value; NULL if it takes none. */
    const char *help;
    char letter; /* Its short form, or 0. */
} option_spec;

enum { MAX_COMMAND_OPTIONS = 8 };

typedef struct invocation {
    const char *const *operands;
    size_t operand_count;
    /* By position in the command's `options`: NULL if not given, "" for one without a value. */
    const char *values[MAX_COMMAND_OPTIONS];
    const char *warehouse;
    row_format format;
} invocation;

/* To add a command, define one of these and list it in main.c. */
typedef struct command {
    const char *name, *usage, *summary, *examples;
    option_spec options[MAX_COMMAND_OPTIONS];
    exit_status (*run)(const invocation *);
} command;

extern const command sql_command, convert_command;

/* messages.c */

/* Writes text with control characters and broken UTF-8 escaped, and gives the number of terminal
 * cells that it takes. With a NULL `out` it only measures. */
size_t write_escaped(FILE *out, const char *text, size_t size);
/* Each writes a line to standard error. */
PRINTF_LIKE(1, 2) void report_note(const char *format, ...);
PRINTF_LIKE(1, 2) exit_status report_failure(const char *format, ...);
PRINTF_LIKE(1, 2) exit_status report_usage(const char *format, ...);
exit_status report_error(const silt_error *error);

/* interrupt.c */

/* From now on the first Ctrl-C only asks operations to stop; a second one ends the process. */
void catch_interrupt(void);
bool was_interrupted(void);
/* Cancels after an interrupt. */
extern const silt_progress interruptible;

/* output.c and table.c */

/* Prints and releases `rows`. If the reader has closed the pipe, the rest is dropped quietly. */
exit_status print_rows(struct ArrowArrayStream *rows, row_format format, const char *time_zone);
/* Flushes standard output, and reports if anything could not be written. */
exit_status finish_output(void);
/* False once standard output has failed or the user has interrupted. */
bool output_may_go_on(void);
silt_status print_table(struct ArrowArrayStream *rows, const silt_text_options *options,
                        silt_error *err);
