/* Short texts of one format, such as "SKU-00417", as numbers: each byte that varies is a digit. */
#ifndef KERNEL_TEXT_PATTERN_H
#define KERNEL_TEXT_PATTERN_H

#include "kernel/kernel.h"

/* The pattern that these texts fit. False if one is long, or it would have too many codes. `nulls` may be
 * NULL. */
bool text_pattern_find(const int64_t *first, const int64_t *second, const uint8_t *nulls, size_t count,
                       text_pattern *pattern);

#endif
