/* Changing the fields of a schema, with the metadata that must follow them. Metadata is replaced,
 * never changed in place. The functions give false when memory runs out. */
#pragma once

#include "log/schema_json.h"

/* Whether the key tells how a table stores, computes or checks a field. */
bool silt_is_reserved_annotation(const char *key);

/* A deep copy without such keys, but for lengths, of fields that come from outside the table. */
const silt_type *silt_type_copy_plain(silt_arena *arena, const silt_type *type);

/* Gives the field a nested type of its own, and that type's fields, which the caller may change.
 * NULL when memory runs out. */
silt_field *silt_field_open(silt_arena *arena, silt_field *field);

/* Adds to `delta.typeChanges` how the type of a struct's field, or what its arrays and maps hold,
 * differs from `before`. Structs inside it have fields of their own for that. */
bool silt_field_record_widening(silt_arena *arena, silt_field *field, const silt_type *before);
