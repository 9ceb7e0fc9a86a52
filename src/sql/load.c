#include "sql/load.h"
#include "query/operator.h"
#include "sql/create_table.h"
#include "sql/session.h"
#include "sql/target.h"

#define MAPPING_KEY "delta.columnMapping.mode"

typedef struct loading {
    silt_sql_context *context;
    silt_table_name name;
    silt_target target; /* Without a store for a name that the catalog lacks. */
    silt_snapshot *base;
    silt_import_request files;
    silt_write_request write;
    bool maps_columns;
} loading;

static void release_loading(loading *load) {
    silt_snapshot_drop(&load->base);
    silt_target_release(&load->target);
}

typedef struct counter {
    silt_operator base;
    uint64_t row_count;
} counter;

static silt_status next_counted(silt_stream *stream, silt_array **batch, silt_error *err) {
    counter *self = (counter *)stream;
    TRY(self->base.input->next(self->base.input, batch, err));
    if (*batch) self->row_count += (*batch)->length;
    return SILT_OK;
}

static silt_status write_rows(const loading *load, silt_stream *rows, silt_error *err) {
    const silt_write_request *write = &load->write;
    if (load->target.store)
        return silt_write_table(load->target.store, load->target.root, load->base, rows, write,
                                NULL, err);
    silt_create_statement statement = {
        .may_create = true,
        .name = load->name,
        .definition = {.partition_by = write->partition_by ? *write->partition_by : (silt_names){0},
                       .properties = write->properties,
                       .name = write->name,
                       .description = write->description},
        .rows = rows,
        .write = write};
    return silt_create_statement_run(load->context, &statement, err);
}

static void note_result(const loading *load, const counter *rows, silt_buffer *notes) {
    const silt_type *schema = rows->base.stream.schema;
    silt_buffer_format(notes, "Wrote %" PRIu64 " row%s to %s'%s'.\n", rows->row_count,
                       rows->row_count == 1 ? "" : "s", load->base ? "" : "the new table ",
                       load->name.name);
    for (size_t i = 0; !load->base && i < schema->field_count; i++) {
        silt_buffer_text(notes, "  ");
        silt_quote_name_if_needed(notes, schema->fields[i].name);
        silt_buffer_byte(notes, ' ');
        silt_type_write_sql(notes, schema->fields[i].type);
        silt_buffer_byte(notes, '\n');
    }
    if (load->maps_columns)
        silt_buffer_text(notes,
                         "Some column names hold spaces or punctuation, so the table has column "
                         "mapping, which old Delta readers lack.\n");
}

static silt_status attempt(const loading *load, silt_names paths, silt_buffer *notes,
                           silt_error *err) {
    SCOPED(silt_stream_drop) silt_stream *rows = NULL;
    TRY(silt_import_open(paths, &load->files, notes, &rows, err));
    counter *counted = silt_operator_new(sizeof *counted, next_counted, &rows, NULL);
    TRY_ALLOC(counted);
    TRY(write_rows(load, rows, err));
    note_result(load, counted, notes);
    return SILT_OK;
}

static bool turn_on_mapping(loading *load) {
    silt_properties *properties = &load->write.properties;
    silt_property *items = ARENA_NEW(load->context->arena, silt_property, properties->count + 1);
    if (!items) return false;
    for (size_t i = 0; i < properties->count; i++) items[i] = properties->items[i];
    items[properties->count] = (silt_property){MAPPING_KEY, "name"};
    *properties = (silt_properties){items, properties->count + 1};
    return load->maps_columns = true;
}

static silt_status find_table(loading *load, silt_error *err) {
    silt_error caught;
    silt_status status = silt_target_find(load->context, load->name, &load->target, &caught);
    if (status == SILT_NOT_FOUND && !silt_table_name_is_path(load->name)) return SILT_OK;
    if (status != SILT_OK) return silt_error_forward(&caught, err);
    TRY(silt_target_check_delta(&load->target, err));
    return silt_snapshot_find(load->target.store, load->target.root, &load->base, err);
}

silt_status silt_sql_load(silt_sql_context *context, silt_table_name name, silt_names paths,
                          const silt_import_request *files, const silt_write_request *write,
                          silt_buffer *notes, silt_error *err) {
    SCOPED(release_loading) loading load = {context, name, .files = *files, .write = *write};
    TRY(find_table(&load, err));
    if (load.base && write->mode == SILT_SAVE_ERROR)
        return silt_fail_as(err, SILT_EXISTS, "DELTA_PATH_EXISTS",
                            "the table '%s' exists; add --mode append, overwrite or ignore",
                            name.name);
    if (load.base && write->mode == SILT_SAVE_IGNORE) {
        silt_buffer_format(notes, "The table '%s' exists; nothing was written.\n", name.name);
        return SILT_OK;
    }
    if (load.base) load.files.text.declared = silt_snapshot_metadata(load.base)->schema;
    load.files.text.may_guess = true;

    /* A failed attempt leaves nothing behind, and each remedy is tried once. */
    for (size_t start = notes->size;; notes->size = start) {
        silt_error caught;
        if (attempt(&load, paths, notes, &caught) == SILT_OK) return SILT_OK;
        if (load.files.text.may_guess && strcmp(caught.class_name, SILT_GUESS_FAILED) == 0)
            load.files.text.may_guess = false;
        else if (!load.base && !silt_properties_get(load.write.properties, MAPPING_KEY) &&
                 strcmp(caught.class_name, "DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES") == 0)
            TRY_ALLOC(turn_on_mapping(&load));
        else
            return silt_error_forward(&caught, err);
    }
}
