/* Cuts files into chunks on the calling thread, reads those on the pool, and gives them in order.
 */
#pragma once

#include "text/chunk.h"

typedef struct silt_chunk_queue silt_chunk_queue;

/* Borrows all it is given. With `first_only`, it cuts just one chunk from each file. */
silt_status silt_chunk_queue_open(const silt_text_plan *plan, const silt_text_file *files,
                                  size_t count, bool first_only, const silt_progress *progress,
                                  silt_chunk_queue **out, silt_error *err);
/* The chunk lives until the next call; NULL at the end. Errors name file and line. */
silt_status silt_chunk_queue_next(silt_chunk_queue *queue, silt_text_chunk **out, silt_error *err);
/* Whether `first_only` left any text unread. */
bool silt_chunk_queue_left_some(const silt_chunk_queue *queue);
void silt_chunk_queue_drop(silt_chunk_queue **queue);
