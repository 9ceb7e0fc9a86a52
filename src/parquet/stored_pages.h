/* Plain Snappy pages, taken as they are stored. Long strings spend most of their time in the codec,
 * and these spare it where whole chunks cannot be copied or need not be read. */
#pragma once

#include "parquet/carry.h"

/* A block. */
struct silt_stored_page {
    const struct silt_stored_leaf *leaf; /* Of the layout that it was found for. */
    size_t size, stored_size;
    char stored[];
};

/* Goes through the pages of a column's largest leaf that a new file could hold. */
typedef struct silt_page_finder silt_page_finder;

/* For the layout's top-level `column`; the source has no edits. Gives NULL if there is no such
 * leaf, or if the file is remote, where reading it twice would cost more than compressing. */
silt_status silt_page_finder_open(const silt_parquet_layout *layout, size_t column,
                                  silt_parquet_source source, silt_page_finder **out,
                                  silt_error *err);
/* The next such page, for a silt_parquet_part of just its rows. Only reading those shows it to be
 * sound. After the last, `first` ends the group and `count` is 0. */
silt_status silt_page_finder_next(silt_page_finder *finder, size_t *first, size_t *count,
                                  silt_stored_page **page, silt_error *err);
void silt_page_finder_drop(silt_page_finder **finder);

/* Whether an atomic field outside lists is, in this group, just as silt wrote it: checksums vouch
 * for its pages, and the footer for their headers. If not, only reading it can tell. */
bool silt_parquet_is_intact(const silt_parquet_column *field, size_t group);
