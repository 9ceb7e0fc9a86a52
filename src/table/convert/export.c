#include "table/convert/export.h"
#include "base/settings.h"
#include "parquet/write.h"
#include "table/write/plan.h"
#include "text/options.h"
#include "text/write.h"

enum { LARGEST_GROUP = 128 << 20 };

static silt_status write_group(silt_stream *rows, silt_parquet_writer *writer, bool *has_ended,
                               silt_error *err) {
    SCOPED(silt_array_list_release) silt_buffer batches = {0};
    size_t largest = MIN(silt_memory_limit() / 4, LARGEST_GROUP), count = 0;
    for (size_t size = 0, length = 0; size < largest && length < SILT_GROUP_ROWS; count++) {
        silt_array **batch = (silt_array **)silt_buffer_reserve(&batches, sizeof(silt_array *));
        TRY_ALLOC(batch);
        TRY(rows->next(rows, batch, err));
        if ((*has_ended = !*batch)) break;
        batches.size += sizeof(silt_array *);
        size += silt_array_size(*batch);
        length += (*batch)->length;
    }
    if (count == 0) return SILT_OK;
    return silt_parquet_write_group(writer, (const silt_array *const *)batches.data, count, err);
}

/* The file is no part of the table, so it has the names that users see. */
static void forget_mapping(const silt_type *own_copy) {
    for (size_t i = 0; own_copy->id != SILT_TYPE_VARIANT && i < own_copy->field_count; i++) {
        silt_field *field = (silt_field *)&own_copy->fields[i];
        field->physical_name = NULL;
        field->has_id = false;
        forget_mapping(field->type);
    }
}

static silt_status export_parquet(silt_stream *rows, silt_store *store, const char *path,
                                  silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    SCOPED(silt_parquet_writer_drop) silt_parquet_writer *writer = NULL;
    const silt_type *schema = silt_type_copy(&arena, rows->schema);
    TRY_ALLOC(schema);
    forget_mapping(schema);
    TRY(silt_parquet_writer_open(store, path, SILT_PUT_REPLACE, schema, NULL, &writer, err));
    for (bool has_ended = false; !has_ended;) TRY(write_group(rows, writer, &has_ended, err));
    return silt_parquet_writer_finish(writer, &arena, NULL, err);
}

typedef struct text_file {
    silt_upload *upload;
    silt_error error; /* A sink can only say that it failed. */
} text_file;

static void release_text_file(text_file *file) { silt_upload_drop(&file->upload); }

static bool append_text(void *data, const char *text, size_t size) {
    text_file *file = data;
    return file->upload->ops->append(file->upload, (silt_bytes){text, size}, &file->error) ==
           SILT_OK;
}

silt_status silt_export_file(silt_stream *rows, silt_store *store, const char *path,
                             const silt_zone *zone, silt_error *err) {
    silt_file_format format = silt_format_of_file(path);
    const char *ending = strrchr(path, '.');
    if (!format || silt_name_equal(ending, ".gz") || silt_name_equal(ending, ".tsv"))
        return silt_fail(err, SILT_INVALID,
                         "silt cannot write '%s'; end the name with .csv, .jsonl or .parquet",
                         path);
    if (format == SILT_FORMAT_PARQUET) return export_parquet(rows, store, path, err);

    SCOPED(release_text_file) text_file file = {0};
    TRY(store->ops->create(store, path, SILT_PUT_REPLACE, &file.upload, err));
    silt_text_sink sink = {append_text, &file};
    silt_status status = format == SILT_FORMAT_CSV
                             ? silt_text_write_csv(rows, zone, true, sink, err)
                             : silt_text_write_json_lines(rows, zone, sink, err);
    if (file.error.status != SILT_OK) return silt_error_forward(&file.error, err);
    TRY(status);
    silt_upload *whole = MOVE(file.upload);
    return whole->ops->finish(whole, NULL, err);
}
