/* The functions of one instruction set's table. Each is defined as KERNEL(name), with the table's signature.
 */
#ifndef KERNEL_SIMD_FUNCTIONS_H
#define KERNEL_SIMD_FUNCTIONS_H

#include "kernel/kernel.h"

#define KERNEL_PASTE(set, name) set##_##name
#define KERNEL_NAME(set, name) KERNEL_PASTE(set, name)
#define KERNEL(name) KERNEL_NAME(KERNEL_SET, name)

/* clang-format off */
#define EACH_KERNEL(X) \
    X(widen) X(split_wide) X(flag_clear_bits) X(load_texts) X(load_views) X(store_texts) X(total_length) \
    X(zero_flagged) X(select_true) X(gather) X(gather_strided) X(translate) X(find_dense) X(narrow) \
    X(find_bounds) X(magnitude) X(fill) X(compute_integers) X(compute_floats) X(integers_to_floats) \
    X(order_floats) X(flip) X(compare) X(compare_range) X(combine_truths) X(set_flagged) \
    X(join_wide) X(flag_zeros) X(test_members) X(gather_flags) X(unseal_texts) \
    X(divide_integers) X(copy_flagged) X(scatter) X(take_bits) X(take_date_parts) \
    X(pack_pattern) X(unpack_pattern) X(compress) X(compare_float_range) X(repeat_runs) X(compress_flags) \
    X(pack_bits) X(unpack_bits) X(unpack_rows) X(checksum) \
    X(pack_range) X(pack_halves) X(pack_dictionary) X(unpack_field) X(seal_texts) X(hash_keys) \
    X(find_keys) X(place_keys) X(rank_dense) X(update_lanes) X(reduce_lane) X(scatter_rows) \
    X(merge_moments) X(map_words) X(sift) X(list_set_bits)
/* clang-format on */

#define DECLARE_KERNEL(name) __typeof__(*((kernel_table *)0)->name) KERNEL(name);
EACH_KERNEL(DECLARE_KERNEL)

#endif
