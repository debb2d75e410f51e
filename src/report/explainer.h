/* What the parts of `hotcold explain` share: a table of facts about one function. */
#ifndef HOTCOLD_REPORT_EXPLAINER_H
#define HOTCOLD_REPORT_EXPLAINER_H

#include "base/table.h"
#include "report/findings.h"
#include "resolve/calls.h"

struct explainer {
    struct arena *arena;
    const struct findings *findings;
    const struct program *program;
    const struct plan *plan;
    struct calls calls;
    struct table table;
};

void fact(struct explainer *explainer, const char *label, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Its callers and callees. */
void explain_calls(struct explainer *explainer, uint32_t body);

/* The functions that hold inlined copies of it, by the profile and by debug information. False if there are none. */
bool explain_hosts(struct explainer *explainer, uint64_t guid);

#endif
