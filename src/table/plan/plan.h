/* Operations as rounds of tasks that run elsewhere; see silt/plan.h. Each kind of plan only carries
 * the steps of its operation over the wire.
 *
 * Tasks and results are lines of JSON. The first says which plan, round and task it is; in a result
 * the actions of the new files come next; the rest belongs to the kind. */
#pragma once

#include "table/change/edit.h"
#include "table/convert/convert.h"
#include "table/optimize/optimize.h"

#include <silt/plan.h>

/* Each takes over all that `arena` holds, which is what the request points to. */

silt_status silt_plan_of_scan(silt_snapshot *table, const silt_scan_request *request,
                              const silt_plan_options *options, silt_arena *arena, silt_plan **out,
                              silt_error *err);
silt_status silt_plan_of_convert(silt_store *store, const char *root,
                                 const silt_convert_request *request,
                                 const silt_plan_options *options, silt_arena *arena,
                                 silt_plan **out, silt_error *err);
silt_status silt_plan_of_optimize(silt_snapshot *table, const silt_optimize_request *request,
                                  const silt_plan_options *options, silt_arena *arena,
                                  silt_plan **out, silt_error *err);
silt_status silt_plan_of_edit(silt_snapshot *table, const silt_edit_request *request,
                              const silt_plan_options *options, silt_arena *arena, silt_plan **out,
                              silt_error *err);

typedef struct silt_planned_write {
    silt_store *store;
    const char *root;
    silt_snapshot *base; /* NULL creates the table. */
    const silt_type *schema;
    silt_write_request request;
    bool truncate_timestamps;
} silt_planned_write;

silt_status silt_plan_of_write(const silt_planned_write *write, const silt_plan_options *options,
                               silt_arena *arena, silt_plan **out, silt_error *err);

/* As silt_task_run, whose caller releases `rows` unless this has. */
silt_status silt_task_execute(const char *text, struct ArrowArrayStream *rows,
                              const silt_task_options *options, char **result, silt_error *err);
silt_status silt_task_open_scan(const char *text, const silt_task_options *options, silt_scan **out,
                                silt_error *err);
