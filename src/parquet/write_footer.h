/* What follows the row groups: the page indexes, then the file's metadata. */
#pragma once

#include "parquet/write_chunk.h"

/* Zero but for `layout` is the footer of a file without rows. */
typedef struct silt_footer_draft {
    const silt_parquet_layout *layout;
    size_t row_count, group_count;
    bool holds_nan;
    silt_buffer column_indexes, offset_indexes;
    /* The indexes' place in the file is not known before its end, so each ColumnChunk waits as its
     * ColumnMetaData and a note of where its indexes are. */
    silt_buffer chunk_metadata, chunk_notes, group_notes;
} silt_footer_draft;

/* Describes a row group whose chunks lie one after another from `offset` on. */
silt_status silt_footer_draft_add(silt_footer_draft *draft, const silt_parquet_group *group,
                                  int64_t offset, silt_error *err);
/* Appends the rest of the file, which starts at `offset`, to `out`. */
silt_status silt_footer_draft_write(const silt_footer_draft *draft, int64_t offset,
                                    silt_buffer *out, silt_error *err);
void silt_footer_draft_release(silt_footer_draft *draft);
