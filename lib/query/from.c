#include "query/from.h"

#include "sql/parser.h"

const relation *from_relation_of(const from *from, size_t column)
{
    for (size_t i = 0; i < from->count; i++)
        if (relation_owner(&from->relations[i], column))
            return &from->relations[i];
    return NULL;
}

uint64_t from_relations_read(const from *from, const expr *node)
{
    if (node->column != MANY_COLUMNS) {
        const relation *read = node->column == NO_COLUMN ? NULL : from_relation_of(from, node->column);
        return read ? UINT64_C(1) << (read - from->relations) : 0;
    }
    uint64_t read = 0;
    for (size_t i = 0; i < node->argument_count; i++)
        read |= from_relations_read(from, node->arguments[i]);
    return read;
}

const char *from_column_name(const from *from, size_t column)
{
    const relation *owner = relation_owner(from_relation_of(from, column), column);
    return relation_field(owner, column - owner->columns.first).name;
}

bool from_joins_any(const from *from, tree_test test, const void *context)
{
    for (size_t i = 0; i < from->count; i++) {
        const relation *each = &from->relations[i];
        if (list_any(each->on, test, context) || list_any(each->matches, test, context))
            return true;
        for (size_t side = 0; side < 2 && each->sides[side]; side++)
            if (list_any(each->sides[side]->conditions, test, context) ||
                from_joins_any(each->sides[side], test, context))
                return true;
    }
    return false;
}

size_t from_rows(const from *from)
{
    size_t most = 1;
    for (size_t i = 0; i < from->count; i++) {
        size_t rows = relation_rows(&from->relations[i]);
        most = MAX(most, rows);
    }
    return most;
}

cube_status from_copy(const from *original, from *copy)
{
    from source = *original;
    *copy = (from){.query = source.query};
    for (size_t i = 0; i < source.count; i++)
        TRY(from_add(copy, &source.relations[i]));
    return list_extend(&source.query->work, &copy->conditions, source.conditions);
}

cube_status from_add(from *from, const relation *relation)
{
    workspace *work = &from->query->work;
    if (from->count == MAX_JOINED_TABLES)
        return FAIL(work->error, CUBE_ERROR_QUERY, "FROM passes the limit of %d tables", MAX_JOINED_TABLES);
    APPEND(from->relations, from->count, work->arena, *relation);
    return CUBE_OK;
}
