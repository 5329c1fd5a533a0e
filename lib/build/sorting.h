/* Sorting a segment's keys and texts on all threads. */
#ifndef BUILD_SORTING_H
#define BUILD_SORTING_H

#include "base/workspace.h"
#include "column/vector.h"

typedef struct sorted_words {
    const int64_t *words;
    uint32_t *rows; /* where each was; NULL if they came in order */
    size_t count;
} sorted_words;

/* Equal words keep their order. The result may borrow `words`. */
cube_status words_sort(workspace *work, const int64_t *words, size_t count, sorted_words *sorted);

/* Of texts that are not coded and are distinct, with at most one NULL. The dictionary, with its long texts,
 * goes to `kept`. */
cube_status texts_sort(workspace *work, const vector *texts, size_t count, arena *kept,
                       const dictionary **sorted);

#endif
