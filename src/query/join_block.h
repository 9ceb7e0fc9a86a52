/* The part of a join that runs in memory: one block of the building side, and its hash table. */
#pragma once

#include "column/hash.h"
#include "query/join.h"

/* Zero may be released. */
typedef struct silt_join_block {
    const silt_join *join;
    silt_array *rows; /* NULL if there are none. */
    silt_grouper grouper;
    int32_t *heads; /* For each group, its first row; for each row, the next with its key; or -1. */
    int32_t *successors;
    /* A bit for the top of each key's hash. Most probes miss, and this tells so cheaply. */
    uint8_t *hash_bits;
    int hash_shift;
    uint8_t *has_partner; /* A bit for each row. */
    bool *residual_columns;
} silt_join_block;

/* Takes over `rows`. Release the block after a failure too. */
silt_status silt_join_block_build(silt_join_block *block, const silt_join *join, silt_array *rows,
                                  silt_error *err);
/* Writes the first partner of each row, or SILT_JOIN_UNMATCHED. */
silt_status silt_join_block_probe(silt_join_block *block, const silt_array *rows, int32_t *partners,
                                  silt_error *err);
/* Reports the rows that no probe has matched. */
silt_status silt_join_block_finish(silt_join_block *block, silt_error *err);
void silt_join_block_release(silt_join_block *block);

/* The keys of one side's rows, as a batch of the key schema. */
silt_status silt_join_evaluate_keys(const silt_join *join, const silt_subset *side,
                                    const silt_array *rows, silt_array **out, silt_error *err);
silt_status silt_join_report_second_partner(const silt_join *join, silt_error *err);
