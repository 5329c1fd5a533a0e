#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    CACHE_LINE = 64,
    HUGE_PAGE = 2 << 20,
    MAPPED_FROM = 1 << 20, /* one huge page costs less than faulting in this much by small ones */
    FIRST_ARENA_BLOCK = 16 << 10,
    LARGEST_ARENA_BLOCK = 8 * HUGE_PAGE - 4 * CACHE_LINE
};

/* Stands in the cache line before each block. */
typedef struct block_header {
    void *start;
    size_t size;
    size_t charge;
    memory_budget *budget;
} block_header;

struct arena_block {
    arena_block *older;
    size_t size;
    _Alignas(CACHE_LINE) char bytes[];
};

static bool charge(memory_budget *budget, size_t size)
{
    if (!budget || atomic_fetch_add(&budget->used, size) + size <= budget->limit)
        return true;
    atomic_fetch_sub(&budget->used, size);
    return false;
}

static void refund(block_header *header)
{
    if (header->budget)
        atomic_fetch_sub(&header->budget->used, header->charge);
    header->budget = NULL;
}

static char *align_pointer(char *pointer, size_t alignment)
{
    return pointer + (-(uintptr_t)pointer & (alignment - 1));
}

/* Returns the first aligned byte of a new allocation, and describes it in `header`. */
static char *take_from_system(block_header *header, size_t size, bool zeroed)
{
    if (size < MAPPED_FROM) {
        header->size = 0;
        header->start = zeroed ? calloc(1, size + CACHE_LINE) : malloc(size + CACHE_LINE);
        return header->start ? align_pointer(header->start, CACHE_LINE) : NULL;
    }
    header->size = round_up(size, HUGE_PAGE) + HUGE_PAGE;
    header->start = mmap(NULL, header->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (header->start == MAP_FAILED)
        return NULL;
    char *aligned = align_pointer(header->start, HUGE_PAGE);
#ifdef MADV_HUGEPAGE
    (void)madvise(aligned, round_up(size - MAPPED_FROM / 8, HUGE_PAGE), MADV_HUGEPAGE);
#endif
    return aligned;
}

void *memory_acquire(memory_budget *budget, size_t size, bool zeroed)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    block_header header = {.charge = size, .budget = budget && budget->limit ? budget : NULL};
    if (!charge(header.budget, size))
        return NULL;
    char *aligned = take_from_system(&header, CACHE_LINE + size + MEMORY_PADDING, zeroed);
    if (!aligned) {
        refund(&header);
        return NULL;
    }
    memcpy(aligned, &header, sizeof header);
    return aligned + CACHE_LINE;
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
    refund(header);
    if (header->size)
        (void)munmap(header->start, header->size);
    else
        free(header->start);
}

static arena_block *add_block(arena *arena, size_t size, bool zeroed)
{
    arena_block *block = memory_acquire(arena->budget, sizeof *block + size, zeroed);
    if (!block)
        return NULL;
    block->older = arena->blocks;
    block->size = size;
    arena->blocks = block;
    arena->size += size;
    return block;
}

static void start_filling(arena *arena, arena_block *block)
{
    arena->next = block->bytes;
    arena->end = block->bytes + block->size;
}

static void *allocate_in_new_block(arena *arena, size_t size)
{
    size_t usual = MIN(MAX(arena->size, FIRST_ARENA_BLOCK), LARGEST_ARENA_BLOCK);
    arena_block *block = add_block(arena, MAX(size, usual), false);
    if (!block)
        return NULL;
    if (size < usual) {
        start_filling(arena, block);
        arena->next += size;
    }
    return block->bytes;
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
    if (size >= MAPPED_FROM) {
        arena_block *block = add_block(arena, size, true);
        return block ? block->bytes : NULL;
    }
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
    if (arena->blocks && arena->blocks->older) {
        size_t size = arena->size;
        arena_free(arena);
        (void)add_block(arena, size, false);
    }
    if (arena->blocks)
        start_filling(arena, arena->blocks);
}

void arena_adopt(arena *to, arena *from)
{
    arena_block **last = &from->blocks;
    while (*last)
        last = &(*last)->older;
    *last = to->blocks;
    to->blocks = from->blocks;
    to->size += from->size;
    *from = (struct arena){.budget = from->budget};
}

void arena_leave_budget(arena *arena)
{
    for (arena_block *block = arena->blocks; block; block = block->older)
        refund(header_of(block));
    arena->budget = NULL;
}

/* The arena may itself live in one of its blocks, so it is emptied before they go. */
void arena_free(arena *arena)
{
    arena_block *block = arena->blocks;
    *arena = (struct arena){.budget = arena->budget};
    while (block) {
        arena_block *older = block->older;
        memory_release(block);
        block = older;
    }
}
