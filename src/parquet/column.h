/* A wanted field, matched with a node of one file. */
#pragma once

#include "parquet/conversion.h"

struct silt_parquet_column {
    const silt_parquet_file *file;
    const silt_parquet_node *node; /* NULL if the file lacks the field. */
    const silt_type *type;         /* Of a variant, the struct that is stored. */
    bool is_variant;
    struct silt_parquet_column *children; /* One for each field of `type`, if that is nested. */
    silt_conversion conversion;           /* Of a leaf. */
};

static inline bool silt_column_is_leaf(const silt_parquet_column *column) {
    return column->node && column->node->kind == SILT_NODE_LEAF;
}

/* The chunk of the column's first leaf. */
static inline const silt_parquet_chunk *silt_column_chunk(const silt_parquet_column *column,
                                                          size_t group) {
    return &column->file->groups[group].chunks[column->node->first_leaf];
}

/* The trusted bounds of a leaf at any depth. They count entries for rows. */
silt_bounds silt_column_chunk_bounds(const silt_parquet_column *leaf, size_t group,
                                     silt_arena *arena);
