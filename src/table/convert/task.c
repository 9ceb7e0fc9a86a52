#include "table/convert/task.h"

#include "log/schema_json.h"
#include "log/stats.h"
#include "store/location.h"
#include "table/convert/stats.h"

#define SPARK_SCHEMA_KEY "org.apache.spark.sql.parquet.row.metadata"

typedef struct inspector {
    silt_store *store;
    const silt_inspect_task *task;
    silt_stats_request stats;
    silt_buffer expected, found; /* Schemas, as JSON. */
    const char *last_other;      /* Files side by side mostly share a schema, and so its copy. */
    silt_arena scratch;          /* Emptied for each file. */
    silt_arena *arena;
} inspector;

static void inspector_release(inspector *in) {
    silt_buffer_release(&in->expected);
    silt_buffer_release(&in->found);
    silt_arena_release(&in->scratch);
}

static bool has_same_fields(const silt_type *a, const silt_type *b) {
    if (a->id == SILT_TYPE_VARIANT) return true;
    if (a->field_count != b->field_count) return false;
    for (size_t i = 0; i < a->field_count; i++)
        if (strcmp(a->fields[i].name, b->fields[i].name) != 0 ||
            !has_same_fields(a->fields[i].type, b->fields[i].type))
            return false;
    return true;
}

/* Spark's own schema wins, if it still describes the file: programs that rewrite a file with other
 * columns tend to copy the old footer entries. */
static silt_status prefer_spark_schema(inspector *in, const silt_parquet_file *file,
                                       const silt_type **schema, silt_error *err) {
    silt_bytes text = silt_parquet_property(file, SPARK_SCHEMA_KEY);
    if (!text.data) return SILT_OK;
    const silt_type *declared;
    const silt_parquet_column *whole;
    silt_status status = silt_schema_parse(text, &in->scratch, &declared, NULL);
    if (status == SILT_OK && !has_same_fields(declared, *schema)) return SILT_OK;
    if (status == SILT_OK)
        status = silt_parquet_resolve(file, declared, SILT_MATCH_PHYSICAL_NAME, &in->scratch,
                                      &whole, NULL);
    if (status == SILT_OK) *schema = declared;
    return status == SILT_NO_MEMORY ? silt_no_memory(err) : SILT_OK;
}

/* Leaves the file's schema in `found`. */
static silt_status read_schema(inspector *in, const silt_parquet_file *file, silt_error *err) {
    const silt_type *schema, *partitions = in->task->partitions;
    if (in->task->reads_nanoseconds)
        TRY(silt_parquet_schema_with_nanos(file, &in->scratch, &schema, err));
    else
        TRY(silt_parquet_schema(file, &in->scratch, &schema, err));
    TRY(prefer_spark_schema(in, file, &schema, err));
    TRY_ALLOC(schema = silt_type_copy_nullable(&in->scratch, schema));

    silt_field *fields = ARENA_NEW(&in->scratch, silt_field, schema->field_count);
    TRY_ALLOC(fields);
    for (size_t i = 0; i < schema->field_count; i++) {
        ptrdiff_t partition = silt_type_find(partitions, schema->fields[i].name, 0);
        fields[i] = partition < 0 ? schema->fields[i] : partitions->fields[partition];
    }
    TRY_ALLOC(schema = silt_struct_type(&in->scratch, fields, schema->field_count));
    in->found.size = 0;
    silt_type_write_json(&in->found, schema);
    TRY_ALLOC(!in->found.failed);
    return SILT_OK;
}

static silt_status open_file(inspector *in, const char *name, silt_parquet_file **out,
                             silt_error *err) {
    const char *path = silt_location_join(&in->scratch, in->task->root, name);
    TRY_ALLOC(path);
    silt_error caught;
    silt_status status = silt_parquet_open(in->store, path, out, &caught);
    if (status != SILT_CORRUPT) return status ? silt_error_forward(&caught, err) : SILT_OK;
    return silt_fail_as(err, SILT_CORRUPT, "DELTA_FAILED_READ_FILE_FOOTER",
                        "%s. If it is not data, move it away or start its name with _",
                        caught.message);
}

static silt_status inspect_file(inspector *in, const char *name, silt_inspected_file *out,
                                silt_error *err) {
    SCOPED(silt_parquet_drop) silt_parquet_file *file = NULL;
    TRY(open_file(in, name, &file, err));
    *out = (silt_inspected_file){.row_count = silt_parquet_row_count(file)};
    TRY(read_schema(in, file, err));
    silt_bytes found = silt_buffer_bytes(&in->found);
    if (!silt_bytes_equal(found, silt_buffer_bytes(&in->expected))) {
        if (!silt_bytes_is(found, in->last_other))
            TRY_ALLOC(in->last_other = silt_buffer_copy(&in->found, in->arena));
        out->schema = in->last_other;
        if (!in->task->schema_is_merged) return SILT_OK;
    }
    if (in->task->statistics == SILT_STATISTICS_NONE) return SILT_OK;
    silt_file_action add = {0};
    TRY(silt_convert_file_stats(file, out->row_count, &in->stats, &in->scratch, in->arena, &add,
                                err));
    out->stats = add.stats;
    out->tags = add.tags;
    return SILT_OK;
}

/* What a file stores of a partition column is never read, and may be of any type. */
static silt_status choose_indexed_columns(const silt_inspect_task *task, silt_arena *arena,
                                          silt_stats_request *out, silt_error *err) {
    silt_field *fields = ARENA_NEW(arena, silt_field, task->schema->field_count);
    TRY_ALLOC(fields);
    size_t count = 0;
    for (size_t i = 0; i < task->schema->field_count; i++)
        if (silt_type_find(task->partitions, task->schema->fields[i].name, 0) < 0)
            fields[count++] = task->schema->fields[i];
    TRY_ALLOC(out->metadata.schema = silt_struct_type(arena, fields, count));
    out->metadata.configuration = task->configuration;
    out->may_decode = task->statistics == SILT_STATISTICS_FULL;
    return silt_stats_columns(&out->metadata, arena, &out->columns, &out->column_count, err);
}

silt_status silt_inspect_task_run(silt_store *store, const silt_inspect_task *task,
                                  silt_arena *arena, silt_inspected_file *out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena shared = {0};
    SCOPED(inspector_release) inspector in = {.store = store, .task = task, .arena = arena};
    TRY(choose_indexed_columns(task, &shared, &in.stats, err));
    silt_type_write_json(&in.expected, task->schema);
    TRY_ALLOC(!in.expected.failed);
    for (size_t i = 0; i < task->files.count; i++) {
        silt_arena_reset(&in.scratch);
        TRY(inspect_file(&in, task->files.items[i], &out[i], err));
    }
    return SILT_OK;
}
