/* How a Delta schema maps to Parquet's columns. */
#pragma once

#include "parquet/format.h"
#include "parquet/write.h"
#include "parquet/write_snappy.h"

/* One array on the way from a top-level column down to a leaf. */
typedef struct silt_leaf_step {
    bool optional; /* Adds a definition level. */
    bool repeated; /* An array or map: adds a definition level and a repetition level. */
    size_t child;  /* Where the way goes on. */
} silt_leaf_step;

/* A column of the file. */
typedef struct silt_stored_leaf {
    const char *name; /* For messages. */
    const silt_type *type;
    silt_physical_type physical;
    size_t width; /* Bytes in a plain page; 0 for booleans and byte arrays. */
    const silt_leaf_step *steps;
    size_t depth;
    uint32_t max_definition, max_repetition;
    /* Below this definition level, the leaf of the summary that holds this one is null. */
    uint32_t summary_definition;
    silt_bytes path; /* The elements of Thrift's `path_in_schema`. */
    size_t path_length;
} silt_stored_leaf;

/* How a nullable top-level column of an atomic type is stored, without its name and path. */
silt_stored_leaf silt_stored_leaf_of(const silt_type *type);

/* A leaf of silt_parquet_summary. */
typedef struct silt_summary_leaf {
    const silt_type *type;
    size_t first_stored; /* Unused for a void. */
} silt_summary_leaf;

struct silt_parquet_layout {
    const silt_type *schema;
    silt_parquet_options options;
    silt_size_allowance *allowance;
    silt_stored_leaf *leaves;
    size_t leaf_count;
    size_t *column_starts; /* The first leaf of each top-level column, then `leaf_count`. */
    silt_summary_leaf *summary;
    size_t summary_count;
    silt_bytes elements; /* Thrift's list of SchemaElement. */
    size_t element_count;
};
