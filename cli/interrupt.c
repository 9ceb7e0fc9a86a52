#include "cli.h"

#include <signal.h>
#include <stdatomic.h>

static atomic_bool interrupted;

static void note_interrupt(int number) {
    (void)number;
    interrupted = true;
}

void catch_interrupt(void) {
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    struct sigaction before;
    /* A shell has its background jobs ignore Ctrl-C, and that must hold. */
    if (sigaction(SIGINT, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(SIGINT, &action, NULL);
}

bool was_interrupted(void) { return interrupted; }

static bool go_on(void *data, const char *unit, uint64_t done, uint64_t total) {
    (void)data, (void)unit, (void)done, (void)total;
    return !interrupted;
}

const silt_progress interruptible = {go_on};
