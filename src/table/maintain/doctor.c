/* Each check looks at the measurements, and adds a finding only where its fix would be felt. */
#include "table/maintain/doctor.h"
#include "base/datetime.h"
#include "base/interner.h"
#include "log/clustering.h"
#include "log/segment.h"
#include "store/location.h"
#include "table/maintain/doctor_facts.h"
#include "table/maintain/report.h"

enum {
    HEALTHY_FILE = 128 << 20,
    /* In healthy files. */
    SIZEABLE_TABLE = 8,
    LARGE_TABLE = 80,

    FEWEST_SURPLUS_FILES = 50,
    FEWEST_SMALL_PARTITIONS = 20,
    MANY_PARTITIONS = 1000, /* Too many, if they are small, even for a tiny table. */
    MOST_PARTITIONS = 10000,
    SKEW_OVER_MEDIAN = 10,
    LONG_LOG = 100,
    MOST_CLUSTERING_COLUMNS = 4
};
static const double USELESS_OVERLAP = 0.9, HIGH_DELETED_SHARE = 0.2;

typedef struct examination {
    silt_snapshot *snapshot;
    const silt_metadata *metadata;
    const silt_file_list *files;
    const char *name;
    int64_t healthy, bytes;
    silt_partition_size *partitions;
    size_t partition_count;
    silt_stats_sample sample;
    const silt_field_path *clustering;
    size_t clustering_count;

    silt_report report;
    silt_buffer evidence, sql, fix; /* Of the finding being written. */
} examination;

static void release_examination(examination *at) {
    silt_report_release(&at->report);
    silt_buffer_release(&at->evidence);
    silt_buffer_release(&at->sql);
    silt_buffer_release(&at->fix);
}

/* Ends a finding whose evidence, and SQL or other fix, have been written. */
static silt_status add_finding(examination *at, const char *finding, silt_error *err) {
    if (at->sql.size > 0) {
        silt_buffer_text(&at->fix, "silt sql ");
        silt_quote_for_shell(&at->fix, silt_buffer_string(&at->sql));
    }
    silt_report_texts(&at->report, (const char *[]){finding, silt_buffer_string(&at->evidence),
                                                    silt_buffer_string(&at->fix)});
    TRY_ALLOC(!at->evidence.failed && !at->sql.failed && !at->fix.failed);
    at->evidence.size = at->sql.size = at->fix.size = 0;
    return SILT_OK;
}

static void write_column(silt_buffer *out, const silt_type *schema, silt_field_path path) {
    for (size_t depth = 1; depth <= path.depth; depth++) {
        if (depth > 1) silt_buffer_byte(out, '.');
        silt_quote_name(out, silt_field_at(schema, (silt_field_path){path.steps, depth})->name);
    }
}

static void write_partition_columns(examination *at, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (i > 0) silt_buffer_text(&at->sql, ", ");
        silt_quote_name(&at->sql, silt_partition_field(at->metadata, i)->name);
    }
}

/* The log does not say what is queried, and time is the best guess. */
static silt_field_path likely_filter(const examination *at) {
    for (size_t i = 0; i < at->sample.column_count; i++) {
        const silt_type *type = silt_field_at(at->metadata->schema, at->sample.columns[i])->type;
        if (silt_type_is_datetime(type)) return at->sample.columns[i];
    }
    return at->sample.columns[0];
}

static silt_status check_small_files(examination *at, silt_error *err) {
    int64_t surplus = 0, small = 0, total = (int64_t)silt_file_list_count(at->files);
    for (const silt_partition_size *each = at->partitions;
         each < at->partitions + at->partition_count; each++) {
        small += each->small_files;
        surplus += MAX(each->small_files - each->small_bytes / at->healthy - 1, 0);
    }
    if (surplus < FEWEST_SURPLUS_FILES || surplus * 4 < total) return SILT_OK;
    silt_buffer_format(&at->evidence,
                       "%" PRId64 " of %" PRId64
                       " files are under %s; compacting leaves about %" PRId64 " in all",
                       small, total, silt_size_text(at->healthy / 4).text, total - surplus);
    silt_buffer_format(&at->sql, "OPTIMIZE %s", at->name);
    return add_finding(at, "small files", err);
}

