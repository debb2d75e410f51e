/*
 * What the checker knows of an instruction set beyond the decoder. It is stated apart from the rewriter's struct
 * machine, so that one mistake cannot fool both.
 */
#ifndef HOTCOLD_REWRITE_VERIFY_TARGET_H
#define HOTCOLD_REWRITE_VERIFY_TARGET_H

#include "rewrite/verify/side.h"

/* A snippet of instrumentation, as recognised by its bytes. */
struct snippet_match {
    unsigned destroys; /* flags */
    bool needs_slots;  /* in the scratch register */
    bool leaves_slots; /* there, if it destroys that */
    bool uses_red_zone;
    size_t length;
    size_t relocation_count;
    const struct side_relocation *directory; /* or NULL */
    uint64_t entry;                          /* in bytes from there */
    const struct side_relocation *slots;     /* NULL if it counts from the scratch register */
    const struct side_relocation *base;      /* what it puts there, if it finds the slots without the runtime */
    int64_t slot;                            /* in bytes too */
    size_t slot_count;
    struct bytes operand; /* the instruction that reads the target of the branch after it, if any */
    uint32_t operand_register;
    size_t depth_count;
    struct {
        size_t at; /* from here on, the stack pointer is this much lower */
        uint64_t depth;
        bool spills_link;
    } depths[8];
};

/* Instructions that work out a switch's target from a table: the compiler's packed one, or a new, relocated one. */
struct lookup_match {
    size_t length;
    uint32_t written; /* a mask */
    uint32_t result;  /* these three are registers */
    uint32_t index;
    uint32_t table; /* of a packed one, as are the next four */
    int64_t label;  /* from their start */
    size_t entry_size;
    unsigned shift;
    bool is_signed;
    uint32_t extension;             /* of the index */
    struct section_place new_table; /* nowhere for a packed one */
};

/* Instructions that compare the target of an indirect branch with a symbol, for the branch that follows them. */
struct guard_match {
    size_t length;
    size_t field_count; /* the relocations that give the symbol; any other is the operand's, and ends the guard */
    unsigned destroys;  /* flags */
    uint16_t if_unequal;
    bool is_absolute;
};

/* What an instruction does that only a function that was called may. */
enum calling_step {
    CALLING_NONE,
    CALLING_RETURN,
    CALLING_PUSH_FRAME,
    CALLING_SET_FRAME,
    CALLING_POP_FRAME,
    CALLING_OTHER
};

struct check_target {
    bool (*are_opposite)(uint16_t condition, uint16_t other);
    /* Whether two instructions of one length have the same bytes, but for their PC-relative field. */
    bool (*differ_only_in_field)(const struct instruction *instruction, const uint8_t *a, const uint8_t *b);
    /* Whether a relocation of that field fills it exactly. */
    bool (*fills_field)(const struct instruction *instruction, const struct side_relocation *relocation);
    /* What code that has not been decoded does with the field of a relocation. */
    struct relocation_use (*use_of_relocation)(struct bytes code, const struct side_relocation *relocation);
    /* Linkers replace everything from this relocation's instruction to the next call, and take its relocation too. */
    bool (*starts_tls_sequence)(uint32_t type);
    bool (*match_snippet)(struct snippet_match *match, const struct side *side, struct section_place place,
                          uint64_t end, struct relocation_span relocations);
    /* Whether the snippet reads just what the branch does, and so can fault only where the branch would. */
    bool (*reads_operand_of)(const struct snippet_match *match, struct bytes branch);
    /* `relocations` are those from `place` on. */
    bool (*match_guard)(struct guard_match *match, struct bytes code, uint64_t place,
                        struct relocation_span relocations, struct bytes branch);
    /* Beyond using a register for the stack or the frame. */
    enum calling_step (*calling_step)(struct bytes code, const struct operation *operation);
    /* These two are NULL on a machine that has no such thing. */
    bool (*match_lookup)(struct lookup_match *match, const struct side *side, struct section_place place, uint64_t end);
    /* Whether a linker may join the instruction at `place` to the one before, without seeing that it is a label. */
    bool (*is_second_of_pair)(const struct side *side, struct section_place place);
    uint64_t thunk_reach;  /* or 0 */
    uint32_t anchor_reach; /* how far from a variable the address may lie from which code finds it; or 0 */
    bool has_mapping_symbols;
    bool always_holds_slots;   /* in the scratch register, even with a segment */
    uint8_t link_column;       /* or 0 */
    uint8_t tls_tail;          /* instructions after the call */
    uint32_t result_registers; /* these three are masks */
    uint32_t argument_registers;
    uint32_t saved_registers;
    uint8_t frame_column;
    uint8_t stack_column;
    uint8_t longest_tls_sequence; /* in instructions */
    uint8_t least_alignment;      /* of a function */
    uint8_t usual_alignment;
};

extern const struct check_target aarch64_check_target, x86_64_check_target;

/* Whether snippets leave the slots in the scratch register. */
static inline bool holds_slots(const struct side *side)
{
    return !side->uses_segment || side->target->always_holds_slots;
}

#endif
