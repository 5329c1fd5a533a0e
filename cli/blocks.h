/* A result's rows as text, a block at a time. Several threads make the blocks, which are written in order. */
#ifndef CLI_BLOCKS_H
#define CLI_BLOCKS_H

#include <cube/cube.h>

/* Some rows, and the text that is made of them. */
typedef struct cli_block {
    size_t first; /* the row of the result at which it starts */
    size_t count;
    size_t column_count;
    cube_value *cells; /* column after column */
    char *text;
    size_t length;
    size_t capacity;
} cli_block;

static inline const cube_value *cli_block_cell(const cli_block *block, size_t row, size_t column)
{
    return &block->cells[column * block->count + row];
}

bool cli_block_grow(cli_block *block, size_t size);

/* Room for `size` more bytes, or NULL. cli_block_keep adds what was written there, up to `end`. */
static inline char *cli_block_room(cli_block *block, size_t size)
{
    return size < block->capacity - block->length || cli_block_grow(block, size) ? block->text + block->length
                                                                                 : NULL;
}

static inline void cli_block_keep(cli_block *block, const char *end)
{
    block->length = (size_t)(end - block->text);
}

/* Makes a block's text, on any thread. It returns false if memory ran out. */
typedef bool (*cli_block_maker)(cli_block *block, void *context);

typedef struct cli_blocks {
    const cube_result *result;
    unsigned threads; /* 0: one a core */
    cli_block_maker make;
    void *context;
} cli_blocks;

/* Writes the rows from `first` to `end` to standard output. It stops early, without failing, at a Ctrl-C that
 * was caught. */
bool cli_blocks_write(const cli_blocks *blocks, size_t first, size_t end);

/* Writes one row that is not the result's: this text in each column or, if it is NULL, the columns' names. */
bool cli_blocks_write_labels(const cli_blocks *blocks, const char *label);

#endif
