/* A file's footer as the reader holds it. Bytes point into the file's `tail`. */
#pragma once

#include "parquet/format.h"
#include "parquet/read.h"

typedef enum silt_column_order {
    SILT_ORDER_UNSTATED,
    SILT_ORDER_OF_TYPE, /* Also IEEE 754's total order, which agrees once NaN is set aside. */
    SILT_ORDER_UNKNOWN
} silt_column_order;

/* One entry of the file's schema, with the older annotations put in terms of the logical ones. */
typedef struct silt_parquet_element {
    const char *name;
    int32_t physical, repetition, child_count; /* `physical` is -1 for a group. */
    int32_t length;                            /* Of fixed-length bytes. */
    int32_t logical, precision, scale, unit, bits, id;
    bool has_id, is_unsigned, is_utc;
} silt_parquet_element;

typedef enum silt_node_kind {
    SILT_NODE_LEAF,
    SILT_NODE_STRUCT,
    SILT_NODE_LIST, /* One child. */
    SILT_NODE_MAP,  /* One child, a struct of key and value. */
    SILT_NODE_MALFORMED
} silt_node_kind;

/* The schema as a tree of types, with the many layouts of lists and maps made one.
 *
 * A leaf stores one entry, a pair of levels, for each value, null or empty list. An entry starts a
 * slot (a row of a node's array) if its repetition level is at most the node's `slot_repetition`
 * and its definition level at least `slot_definition`. The slot is null below `definition`. */
typedef struct silt_parquet_node {
    const silt_parquet_element *element;
    silt_node_kind kind;
    bool nullable;
    uint8_t definition, slot_definition, slot_repetition;
    silt_column_order order;
    size_t first_leaf, leaf_count;
    size_t child_count;
    struct silt_parquet_node *children;
} silt_parquet_node;

typedef struct silt_parquet_statistics {
    silt_bytes min, max;           /* `data` is NULL where there is none. */
    int64_t null_count, nan_count; /* -1 if unknown. */
    bool is_legacy, is_inexact;
    int64_t distinct_count; /* Not positive if unknown. */
} silt_parquet_statistics;

/* Part of a file. Where there is none, the offset is 0. */
typedef struct silt_extent {
    int64_t offset, size;
} silt_extent;

/* One leaf's pages in one row group. */
typedef struct silt_parquet_chunk {
    silt_extent pages, offset_index, column_index, bloom_filter;
    int64_t entry_count, uncompressed_size;
    int64_t string_size;             /* Of all values without their lengths; -1 if unknown. */
    silt_bytes definition_histogram; /* A Thrift list, or empty. */
    silt_parquet_statistics statistics;
    int32_t physical, codec;
    bool has_dictionary, is_all_coded;
} silt_parquet_chunk;

typedef struct silt_row_group {
    int64_t row_count;
    size_t chunk_count;
    silt_parquet_chunk *chunks;
} silt_row_group;

typedef struct silt_parquet_entry {
    silt_bytes key, value;
} silt_parquet_entry;

struct silt_parquet_file {
    silt_arena arena;
    silt_store *store;
    const char *path;
    uint64_t size, footer_offset;
    silt_buffer tail;  /* The end of the file, with at least the footer. */
    silt_buffer whole; /* All of it, or empty. */

    silt_parquet_node root;
    silt_parquet_node **leaves;
    silt_row_group *groups;
    silt_parquet_entry *properties;
    size_t group_count, property_count;
    int64_t row_count; /* Of the groups. */
    silt_bytes created_by;
    bool truncates_timestamps;
};

/* Fills `root` and `leaves` from the elements, which are in depth-first order. */
silt_status silt_parquet_build_tree(silt_parquet_file *file, const silt_parquet_element *elements,
                                    size_t count, silt_error *err);

/* The type that Spark gives a node. A variant's own group counts as the struct that it stores. */
silt_status silt_parquet_stored_type(const silt_parquet_file *file, const silt_parquet_node *node,
                                     silt_arena *arena, const silt_type **out, silt_error *err);
/* What a node holds, for a message. */
silt_short_text silt_parquet_node_name(const silt_parquet_node *node);

bool silt_parquet_is_by_silt(const silt_parquet_file *file);
/* Whether the writer is known to put only a chunk's own values in its dictionary. Others store all
 * the categories of a column in every row group. */
bool silt_parquet_has_own_dictionaries(const silt_parquet_file *file);
/* Whether the writer is known to give pages the exact bounds of their numbers, and to count empty
 * lists as nulls of their leaves. The format leaves both open. */
bool silt_parquet_has_exact_details(const silt_parquet_file *file);

/* Bytes per stored value; 0 for byte arrays. Booleans are decoded to a byte each. */
size_t silt_parquet_stored_width(const silt_parquet_element *element);

#define silt_parquet_damaged(file, err, cause)                                                     \
    silt_fail(err, SILT_CORRUPT, "the Parquet file '%s' is damaged: %s; restore it from a copy",   \
              (file)->path, cause)
