#include "kernel/small_dictionary.h"

#include "kernel/text.h"

enum {
    FEWEST_SLOT_BITS = 8,
    MOST_SLOT_BITS = 13,
    ATTEMPTS = 2000
};

static bool is_perfect(const small_dictionary *dictionary, const uint64_t *words, size_t count)
{
    uint64_t taken[(1 << MOST_SLOT_BITS) / 64] = {0};
    for (size_t code = 1; code < count; code++) {
        uint64_t slot = words[code] * dictionary->multiplier >> (64 - dictionary->slot_bits);
        if (taken[slot / 64] >> slot % 64 & 1)
            return false;
        taken[slot / 64] |= UINT64_C(1) << slot % 64;
    }
    return true;
}

cube_status small_dictionary_build(const int64_t *first, const int64_t *second, size_t count, arena *arena,
                                   const small_dictionary **built)
{
    small_dictionary *dictionary;
    uint64_t words[DICTIONARY_CODES];
    ALLOCATE_ZEROED(dictionary, arena, 1);
    dictionary->slot_bits = MIN(MAX(2 * bit_width(count), FEWEST_SLOT_BITS + 3) - 3, MOST_SLOT_BITS);
    dictionary->folds = second != NULL;
    for (size_t code = 1; second && code < count; code++) {
        dictionary->seconds[code] = (uint64_t)second[code];
        dictionary->folds &= text_length(second[code]) < sizeof(int64_t);
    }
    for (size_t code = 1; code < count; code++)
        words[code] =
            (uint64_t)first[code] + dictionary->seconds[code] * (dictionary->folds ? 1 : SECOND_WORD_FACTOR);
    *built = NULL;
    for (uint64_t attempt = 0, random = 1; attempt < ATTEMPTS && !*built; attempt++) {
        random = random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        dictionary->multiplier = (random ^ random >> 31) | 1;
        *built = is_perfect(dictionary, words, count) ? dictionary : NULL;
    }
    ALLOCATE_ZEROED(dictionary->entries, arena, (size_t)1 << dictionary->slot_bits);
    for (size_t code = 1; code < count; code++) {
        uint64_t hash = words[code] * dictionary->multiplier;
        dictionary->entries[hash >> (64 - dictionary->slot_bits)] = hash << dictionary->slot_bits | code;
    }
    return CUBE_OK;
}
