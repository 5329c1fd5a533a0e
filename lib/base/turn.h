/* Putting back in order what several threads made. */
#ifndef BASE_TURN_H
#define BASE_TURN_H

#include "base/common.h"

#include <stdlib.h>

typedef struct turn {
    size_t place;  /* which one thread has to itself, such as a morsel */
    size_t number; /* rises with each thing that a thread makes */
} turn;

static inline int compare_turns(const void *a, const void *b)
{
    const turn *left = a;
    const turn *right = b;
    if (left->place != right->place)
        return left->place < right->place ? -1 : 1;
    return (left->number > right->number) - (left->number < right->number);
}

/* Each item starts with its turn. */
static inline void sort_by_turn(void *items, size_t count, size_t item_size)
{
    if (count > 1)
        qsort(items, count, item_size, compare_turns);
}

#endif
