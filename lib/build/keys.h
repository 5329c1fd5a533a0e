/* A segment's index of its rows' keys. It holds a word for each key, sorted, beside the row's number.
 * Different keys can share a word. */
#ifndef BUILD_KEYS_H
#define BUILD_KEYS_H

#include "exec/pipeline.h"
#include "query/held_file.h"
#include "segment/writer.h"

/* `keys` are over the pipeline's scan, whose rows are the segment's. */
cube_status keys_store(workspace *work, const pipeline *rows, const expr_list *keys, segment_writer *segment);

/* The words of some keys that are not coded, sorted. */
cube_status keys_to_words(workspace *work, const vector *keys, const data_type *types, size_t key_count,
                          size_t count, const int64_t **words);

/* Whether such keys surely all differ, and none has a NULL. It takes less time and memory than their index.
 */
cube_status keys_prove_distinct(workspace *work, const vector *keys, const data_type *types, size_t key_count,
                                size_t count, bool *are_distinct);

/* Picks the rows whose keys have any of these words. It reads only the blocks that can hold one. */
cube_status keys_find(workspace *work, held_file *file, const int64_t *words, size_t count,
                      picked_rows *found);

#endif
