#include "table/convert/import.h"
#include "expr/parser.h"
#include "log/partition_path.h"
#include "log/segment.h"
#include "query/operator.h"
#include "query/operators.h"
#include "store/location.h"
#include "table/convert/parquet_folder.h"
#include "table/define/schema_merge.h"
#include "table/scan/scan.h"
#include "table/write/conform.h"

typedef struct input {
    const char *name, *location;
    silt_store *store;
    silt_stream *rows; /* Of Parquet. */
} input;

typedef struct importing {
    silt_arena arena;
    input *inputs;
    size_t input_count;
    silt_buffer files; /* silt_text_file */
    silt_file_format format;
    const char *first_file; /* The one that told the format. */
} importing;

static void release_importing(importing *at) {
    for (size_t i = 0; i < at->input_count; i++) {
        silt_stream_drop(&at->inputs[i].rows);
        silt_store_drop(&at->inputs[i].store);
    }
    silt_buffer_release(&at->files);
    silt_arena_release(&at->arena);
}

static silt_status add_file(importing *at, silt_text_file file, bool has_format, silt_error *err) {
    TRY_ALLOC(file.path && file.name);
    silt_buffer_append(&at->files, &file, sizeof file);
    TRY_ALLOC(!at->files.failed);
    if (has_format) return SILT_OK;
    silt_file_format format = silt_format_of_file(file.name);
    if (!format)
        return silt_fail(
            err, SILT_INVALID,
            "the name of '%s' does not tell its format; add --input-format csv, jsonl or "
            "parquet",
            file.name);
    if (at->format && format != at->format)
        return silt_fail(err, SILT_INVALID, "'%s' and '%s' differ in format; load them one by one",
                         at->first_file, file.name);
    at->format = format;
    at->first_file = file.name;
    return SILT_OK;
}

static silt_status list_files(importing *at, const input *from, bool has_format, silt_error *err) {
    silt_store *store = from->store;
    silt_entry entry = {0};
    silt_error caught;
    silt_status status = store->ops->stat(store, from->location, &entry, &caught);
    if (status == SILT_OK && !entry.is_folder)
        return add_file(at,
                        (silt_text_file){store, from->location, from->name, (uint64_t)entry.size},
                        has_format, err);
    if (status != SILT_OK && status != SILT_NOT_FOUND) return silt_error_forward(&caught, err);

    const char *log = silt_location_join(&at->arena, from->location, SILT_LOG_FOLDER);
    silt_listing files;
    TRY_ALLOC(log);
    TRY(store->ops->list(store, log, NULL, SILT_LIST_NAMES, &at->arena, &files, err));
    if (files.count > 0) /* Its folder also holds the rows that it has deleted. */
        return silt_fail(
            err, SILT_INVALID,
            "'%s' is a Delta table, not plain files; copy its rows with INSERT INTO ... "
            "SELECT * FROM delta.`%s`",
            from->name, from->name);
    TRY(silt_store_walk(store, from->location, silt_is_data_name, SILT_LIST_DETAILS, &at->arena,
                        &files, err));
    if (files.count == 0)
        return silt_fail_as(err, SILT_NOT_FOUND, "PATH_NOT_FOUND",
                            "there is no file at or under '%s'; check the path", from->name);
    for (const silt_entry *file = files.entries; file < files.entries + files.count; file++) {
        silt_text_file found = {store, silt_location_join(&at->arena, from->location, file->name),
                                silt_location_join(&at->arena, from->name, file->name),
                                (uint64_t)file->size};
        TRY(add_file(at, found, has_format, err));
        const char *equals = strchr(file->name, '=');
        if (at->format != SILT_FORMAT_PARQUET && equals && strchr(equals, '/'))
            return silt_fail(
                err, SILT_UNSUPPORTED,
                "'%s' lies in a partition folder, whose value would be lost: only Parquet "
                "is read that way; name the files themselves",
                found.name);
    }
    return SILT_OK;
}

typedef struct conforming {
    silt_operator base;
    const silt_conformer *conformer;
    const char *name;
} conforming;

static silt_status next_conformed(silt_stream *stream, silt_array **out, silt_error *err) {
    conforming *self = (conforming *)stream;
    SCOPED(silt_array_drop) silt_array *batch = NULL;
    *out = NULL;
    TRY(self->base.input->next(self->base.input, &batch, err));
    silt_status status = batch ? silt_conform(self->conformer, batch, out, err) : SILT_OK;
    if (status != SILT_OK) silt_error_prefix(err, "in '%s': ", self->name);
    return status;
}

static silt_status conform_input(input *from, const silt_type *schema, const silt_zone *zone,
                                 silt_error *err) {
    conforming *self = silt_operator_new(sizeof *self, next_conformed, &from->rows, NULL);
    TRY_ALLOC(self);
    silt_arena *arena = &self->base.arena;
    TRY_ALLOC(self->name = silt_arena_text(arena, from->name));
    TRY_ALLOC(schema = self->base.stream.schema = silt_type_copy(arena, schema));
    return silt_conformer_new(self->base.input->schema, schema, SILT_BY_NAME_EXACT, zone, arena,
                              &self->conformer, err);
}

