#include "kernel/simd/functions.h"

#define QUOTED(word) #word
#define SET_NAME(set) QUOTED(set)
#define TABLE_ENTRY(name) .name = KERNEL(name),

const kernel_table KERNEL(table) = {.name = SET_NAME(KERNEL_SET), EACH_KERNEL(TABLE_ENTRY)};
