/* What every fault test needs: a place to work, seeded draws, and failures that say which fault led to them.
 */
#ifndef FAULT_SUPPORT_H
#define FAULT_SUPPORT_H

#include "base/common.h"
#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* Names the fault that is being tried, for the message of any expectation that then fails. */
PRINTF_LIKE(1) void set_circumstances(const char *format, ...);
PRINTF_LIKE(1) _Noreturn void fail_here(const char *format, ...);

#define EXPECT(condition, ...) ((condition) ? (void)0 : fail_here(__VA_ARGS__))

/* `error` is the cube_error that the call fills. */
#define MUST(call, error) EXPECT((call) == CUBE_OK, "%s: %s", #call, (error).message)

/* For the harness's own needs, and for children and threads, where cmocka cannot unwind. */
void require(bool condition, const char *what);

/* Whether CUBE_FAULTS=all asks for the long sweeps. */
bool is_exhaustive(void);

/* Whether a sweep tries its case `number`: always in a long sweep, and otherwise one case in `share`, or
 * fewer under a sanitizer. The choice follows from CUBE_FAULT_SEED. */
bool is_chosen(size_t number, size_t share);

/* A number below `bound`, from a sequence that starts afresh in each test. */
uint64_t draw(uint64_t bound);

/* Moves to a new, empty directory, in memory if the system has such a place. Leaving removes it, and fails if
 * a file is still open or mapped. */
void workplace_enter(void);
void workplace_leave(void);

void write_file(const char *path, const void *bytes, size_t size);
void remove_tree(const char *path);

#endif
