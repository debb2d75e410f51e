/* What a profile's block counts show, by the code itself, that its names do not. layout/refit finds them. */
#ifndef HOTCOLD_LAYOUT_MATCH_AMENDMENTS_H
#define HOTCOLD_LAYOUT_MATCH_AMENDMENTS_H

#include "layout/match/match.h"

/* Where a body's block counts come from. */
enum fit {
    FIT_EXACT,
    FIT_TIMED,   /* estimated from a timer's samples of this very code */
    FIT_MATCHED, /* carried over from code that has changed */
    FIT_CALLED,  /* it has none of its own, but code that ran now calls it */
    FIT_STALE,   /* it has none, since those of its name are too unlike it */
    FIT_NAMESAKE /* likewise, but they may be another function's */
};

struct body_fit {
    uint32_t body;
    enum fit fit;
    const struct function_counts *counts; /* one for each shape that its copies have */
    size_t shape_count;
    double share;   /* of the samples of its name, where several bodies have that */
    double quality; /* from 0 to 1 */
    uint64_t score; /* these two are 0 unless they are estimated */
    uint64_t entries;
    bool is_reshaped; /* it has other blocks than were counted, and not just another order or other registers */
};

struct call {
    uint32_t caller; /* a body */
    uint32_t callee; /* a body */
    uint64_t count;
    uint32_t line; /* of the first site, as the profile numbers the caller's lines or probes */
};

/* The share of a name's block counts that fit some code here. */
struct name_fit {
    float quality;
    bool is_judged;
    bool is_exact;
};

struct amendments {
    VEC(struct body_fit) fits;
    const uint32_t *fit_by_body; /* or NO_INDEX */
    const struct name_fit *names;
    VEC(struct match) dropped; /* the name's counts are of other code */
    VEC(struct match) added;   /* the function was renamed */
    VEC(struct call) calls;    /* estimated */
};

/* NULL if there is none, as when `amendments` is. */
static inline const struct body_fit *fit_of_body(const struct amendments *amendments, uint32_t body)
{
    return amendments && amendments->fit_by_body[body] != NO_INDEX
               ? &amendments->fits.items[amendments->fit_by_body[body]]
               : NULL;
}

const struct matches *amend_matches(struct arena *arena, const struct program *program, const struct profile *profile,
                                    const struct matches *matches, const struct amendments *amendments);

/* The same, without block counts, for the rewritten copies of `from`'s objects. `order` may be NULL. */
const struct amendments *transfer_amendments(struct arena *arena, const struct amendments *amendments,
                                             const struct profile *profile, const struct program *from,
                                             const struct program *to, const uint32_t *order);

#endif
