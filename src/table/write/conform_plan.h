/* What the planning and the applying halves of conform.h share. */
#pragma once

#include "table/define/lengths.h"
#include "table/write/conform.h"

/* One field of the table, at any depth. */
typedef struct silt_conform_node {
    const silt_field *field;
    const char *name; /* With the names above it, for messages. */
    ptrdiff_t source; /* Among the fields of the rows' type; -1 if they lack it. */
    silt_length_rule length;
    /* One for each field of the type, if the rows have the same kind of container; else NULL. */
    struct silt_conform_node *children;
} silt_conform_node;

struct silt_conformer {
    silt_conform_node root;
    silt_cast_mode cast_mode;
    const silt_zone *zone;
};
