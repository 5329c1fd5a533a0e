#include "kernel/text_pattern.h"

#include "kernel/text.h"

/* A place that shows half of the digits, or of the letters of one case, is taken to have them all. */
static void complete_range(uint8_t *least, uint8_t *greatest)
{
    static const uint8_t classes[][2] = {{'0', '9'}, {'a', 'z'}, {'A', 'Z'}};
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (*least >= classes[i][0] && *greatest <= classes[i][1] &&
            2 * (*greatest - *least) >= classes[i][1] - classes[i][0]) {
            *least = classes[i][0];
            *greatest = classes[i][1];
        }
    }
}

bool text_pattern_find(const int64_t *first, const int64_t *second, const uint8_t *nulls, size_t count,
                       text_pattern *pattern)
{
    uint8_t least[sizeof(text)];
    uint8_t greatest[sizeof(text)] = {0};
    memset(least, UINT8_MAX, sizeof least);
    for (size_t i = 0; i < count; i++) {
        if (nulls && nulls[i])
            continue;
        uint8_t bytes[sizeof(text)];
        memcpy(bytes, &(text){first[i], second[i]}, sizeof bytes);
        for (size_t place = 0; place < sizeof bytes; place++) {
            least[place] = MIN(least[place], bytes[place]);
            greatest[place] = MAX(greatest[place], bytes[place]);
        }
    }
    if (greatest[TEXT_INLINE] > TEXT_INLINE || least[TEXT_INLINE] > TEXT_INLINE)
        return false;
    *pattern = (text_pattern){.code_count = 1};
    for (size_t place = 0; place < sizeof least; place++) {
        complete_range(&least[place], &greatest[place]);
        uint64_t radix = (uint64_t)(greatest[place] - least[place]) + 1;
        pattern->least[place / 8] |= (uint64_t)least[place] << place % 8 * 8;
        pattern->spreads[place / 8] |= (radix - 1) << place % 8 * 8;
        if (radix > 1)
            pattern->digits[pattern->digit_count++] = (pattern_digit){(uint32_t)place, (uint32_t)radix};
        pattern->code_count *= radix;
        if (pattern->code_count >> PATTERN_BITS)
            return false;
    }
    return true;
}