/* Whether the first `depth` partition columns alone would give few partitions of healthy size. */
static silt_status would_be_healthy(const examination *at, size_t depth, bool *out,
                                    silt_error *err) {
    SCOPED(silt_interner_release) silt_interner labels = {0};
    SCOPED(silt_buffer_release) silt_buffer label = {0}, sizes = {0};
    *out = false;
    for (size_t i = 0; i < at->partition_count; i++) {
        label.size = 0;
        silt_partition_label(&label, at->metadata,
                             silt_file_list_partition_values(at->files, at->partitions[i].number),
                             depth);
        int64_t number = silt_interner_add(&labels, silt_buffer_bytes(&label));
        silt_buffer_fill(&sizes, 0, labels.count * sizeof(int64_t) - sizes.size);
        TRY_ALLOC(number >= 0 && !label.failed && !sizes.failed);
        if (labels.count > MOST_PARTITIONS) return SILT_OK;
        ((int64_t *)sizes.data)[number] += at->partitions[i].bytes;
    }
    size_t healthy = 0; /* Twice the size, since merged files compress better. */
    for (size_t i = 0; i < labels.count; i++)
        healthy += ((const int64_t *)sizes.data)[i] >= 2 * at->healthy;
    *out = healthy * 2 > labels.count;
    return SILT_OK;
}

/* Clustering skips as partitions do, but makes files of one size. */
static void write_unpartitioning(examination *at) {
    silt_buffer_format(&at->sql, "ALTER TABLE %s REPARTITION BY ()", at->name);
    if (at->bytes < SIZEABLE_TABLE * at->healthy) return;
    silt_buffer_format(&at->sql, "; ALTER TABLE %s CLUSTER BY (", at->name);
    write_partition_columns(at, MIN(at->metadata->partition_count, MOST_CLUSTERING_COLUMNS));
    silt_buffer_format(&at->sql, "); OPTIMIZE %s FULL", at->name);
}

static silt_status check_partition_sizes(examination *at, silt_error *err) {
    size_t count = at->partition_count, depth = at->metadata->partition_count;
    if (count < FEWEST_SMALL_PARTITIONS) return SILT_OK;
    int64_t median = at->partitions[count / 2].bytes;
    bool are_small = median < at->healthy && (at->bytes >= at->healthy || count >= MANY_PARTITIONS);
    if (!are_small && count <= MOST_PARTITIONS) return SILT_OK;
    silt_buffer_format(&at->evidence, "there are %zu partitions, and the median holds %s; ", count,
                       silt_size_text(median).text);
    silt_buffer_format(&at->evidence, "aim for at least %s each, and at most %d",
                       silt_size_text(at->healthy).text, MOST_PARTITIONS);
    for (bool is_healthy = false; !is_healthy && --depth > 0;)
        TRY(would_be_healthy(at, depth, &is_healthy, err));
    if (depth == 0) {
        write_unpartitioning(at);
    } else {
        silt_buffer_format(&at->sql, "ALTER TABLE %s REPARTITION BY (", at->name);
        write_partition_columns(at, depth);
        silt_buffer_byte(&at->sql, ')');
    }
    return add_finding(at, count > MOST_PARTITIONS ? "too many partitions" : "small partitions",
                       err);
}

static silt_status check_skew(examination *at, silt_error *err) {
    if (at->partition_count < 3) return SILT_OK;
    const silt_partition_size *largest = at->partitions,
                              *median = largest + at->partition_count / 2;
    if (largest->bytes < SIZEABLE_TABLE * at->healthy || largest->bytes * 2 < at->bytes ||
        largest->bytes < SKEW_OVER_MEDIAN * median->bytes)
        return SILT_OK;
    silt_partition_label(&at->evidence, at->metadata,
                         silt_file_list_partition_values(at->files, largest->number),
                         at->metadata->partition_count);
    silt_buffer_format(&at->evidence, " holds %s of the table's %s, and the median partition %s",
                       silt_size_text(largest->bytes).text, silt_size_text(at->bytes).text,
                       silt_size_text(median->bytes).text);
    write_unpartitioning(at);
    return add_finding(at, "skewed partitions", err);
}

