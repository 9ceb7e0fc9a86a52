/* Text for a terminal. Values, names and paths may hold anything, and must stay text there. */
#include "cli.h"

#include <stdarg.h>
#include <string.h>
#include <utf8proc.h>

enum { MESSAGE_SIZE = 4096 };

/* Control characters, line separators, and the marks that reorder the text around them. */
static bool acts_on_terminal(utf8proc_int32_t point) {
    const utf8proc_property_t *property = utf8proc_get_property(point);
    return property->category == UTF8PROC_CATEGORY_CC ||
           property->category == UTF8PROC_CATEGORY_ZL ||
           property->category == UTF8PROC_CATEGORY_ZP || (point >= 0x202a && point <= 0x202e) ||
           (point >= 0x2066 && point <= 0x2069);
}

static size_t write_escape(FILE *out, utf8proc_int32_t point, bool is_byte) {
    static const char named[] = "\t\n\r", letters[] = "tnr";
    const char *name = point > 0 && point < ' ' ? strchr(named, point) : NULL;
    char escape[16];
    int size = name ? snprintf(escape, sizeof escape, "\\%c", letters[name - named])
               : is_byte || point < 0x80 ? snprintf(escape, sizeof escape, "\\x%02x", point)
                                         : snprintf(escape, sizeof escape, "\\u%04x", point);
    if (out) fputs(escape, out);
    return (size_t)size;
}

size_t write_escaped(FILE *out, const char *text, size_t size) {
    const uint8_t *bytes = (const uint8_t *)text;
    size_t width = 0, written = 0;
    for (size_t at = 0; at < size;) {
        if (bytes[at] >= ' ' && bytes[at] <= '~') {
            at++, width++;
            continue;
        }
        utf8proc_int32_t point;
        utf8proc_ssize_t length =
            utf8proc_iterate(bytes + at, (utf8proc_ssize_t)(size - at), &point);
        if (length > 0 && !acts_on_terminal(point)) {
            at += length, width += utf8proc_charwidth(point);
            continue;
        }
        if (out) fwrite(text + written, 1, at - written, out);
        width += write_escape(out, length > 0 ? point : bytes[at], length <= 0);
        written = at += length > 0 ? length : 1;
    }
    if (out && size > written) fwrite(text + written, 1, size - written, out);
    return width;
}

bool needs_escapes(const char *text) {
    utf8proc_int32_t point;
    for (utf8proc_ssize_t length; *text; text += length)
        if ((length = utf8proc_iterate((const uint8_t *)text, -1, &point)) <= 0 ||
            acts_on_terminal(point))
            return true;
    return false;
}

static void open_line(const char *opening) {
    clear_progress();
    if (*opening) fprintf(stderr, "%s%s%s ", style(STYLE_RED), opening, style(STYLE_PLAIN));
}

PRINTF_LIKE(2, 0) static void report(const char *opening, const char *format, va_list arguments) {
    char message[MESSAGE_SIZE];
    vsnprintf(message, sizeof message, format, arguments);
    open_line(opening);
    write_escaped(stderr, message, strlen(message));
    fputc('\n', stderr);
}

#define REPORT(opening, format)                                                                    \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    report(opening, format, arguments);                                                            \
    va_end(arguments)

void report_note(const char *format, ...) { REPORT("", format); }

exit_status report_failure(const char *format, ...) {
    REPORT("silt:", format);
    return EXIT_FAILED;
}

exit_status report_usage(const char *format, ...) {
    REPORT("silt:", format);
    fputs("Run 'silt --help' for the commands and their options.\n", stderr);
    return EXIT_USAGE;
}

/* A message may have several lines. The later ones are indented, so that a line break in a value
 * cannot pass for a message of its own. */
exit_status report_error(const silt_error *error) {
    open_line("silt:");
    fprintf(stderr, "[%s] ", error->class_name);
    for (const char *line = error->message;; line++) {
        size_t size = strcspn(line, "\n");
        write_escaped(stderr, line, size);
        fputc('\n', stderr);
        line += size;
        if (!line[0] || !line[1]) return EXIT_FAILED;
        fputs("  ", stderr);
    }
}
