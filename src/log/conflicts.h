/* Whether a transaction still holds after other commits came first. The level is Serializable. */
#pragma once

#include "log/snapshot.h"

/* What a transaction depends on. Zero is a blind append. */
typedef struct silt_footprint {
    bool changes_protocol, changes_metadata;
    bool reads_whole_table;
} silt_footprint;

/* Gives the latest snapshot, after checking every commit since `base`. A conflict is SILT_CONFLICT,
 * and names the commit that won. */
silt_status silt_conflicts_check(const silt_footprint *footprint, silt_snapshot *base,
                                 silt_snapshot **latest, silt_error *err);
/* The failure of a transaction that would create a table where another just has. */
silt_status silt_conflicts_refuse_creation(const char *root, silt_error *err);

static inline bool silt_footprint_is_blind(const silt_footprint *footprint) {
    return !footprint->changes_protocol && !footprint->changes_metadata &&
           !footprint->reads_whole_table;
}
