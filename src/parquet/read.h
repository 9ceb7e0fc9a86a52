/* Reads Parquet files into Delta's types. Every error names the file. A file and its columns may be
 * shared by threads; a reader serves one at a time. */
#pragma once

#include "column/bounds.h"
#include "store/store.h"

typedef struct silt_parquet_file silt_parquet_file;
/* Where one wanted field lies in one file. Lives in an arena, no longer than the file. */
typedef struct silt_parquet_column silt_parquet_column;
typedef struct silt_parquet_reader silt_parquet_reader;

/* Reads the footer, usually with one call. What that call brought also serves later reads. */
silt_status silt_parquet_open(silt_store *store, const char *path, silt_parquet_file **out,
                              silt_error *err);
/* The same, in fewer requests on some stores if the size is right. A wrong one does no harm. */
silt_status silt_parquet_open_sized(silt_store *store, const char *path, int64_t likely_size,
                                    silt_parquet_file **out, silt_error *err);
/* Reads all of the file into memory, so that no later read waits. Not while threads share it. */
silt_status silt_parquet_fetch_whole(silt_parquet_file *file, silt_error *err);
void silt_parquet_drop(silt_parquet_file **file);

uint64_t silt_parquet_file_size(const silt_parquet_file *file);
int64_t silt_parquet_row_count(const silt_parquet_file *file);
size_t silt_parquet_group_count(const silt_parquet_file *file);
size_t silt_parquet_group_rows(const silt_parquet_file *file, size_t group);
/* The bytes that it takes in the file. */
size_t silt_parquet_group_size(const silt_parquet_file *file, size_t group);
/* A key-value entry of the footer; its `data` is NULL if there is none. */
silt_bytes silt_parquet_property(const silt_parquet_file *file, const char *key);

/* The types that Spark gives the file's columns, with their nullability and field ids. A column
 * that Spark refuses is SILT_UNSUPPORTED. */
silt_status silt_parquet_schema(const silt_parquet_file *file, silt_arena *arena,
                                const silt_type **out, silt_error *err);
/* The same, but nanosecond timestamps count as timestamps. */
silt_status silt_parquet_schema_with_nanos(const silt_parquet_file *file, silt_arena *arena,
                                           const silt_type **out, silt_error *err);
/* Reading a nanosecond timestamp that is no whole microsecond is SILT_BAD_VALUE, unless this was
 * called before resolving: then it is rounded down. INT96 timestamps always are, as in Spark. */
void silt_parquet_truncate_timestamps(silt_parquet_file *file);

typedef enum silt_field_match { SILT_MATCH_PHYSICAL_NAME, SILT_MATCH_ID } silt_field_match;

/* Finds the fields of the struct `wanted` at every depth, and gives the column of the whole. What
 * the file lacks reads as null, what is not wanted is not read, and a narrower type is widened. */
silt_status silt_parquet_resolve(const silt_parquet_file *file, const silt_type *wanted,
                                 silt_field_match match, silt_arena *arena,
                                 const silt_parquet_column **out, silt_error *err);
/* The column of a struct's field. Only the top-level ones can be read. */
const silt_parquet_column *silt_parquet_field(const silt_parquet_column *parent, size_t index);
bool silt_parquet_is_missing(const silt_parquet_column *column);
/* About how many bytes the column takes in one row group once it is read, judging by the footer. */
uint64_t silt_parquet_decoded_size(const silt_parquet_column *column, size_t group);

/* Skipping. Bounds have the wanted type, are already trusted, and may borrow from the file. Those
 * of a row group's integers, floats and dates are exact or absent, but for the sign of a zero. A
 * field counts as null wherever a struct above it is. */

silt_bounds silt_parquet_group_bounds(const silt_parquet_column *column, size_t group,
                                      silt_arena *arena);

typedef struct silt_page_bounds {
    size_t first_row; /* Within the row group. */
    silt_bounds bounds;
} silt_page_bounds;

/* In row order, covering the group; none if the file has no page index for the column. */
silt_status silt_parquet_page_bounds(const silt_parquet_column *column, size_t group,
                                     silt_arena *arena, const silt_page_bounds **pages,
                                     size_t *count, silt_error *err);
/* False only if a bloom filter shows that the group holds none of the values. */
silt_status silt_parquet_may_contain(const silt_parquet_column *column, size_t group,
                                     const silt_value *values, size_t count, bool *out,
                                     silt_error *err);
/* The dictionary of an atomic column, if every page of the group uses it; else NULL. */
silt_status silt_parquet_dictionary(const silt_parquet_column *column, size_t group,
                                    silt_array **out, silt_error *err);

/* Reading. */

/* With `may_code`, an atomic column may come as a coded array, which shares one dictionary. */
silt_status silt_parquet_reader_open(const silt_parquet_column *column, size_t group, bool may_code,
                                     silt_parquet_reader **out, silt_error *err);
/* Of the `count` rows from `first` in the group, gives those whose bit is set in `keep` (bit 0 is
 * row `first`), or all if it is NULL. Calls go forward and may leave gaps. A page with no wanted
 * row is not decompressed, nor fetched where the file has a page index. */
silt_status silt_parquet_read(silt_parquet_reader *reader, size_t first, size_t count,
                              const uint8_t *keep, silt_array **out, silt_error *err);
/* A footer cannot tell where long values crowd together, so a read may prove too large for one
 * array. This gives how many rows to try with a new reader after such a failure, or else 0. */
static inline size_t silt_parquet_retry_rows(silt_status status, size_t count) {
    enum { SHARE = 16 };
    return status == SILT_UNSUPPORTED && count > 1 ? (count + SHARE - 1) / SHARE : 0;
}
void silt_parquet_reader_drop(silt_parquet_reader **reader);
