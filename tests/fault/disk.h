/* The system calls that change the disk, libcube's and SQLite's alike. They can be watched, and fail on
 * demand. A sync never reaches the real disk: power.h keeps track of what it would have made durable. */
#ifndef FAULT_DISK_H
#define FAULT_DISK_H

#include <stdbool.h>
#include <stddef.h>

typedef enum disk_call {
    DISK_CREATE,
    DISK_WRITE,
    DISK_TRUNCATE,
    DISK_SYNC,
    DISK_RENAME,
    DISK_UNLINK
} disk_call;

typedef enum disk_fault {
    DISK_SOUND,
    DISK_FAILS_ONCE, /* with EIO */
    DISK_FAILS_LATE, /* the same, but a sync has done its work by then */
    DISK_FILLS_UP    /* a write is cut short, and from then on only calls that free space succeed */
} disk_fault;

typedef struct disk_plan {
    disk_fault fault;
    size_t number;                                /* of the call that meets the fault, from 0 */
    void (*watch)(disk_call call, size_t number); /* runs before each call, one at a time; may be NULL */
} disk_plan;

void disk_start(disk_plan plan);

/* Returns how many calls were made since the start. */
size_t disk_stop(void);

const char *disk_call_name(disk_call call);

#endif
