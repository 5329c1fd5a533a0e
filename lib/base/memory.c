#include "base/memory.h"

#include "base/pages.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CACHE_LINE = 64,
    MAPPED_FROM = 1 << 20, /* one huge page costs less than faulting in this much by small ones */
    BLOCK_OVERHEAD = CACHE_LINE + MEMORY_PADDING,
    FIRST_ARENA_BLOCK = 32 << 10,
    LARGEST_ARENA_BLOCK = 8 * HUGE_PAGE,
    BLOCKS_IN_A_LIMIT = 256,
#ifdef __SANITIZE_ADDRESS__
    MOST_SPARE = 0 /* reuse would hide a use after release */
#else
    MOST_SPARE = 512 << 20
#endif
};

/* Stands in the cache line before each block. */
struct block_header {
    void *start;
    unsigned size_class; /* the header and the block have 2^size_class bytes */
    size_t size;         /* that was asked for, and charged */
    bool is_limited;
    memory_budget *budget;
    block_header *next; /* in an arena, or among the spares */
};

static bool charge(memory_budget *budget, size_t size)
{
    if (!budget || !budget->limit || atomic_fetch_add(&budget->used, size) + size <= budget->limit)
        return true;
    atomic_fetch_sub(&budget->used, size);
    return false;
}

static void refund(memory_budget *budget, size_t size)
{
    if (budget && budget->limit)
        atomic_fetch_sub(&budget->used, size);
}

static char *align_pointer(char *pointer, size_t alignment)
{
    return pointer + (-(uintptr_t)pointer & (alignment - 1));
}

static size_t class_size(unsigned size_class)
{
    return (size_t)1 << size_class;
}

static block_header *take_from_system(unsigned size_class, bool *is_zero)
{
    size_t size = class_size(size_class);
    char *start = size > MAPPED_FROM ? pages_take(size_class, is_zero) : malloc(size + CACHE_LINE);
    if (!start)
        return NULL;
    block_header *header = (block_header *)align_pointer(start, CACHE_LINE);
    *header = (block_header){.start = start, .size_class = size_class};
    return header; /* NOLINT(clang-analyzer-unix.Malloc): the header keeps `start` */
}

/* A caller who sets a limit wants to see the memory go. */
static void return_to_system(block_header *header)
{
    if (class_size(header->size_class) > MAPPED_FROM)
        pages_give_back(header->start, header->size_class, !header->is_limited);
    else
        free(header->start);
}

static void lock_spares(memory_budget *budget)
{
    while (atomic_exchange_explicit(&budget->locked, true, memory_order_acquire))
        sched_yield();
}

static void unlock_spares(memory_budget *budget)
{
    atomic_store_explicit(&budget->locked, false, memory_order_release);
}

/* Takes one only while the spares come to more than `keep` bytes. */
static block_header *take_spare(memory_budget *budget, unsigned size_class, size_t keep)
{
    lock_spares(budget);
    block_header *header = budget->spare_size > keep ? budget->spares[size_class] : NULL;
    if (header) {
        budget->spares[size_class] = header->next;
        budget->spare_size -= class_size(size_class);
    }
    unlock_spares(budget);
    return header;
}

static bool keep_spare(memory_budget *budget, block_header *header)
{
    lock_spares(budget);
    bool kept = !budget->limit && budget->spare_size + class_size(header->size_class) <= MOST_SPARE;
    if (kept) {
        header->next = budget->spares[header->size_class];
        budget->spares[header->size_class] = header;
        budget->spare_size += class_size(header->size_class);
    }
    unlock_spares(budget);
    return kept;
}

void *memory_acquire(memory_budget *budget, size_t size, bool zeroed)
{
    if (size > SIZE_MAX / 4 || !charge(budget, size))
        return NULL;
    size_t needed = CACHE_LINE + size + MEMORY_PADDING;
    unsigned size_class = bit_width(needed - 1);
    block_header *header = budget ? take_spare(budget, size_class, 0) : NULL;
    bool is_zero = false;
    if (!header && !(header = take_from_system(size_class, &is_zero))) {
        refund(budget, size);
        return NULL;
    }
    header->size = size;
    header->budget = budget;
    header->is_limited = budget && budget->limit;
    char *block = (char *)header + CACHE_LINE;
    return zeroed && !is_zero ? memset(block, 0, size) : block;
}

static block_header *header_of(void *block)
{
    return (block_header *)((char *)block - CACHE_LINE);
}

void memory_release(void *block)
{
    if (!block)
        return;
    block_header *header = header_of(block);
    refund(header->budget, header->size);
    if (!header->budget || !keep_spare(header->budget, header))
        return_to_system(header);
}

