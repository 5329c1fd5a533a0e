/* The calls that are put under each fault. A new kind of job needs only an entry in scenarios.c. */
#ifndef FAULT_SCENARIOS_H
#define FAULT_SCENARIOS_H

#include "calls.h"

enum {
    MOST_HISTORY = 4
};

typedef struct scenario {
    const char *name;
    call history[MOST_HISTORY]; /* makes the store that the call finds */
    call call;
    const char *totals; /* the count and the units afterwards, worked out from the sources; "": no answer */
    bool is_repeatable; /* making the call twice gives the answers of making it once */
    unsigned threads;   /* 0 stands for 1, with which every run makes the same calls in the same order */
} scenario;

extern const scenario SCENARIOS[];
extern const size_t SCENARIO_COUNT;

#endif
