/* Decides how hot each function is, and records why. Does no I/O. */
#ifndef HOTCOLD_LAYOUT_CLASSIFY_CLASSIFY_H
#define HOTCOLD_LAYOUT_CLASSIFY_CLASSIFY_H

#include "layout/classify/rules.h"
#include "layout/classify/threshold.h"
#include "layout/match/credit.h"

enum heat { HEAT_NEUTRAL, HEAT_HOT, HEAT_COLD, HEAT_COUNT };

enum reason {
    REASON_UNSAMPLED,
    REASON_RULE,
    REASON_KEPT,
    REASON_ATTRIBUTE,
    REASON_PROFILE,
    REASON_FRAGMENT,
    REASON_BUDGET,
    REASON_OVERRIDDEN,
};

enum precedence {
    PRECEDENCE_LLVM, /* a hot attribute beats the profile, and a hot profile beats a cold attribute */
    PRECEDENCE_GCC,  /* the profile beats both attributes */
};

struct policy {
    struct thresholds thresholds;
    struct rules rules;
    enum precedence precedence;
    bool ignore_attributes;
    bool is_accurate; /* absence from the profile means cold */
};

struct decision {
    enum heat heat;
    enum reason reason;
    uint32_t rule; /* the one that decided, or NO_INDEX */
};

/* The table itself, for one function that no rule matches. */
struct decision judge(const struct function *function, const struct evidence *evidence, bool is_listed,
                      const struct policy *policy);

/* Indexed like the program's functions. */
const struct decision *classify(struct arena *arena, const struct credits *credits, const struct policy *policy);

const char *heat_name(enum heat heat);
const char *reason_name(enum reason reason);

#endif
