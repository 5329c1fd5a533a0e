/* Allocations that fail on demand: libcube's, each piece of an arena among them, and SQLite's and Jansson's.
 */
#ifndef FAULT_ALLOCATOR_H
#define FAULT_ALLOCATOR_H

#include <stdbool.h>
#include <stddef.h>

/* Call it before anything uses SQLite or Jansson. */
void allocator_install(void);

/* Fails the allocation `number`, counted from 0 at this call, and if `lasting` each one after it too. */
void allocator_fail(size_t number, bool lasting);

/* Fails none, and notes the calls in libcube that lead to each. */
void allocator_survey(void);

/* Ends either, and returns how many allocations were asked for. */
size_t allocator_stop(void);

/* Whether that allocation of the last survey was the first to be reached by its calls, in any survey. */
bool allocator_is_novel(size_t number);

#endif
