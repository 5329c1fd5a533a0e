#include "blocks.h"

#include "interrupt.h"
#include "terminal.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_CELLS = 8192,
    BLOCKS_PER_THREAD = 8, /* with fewer, starting a thread costs more than it saves */
    MOST_THREADS = 8       /* which keep any pipe or disk busy */
};

typedef struct relay {
    const cli_blocks *blocks;
    size_t end;
    size_t block_rows;
    atomic_size_t next_made; /* the first row of a block, as is the next */
    size_t next_written;
    int failure;          /* an errno */
    pthread_mutex_t lock; /* for those two */
    pthread_cond_t has_moved;
} relay;

bool cli_block_grow(cli_block *block, size_t size)
{
    size_t capacity = 2 * (block->length + size) + 1;
    char *text = realloc(block->text, capacity);
    if (!text)
        return false;
    block->text = text;
    block->capacity = capacity;
    return true;
}

static cli_block block_start(const cube_result *result, size_t rows)
{
    size_t columns = cube_result_column_count(result);
    return (cli_block){.count = rows, columns, .cells = calloc(rows * columns + 1, sizeof(cube_value))};
}

static void block_free(cli_block *block)
{
    free(block->cells);
    free(block->text);
}

/* Returns an errno. */
static int write_text(const cli_block *block)
{
    return !block->length || fwrite(block->text, block->length, 1, stdout) == 1 ? 0 : errno;
}

static bool report(int failure)
{
    if (failure == ENOMEM)
        return CLI_FAIL("out of memory");
    return !failure || cli_fail_to_write(failure);
}

static bool make_block(const relay *relay, cli_block *block)
{
    size_t left = relay->end - block->first;
    block->count = left < relay->block_rows ? left : relay->block_rows;
    block->length = 0;
    for (size_t column = 0; block->cells && column < block->column_count; column++)
        cube_result_values(relay->blocks->result, block->first, block->count, column,
                           block->cells + column * block->count);
    return block->cells && relay->blocks->make(block, relay->blocks->context);
}

/* Every block that was taken has its turn, so that no thread waits for ever. */
static bool write_in_turn(relay *relay, const cli_block *block, bool is_made)
{
    pthread_mutex_lock(&relay->lock);
    while (relay->next_written != block->first)
        pthread_cond_wait(&relay->has_moved, &relay->lock);
    if (!relay->failure)
        relay->failure = is_made ? write_text(block) : ENOMEM;
    bool goes_on = !relay->failure && !cli_interrupted();
    relay->next_written += relay->block_rows;
    pthread_cond_broadcast(&relay->has_moved);
    pthread_mutex_unlock(&relay->lock);
    return goes_on;
}

static void *take_blocks(void *context)
{
    relay *relay = context;
    cli_block block = block_start(relay->blocks->result, relay->block_rows);
    do
        block.first = atomic_fetch_add(&relay->next_made, relay->block_rows);
    while (block.first < relay->end && write_in_turn(relay, &block, make_block(relay, &block)));
    block_free(&block);
    return NULL;
}

static size_t count_threads(unsigned allowed, size_t block_count)
{
    cpu_set_t cores;
    size_t count = block_count / BLOCKS_PER_THREAD;
    if (count > 1 && !allowed)
        allowed = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
    count = count < allowed ? count : allowed;
    return count < MOST_THREADS ? count : MOST_THREADS;
}

bool cli_blocks_write(const cli_blocks *blocks, size_t first, size_t end)
{
    size_t block_rows = BLOCK_CELLS / (cube_result_column_count(blocks->result) + 1) + 1;
    relay relay = {blocks,
                   end,
                   end - first < block_rows ? end - first : block_rows,
                   first,
                   first,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .has_moved = PTHREAD_COND_INITIALIZER};
    size_t wanted = count_threads(blocks->threads, (end - first) / block_rows);
    pthread_t helpers[MOST_THREADS];
    size_t started = 0;
    while (started + 1 < wanted && pthread_create(&helpers[started], NULL, take_blocks, &relay) == 0)
        started++;
    take_blocks(&relay);
    while (started)
        pthread_join(helpers[--started], NULL);
    return report(relay.failure);
}

bool cli_blocks_write_labels(const cli_blocks *blocks, const char *label)
{
    cli_block block = block_start(blocks->result, 1);
    for (size_t column = 0; block.cells && column < block.column_count; column++) {
        const char *text = label ? label : cube_result_column_name(blocks->result, column);
        block.cells[column] = (cube_value){.type = CUBE_TEXT, .text = text, .length = strlen(text)};
    }
    int failure = block.cells && blocks->make(&block, blocks->context) ? write_text(&block) : ENOMEM;
    block_free(&block);
    return report(failure);
}
