/* Stands in for libFuzzer under any compiler: runs each file that is named, and the same changes of it every
 * time. */
#include "fuzz.h"

#include <string.h>

enum {
    LONGEST_INPUT = 8192,
    CHANGES = 400
};

static size_t draw(uint64_t *state, size_t limit)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (size_t)(*state >> 33) % limit;
}

/* Overwrites a byte, copies a stretch over another, or cuts one out. Returns the new size. */
static size_t change(uint8_t *bytes, size_t size, uint64_t *state)
{
    size_t to = draw(state, size);
    size_t from = draw(state, size);
    size_t length = draw(state, size - (to > from ? to : from)) % 16;
    switch (draw(state, 3)) {
    case 0:
        bytes[to] = (uint8_t)draw(state, 256);
        return size;
    case 1:
        memmove(bytes + to, bytes + from, length);
        return size;
    default:
        memmove(bytes + to, bytes + to + length, size - to - length);
        return size - length;
    }
}

static void replay(const char *path)
{
    uint8_t seed[LONGEST_INPUT];
    FILE *file = fopen(path, "rb");
    REQUIRE(file);
    size_t size = fread(seed, 1, sizeof seed, file);
    REQUIRE(size && fclose(file) == 0);
    for (uint64_t round = 0; round < CHANGES; round++) {
        uint8_t input[LONGEST_INPUT];
        size_t length = size;
        uint64_t state = round;
        memcpy(input, seed, size);
        for (size_t left = round ? 1 + draw(&state, 3) : 0; left; left--)
            length = change(input, length, &state);
        LLVMFuzzerTestOneInput(input, length);
    }
}

int main(int count, char **words)
{
    REQUIRE(count > 1);
    for (int i = 1; i < count; i++)
        replay(words[i]);
    return 0;
}
