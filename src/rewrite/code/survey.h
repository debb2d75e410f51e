/*
 * What is known of the code in some of an object's sections: the functions, their instructions, and every reference
 * into them. Whatever is not understood is a reason to skip, at one of three strengths:
 *
 * - A function may not be reordered, but may be moved out of its section in one piece.
 * - It may not be moved either, though its neighbours may leave.
 * - Its whole section is skipped, so nothing there moves.
 */
#ifndef HOTCOLD_REWRITE_CODE_SURVEY_H
#define HOTCOLD_REWRITE_CODE_SURVEY_H

#include "arch/machine.h"
#include "elf/read/producer.h"
#include "elf/unwind/cfi.h"
#include "elf/unwind/lsda.h"
#include "rewrite/code/pointee.h"
#include "rewrite/code/skip.h"

struct code_instruction {
    struct instruction decoded;
    uint32_t offset;           /* in its function */
    uint32_t first_relocation; /* in its section's order; the next instruction's first ends them */
    bool is_relocated : 1;     /* its PC-relative field is */
    bool is_leader : 1;        /* a branch or a reference leads here */
    bool is_named : 1;         /* by something other than a branch of its own function */
    bool is_entry : 1;         /* control comes here from outside the function */
    bool is_landing_pad : 1;
    bool is_table_target : 1;
    bool is_got_base : 1; /* it takes the address of a label, which a constant near it gives the GOT's distance from */
    bool is_got_distance : 1; /* it holds that constant, and the two are just added */
    bool holds_distance : 1;  /* from some place in the code, in a field that is not PC-relative */
    bool is_glued : 1;        /* to the one before it: nothing may come between */
    bool starts_lookup : 1;   /* in a packed table */
    bool is_in_lookup : 1;
    bool is_traced : 1;
    bool is_dispatch : 1; /* these three are of an indirect jump: it goes to a label from a table; */
    bool may_leave : 1;   /* it may go elsewhere; */
    bool is_computed : 1; /* that place may be a sum */
};

struct code_function {
    uint32_t section; /* the survey's */
    uint32_t start;
    uint32_t size;
    uint32_t prefix;      /* bytes before its entry that go wherever it does */
    uint32_t fixed_size;  /* bytes from its entry that stay as they are */
    uint32_t holds_up_to; /* a later function, which must stay as far from it as it is */
    uint32_t symbol;
    uint32_t fde; /* or NO_INDEX */
    struct bytes code;
    struct code_instruction *instructions; /* and one more, which marks the end */
    uint32_t instruction_count;
    const struct lsda *lsda; /* or NULL */
    uint32_t first_switch;   /* of the survey's packed ones */
    uint32_t switch_count;
    enum skip skip;
    uint32_t parent; /* of a fragment: the function that jumps to it, or it to; or NO_INDEX */
    bool must_stay;
    bool is_fragment;
    bool is_opaque; /* it holds data, or an unknown instruction */
    bool has_type_prefix;
    bool has_tracepoint;
    bool is_compiled;      /* by gcc or LLVM, whose habits may be relied on */
    bool is_referenced;    /* by the program, or by a global name */
    bool is_address_seen;  /* in any way but by a call */
    bool is_address_taken; /* and not only by a vtable */
    bool takes_own_address;
    bool may_give_flags;    /* to a caller that is not surveyed */
    bool has_unseen_caller; /* in its own object */
    bool may_use_return_address;
    bool reads_flags;
    bool reads_scratch;
    bool sets_scratch;
    bool finds_got;
    bool jumps_indirectly;
    bool names_table;
    bool has_table; /* that holds a label of it */
};

struct code_section {
    uint32_t index; /* in the object */
    uint32_t first_function;
    uint32_t function_count;
    uint64_t alignment;
    const uint32_t *relocation_order;
    enum skip skip; /* why nothing in it may move */
    bool is_decoded;
    bool marks_data;     /* by mapping symbols */
    bool has_dependents; /* sections that the linker keeps only if it keeps this one */
};

/*
 * `offset` may be the function's size, for its end; or more, in the padding after one that must stay. It wraps below 0
 * in the prefix.
 */
struct function_place {
    uint32_t function;
    uint32_t offset;
};

static inline int64_t distance_of(struct function_place place)
{
    return (int32_t)place.offset;
}

static inline uint32_t prefix_start(const struct code_function *function)
{
    return function->start - function->prefix;
}

/* A relocation that names a place by its distance from another symbol, and so does not follow it by itself. */
struct relocated_reference {
    uint32_t section;
    uint32_t relocation;
    struct function_place target;
};

struct placed_symbol {
    uint32_t symbol;
    struct function_place place;
};

