/* Finding fields by name, where a table may have thousands and each is looked for. */
#ifndef SOURCE_FIELD_INDEX_H
#define SOURCE_FIELD_INDEX_H

#include "column/table.h"

typedef struct field_index {
    const field *fields;
    size_t count;
    uint32_t *slots; /* each a field's number from 1, or 0 */
    size_t mask;
} field_index;

cube_status field_index_build(const field *fields, size_t count, arena *arena, field_index *index);

/* As source_find_field. */
size_t field_index_find(const field_index *index, const char *name);

#endif
