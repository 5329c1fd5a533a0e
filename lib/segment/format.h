/* The structures of a segment file, as docs/storage.md describes them. All is little-endian. */
#ifndef SEGMENT_FORMAT_H
#define SEGMENT_FORMAT_H

#include "kernel/kernel.h"

#define SEGMENT_MAGIC "CUBESEG\n"

enum {
    SEGMENT_VERSION = 1,
    SEGMENT_ALIGNMENT = 64,
    VALIDITY_SIZE = BATCH_ROWS / 8,
    COMPRESSED_PIECE = 4 << 20, /* bytes that are compressed on their own */
    SEGMENT_NOTES = 4,
    SEGMENT_FILE_MODE = 0444 /* a reader would die of SIGBUS if its mapped file were shortened */
};

typedef struct extent {
    uint64_t offset;
    uint64_t size;
    uint64_t checksum;
} extent;

/* Starts the file. */
typedef struct segment_header {
    char magic[8];
    uint64_t version;
    uint64_t unused[6];
} segment_header;

/* Ends the file. The directory is the table entries, the column entries and the list entries. */
typedef struct segment_trailer {
    extent directory;
    uint64_t table_count;
    uint64_t column_count;
    uint64_t list_count;
    uint64_t notes[SEGMENT_NOTES]; /* the writer's own */
    uint64_t checksum;             /* of the above */
} segment_trailer;

typedef enum table_kind {
    TABLE_ROWS,
    TABLE_CUBOID, /* this and those after it are sorted by their leading columns */
    TABLE_MEMBERS,
    TABLE_KEYS
} table_kind;

/* Its columns follow those of the table before it. */
typedef struct table_entry {
    uint64_t tag[2]; /* the writer's own */
    uint32_t kind;
    uint32_t column_count;
    uint64_t rows;
    uint64_t block_count;
    uint64_t bytes;
} table_entry;

/* Of a block, and of a column if of any of its blocks. */
enum {
    HAS_NULLS = 1,
    HAS_CARRIES = 2
};

typedef struct column_entry {
    uint32_t id; /* the writer's own */
    uint32_t flags;
    bounds range;  /* of its blocks' */
    extent blocks; /* its block entries */
} column_entry;

/* A block is its words less range.min, bit-packed; then a validity bitmap and the carries, if flagged. */
typedef struct block_entry {
    bounds range;
    uint64_t offset;
    uint32_t checksum;
    uint16_t rows;
    uint16_t flags;
} block_entry;

/* Values that are read whole: their words, their second words if flagged, and the bytes of long texts. That
 * is cut into pieces, each stored as a 32-bit size and an LZ4 block. */
typedef struct list_entry {
    uint32_t id[2]; /* the writer's own */
    uint32_t has_seconds;
    uint32_t is_text;
    uint64_t count;
    uint64_t full_size;
    extent bytes;
} list_entry;

static inline unsigned block_width(const block_entry *block)
{
    return bit_width(bounds_spread(block->range));
}

static inline size_t block_packed_size(const block_entry *block)
{
    return packed_words(block->rows, block_width(block)) * sizeof(uint64_t);
}

static inline size_t block_size(const block_entry *block)
{
    return block_packed_size(block) + (block->flags & HAS_NULLS ? VALIDITY_SIZE : 0) +
           (block->flags & HAS_CARRIES ? round_up(block->rows * sizeof(int64_t), SEGMENT_ALIGNMENT) : 0);
}

#endif