void memory_trim(memory_budget *budget, size_t keep)
{
    lock_spares(budget);
    unsigned classes = budget->spare_size > keep ? bit_width(budget->spare_size) : 0;
    unlock_spares(budget);
    while (classes-- > 0)
        for (block_header *header; (header = take_spare(budget, classes, keep));)
            return_to_system(header);
}

void arena_own(arena *arena, void *block)
{
    if (!block)
        return;
    block_header *header = header_of(block);
    header->next = arena->blocks;
    arena->blocks = header;
    arena->size += header->size;
}

static char *add_block(arena *arena, size_t size, bool zeroed)
{
    char *block = memory_acquire(arena->budget, size, zeroed);
    arena_own(arena, block);
    return block;
}

static void fill_newest_block(arena *arena)
{
    arena->next = (char *)arena->blocks + CACHE_LINE;
    arena->end = arena->next + arena->blocks->size;
}

/* A block's unused end counts against a limit too. */
static size_t next_block_size(const arena *arena)
{
    size_t limit = arena->budget ? arena->budget->limit : 0;
    size_t grown = limit ? MIN(arena->size, limit / BLOCKS_IN_A_LIMIT) : arena->size;
    return MIN(class_size(bit_width(MAX(grown, FIRST_ARENA_BLOCK - 1))), LARGEST_ARENA_BLOCK) -
           BLOCK_OVERHEAD;
}

static void *allocate_in_new_block(arena *arena, size_t size)
{
    size_t usual = next_block_size(arena);
    char *block = add_block(arena, MAX(size, usual), false);
    if (block && size < usual) {
        fill_newest_block(arena);
        arena->next += size;
    }
    return block;
}

void *arena_allocate(arena *arena, size_t count, size_t item_size)
{
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 4)
        return NULL;
    size = round_up(size, 16) + (size >= 256 || item_size <= 8 ? MEMORY_PADDING : 0);
    size_t skip = size >= 256 ? -(uintptr_t)arena->next & (CACHE_LINE - 1) : 0;
    if (!arena->next || skip + size > (size_t)(arena->end - arena->next))
        return allocate_in_new_block(arena, size);
    char *start = arena->next + skip;
    arena->next = start + size;
    return start;
}

void *arena_zeroed(arena *arena, size_t count, size_t item_size)
{
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 4)
        return NULL;
    if (size >= MAPPED_FROM)
        return add_block(arena, size, true);
    void *items = arena_allocate(arena, count, item_size);
    return items ? memset(items, 0, size) : NULL;
}

char *arena_copy_text(arena *arena, const char *text, size_t length)
{
    char *copy = arena_allocate(arena, length / 16 + 1, 16);
    if (!copy)
        return NULL;
    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *arena_format(arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : arena_allocate(arena, (size_t)length + 1, 1);
    if (!text)
        return NULL;
    va_start(arguments, format);
    (void)vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

/* The capacity is not stored: it is 4, and then the next power of two. */
void *arena_grow(arena *arena, void *items, size_t count, size_t item_size)
{
    bool full = count == 0 || (count >= 4 && (count & (count - 1)) == 0);
    if (!full)
        return items;
    void *grown = arena_allocate(arena, MAX(2 * count, 4), item_size);
    if (grown && count)
        memcpy(grown, items, count * item_size);
    return grown;
}

/* Several blocks give way to one of their whole size, so that a loop that resets soon allocates nothing. */
void arena_reset(arena *arena)
{
    if (arena->blocks && arena->blocks->next) {
        size_t size = arena->size;
        arena_free(arena);
        (void)add_block(arena, size, false);
    }
    if (arena->blocks)
        fill_newest_block(arena);
}

void arena_adopt(arena *to, arena *from)
{
    block_header **last = &from->blocks;
    while (*last)
        last = &(*last)->next;
    *last = to->blocks;
    to->blocks = from->blocks;
    to->size += from->size;
    if (!to->next) {
        to->next = from->next;
        to->end = from->end;
    }
    *from = (struct arena){.budget = from->budget};
}

void arena_leave_budget(arena *arena)
{
    for (block_header *header = arena->blocks; header; header = header->next) {
        refund(header->budget, header->size);
        header->budget = NULL;
    }
    arena->budget = NULL;
}

/* The arena may itself live in one of its blocks, so it is emptied before they go. */
void arena_free(arena *arena)
{
    block_header *header = arena->blocks;
    *arena = (struct arena){.budget = arena->budget};
    while (header) {
        block_header *next = header->next;
        memory_release((char *)header + CACHE_LINE);
        header = next;
    }
}