static silt_status scan_parquet(input *from, const silt_import_request *request, silt_error *err) {
    const silt_text_request *text = &request->text;
    silt_parquet_folder_options options = {text->zone, request->truncate_timestamps,
                                           text->progress};
    SCOPED(silt_snapshot_drop) silt_snapshot *files = NULL;
    silt_scan *scan;
    TRY(silt_parquet_folder_open(from->store, from->location, &options, &files, err));
    TRY(silt_scan_plan(files, &(silt_scan_request){.zone = text->zone, .progress = text->progress},
                       &scan, err));
    return silt_scan_run(scan, &from->rows, err);
}

/* Gives the fields of `schema` that `declared` names their declared form. */
static const silt_type *with_declared(const silt_type *schema, const silt_type *declared,
                                      silt_arena *arena) {
    silt_field *fields = ARENA_NEW(arena, silt_field, schema->field_count);
    for (size_t i = 0; fields && i < schema->field_count; i++) {
        ptrdiff_t found = silt_type_find(declared, schema->fields[i].name, i);
        fields[i] = found >= 0 ? declared->fields[found] : schema->fields[i];
    }
    return silt_struct_type(arena, fields, schema->field_count);
}

static silt_status open_parquet(importing *at, const silt_import_request *request,
                                const silt_type *asked, silt_stream **out, silt_error *err) {
    const silt_type *schema = NULL;
    for (input *from = at->inputs; from < at->inputs + at->input_count; from++) {
        TRY(scan_parquet(from, request, err));
        if (!schema) schema = from->rows->schema;
        TRY(silt_schema_merge(schema, from->rows->schema, SILT_MERGE_WIDENING, &at->arena, &schema,
                              err));
    }
    if (asked) TRY_ALLOC(schema = with_declared(schema, asked, &at->arena));
    for (size_t i = 0; i < at->input_count; i++) {
        TRY(conform_input(&at->inputs[i], schema, request->text.zone, err));
        if (i > 0) TRY(silt_stream_append(&at->inputs->rows, &at->inputs[i].rows, err));
    }
    *out = MOVE(at->inputs->rows);
    return SILT_OK;
}

/* A table's own columns come first, so that they name those of a file without a header. */
static const silt_type *joined(const silt_type *table, const silt_type *asked, silt_arena *arena) {
    silt_field *fields = ARENA_NEW(arena, silt_field, table->field_count + asked->field_count);
    if (!fields) return NULL;
    size_t count = 0;
    for (; count < table->field_count; count++) fields[count] = table->fields[count];
    for (size_t i = 0; i < asked->field_count; i++)
        if (silt_type_find(table, asked->fields[i].name, i) < 0) fields[count++] = asked->fields[i];
    return silt_struct_type(arena, fields, count);
}

static silt_status open_text(importing *at, silt_text_request request, const silt_type *asked,
                             silt_buffer *notes, silt_stream **out, silt_error *err) {
    request.options.format = at->format;
    if (asked && request.declared && request.options.no_header)
        TRY_ALLOC(request.declared = with_declared(asked, request.declared, &at->arena));
    else if (asked)
        TRY_ALLOC(request.declared =
                      request.declared ? joined(request.declared, asked, &at->arena) : asked);
    return silt_text_open((const silt_text_file *)at->files.data,
                          at->files.size / sizeof(silt_text_file), &request, notes, out, err);
}

silt_status silt_import_open(silt_names paths, const silt_import_request *request,
                             silt_buffer *notes, silt_stream **out, silt_error *err) {
    const silt_read_options *options = &request->text.options;
    if (paths.count == 0) return silt_fail(err, SILT_INVALID, "there is no file to read; name one");
    SCOPED(release_importing) importing at = {.format = options->format};
    const silt_type *asked = NULL;
    if (options->schema) TRY(silt_schema_parse_sql(options->schema, &at.arena, &asked, err));
    TRY_ALLOC(at.inputs = ARENA_NEW(&at.arena, input, paths.count));
    for (size_t i = 0; i < paths.count; i++) {
        input *from = &at.inputs[at.input_count++];
        from->name = paths.items[i];
        TRY(silt_store_open(from->name, request->storage, &at.arena, &from->store, &from->location,
                            err));
        TRY(list_files(&at, from, options->format != SILT_FORMAT_UNKNOWN, err));
    }
    SCOPED(silt_stream_drop) silt_stream *rows = NULL;
    TRY(at.format == SILT_FORMAT_PARQUET ? open_parquet(&at, request, asked, &rows, err)
                                         : open_text(&at, request->text, asked, notes, &rows, err));
    for (size_t i = 0, position; asked && i < asked->field_count; i++) {
        if (silt_type_find(rows->schema, asked->fields[i].name, i) >= 0) continue;
        silt_status status = silt_type_resolve(rows->schema, asked->fields[i].name, &position, err);
        /* A key of JSON may first come after the rows that were seen. */
        bool may_come =
            status == SILT_NOT_FOUND && request->text.may_guess && at.format == SILT_FORMAT_JSON;
        if (may_come) return silt_fail_as(err, status, SILT_GUESS_FAILED, "a key was not seen");
        silt_error_prefix(err, "the schema does not fit '%s': ", paths.items[0]);
        return status;
    }
    *out = MOVE(rows);
    return SILT_OK;
}
