/* A MERGE whose expressions are bound, and whose ON is taken apart for the join and the scan. */
#pragma once

#include "query/join.h"
#include "table/change/merge_names.h"

/* Lists of flags have one for each column of the joined schema. */
typedef struct silt_merge_step {
    silt_clause_group group;
    bool deletes;
    const silt_expr *condition; /* May be NULL. */
    bool *condition_inputs, *action_inputs;
    const silt_assigner *assigner; /* Of an update. */
    /* Of an insert: the columns that it gives, under the table's names, and their values. */
    const silt_type *inserted;
    const silt_expr **values;
} silt_merge_step;

typedef struct silt_merge_plan {
    silt_merge_names names;
    silt_metadata metadata; /* After the schema evolved. */
    silt_merge_step *steps; /* One for each clause. */
    size_t step_count;
    size_t group_sizes[SILT_GROUP_COUNT];
    bool *changed; /* By any update; NULL if there is none. */
    bool *same;    /* Keys that updates set only to the values that they matched. */

    silt_join join; /* Without its callbacks. */
    silt_subset target, source;
    silt_subset updated; /* What the layer that applies updates needs, and the positions. */

    /* For the scan, which binds them: each key on the table's side, the parts of ON that read no
     * source column, and the conditions of NOT MATCHED BY SOURCE if each of its clauses has one. */
    const silt_expr **target_keys, **target_conditions, **unmatched_conditions;
    size_t target_condition_count, unmatched_condition_count;
} silt_merge_plan;

/* The plan lives in `arena`, and must not move. It may change the transaction's schema. */
silt_status silt_merge_plan_make(silt_transaction *transaction, const silt_type *source,
                                 const silt_merge_request *request, silt_arena *arena,
                                 silt_merge_plan *plan, silt_error *err);
/* Completes the plan with the subsets, which are all that is read of either side. */
silt_status silt_merge_plan_choose_columns(silt_merge_plan *plan, const silt_modify *modify,
                                           silt_error *err);
