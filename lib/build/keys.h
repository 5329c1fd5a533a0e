/* A segment's index of its rows' keys. It holds a word for each key, sorted, beside the row's number.
 * Different keys can share a word. */
#ifndef BUILD_KEYS_H
#define BUILD_KEYS_H

#include "exec/pipeline.h"
#include "query/held_file.h"
#include "segment/writer.h"

/* `keys` are over the pipeline's scan, whose rows are the segment's. */
cube_status keys_store(workspace *work, const pipeline *rows, const expr_list *keys, segment_writer *segment);

/* The words of some keys, sorted. */
cube_status keys_to_words(const vector *keys, const data_type *types, size_t key_count, size_t count,
                          arena *arena, const int64_t **words);

/* Picks the rows whose keys have any of these words. It reads only the blocks that can hold one. */
cube_status keys_find(workspace *work, held_file *file, const int64_t *words, size_t count,
                      picked_rows *found);

#endif
