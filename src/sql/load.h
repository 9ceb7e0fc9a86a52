/* Loads files into a table in one commit, making the table if need be. */
#pragma once

#include "sql/context.h"
#include "table/convert/import.h"
#include "table/write/write.h"

/* Lines of remarks for the user, such as a new table's columns, are appended to `notes`. */
silt_status silt_sql_load(silt_sql_context *context, silt_table_name name, silt_names paths,
                          const silt_import_request *files, const silt_write_request *write,
                          silt_buffer *notes, silt_error *err);
