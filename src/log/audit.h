/* Looks for the damage in a log that reading passes over, or has not yet met. */
#pragma once

#include "store/store.h"

/* Takes a fault of the file `subject`, a name in the log. */
typedef void (*silt_fault_sink)(void *context, const char *subject, const char *fault);

/* Checks that no commit is missing or garbled, that each checkpoint and the newest checksum agree
 * with the commits where those remain, and that `_last_checkpoint` names a checkpoint. Fails only
 * if the checking itself does. */
silt_status silt_log_audit(silt_store *store, const char *root, const silt_progress *progress,
                           silt_fault_sink sink, void *context, silt_error *err);

/* Whether a failure is the table's fault, not the checker's. */
static inline bool silt_status_is_damage(silt_status status) {
    return status == SILT_CORRUPT || status == SILT_NOT_FOUND || status == SILT_BAD_VALUE ||
           status == SILT_INVALID;
}
