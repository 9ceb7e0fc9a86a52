#include "cli.h"

#include <inttypes.h>

enum { PARTITIONED_BY, INFER_PARTITIONS, NO_STATISTICS, FOOTERS_ONLY, DRY_RUN };

static void report_result(const char *path, const silt_convert_result *result, bool is_dry_run) {
    if (result->was_delta) {
        report_note("'%s' is already a Delta table; nothing was done.", path);
        return;
    }
    report_note("%s '%s': %" PRIu64 " file%s, %" PRIu64 " row%s, %" PRIu64 " bytes.",
                is_dry_run ? "Would convert" : "Converted", path, result->files,
                result->files == 1 ? "" : "s", result->rows, result->rows == 1 ? "" : "s",
                result->bytes);
    report_note("Columns: %s", result->schema);
    if (*result->partitioned_by) report_note("Partitioned by: %s", result->partitioned_by);
}

static exit_status run_convert(const invocation *call) {
    const char *const *given = call->values;
    if (call->operand_count != 1) return report_usage("convert takes one folder of Parquet files");
    if (given[PARTITIONED_BY] && given[INFER_PARTITIONS])
        return report_usage("give --partitioned-by or --infer-partitions, not both");
    if (given[NO_STATISTICS] && given[FOOTERS_ONLY])
        return report_usage("give --no-statistics or --footers-only, not both");

    silt_convert_options options = SILT_CONVERT_OPTIONS_INIT;
    options.partitioned_by = given[PARTITIONED_BY];
    options.infer_partitions = given[INFER_PARTITIONS] != NULL;
    if (given[NO_STATISTICS]) options.statistics = SILT_STATISTICS_NONE;
    if (given[FOOTERS_ONLY]) options.statistics = SILT_STATISTICS_FOOTERS;
    options.dry_run = given[DRY_RUN] != NULL;
    options.progress = interruptible;

    silt_convert_result *result;
    silt_error error;
    catch_interrupt();
    if (silt_convert(call->operands[0], &options, &result, &error) != SILT_OK)
        return report_error(&error);
    report_result(call->operands[0], result, options.dry_run);
    silt_free(result);
    return EXIT_DONE;
}

const command convert_command = {
    .name = "convert",
    .usage = "PATH",
    .summary = "Turn a folder of Parquet files into a Delta table, in place.",
    .options =
        {
            [PARTITIONED_BY] = {"partitioned-by", "\"col TYPE, ...\"",
                                "the partition columns, outermost folder first"},
            [INFER_PARTITIONS] = {"infer-partitions", NULL, "take them from the folders' names"},
            [NO_STATISTICS] = {"no-statistics", NULL,
                               "log no statistics, so no file can be skipped"},
            [FOOTERS_ONLY] = {"footers-only", NULL, "take statistics from footers; read no rows"},
            [DRY_RUN] = {"dry-run", NULL, "check and report, but write nothing"},
        },
    .examples = "  silt convert lake/sales --infer-partitions --dry-run\n"
                "  silt convert lake/sales --partitioned-by \"year INT, country STRING\"\n",
    .run = run_convert,
};
