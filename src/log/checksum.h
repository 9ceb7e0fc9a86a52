/* The `.crc` file of a version, which sums up the table and so spares a replay. */
#pragma once

#include "log/action_set.h"

typedef struct silt_summary {
    const silt_json *protocol, *metadata;    /* The actions as they were logged. */
    const silt_json *transactions, *domains; /* Arrays of the live actions; NULL if unknown. */
    bool has_totals;
    int64_t file_count, total_size;
} silt_summary;

/* False if the file cannot be read, or lacks the protocol or the metadata. */
bool silt_checksum_read(silt_store *store, const char *root, int64_t version, silt_arena *arena,
                        silt_summary *out);
/* Moves all but the totals past a commit of these actions, which the summary then borrows. */
void silt_summary_apply(silt_summary *summary, const silt_action_set *actions, silt_arena *arena);
/* Writes nothing without totals: Spark checks them, and trusts them. */
silt_status silt_checksum_write(silt_store *store, const char *root, int64_t version,
                                const silt_json *commit_info, const silt_summary *summary,
                                silt_error *err);