static silt_status check_layout(examination *at, silt_error *err) {
    if (at->bytes < LARGE_TABLE * at->healthy || at->metadata->partition_count > 0 ||
        at->clustering_count > 0 || at->sample.column_count == 0)
        return SILT_OK;
    silt_buffer_format(&at->evidence,
                       "the table holds %s, and nothing keeps related rows together; cluster it by "
                       "the columns that queries filter on",
                       silt_size_text(at->bytes).text);
    silt_buffer_format(&at->sql, "ALTER TABLE %s CLUSTER BY (", at->name);
    write_column(&at->sql, at->metadata->schema, likely_filter(at));
    silt_buffer_format(&at->sql, "); OPTIMIZE %s FULL", at->name);
    return add_finding(at, "no partitioning or clustering", err);
}

static bool holds_only_dates(const examination *at, size_t column) {
    size_t dates = 0;
    for (size_t i = 0; i < at->partition_count; i++) {
        silt_bytes value =
            silt_file_list_partition_values(at->files, at->partitions[i].number)[column];
        int32_t days;
        if (value.size > 0 &&
            (value.size != strlen("2024-03-01") || !silt_date_parse(value, &days)))
            return false;
        dates += value.size > 0;
    }
    return dates > 1;
}

/* No statement narrows a column's type, so the dates move to a new one. */
static silt_status check_string_dates(examination *at, silt_error *err) {
    for (size_t column = 0; at->bytes >= at->healthy && column < at->metadata->partition_count;
         column++) {
        const silt_field *field = silt_partition_field(at->metadata, column);
        if (field->type->id != SILT_TYPE_STRING || !holds_only_dates(at, column)) continue;
        SCOPED(silt_buffer_release) silt_buffer old = {0}, fresh = {0};
        const char *name = silt_arena_format(&at->report.arena, "%s_as_date", field->name);
        TRY_ALLOC(name);
        silt_quote_name(&old, field->name);
        silt_quote_name(&fresh, name);
        silt_buffer_format(&at->evidence,
                           "every value of the STRING column %s is a date, but nothing checks "
                           "that, and ranges compare as text; writers must fill the new column",
                           silt_buffer_string(&old));
        silt_buffer_format(&at->sql,
                           "ALTER TABLE %s ADD COLUMN %s DATE; UPDATE %s SET %s = CAST(%s AS "
                           "DATE); ALTER TABLE %s REPARTITION BY (",
                           at->name, silt_buffer_string(&fresh), at->name,
                           silt_buffer_string(&fresh), silt_buffer_string(&old), at->name);
        for (size_t i = 0; i < at->metadata->partition_count; i++) {
            silt_quote_name(&at->sql,
                            i == column ? name : silt_partition_field(at->metadata, i)->name);
            silt_buffer_text(&at->sql, i + 1 < at->metadata->partition_count ? ", " : ")");
        }
        TRY_ALLOC(!old.failed && !fresh.failed);
        return add_finding(at, "dates kept as strings", err);
    }
    return SILT_OK;
}

static bool is_clustering_column(const examination *at, silt_field_path path) {
    const silt_type *schema = at->metadata->schema;
    for (size_t i = 0; i < at->clustering_count; i++)
        if (silt_field_at(schema, at->clustering[i]) == silt_field_at(schema, path)) return true;
    return false;
}

