/*
 * Proves that a rewritten object holds the same program as the original. It is told only the two files, what the rest
 * of the link does with their functions, and the callees that may be copied. It shares no logic with the rewriter
 * beyond the instruction decoder.
 */
#ifndef HOTCOLD_REWRITE_VERIFY_CHECKER_H
#define HOTCOLD_REWRITE_VERIFY_CHECKER_H

#include "elf/read/callee.h"

struct difference {
    uint32_t symbol;  /* of the function, in the original's symbol table; 0 if no one function is to blame */
    const char *what; /* "the unwind row at offset 0x1c differs" */
};

struct differences {
    VEC_FIELDS(struct difference);
};

/* Where an instruction lies in the two objects: a section's index, and an offset. */
struct instruction_pair {
    uint32_t sections[2];
    uint64_t offsets[2];
};

typedef void pair_visitor(void *context, const struct instruction_pair *pair);

/* A function of the original. */
struct exposed_function {
    uint32_t section;
    uint64_t offset;
    unsigned exposure; /* a set of enum exposure */
};

struct check_options {
    bool ignores_debug; /* debug sections need not be true, or even there */
    bool exports_symbols;
    uint64_t code_span; /* how far apart two pieces of the output's code may lie */
    const struct exposed_function *exposed;
    size_t exposed_count;
    /* If set, a function may count in the slots of one entry there, wherever that changes nothing that the program
     * uses. */
    const char *directory_symbol;
    const char *slots_symbol;    /* if they count through a segment, and an entry is a byte */
    const uint32_t *first_slots; /* by entry, and one more */
    size_t entry_count;
    const struct known_callees
        *callees;             /* if set, calls may be guarded, and replaced by leaves that have been proved */
    pair_visitor *visit_pair; /* if set, it is shown every instruction that does some work */
    void *context;
};

/* At most one difference for each function. */
struct differences check_rewrite(struct arena *arena, struct bytes original, struct bytes rewritten,
                                 const struct check_options *options);

/* That the leaf does what a call to this function of an object does. */
struct claimed_leaf {
    uint32_t section;
    uint64_t offset;
    uint64_t size;
    const struct leaf *leaf;
    uint32_t function; /* for the caller */
};

/* For each claim: NULL, or why it is not proved. The object will be given the aliases. */
const char *const *check_leaves(struct arena *arena, struct bytes object, const struct place_aliases *aliases,
                                const struct claimed_leaf *claims, size_t count);

#endif
