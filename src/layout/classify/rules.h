/* The user's overrides: lines of "hot GLOB", "cold GLOB" and "keep GLOB". */
#ifndef HOTCOLD_LAYOUT_CLASSIFY_RULES_H
#define HOTCOLD_LAYOUT_CLASSIFY_RULES_H

#include "base/diag.h"
#include "base/map.h"
#include "base/str_map.h"

enum rule_action { RULE_HOT, RULE_COLD, RULE_KEEP };

struct rule {
    enum rule_action action;
    const char *glob;
    const char *path;
    size_t line;
    uint32_t previous; /* with the same piece, or NO_INDEX */
    uint32_t sharers;  /* of that piece, up to this one */
};

/* A zeroed one is empty. */
struct rules {
    VEC_FIELDS(struct rule);
    struct str_map last_by_text; /* so that a long list of plain names costs no more than a short one */
    /* A glob is tried only on names that hold one piece of its literal text: whichever the fewest others had. */
    struct map last_by_piece;
    unsigned piece_lengths; /* a bit for each that occurs */
};

/* Both append. */
bool rules_read(struct rules *rules, struct arena *arena, struct diag *diag, const char *path);
bool rules_parse(struct rules *rules, struct arena *arena, struct diag *diag, const char *path, struct str text);

/* The index of the last rule that matches the symbol or its demangled name, or NO_INDEX. */
uint32_t rules_match(const struct rules *rules, const char *symbol, bool is_fragment, struct buffer *scratch);

/* Of two results of rules_match, the one that wins. */
static inline uint32_t later_rule(uint32_t a, uint32_t b)
{
    return a == NO_INDEX || (b != NO_INDEX && b > a) ? b : a;
}

#endif
