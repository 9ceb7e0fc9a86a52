/* Types in the JSON form of a Delta schema, which is also Spark's. */
#pragma once

#include "column/type.h"

/* Any type: an atomic one is a JSON string. Fields keep their metadata, which points into `json`,
 * and get no physical names or ids. An unknown type is SILT_UNSUPPORTED. */
silt_status silt_type_from_json(const silt_json *json, silt_arena *arena, const silt_type **out,
                                silt_error *err);
silt_status silt_field_from_json(const silt_json *json, silt_arena *arena, silt_field *out,
                                 silt_error *err);
/* The text of a struct type. */
silt_status silt_schema_parse(silt_bytes text, silt_arena *arena, const silt_type **out,
                              silt_error *err);

void silt_type_write_json(silt_buffer *out, const silt_type *type);
void silt_field_write_json(silt_buffer *out, const silt_field *field);
