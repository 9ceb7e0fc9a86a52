/* Locations, and the URIs by which a Delta log names them. */
#pragma once

#include "base/buffer.h"

/* Turns a path or URL into a location: absolute, without `.`, `..` or doubled slashes. */
silt_status silt_location_normalize(const char *path_or_url, silt_arena *arena, const char **out,
                                    silt_error *err);
/* NULL when memory runs out. */
char *silt_location_join(silt_arena *arena, const char *folder, const char *name);
/* A hidden name in the same folder, which nobody else will choose. */
silt_status silt_location_aside(const char *location, silt_arena *arena, const char **out,
                                silt_error *err);
bool silt_location_is_local(const char *location);

/* The location of a path in the log of the table at `root`: decoded once, and relative to the table
 * unless it is absolute. A remote table never reaches local files. */
silt_status silt_location_from_uri(const char *root, silt_bytes uri, silt_arena *arena,
                                   const char **out, silt_error *err);
/* Writes a relative path as a log holds it. */
void silt_uri_write_path(silt_buffer *out, silt_bytes path);
/* Writes a location as Spark shows it: `file:/data/sales`. */
void silt_uri_write_location(silt_buffer *out, const char *location);
