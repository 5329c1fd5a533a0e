/* Between Arrow's layouts and words. */
#include "kernel/simd/texts.h"

/* A host's buffer need not be aligned. */
#define WIDEN_FROM(type)                                                       \
    for (size_t i = 0; i < count; i++) {                                       \
        type value;                                                            \
        memcpy(&value, (const char *)values + i * sizeof value, sizeof value); \
        words[i] = (int64_t)value;                                             \
    }

void KERNEL(widen)(const void *restrict values, unsigned bytes, bool is_signed, size_t count,
                   int64_t *restrict words)
{
    if (bytes == 8)
        WIDEN_FROM(int64_t)
    else if (bytes == 4 && is_signed)
        WIDEN_FROM(int32_t)
    else if (bytes == 4)
        WIDEN_FROM(uint32_t)
    else if (bytes == 2 && is_signed)
        WIDEN_FROM(int16_t)
    else if (bytes == 2)
        WIDEN_FROM(uint16_t)
    else if (is_signed)
        WIDEN_FROM(int8_t)
    else
        WIDEN_FROM(uint8_t)
}

static inline uint64_t carry_at(const void *values, size_t i)
{
    return load_word((const char *)values + 16 * i + 8) + (load_word((const char *)values + 16 * i) >> 63);
}

bool KERNEL(split_wide)(const void *restrict values, size_t count, int64_t *restrict words,
                        int64_t *restrict carries)
{
    uint64_t any = 0;
    for (size_t i = 0; i < count; i++) {
        words[i] = (int64_t)load_word((const char *)values + 16 * i);
        any |= carry_at(values, i);
    }
    for (size_t i = 0; any && i < count; i++)
        carries[i] = (int64_t)carry_at(values, i);
    return any != 0;
}

void KERNEL(join_wide)(const int64_t *restrict words, const int64_t *restrict carries, size_t count,
                       int128 *restrict numbers)
{
    int64_t *halves = (int64_t *)numbers;
    for (size_t i = 0; i < count; i++) {
        halves[2 * i] = words[i];
        halves[2 * i + 1] = (int64_t)((uint64_t)(words[i] >> 63) + (carries ? (uint64_t)carries[i] : 0));
    }
}

bool KERNEL(flag_clear_bits)(const uint8_t *bits, size_t first, size_t count, uint8_t *flags)
{
    const uint8_t *bytes = bits + first / 8;
    unsigned shift = first % 8;
    uint64_t any = 0;
    size_t i = 0;
    for (; i + 64 <= count; i += 64) {
        uint64_t set = load_word(bytes + i / 8) >> shift;
        if (shift)
            set |= (uint64_t)bytes[i / 8 + 8] << (64 - shift);
        spread_bits(~set, flags + i);
        any |= ~set;
    }
    for (; i < count; i++) {
        flags[i] = !(bytes[(i + shift) / 8] >> (i + shift) % 8 & 1);
        any |= flags[i];
    }
    return any != 0;
}

/* The length that all the texts have, if they are short; else 0. Only offsets' low halves need comparing. */
SPECIALISED uint32_t even_length(const char *offsets, unsigned size, size_t count)
{
    int64_t length = count ? offset_at(offsets, size, 1) - offset_at(offsets, size, 0) : 0;
    if (length > TEXT_INLINE ||
        offset_at(offsets, size, count) - offset_at(offsets, size, 0) != length * (int64_t)count)
        return 0;
    uint32_t differences = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t ends[2];
        memcpy(&ends[0], offsets + i * size, sizeof *ends);
        memcpy(&ends[1], offsets + (i + 1) * size, sizeof *ends);
        differences |= (ends[1] - ends[0]) ^ (uint32_t)length;
    }
    return differences ? 0 : (uint32_t)length;
}

