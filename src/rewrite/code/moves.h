/* Where each surveyed function goes. */
#ifndef HOTCOLD_REWRITE_CODE_MOVES_H
#define HOTCOLD_REWRITE_CODE_MOVES_H

#include "elf/unwind/pieces.h"
#include "rewrite/code/assemble.h"
#include "rewrite/debuginfo/debug.h"

enum treatment {
    TREATMENT_STAYS,     /* in its section, though it may close up on those before it */
    TREATMENT_MOVED,     /* whole, into a section of its own */
    TREATMENT_REWRITTEN, /* block by block */
};

struct move {
    enum treatment treatment;
    uint32_t room;                  /* from its entry, that no other code may take */
    struct place parts[PART_COUNT]; /* the cold one is in section 0 unless it was split */
    struct assembly assembly;       /* these two if it is rewritten */
    struct piece_vec pieces[PART_COUNT];
};

/* What writing the changed calls has come to so far. */
struct written_calls {
    struct str_map globals; /* the object's symbols; made when first needed */
    struct leaf_copies copies;
};

/* The edit, and the survey of it as it was. */
struct moves {
    struct edit *edit;
    struct eh_frame *frame;
    const struct survey *survey;
    struct move *by_function;
    bool ties_sections; /* for --icf, which could otherwise fold code that the plain link keeps apart */
    bool links_tables;  /* gives exception tables SHF_LINK_ORDER */
    struct written_calls *calls;
    uint32_t snippet_symbols[TARGET_COUNT];
};

struct place new_place(const struct moves *moves, struct function_place place);

/* Writes the code of a section's functions, and their unwind and exception tables. */
void emit_section(const struct moves *moves, const struct code_section *section);
/* Part of that: replaces the tables of a rewritten function. */
void emit_unwind_tables(const struct moves *moves, uint32_t function);

/* Of a .pseudo_probe section. */
bool are_probes_understood(const struct edit *edit, const struct edit_section *section);
/* Makes the descriptions name code by its section, since symbols will move. Says by section which name any that will.
 */
const bool *anchor_descriptions(struct edit *edit, const bool *will_move);
/* Once all the code is written. After a failure, the edit is spoilt. */
enum skip rewrite_descriptions(const struct moves *moves, const bool *has_changed, const bool *names_moved_code,
                               struct split_dwarf *split);
/* Part of that. */
void emit_probes(const struct moves *moves, const struct code_map *map);

#endif
