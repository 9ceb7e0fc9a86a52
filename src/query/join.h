/* A full outer hash join that gives each row of the probing side at most one partner, as MERGE
 * needs. Past its budget, it divides both sides on disk by the hash of their keys. */
#pragma once

#include "expr/expr.h"
#include "query/pile.h"
#include "query/subset.h"

/* Expressions of one orderable type, each on the columns of its side. */
typedef struct silt_join_key {
    const silt_expr *probe, *build;
    bool nulls_match;
} silt_join_key;

/* What a row of the probing side gets in place of a partner. */
enum {
    SILT_JOIN_UNMATCHED = -1,
    SILT_JOIN_ELSEWHERE = -2 /* Another call tells of this row. */
};

typedef struct silt_join {
    /* Subsets of one schema, to which the expressions are bound. Batches are narrow. */
    const silt_subset *probe, *build;
    const silt_join_key *keys; /* With none, every pair of rows is tried. */
    size_t key_count;
    const silt_type *key_schema; /* A field of its type for each key. */
    const silt_expr *residual;   /* What else a pair must satisfy; may be NULL. */
    size_t budget;               /* The most of the building side's pile to take in at once. */
    silt_progress progress;

    /* The callbacks run on the calling thread, and each may be NULL. */
    void *context;
    /* `partners` has a row of `block` for each of `rows`. `block` is NULL if it has no rows. */
    silt_status (*on_probed)(void *context, const silt_array *rows, const silt_array *block,
                             const int32_t *partners, silt_error *err);
    /* A row of the probing side has more than one partner. */
    silt_status (*on_second_partner)(void *context, silt_error *err);
    /* `rows` of `block`, from the building side, have no partner. */
    silt_status (*on_left_over)(void *context, const silt_array *block, const int32_t *rows,
                                size_t count, silt_error *err);
} silt_join;

/* An empty pile for the building side. */
silt_pile silt_join_pile(const silt_join *join, silt_spill *spill);
/* Whether `on_probed` will get the batches in their order. Otherwise, the rows of one call are
 * still in theirs. */
bool silt_join_keeps_order(const silt_join *join, const silt_pile *build);
/* Reads `probe` once, and may empty `build`. */
silt_status silt_join_run(const silt_join *join, silt_pile *build, silt_stream *probe,
                          silt_error *err);