SPECIALISED uint64_t load_texts(const char *offsets, unsigned size, const char *bytes, size_t count,
                                int64_t *first, int64_t *second)
{
    size_t i = 0;
    int64_t end = offset_at(offsets, size, count);
    uint32_t even = even_length(offsets, size, count);
    if (even && count * even > TEXTS_OVERREAD) {
        i = (count - TEXTS_OVERREAD / even) / TEXTS_AT_ONCE * TEXTS_AT_ONCE;
        load_even_texts(bytes + offset_at(offsets, size, 0), even, i, first, second);
    }
    for (; i + TEXTS_AT_ONCE <= count && offset_at(offsets, size, i + TEXTS_AT_ONCE) + TEXTS_OVERREAD <= end;
         i += TEXTS_AT_ONCE) {
        load_padded_texts(offsets + i * size, size, bytes, first + i, second + i);
    }
    for (; i < count; i++) {
        int64_t start = offset_at(offsets, size, i);
        size_t length = (size_t)(offset_at(offsets, size, i + 1) - start);
        text loaded = start + 16 <= end ? load_padded_text(bytes + start, length)
                      : length          ? text_from((span){bytes + start, length})
                                        : (text){0, 0};
        first[i] = loaded.first;
        second[i] = loaded.second;
    }
    uint64_t lengths = (uint64_t)(end - offset_at(offsets, size, 0));
    if (lengths >> TEXT_HASH_SHIFT) {
        lengths = 0;
        for (i = 0; i < count; i++)
            lengths |= (uint64_t)(offset_at(offsets, size, i + 1) - offset_at(offsets, size, i));
    }
    return lengths;
}

uint64_t KERNEL(load_texts)(const void *offsets, unsigned offset_size, const char *bytes, size_t count,
                            int64_t *first, int64_t *second)
{
    return offset_size == 4 ? load_texts(offsets, 4, bytes, count, first, second)
                            : load_texts(offsets, 8, bytes, count, first, second);
}

/* A view is a 32-bit length and then up to 12 bytes, zero-padded, or else a prefix, a buffer and an offset.
 */
uint64_t KERNEL(load_views)(const void *restrict views, const char *const *buffers, const uint8_t *nulls,
                            size_t count, int64_t *restrict first, int64_t *restrict second)
{
    enum {
        VIEW_INLINE = 12
    };
    uint64_t longest = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t head = load_word((const char *)views + 16 * i);
        uint64_t tail = load_word((const char *)views + 16 * i + 8);
        first[i] = (int64_t)(head >> 32 | tail << 32);
        second[i] = (int64_t)(tail >> 32 | head << TEXT_LENGTH_SHIFT);
        longest = MAX(longest, head & UINT32_MAX);
    }
    if (longest <= VIEW_INLINE)
        return longest;
    longest = 0;
    for (size_t start = 0; start < count; start += BATCH_ROWS) {
        uint32_t rows[BATCH_ROWS];
        size_t outside = 0;
        for (size_t i = start; i < MIN(start + BATCH_ROWS, count); i++) {
            rows[outside] = (uint32_t)(i - start);
            outside +=
                ((uint32_t)load_word((const char *)views + 16 * i) > VIEW_INLINE) & !(nulls && nulls[i]);
        }
        for (size_t i = 0; i < outside; i++) {
            uint32_t view[4];
            size_t row = start + rows[i];
            memcpy(view, (const char *)views + 16 * row, sizeof view);
            const char *bytes = buffers[view[2]] + view[3];
            uint64_t length = view[0];
            uint64_t end = MIN(length, TEXT_INLINE);
            uint64_t tail = load_word(bytes + end - 8) >> 8 * (16 - end) | length << TEXT_LENGTH_SHIFT;
            text loaded = choose_text(bytes, length, load_word(bytes), tail);
            first[row] = loaded.first;
            second[row] = loaded.second;
            longest |= length;
        }
    }
    return longest;
}

void KERNEL(store_texts)(const int64_t *first, const int64_t *second, size_t count, char *bytes, int32_t end,
                         int32_t *offsets)
{
    for (size_t i = 0; i < count; i++) {
        size_t length = text_length(second[i]);
        if (text_is_long(second[i])) {
            memcpy(bytes + end, text_pointer(first[i]), length);
        } else {
            memcpy(bytes + end, &first[i], 8);
            memcpy(bytes + end + 8, &second[i], 8);
        }
        end += (int32_t)length;
        offsets[i] = end;
    }
}

uint64_t KERNEL(total_length)(const int64_t *second, size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += text_length(second[i]);
    return total;
}