/* A branch to another function that has no relocation, and no room for one. */
struct short_jump {
    uint32_t from;
    uint32_t to;
};

/* A switch that goes by a packed table. */
struct packed_switch {
    struct packed_lookup lookup;
    uint32_t instruction;     /* where that starts */
    struct place table;       /* section 0 until it is known */
    struct index_vec targets; /* by entry: an offset in the function */
    bool has_met_edge;        /* it has been read as far as something else that is named */
    bool is_cut;              /* its end is only where something else is named */
};

struct survey {
    struct arena *arena;
    const struct machine *machine;
    const struct edit *edit;
    const struct eh_frame *frame;
    enum producer producer;
    bool has_type_prefixes;
    uint32_t jump_boundary;             /* that no jump may touch; or 0 */
    uint32_t *section_by_index;         /* NO_INDEX for those that are not surveyed */
    const uint32_t **relocation_orders; /* by index, made on demand */
    VEC(struct code_section) sections;
    VEC(struct code_function) functions; /* by section, then start */
    VEC(struct placed_symbol) symbols;
    VEC(struct relocated_reference) references;
    VEC(struct short_jump) short_jumps;
    VEC(struct packed_switch) switches;
};

/* Starts on the sections whose entry in `is_wanted` is set, and those that hold other parts of their functions. */
struct survey survey_of(const struct edit *edit, const struct eh_frame *frame, const struct machine *machine,
                        const bool *is_wanted);

/* The steps, in order. After the first, the caller adds what the rest of the link does with each function. */
void find_functions(struct survey *survey);
void find_sequences(struct survey *survey);
void follow_references(struct survey *survey);
void judge_functions(struct survey *survey);
void keep_unnamed_neighbours(struct survey *survey);

/* Parts of those. */
void find_type_prefix(struct survey *survey, struct code_function *function, struct bytes gap);
/* Returns false unless it lies before the entry, or in the straight code that follows that. */
bool note_patch_site(struct survey *survey, struct function_place site);
/* gcc 12 for AArch64 starts an FDE after those. Returns false unless there is nothing else before `end`. */
bool fix_entry_nops(struct code_function *function, uint32_t end);
void hold_opaque_function(struct survey *survey, uint32_t index);
uint32_t find_jump_boundary(const struct survey *survey);

void forbid_reordering(struct code_function *function, enum skip skip);
void forbid_moving(struct code_function *function, enum skip skip);
void skip_section(struct code_section *section, enum skip skip);

const uint32_t *relocation_order_of(struct survey *survey, uint32_t index);

/* The last function that starts at or before `offset`; NO_INDEX if there is none, or the offset is out of range. */
struct function_place place_at(const struct survey *survey, const struct code_section *section, uint64_t offset);
/* The same, but a gap is of the function after it. */
struct function_place place_or_prefix_at(const struct survey *survey, const struct code_section *section,
                                         uint64_t offset);
bool is_in_type_prefix(const struct survey *survey, struct function_place place);
/* Like place_at, for any place in the object. NO_INDEX unless its section is decoded. */
struct function_place decoded_place_at(const struct survey *survey, struct place place);
/* The last that starts at or before `offset`. */
struct code_instruction *instruction_holding(const struct code_function *function, uint64_t offset);
/* NULL unless one starts exactly there. */
struct code_instruction *instruction_at(const struct code_function *function, uint64_t offset);
/* The instruction's first relocation, or NULL. */
static inline const struct edit_relocation *relocation_in(const struct survey *survey,
                                                          const struct code_function *function,
                                                          const struct code_instruction *instruction)
{
    const struct code_section *section = &survey->sections.items[function->section];
    if (instruction->first_relocation == instruction[1].first_relocation)
        return NULL;
    return &survey->edit->sections.items[section->index]
                .relocations.items[section->relocation_order[instruction->first_relocation]];
}

/* The relocation of the field that starts `at` bytes into the instruction, or NULL. */
const struct edit_relocation *relocation_at(const struct survey *survey, const struct code_function *function,
                                            const struct code_instruction *instruction, size_t at);
/* What one of the instruction's absolute or relative relocations makes it name. */
struct place place_named_in(const struct survey *survey, const struct code_instruction *instruction,
                            const struct edit_relocation *relocation);
/* Where a direct branch leads, if that is in this object; otherwise section 0. */
struct place direct_target(const struct survey *survey, const struct code_function *function,
                           const struct code_instruction *branch);

