/** silt: Delta Lake in C. Include this header alone.
 *
 *  Conventions of every function:
 *  - The object comes first, then inputs, outputs and `err`. On failure there is nothing
 *    to release.
 *  - Text is UTF-8 and NUL-terminated, and is copied if it is needed after the call.
 *  - An options struct may be NULL, and zero is every default. Start it from its `_INIT` macro: it
 *    grows only at the end, and `struct_size` tells the library which fields the caller knows.
 *  - Rows cross as `ArrowArrayStream`. A stream that is passed in is released by the call.
 *  - The library never prints, exits or aborts. */
#ifndef SILT_H
#define SILT_H

#include <silt/alter.h>
#include <silt/arrow_abi.h>
#include <silt/convert.h>
#include <silt/core.h>
#include <silt/edit.h>
#include <silt/files.h>
#include <silt/maintenance.h>
#include <silt/merge.h>
#include <silt/optimize.h>
#include <silt/plan.h>
#include <silt/schema.h>
#include <silt/session.h>
#include <silt/stream.h>
#include <silt/table.h>
#include <silt/text.h>
#include <silt/write.h>

#endif