/* Some columns overlap in any table. It is a fault only if none is left that skips. */
static silt_status check_overlap(examination *at, silt_error *err) {
    enum { MOST_NAMED = 5 };
    size_t useless = 0;
    for (size_t i = 0; at->bytes >= SIZEABLE_TABLE * at->healthy && i < at->sample.column_count;
         i++) {
        double overlap = at->sample.overlaps[i];
        if (overlap < 0 ||
            (at->clustering_count > 0 && !is_clustering_column(at, at->sample.columns[i])))
            continue;
        if (overlap < USELESS_OVERLAP) {
            at->evidence.size = 0;
            return SILT_OK;
        }
        if (useless++ >= MOST_NAMED) continue;
        write_column(&at->evidence, at->metadata->schema, at->sample.columns[i]);
        silt_buffer_format(&at->evidence, " %d%%, ", (int)(overlap * 100));
    }
    if (useless == 0) return SILT_OK;
    silt_buffer_text(&at->evidence, "of pairs of files overlap, so a filter can skip hardly any");
    silt_buffer_format(&at->sql, "OPTIMIZE %s %s", at->name,
                       at->clustering_count ? "FULL" : "ZORDER BY (");
    if (at->clustering_count == 0) {
        write_column(&at->sql, at->metadata->schema, likely_filter(at));
        silt_buffer_byte(&at->sql, ')');
    }
    return add_finding(at, "overlapping files", err);
}

static silt_status check_statistics(examination *at, silt_error *err) {
    if (at->bytes < at->healthy || at->sample.files_without * 10 < at->sample.files) return SILT_OK;
    silt_buffer_format(&at->evidence,
                       "%zu of %zu sampled files have none, so no filter can skip them",
                       at->sample.files_without, at->sample.files);
    silt_buffer_format(&at->sql, "ANALYZE TABLE %s COMPUTE DELTA STATISTICS", at->name);
    return add_finding(at, "missing statistics", err);
}

static silt_status check_deleted_rows(examination *at, silt_error *err) {
    int64_t deleted = 0;
    for (size_t i = 0, count = silt_file_list_count(at->files); i < count; i++) {
        const silt_vector_descriptor *vector = silt_file_list_get(at->files, i).vector;
        if (vector) deleted += vector->cardinality;
    }
    double rows = at->sample.rows_per_byte * (double)at->bytes;
    if (at->bytes < at->healthy || rows == 0 || (double)deleted < HIGH_DELETED_SHARE * rows)
        return SILT_OK;
    silt_buffer_format(
        &at->evidence,
        "%" PRId64
        " rows, about %d%% of those stored, are hidden by deletion vectors and still read",
        deleted, (int)MIN(100 * (double)deleted / rows + 0.5, 100));
    silt_buffer_format(&at->sql, "REORG TABLE %s APPLY (PURGE)", at->name);
    return add_finding(at, "deleted rows", err);
}

static silt_status check_reclaimable(examination *at, silt_error *err) {
    int64_t bytes;
    TRY(silt_measure_reclaimable(at->snapshot, at->files, &bytes, err));
    if (bytes < at->healthy || bytes * 10 < at->bytes) return SILT_OK;
    silt_buffer_format(&at->evidence,
                       "%s of removed files are past their retention, beside %s in use; versions "
                       "that need them can then no longer be read",
                       silt_size_text(bytes).text, silt_size_text(at->bytes).text);
    silt_buffer_format(&at->sql, "VACUUM %s", at->name);
    return add_finding(at, "reclaimable space", err);
}

static silt_status check_log(examination *at, silt_error *err) {
    silt_store *store = silt_snapshot_store(at->snapshot);
    const char *root = silt_snapshot_root(at->snapshot);
    int64_t version = silt_snapshot_version(at->snapshot), commits = version + 1;
    silt_log_listing listing;
    TRY(silt_log_list(store, root, 0, SILT_LIST_NAMES, &at->report.arena, &listing, err));
    for (size_t i = 0; i < listing.count; i++)
        if (listing.entries[i].kind == SILT_LOG_CHECKPOINT)
            commits = version - listing.entries[i].version;
    if (commits <= LONG_LOG) return SILT_OK;
    silt_buffer_format(&at->evidence,
                       "every reader must parse %" PRId64 " commits, as no checkpoint covers them",
                       commits);
    silt_buffer_format(&at->sql, "CHECKPOINT TABLE %s", at->name);
    return add_finding(at, "long log", err);
}

