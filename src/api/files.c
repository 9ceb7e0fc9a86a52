#include "api/arguments.h"
#include "column/arrow.h"
#include "sql/load.h"
#include "sql/session.h"
#include "table/convert/export.h"

#include <silt/files.h>

silt_status silt_session_load(silt_session *session, const char *table, const char *const *paths,
                              const char *const *reading, const silt_write_options *options,
                              char **notes, silt_error *err) {
    READ_WRITE_OPTIONS(given, write, arena, options);
    SCOPED(silt_buffer_release) silt_buffer remarks = {0};
    silt_sql_context context;
    silt_table_name name;
    silt_properties how;
    TRY(silt_sql_context_start(session, &arena, &context, err));
    TRY(silt_table_name_from_text(table, &arena, &name, err));
    TRY(silt_properties_from_list(reading, &arena, &how, err));
    context.progress = given.progress;
    write.files.zone = context.zone;
    silt_import_request files = {{.zone = context.zone, .progress = given.progress},
                                 session->storage,
                                 given.truncate_timestamps || session->truncate_timestamps};
    TRY(silt_read_options_parse(how, &files.text.options, err));
    TRY(silt_sql_load(&context, name, silt_names_from_list(paths), &files, &write, &remarks, err));
    /* The commit has landed, so a lack of memory for the notes must not look like its failure. */
    if (notes && silt_text_for_caller(&remarks, notes, NULL) != SILT_OK) *notes = NULL;
    return SILT_OK;
}

silt_status silt_export(struct ArrowArrayStream *rows, const char *path,
                        silt_storage_options storage, silt_error *err) {
    SCOPED(silt_stream_drop) silt_stream *stream = NULL;
    SCOPED(silt_arena_release) silt_arena arena = {0};
    SCOPED(silt_store_drop) silt_store *store = NULL;
    const char *location;
    TRY(silt_stream_import(rows, NULL, &stream, err));
    TRY(silt_store_open(path, storage, &arena, &store, &location, err));
    TRY(silt_export_file(stream, store, location, NULL, err));
    return silt_store_sync_ancestors(store, location, err); /* Writing may have made them. */
}
