/* Chooses the instruction set, once for the process. */
#include "kernel/kernel.h"

#include <cube/base.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

extern const kernel_table plain_table, avx2_table, avx512_table, neon_table;

#if defined(__x86_64__)
static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
}

static bool has_avx512(void)
{
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512vbmi") &&
           __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vpopcntdq");
}
#endif

const kernel_table *kernels_available(size_t index)
{
    const kernel_table *tables[3];
    size_t count = 0;
#if defined(__x86_64__)
    if (has_avx512())
        tables[count++] = &avx512_table;
    if (has_avx2())
        tables[count++] = &avx2_table;
#elif defined(__aarch64__)
    tables[count++] = &neon_table;
#endif
    tables[count++] = &plain_table;
    return index < count ? tables[index] : NULL;
}

static const kernel_table *choose_table(void)
{
    const char *wanted = getenv("CUBE_KERNELS");
    const kernel_table *table;
    for (size_t i = 0; wanted && (table = kernels_available(i)); i++)
        if (strcmp(table->name, wanted) == 0)
            return table;
    return kernels_available(0);
}

const kernel_table *kernels(void)
{
    /* Threads that race here store the same pointer. */
    static const kernel_table *_Atomic chosen;
    const kernel_table *table = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (UNLIKELY(!table)) {
        table = choose_table();
        atomic_store_explicit(&chosen, table, memory_order_relaxed);
    }
    return table;
}

const char *cube_library_kernels(void)
{
    return kernels()->name;
}

const int64_t zero_words[BATCH_ROWS + PACK_LANES];
const uint32_t zero_offsets[BATCH_ROWS];
