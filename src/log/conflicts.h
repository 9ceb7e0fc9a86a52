/* Whether a transaction still holds after other commits came first. The level is Serializable. */
#pragma once

#include "base/interner.h"
#include "log/transaction.h"

/* What a transaction depends on. Zero is a blind append. */
typedef struct silt_footprint {
    bool changes_protocol, changes_metadata;
    bool changes_data; /* It does not merely move rows between files. */
    bool writes_vectors;
    bool revives_files; /* It adds removed files again, which a VACUUM may be deleting. */
    bool reads_whole_table;
    silt_reading *readings; /* Their files are in `read_paths`. */
    size_t reading_count;
    silt_interner read_paths, removed_paths;
    silt_property *domains; /* Those that it sets; a NULL value removes one. */
    size_t domain_count;
} silt_footprint;

/* Checks every commit after `base` up to `latest`. `continues` is as silt_snapshot_advance gave it.
 * A conflict is SILT_CONFLICT, and names the commit that won. */
silt_status silt_conflicts_check(const silt_footprint *footprint, const silt_snapshot *base,
                                 const silt_snapshot *latest, bool continues, silt_error *err);
/* The failure of a transaction that would create a table where another just has. */
silt_status silt_conflicts_refuse_creation(const char *root, silt_error *err);

static inline bool silt_footprint_reads(const silt_footprint *footprint) {
    return footprint->reads_whole_table || footprint->reading_count ||
           footprint->removed_paths.count;
}

static inline bool silt_footprint_redefines(const silt_footprint *footprint) {
    return footprint->changes_protocol || footprint->changes_metadata;
}

/* Whether the commit could be made from any version of the table. */
static inline bool silt_footprint_is_blind(const silt_footprint *footprint) {
    return !silt_footprint_redefines(footprint) && !footprint->domain_count &&
           !silt_footprint_reads(footprint);
}

/* Rearranging rows holds whatever rows others add meanwhile. */
static inline bool silt_footprint_only_moves_rows(const silt_footprint *footprint) {
    return !footprint->changes_data && !silt_footprint_redefines(footprint);
}
