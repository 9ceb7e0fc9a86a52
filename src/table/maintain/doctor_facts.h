/* What the doctor measures, before any judgement. */
#pragma once

#include "log/snapshot.h"

typedef struct silt_partition_size {
    size_t number; /* In the file list. */
    int64_t files, bytes;
    int64_t small_files, small_bytes;
} silt_partition_size;

/* The partitions that have files, largest first. A file below `small_size` is small. */
silt_status silt_measure_partitions(const silt_file_list *files, int64_t small_size,
                                    silt_arena *arena, silt_partition_size **out, size_t *count,
                                    silt_error *err);
/* `day=2024-03-01/zone=east`, of the first `depth` partition columns. */
void silt_partition_label(silt_buffer *out, const silt_metadata *metadata, const silt_bytes *values,
                          size_t depth);

/* Each class holds files of up to four times the size of the one before. */
enum { SILT_SIZE_CLASSES = 10 };
typedef struct silt_size_histogram {
    int64_t files[SILT_SIZE_CLASSES];
    size_t first, end; /* The classes from the first to the last that has a file. */
} silt_size_histogram;

silt_size_histogram silt_measure_sizes(const silt_file_list *files);
const char *silt_size_class_name(size_t size_class);

/* What an even sample of the files' statistics shows. */
typedef struct silt_stats_sample {
    size_t files, files_without;
    double rows_per_byte;
    const silt_field_path *columns; /* Those that can have bounds. */
    /* For each, the share of pairs of files in one partition whose ranges overlap; -1 if there are
     * too few pairs, or the column has one value. */
    const double *overlaps;
    size_t column_count;
} silt_stats_sample;

silt_status silt_measure_statistics(const silt_metadata *metadata, const silt_file_list *files,
                                    silt_arena *arena, silt_stats_sample *out, silt_error *err);

/* The bytes of removed files that are past the retention, and that no logged VACUUM has taken. */
silt_status silt_measure_reclaimable(silt_snapshot *snapshot, const silt_file_list *files,
                                     int64_t *out, silt_error *err);

typedef struct silt_version_size {
    int64_t version, bytes;
} silt_version_size;

/* The table's size at each of its last `most` versions that the log has, oldest first. */
silt_status silt_measure_growth(silt_snapshot *snapshot, const silt_file_list *files, size_t most,
                                silt_arena *arena, const silt_version_size **out, size_t *count,
                                silt_error *err);

/* `1.5 GB` */
silt_short_text silt_size_text(int64_t bytes);