/* Whether a table in it can have a successor in a new section like it. */
static inline bool is_plain_data(const struct edit_section *section, const char *prefix)
{
    return section->header.sh_type == SHT_PROGBITS &&
           (section->header.sh_flags & (SHF_ALLOC | SHF_MERGE | SHF_TLS)) == SHF_ALLOC &&
           str_starts_with(str_of(section->name), prefix);
}

static inline struct bytes code_of(const struct code_function *function, const struct code_instruction *instruction)
{
    return bytes_part(function->code, instruction->offset, instruction->decoded.length);
}

static inline bool is_relative(const struct survey *survey, const struct edit_relocation *relocation)
{
    return survey->machine->relocation_type(relocation->type).kind == RELOCATION_RELATIVE;
}

/* The offset that an exception in this call leads to, or 0. */
static inline uint32_t landing_pad_of(const struct code_function *function, const struct code_instruction *call)
{
    const struct lsda *lsda = function->lsda;
    const struct call_site *site = lsda ? first_call_site_after(lsda, call->offset) : NULL;
    return site && site < VEC_END(lsda->sites) && site->start <= call->offset ? (uint32_t)site->landing_pad : 0;
}

static inline void describe_instruction(const struct survey *survey, const struct code_function *function,
                                        const struct code_instruction *instruction, struct operation *operation)
{
    survey->machine->describe(code_of(function, instruction), operation);
}

/* The switch whose lookup starts at this instruction. */
struct packed_switch *switch_at(const struct survey *survey, const struct code_function *function,
                                const struct code_instruction *instruction);

/* In bytes, once it is replaced; 0 unless one starts at this instruction. */
static inline uint32_t growth_of_lookup(const struct survey *survey, const struct code_function *function,
                                        const struct code_instruction *instruction)
{
    const struct packed_switch *found = instruction->starts_lookup ? switch_at(survey, function, instruction) : NULL;
    return found ? (uint32_t)(found->lookup.new_length - found->lookup.length) : 0;
}

/* The function itself, unless it is a fragment of a known one. */
static inline uint32_t family_of(const struct survey *survey, uint32_t function)
{
    return survey->functions.items[function].parent == NO_INDEX ? function : survey->functions.items[function].parent;
}

/* The offset in the function from which the instruction's constant counts to the GOT; otherwise beyond the function. */
uint64_t got_base_of(const struct survey *survey, const struct code_function *function,
                     const struct code_instruction *instruction);
/* The instruction near `base` whose constant counts from the label that it takes; or NULL. */
struct code_instruction *got_distance_for(const struct survey *survey, const struct code_function *function,
                                          const struct code_instruction *base);

/* Whether the callee is one of the C and C++ libraries' that never return. */
bool calls_known_dead_end(const struct survey *survey, const struct code_function *function,
                          const struct code_instruction *call);

/* False if it has no FDE, or one that is not understood. */
bool read_function_cfi(struct cfi *cfi, const struct survey *survey, const struct code_function *function);

/* Whether it has a PC-relative field that the assembler filled. */
static inline bool is_resolved(const struct code_instruction *instruction)
{
    return instruction->decoded.use && !instruction->is_relocated;
}

/* Where such a field leads, from the start of the instruction's function. */
static inline int64_t resolved_target(const struct code_instruction *instruction)
{
    return (int64_t)instruction->offset + instruction->decoded.distance;
}

static inline bool leads_within(const struct code_function *function, const struct code_instruction *instruction)
{
    return is_resolved(instruction) && (uint64_t)resolved_target(instruction) < function->size;
}

static inline bool is_inner_branch(const struct code_function *function, const struct code_instruction *instruction)
{
    return instruction->decoded.use == USE_JUMP && leads_within(function, instruction);
}

/* Where a resolved field leads, in any function of the section. */
static inline struct function_place resolved_place(const struct survey *survey, const struct code_function *function,
                                                   const struct code_instruction *instruction)
{
    const struct code_section *section = &survey->sections.items[function->section];
    const uint64_t offset = function->start + (uint64_t)resolved_target(instruction);
    const struct function_place before = instruction->decoded.use == USE_ACCESS
                                             ? place_or_prefix_at(survey, section, offset)
                                             : (struct function_place){NO_INDEX};
    return is_in_type_prefix(survey, before) ? before : place_at(survey, section, offset);
}

/* Not one through a pointer at a fixed place, which is a tail call. */
static inline bool is_indirect_jump(const struct code_instruction *instruction)
{
    return instruction->decoded.flow == FLOW_JUMP && instruction->decoded.use == USE_NONE;
}

static inline bool is_padding(const struct code_instruction *instruction)
{
    return (instruction->decoded.is_nop || instruction->decoded.is_filler) && !instruction->is_glued &&
           instruction->first_relocation == instruction[1].first_relocation;
}

#endif
