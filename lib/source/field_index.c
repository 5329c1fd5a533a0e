#include "source/field_index.h"

#include "base/name.h"

/* The slot that has the name, or else the free one for it. The hash is FNV-1a. */
static uint32_t *find_slot(const field_index *index, const char *name)
{
    uint32_t hash = 2166136261;
    for (const char *letter = name; *letter; letter++)
        hash = (hash ^ (uint8_t)ascii_lower(*letter)) * 16777619;
    size_t slot = hash & index->mask;
    while (index->slots[slot] && !name_equal(index->fields[index->slots[slot] - 1].name, name))
        slot = (slot + 1) & index->mask;
    return &index->slots[slot];
}

cube_status field_index_build(const field *fields, size_t count, arena *arena, field_index *index)
{
    *index = (field_index){fields, count, .mask = low_bits(bit_width(count) + 1)};
    ALLOCATE_ZEROED(index->slots, arena, index->mask + 1);
    for (size_t number = count; number > 0; number--)
        *find_slot(index, fields[number - 1].name) = (uint32_t)number;
    return CUBE_OK;
}

size_t field_index_find(const field_index *index, const char *name)
{
    uint32_t number = *find_slot(index, name);
    return number ? number - 1 : index->count;
}
