#include "base/name.h"

#include <string.h>

enum {
    LONGEST_COMPARED = 64
};

/* Edits that turn one name into the other, where swapping two neighbours is one edit. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, LONGEST_COMPARED);
    size_t b_length = strnlen(b, LONGEST_COMPARED);
    uint8_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (uint8_t)(i + j);
                continue;
            }
            int best = cost[i - 1][j - 1] + (ascii_lower(a[i - 1]) != ascii_lower(b[j - 1]));
            best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && ascii_lower(a[i - 1]) == ascii_lower(b[j - 2]) &&
                ascii_lower(a[i - 2]) == ascii_lower(b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a_length][b_length];
}

void suggestion_consider(suggestion *suggestion, const char *known)
{
    size_t distance = edit_distance(suggestion->wanted, known);
    size_t longer = MAX(strlen(suggestion->wanted), strlen(known));
    if (2 * distance <= longer && (!suggestion->nearest || distance < suggestion->distance)) {
        suggestion->nearest = known;
        suggestion->distance = distance;
    }
}

void suggestion_append(const suggestion *suggestion, cube_error *error)
{
    if (suggestion->nearest)
        error_append(error, "; did you mean \"%s\"?", suggestion->nearest);
}