static silt_status check_path(examination *at, silt_error *err) {
    static const char troubling[] = " %#?*[]{}:\\";
    const char *root = silt_snapshot_root(at->snapshot);
    const char *path = silt_location_is_local(root) ? root : strchr(root, ':') + 1;
    const char *first =
        strpbrk(silt_location_is_local(root) ? path : path + 2 + strcspn(path + 2, "/"), troubling);
    if (!first) return SILT_OK;
    char *plain = silt_arena_text(&at->report.arena, root);
    TRY_ALLOC(plain);
    for (char *next = plain + (first - root); (next = strpbrk(next, troubling));) *next = '_';
    silt_buffer_format(&at->evidence,
                       "the location holds '%c', which other tools take for a pattern or a part of "
                       "a URL; a catalog entry must follow the move",
                       *first);
    if (!silt_location_is_local(root)) {
        silt_buffer_format(&at->sql, "CREATE TABLE delta.");
        silt_quote_name(&at->sql, plain);
        silt_buffer_format(&at->sql, " AS SELECT * FROM %s", at->name);
        return add_finding(at, "troublesome path", err);
    }
    const char *parent =
        silt_arena_copy(&at->report.arena, plain, (size_t)(strrchr(plain, '/') - plain) + 1);
    TRY_ALLOC(parent);
    silt_buffer_text(&at->fix, "mkdir -p ");
    silt_quote_for_shell(&at->fix, parent);
    silt_buffer_text(&at->fix, " && mv -T ");
    silt_quote_for_shell(&at->fix, root);
    silt_buffer_byte(&at->fix, ' ');
    silt_quote_for_shell(&at->fix, plain);
    return add_finding(at, "troublesome path", err);
}

/* Every threshold in bytes follows from this, so a table that asks for small files may have them.
 */
static int64_t healthy_size(const silt_metadata *metadata) {
    const char *target = silt_properties_get(metadata->configuration, "delta.targetFileSize");
    int64_t size;
    return target && silt_size_parse(target, &size) ? MIN(size, HEALTHY_FILE) : HEALTHY_FILE;
}

silt_status silt_doctor_findings(silt_snapshot *snapshot, const char *name, silt_stream **out,
                                 silt_error *err) {
    typedef silt_status check(examination *, silt_error *);
    static check *const checks[] = {check_small_files,  check_partition_sizes,
                                    check_skew,         check_layout,
                                    check_string_dates, check_overlap,
                                    check_statistics,   check_deleted_rows,
                                    check_reclaimable,  check_log,
                                    check_path};
    SCOPED(release_examination)
    examination at = {snapshot, silt_snapshot_metadata(snapshot), .name = name};
    at.healthy = healthy_size(at.metadata);
    silt_arena *arena = &at.report.arena;
    TRY(silt_report_start(&at.report, "finding STRING, evidence STRING, fix STRING", err));
    TRY(silt_snapshot_files(snapshot, SILT_FILES_WHOLE, &at.files, err));
    at.bytes = silt_file_list_total_size(at.files);
    TRY(silt_measure_partitions(at.files, at.healthy / 4, arena, &at.partitions,
                                &at.partition_count, err));
    TRY(silt_measure_statistics(at.metadata, at.files, arena, &at.sample, err));
    TRY(silt_clustering_columns(snapshot, arena, &at.clustering, &at.clustering_count, err));
    for (size_t i = 0; i < COUNT_OF(checks); i++) TRY(checks[i](&at, err));
    return silt_report_finish(&at.report, out, err);
}

silt_status silt_doctor_sizes(silt_snapshot *snapshot, silt_stream **out, silt_error *err) {
    SCOPED(silt_report_release) silt_report report = {0};
    const silt_file_list *files;
    TRY(silt_report_start(&report, "file_size STRING, files BIGINT", err));
    TRY(silt_snapshot_files(snapshot, SILT_FILES_BARE, &files, err));
    silt_size_histogram histogram = silt_measure_sizes(files);
    for (size_t i = histogram.first; i < histogram.end; i++) {
        silt_builder_text(&report.rows.children[0], silt_size_class_name(i));
        silt_builder_integer(&report.rows.children[1], histogram.files[i]);
        silt_builder_close(&report.rows);
    }
    return silt_report_finish(&report, out, err);
}
