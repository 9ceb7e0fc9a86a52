/* Carries a chunk into a larger one whose pages are plain, without compressing its values anew. */
#pragma once

#include "parquet/carry_rows.h"
#include "parquet/write_chunk.h"

/* For a copyable atomic column without edits, and an encoder with no dictionary. Copied pages are
 * decoded all the same, which checks them and gives their exact bounds. */
silt_status silt_carry_plain_pages(silt_chunk_encoder *encoder, const silt_stored_leaf *leaf,
                                   const silt_parquet_layout *layout, silt_edited_reader *reader,
                                   silt_error *err);
