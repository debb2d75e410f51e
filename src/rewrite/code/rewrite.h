/* Makes a copy of an object in which chosen functions are split, reordered, or moved out of shared sections. */
#ifndef HOTCOLD_REWRITE_CODE_REWRITE_H
#define HOTCOLD_REWRITE_CODE_REWRITE_H

#include "elf/read/exposure.h"
#include "rewrite/code/calls.h"
#include "rewrite/code/moves.h"

/* What the rest of the program says of one function symbol. */
struct function_request {
    uint32_t section; /* in the object */
    uint64_t offset;
    bool is_wanted;
    bool may_need_padding; /* so its section is surveyed even if it is not */
    unsigned exposure;     /* a set of enum exposure */
    enum skip skip;        /* a reason why it must stay */
};

/* One callee of a call that was changed. */
struct changed_call {
    uint32_t offset; /* of the call, in its function */
    uint32_t callee; /* the program's function */
    bool is_guarded;
    bool is_inlined;
};

struct function_result {
    enum treatment treatment;
    enum skip skip; /* why its blocks were not ordered */
    uint32_t sizes[PART_COUNT];
    uint32_t call_count;
    const struct changed_call *calls; /* in the arena of the copy */
};

/* What the link asks of the copies. */
struct rewrite_options {
    enum tidying tidying;
    /* No layout will follow, and linkers put .text.unlikely first. gdb 13 takes code below an entry for its prologue.
     */
    bool is_unordered;
    bool packs_functions; /* those whose address the program does not take may lose their alignment */
    bool strips_debug;
    bool folds_code;
    bool exports_symbols;
    bool links_tables;  /* the linker keeps an exception table, and all that it names, unless it has SHF_LINK_ORDER */
    bool keeps_tables;  /* it keeps them in any case */
    uint64_t code_span; /* how far apart two pieces of the output's code may lie */
};

/* A function whose blocks may be put in any order. */
struct arrangement {
    struct cfg *cfg; /* the arranger may add snippets */
    size_t request;  /* the first for this function */
    bool may_split;
    struct call_changer *changer; /* NULL unless it may change calls */
    /* The arranger fills in the order, or says why there is none. */
    struct block_order order;
    enum skip skip;
};

/* Called once for an object. The orders belong in the survey's arena. */
typedef void arranger(void *context, const struct survey *survey, struct arrangement *arrangements, size_t count);

struct rewrite_request {
    const char *label;
    struct bytes object;
    const struct function_request *functions; /* by section, then offset */
    size_t function_count;
    struct rewrite_options options;
    const char *const *snippet_symbols;  /* by enum snippet_target; NULL unless it adds snippets */
    struct split_dwarf *split;           /* or NULL */
    const struct known_callees *callees; /* NULL unless calls may change */
    arranger *arrange;
    void *context;
};

/*
 * Fills one result for each function. `*copy`, in `arena`, is empty if nothing has changed. Returns false, with a
 * message, if the object is damaged.
 */
bool rewrite_blocks(struct bytes *copy, struct function_result *results, struct arena *arena, struct diag *diag,
                    const struct rewrite_request *request);

/* Shows `visit` the survey that rewriting would start from. False if there is none. */
typedef void survey_visitor(void *context, const struct survey *survey);
bool survey_object(struct diag *diag, const struct rewrite_request *request, survey_visitor *visit);

#endif
