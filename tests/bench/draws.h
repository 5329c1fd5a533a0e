/* What the C benchmarks share. */
#ifndef BENCH_DRAWS_H
#define BENCH_DRAWS_H

#include <cube/cube.h>

#include <stdio.h>
#include <stdlib.h>

/* A well-mixed word for each number. */
static inline uint64_t draw(uint64_t number)
{
    number = (number + 1) * UINT64_C(0x9e3779b97f4a7c15);
    number = (number ^ number >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return number ^ number >> 32;
}

static inline void require(cube_status status, const cube_error *error)
{
    if (status == CUBE_OK)
        return;
    (void)fprintf(stderr, "%s\n", status == CUBE_ERROR_MEMORY ? "out of memory" : error->message);
    exit(1);
}

#endif
