/* One line on the terminal that tells how far long work has come. Pipes never get it. */
#include "cli.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const double QUIET_SECONDS = 0.5, REDRAW_SECONDS = 0.1;

static double started, drawn;
static bool is_shown;

/* Work has phases, and one may report in several units at once. One that knows its end leads. */
static struct phase {
    char unit[16];
    uint64_t first_done, done, total;
    double started, reported;
} phase;

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

bool is_capable_terminal(int descriptor) {
    const char *kind = getenv("TERM");
    return isatty(descriptor) && !(kind && strcmp(kind, "dumb") == 0);
}

const char *style(const char *code) {
    const char *no_color = getenv("NO_COLOR");
    return is_capable_terminal(STDERR_FILENO) && !(no_color && *no_color) ? code : "";
}

void restart_progress(void) {
    started = drawn = seconds_now();
    phase = (struct phase){0};
}

void clear_progress(void) {
    if (!is_shown) return;
    fputs("\r\033[K", stderr);
    fflush(stderr);
    is_shown = false;
}

static void print_amount(double amount) {
    const char *prefix = " kMGT";
    for (; amount >= 1000 && prefix[1]; prefix++) amount /= 1000;
    if (*prefix == ' ')
        fprintf(stderr, "%.0f %s", amount, phase.unit);
    else
        fprintf(stderr, "%.1f%c %s", amount, *prefix, phase.unit);
}

static void draw(double now) {
    double rate = (double)(phase.done - phase.first_done) / (now - phase.started);
    fflush(stdout);
    fprintf(stderr, "\r%s", style(STYLE_DIM));
    if (phase.total) fprintf(stderr, "%3.0f%%  ", 100.0 * (double)phase.done / (double)phase.total);
    print_amount((double)phase.done);
    if (rate > 0) {
        fputs(", ", stderr);
        print_amount(rate);
        fputs("/s", stderr);
        if (phase.total > phase.done)
            fprintf(stderr, ", %.0f s left", (double)(phase.total - phase.done) / rate);
    }
    fprintf(stderr, "%s\033[K", style(STYLE_PLAIN));
    fflush(stderr);
    is_shown = true;
    drawn = now;
}

static bool go_on(void *data, const char *unit, uint64_t done, uint64_t total) {
    (void)data;
    double now = seconds_now();
    bool is_same = strcmp(unit, phase.unit) == 0 && total == phase.total && done >= phase.done;
    bool is_led = phase.total > 0 && now - phase.reported < QUIET_SECONDS && total == 0;
    if (!is_same && !is_led) {
        phase = (struct phase){.first_done = done, .total = total, .started = now};
        snprintf(phase.unit, sizeof phase.unit, "%s", unit);
    }
    if (!is_led) phase.done = done, phase.reported = now;
    if (now - started >= QUIET_SECONDS && now - drawn >= REDRAW_SECONDS) {
        if (is_capable_terminal(STDERR_FILENO) && !is_printing_to_terminal())
            draw(now);
        else
            drawn = now;
    }
    return !was_interrupted();
}

const silt_progress interruptible = {go_on};
