/* Statuses, errors, types, values and options: what the other headers share. */
#ifndef CUBE_BASE_H
#define CUBE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define CUBE_API extern "C" __attribute__((visibility("default")))
#else
#define CUBE_API extern __attribute__((visibility("default")))
#endif

#define CUBE_VERSION "0.4.0"

typedef enum cube_status {
    CUBE_OK = 0,
    CUBE_ERROR_MODEL,  /* the model is malformed, or does not fit its tables */
    CUBE_ERROR_SOURCE, /* a file, database or stream cannot be read, or holds a bad value */
    CUBE_ERROR_QUERY,  /* the SQL is wrong, or its arithmetic overflows */
    CUBE_ERROR_STORE,  /* the store is missing, damaged, busy, full or read-only */
    CUBE_ERROR_MEMORY, /* an allocation failed, or would pass memory_limit and cannot spill */
    CUBE_ERROR_USAGE,  /* an argument breaks the rules in these headers */
    CUBE_CANCELLED     /* the host stopped the work, or its timeout passed */
} cube_status;

/* Owned by the caller, usually on the stack. It needs no setting up or freeing. */
typedef struct cube_error {
    cube_status status;
    char message[1020]; /* the place, the cause and, where there is one, the way out */
} cube_error;

typedef enum cube_type {
    CUBE_NULL = 0, /* a NULL value, or a column of untyped NULLs */
    CUBE_BOOL,
    CUBE_INT,
    CUBE_FLOAT,
    CUBE_DECIMAL,
    CUBE_TEXT,
    CUBE_DATE,     /* days since 1970-01-01 */
    CUBE_TIMESTAMP /* microseconds since 1970-01-01 00:00 */
} cube_type;

/* A parameter going in, or a cell coming out. Fields that the type does not use are zero:
 *
 *   (cube_value){.type = CUBE_INT, .integer = -7}
 *   (cube_value){.type = CUBE_DECIMAL, .integer = 1250, .scale = 2}     12.50
 *   (cube_value){.type = CUBE_TEXT, .text = "north", .length = 5}
 */
typedef struct cube_value {
    cube_type type;
    int32_t scale;   /* a decimal's digits after the point */
    int64_t integer; /* a bool, int, date or timestamp, or a decimal times 10^scale */
    int64_t carry;   /* zero unless an int or decimal passes 64 bits: it is integer + carry * 2^64 */
    double real;
    const char *text; /* not NUL-terminated, and not owned by the value */
    size_t length;
} cube_value;

/* Start from CUBE_OPTIONS_INIT, so that fields added later get their defaults. NULL means all defaults. */
typedef struct cube_options {
    uint32_t version;
    uint32_t threads;      /* the most that one call may use; 0: every core that the process may run on */
    uint64_t memory_limit; /* bytes, past which work spills to files; 0: 3/4 of the machine or container */
    bool read_only;        /* opens an existing store, and refuses to change it */
    uint64_t result_cache; /* bytes of answers that a store keeps until its next commit; 0: none */
    /* Since version 2. NULL: the store's directory, or else TMPDIR, /var/tmp or /tmp; never a tmpfs. */
    const char *spill_directory;
} cube_options;

#define CUBE_OPTIONS_INIT              \
    {                                  \
        2, 0, 0, false, 64 << 20, NULL \
    }

/* The version of the library that is linked, to compare with CUBE_VERSION. */
CUBE_API const char *cube_library_version(void);

/* The instruction set in use: "avx512", "avx2", "neon" or "plain". It is the best that the processor has,
 * unless the environment variable CUBE_KERNELS names another that it has. */
CUBE_API const char *cube_library_kernels(void);

/* "bool", "int", "float", "decimal", "text", "date", "timestamp" or "null". */
CUBE_API const char *cube_type_name(cube_type type);

/* Writes the value as SQL's cast to text would, and NULL as nothing. Like snprintf, it returns the full
 * length and ends what it wrote with a NUL. 64 bytes hold any value but text. */
CUBE_API size_t cube_value_format(const cube_value *value, char *buffer, size_t size);

#endif
