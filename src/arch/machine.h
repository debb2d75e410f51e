/*
 * What it takes to rewrite the code of an instruction set. The machine reads and writes its own bytes, and chooses its
 * own relocations.
 */
#ifndef HOTCOLD_ARCH_MACHINE_H
#define HOTCOLD_ARCH_MACHINE_H

#include "base/buffer.h"

/* Where control goes after an instruction. */
enum flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_CONDITIONAL, /* to its target, or on to the next instruction */
    FLOW_JUMP,
    FLOW_RETURN,
    FLOW_TRAP, /* nowhere, unless a debugger or a signal handler steps over it */
};

/* What an instruction does with the address in one of its fields. */
enum address_use {
    USE_NONE,
    USE_CALL,
    USE_JUMP,    /* conditional or not */
    USE_ADDRESS, /* takes it as a value */
    USE_ACCESS,  /* reads or writes the bytes there */
};

/* A condition is the machine's own number for all that a branch tests. This one is that of a jump. */
enum { CONDITION_ALWAYS = 0xffff };

/*
 * What snippets and guards may destroy: the condition flags, in as many groups as need telling apart, and the scratch
 * register, which is followed as if it were one more. An instruction that writes a part of that both reads and sets it.
 * Where snippets leave the real flags alone, FLAG_OTHERS stands for the second register that they need.
 */
enum { FLAG_CARRY = 1, FLAG_OTHERS = 2, CONDITION_FLAGS = 3, FLAG_SCRATCH = 4, ALL_FLAGS = 7 };

struct instruction {
    int32_t distance;   /* that a PC-relative field gives: from the instruction's start to its target */
    uint16_t condition; /* of a plain branch */
    uint8_t length;
    uint8_t relative_at;      /* where a relocation of that field applies */
    uint8_t relative_bias;    /* by which the target then lies beyond the relocation's symbol and addend */
    uint8_t operands_at;      /* no relocation applies before here */
    uint8_t flow;             /* enum flow */
    uint8_t use;              /* enum address_use, of the PC-relative field; USE_NONE if there is none */
    bool is_plain_branch : 1; /* a direct jump or conditional branch, such as put_branch writes */
    bool is_short : 1;        /* that field cannot reach another section */
    bool is_nop : 1;
    bool is_filler : 1;       /* a trap of the kind that tools pad with */
    bool is_landing_mark : 1; /* an indirect branch must land on it */
    bool takes_page : 1;      /* of an address, by a field that must have a relocation; `distance` counts pages */
    bool binds_next : 1;      /* nothing may come between it and the next */
    bool reserves : 1;        /* an exclusive load */
    bool commits : 1;         /* an exclusive store */
    unsigned flags_read : 3;
    unsigned flags_set : 3; /* wholly, whatever its operands are */
};

/* General registers have DWARF's numbers. A set of them is a mask. */
enum { MAX_REGISTERS = 32, NO_REGISTER = 0xff };

enum operand_kind { OPERAND_NONE, OPERAND_REGISTER, OPERAND_CONSTANT, OPERAND_MEMORY };

struct operand {
    int64_t number; /* the constant, or the displacement */
    uint8_t kind;   /* enum operand_kind */
    uint8_t size;
    uint8_t base; /* the register; or that of an address, which has none if it is PC-relative */
    uint8_t index;
    uint8_t scale;
    uint8_t field_at; /* where the instruction holds `number`, and so where a relocation would apply */
    uint8_t field_size;
};

static inline uint32_t registers_in_address(const struct operand *operand)
{
    if (operand->kind != OPERAND_MEMORY)
        return 0;
    return (operand->base == NO_REGISTER ? 0 : 1U << operand->base) |
           (operand->index == NO_REGISTER ? 0 : 1U << operand->index);
}

enum operation_kind {
    OPERATION_OTHER,
    OPERATION_MOVE,    /* with any extension. A pop has no input. */
    OPERATION_SELECT,  /* one input or the other */
    OPERATION_ADDRESS, /* that of its input */
    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_MASK,
    OPERATION_COMPARE,
    OPERATION_PUSH,
    OPERATION_BRANCH, /* a jump or a call. An indirect one has an input. */
};

/* What kind of work an instruction does, on any machine. Sketches store these numbers. */
enum operation_family {
    FAMILY_NONE, /* it only moves, compares or branches */
    FAMILY_SUM,
    FAMILY_LOGIC,
    FAMILY_SHIFT,
    FAMILY_PRODUCT,
    FAMILY_QUOTIENT,
    FAMILY_CHOICE, /* a value that depends on a condition */
    FAMILY_VECTOR, /* or floating-point */
    FAMILY_ATOMIC,
};

/* What a conditional branch tests, on any machine. Each is followed by its negation. Sketches store these numbers. */
enum relation {
    RELATION_EQUAL,
    RELATION_UNEQUAL,
    RELATION_LESS,
    RELATION_MORE,
    RELATION_OTHER,
    RELATION_NOT_OTHER,
    RELATION_COUNT
};

/* What an instruction does with general registers and memory: enough to follow an address from place to place. */
struct operation {
    struct operand result;
    struct operand inputs[2];
    uint32_t reads; /* all the registers whose values it uses, other than to form an address */
    uint32_t writes;
    uint8_t kind;   /* enum operation_kind */
    uint8_t family; /* enum operation_family */
    bool is_pair;   /* a move that also moves `second`, to or from the memory that follows */
    uint8_t second; /* NO_REGISTER if that is no general register */
};

static inline struct operation second_of_pair(const struct operation *pair)
{
    struct operation second = *pair;
    const bool is_store = pair->result.kind == OPERAND_MEMORY;
    struct operand *memory = is_store ? &second.result : &second.inputs[0];
    memory->number += memory->size;
    *(is_store ? &second.inputs[0] : &second.result) = (struct operand){
        .kind = pair->second == NO_REGISTER ? OPERAND_NONE : OPERAND_REGISTER, memory->size, pair->second, NO_REGISTER};
    return second;
}

/*
 * Instructions that work out where a switch goes, from a packed table: one whose entries are distances from a label,
 * with no relocations. They are replaced by some that read a table of relocated entries.
 */
struct packed_lookup {
    int32_t label; /* from their start */
    uint8_t length;
    uint8_t new_length;
    uint8_t table; /* these four are registers */
    uint8_t index;
    uint8_t result;
    uint8_t leftover;  /* it is written too, and the replacement leaves something else there */
    uint8_t extension; /* of the index, in the machine's terms */
    uint8_t entry_size;
    uint8_t shift; /* of an entry, to make it bytes */
    bool is_signed;
};

enum { LOOKUP_FIXUPS = 2, NEW_ENTRY_SIZE = 4 };

/* A long branch reaches any section, and may be several instructions. */
enum branch_form { BRANCH_SHORT, BRANCH_LONG };

/* A relocation that the machine asks for. The caller adds the target. */
struct fixup {
    uint8_t at; /* in the code that was written */
    uint32_t type;
    int32_t addend;
};

struct relocation_use {
    enum address_use use;
    uint8_t bias; /* as in an instruction */
};

/* What a relocation that names a place in code says about that place. */
enum relocation_kind {
    RELOCATION_NONE,     /* nothing is written */
    RELOCATION_ABSOLUTE, /* symbol + addend, or that less some fixed base */
    RELOCATION_RELATIVE, /* symbol + addend - the field's own address */
    RELOCATION_INDIRECT, /* the symbol's slot in the GOT or the PLT; the addend is not added to the symbol */
    RELOCATION_GOT,      /* the GOT's own address + addend - the field's own address */
    RELOCATION_OTHER,
};

struct relocation_type {
    enum relocation_kind kind;
    uint8_t size;    /* of the field */
    bool from_field; /* the value counts from the field's own address */
    bool from_got;   /* it counts from the GOT */
    bool is_access;  /* an absolute one that only a load or a store has */
};

/*
 * The code that instrumentation adds. It reaches this thread's slots for the function through the scratch register, or,
 * at less cost, through a segment that the runtime sets: a register, or else a thread-local distance.
 */
enum snippet_kind {
    SNIPPET_ENTER, /* has the runtime ready the slots, and learn where the function lies */
    SNIPPET_FIND,  /* only finds them */
    SNIPPET_COUNT, /* adds 1 to its slot */
    SNIPPET_CALL,  /* gives the runtime the target of the indirect call that follows it */
    SNIPPET_JUMP,  /* likewise for a jump */
};

struct snippet_form {
    uint32_t slot; /* among its function's */
    uint8_t kind;  /* enum snippet_kind */
    bool uses_segment : 1;
    bool finds : 1; /* else the scratch register holds the slots already */
    bool saves_scratch : 1;
    bool spares_flags : 1;
    bool skips_red_zone : 1; /* if it uses the stack */
};

enum snippet_target {
    TARGET_DIRECTORY,
    TARGET_SLOTS,
    TARGET_PER_THREAD, /* a thread-local variable */
    TARGET_ENTER,
    TARGET_FIND,
    TARGET_FIND_SPARING,
    TARGET_BRANCH,
    TARGET_BRANCH_SPARING,
    TARGET_COUNT
};

struct snippet_code {
    uint8_t bytes[112];
    uint8_t length;
    uint8_t operand_at; /* where its copy of the branch's bytes starts, to which that one's relocations apply */
    uint8_t found_at;   /* where the runtime returns with the slots */
    uint8_t field_count;
    uint8_t step_count;
    struct {
        struct fixup fixup;
        enum snippet_target target;
    } fields[10];
    struct {
        uint8_t at; /* from here on, the stack pointer is this much lower */
        uint8_t depth;
        bool spills_link; /* and the return address is in the stack's second word */
    } steps[8];
};

/* Code that compares the target of an indirect branch with a function's address. */
struct guard_code {
    uint8_t bytes[32];
    uint8_t length;
    uint8_t destroys; /* flags */
    uint8_t fixup_count;
    uint16_t if_unequal; /* the condition of the branch that is to follow */
    struct fixup fixups[2];
};

/* What becomes of an instruction when its function is inlined. */
enum leaf_role {
    LEAF_REFUSED, /* it depends on having been called */
    LEAF_COPIED,
    LEAF_DROPPED,
    LEAF_SAVES_FRAME, /* these three keep a frame pointer, and are dropped too */
    LEAF_SETS_FRAME,
    LEAF_RESTORES_FRAME,
    LEAF_RETURNS,
};

struct machine {
    /* False if `code` does not start with a whole, valid instruction. */
    bool (*decode)(struct bytes code, struct instruction *instruction);
    /* Of an instruction that `decode` accepts. */
    void (*describe)(struct bytes code, struct operation *operation);
    /* Both of those, with no cache. */
    bool (*decode_afresh)(struct bytes code, struct instruction *instruction, struct operation *operation);

    struct relocation_type (*relocation_type)(uint32_t type);
    /* Whether linkers rewrite the code from this relocation up to the next call. */
    bool (*starts_sequence)(uint32_t type);
    /* What the instruction does that a relative relocation applies to, without decoding up to it. */
    struct relocation_use (*use_of_relocation)(struct bytes code, uint64_t offset, uint32_t type);
    /* Whether one starts here. NULL if the machine's compilers make none. */
    bool (*read_lookup)(struct bytes code, struct packed_lookup *lookup);
    /* The fixups name the new table. */
    void (*put_lookup)(struct buffer *out, const struct packed_lookup *lookup, struct fixup fixups[LOOKUP_FIXUPS]);
    /* Whether a linker or a processor could go wrong if `next`, a label, came right after `last`. May be NULL. */
    bool (*must_part)(struct bytes last, struct bytes next);
    /* Where a field at `offset` would lead, if decoding is out of step and one lies there. NULL if it cannot be. */
    bool (*may_be_field)(struct bytes code, uint64_t offset, int64_t *target);
    /* After a comparison with `limit`, how many unsigned values fall through this branch; 0 if it is no such test. */
    uint64_t (*values_passing)(uint16_t condition, uint64_t limit);

    enum relation (*relation_of)(uint16_t condition);
    /* Whether a linker's stub lies at `address`, and which slot of the GOT it jumps through. */
    bool (*slot_of_stub)(struct bytes code, uint64_t address, uint64_t *slot);

    uint16_t (*invert)(uint16_t condition);
    uint8_t (*branch_length)(uint16_t condition, enum branch_form form);
    /* All distances are from the instruction's start. */
    bool (*short_branch_reaches)(uint16_t condition, int64_t distance);
    void (*put_branch)(struct buffer *out, uint16_t condition, enum branch_form form, int64_t distance);
    struct fixup (*put_relocated_branch)(struct buffer *out, uint16_t condition);
    /* These two change the PC-relative field of a copy of the instruction. */
    void (*set_target)(uint8_t *code, const struct instruction *instruction, int64_t distance);
    struct fixup (*relocate_target)(uint8_t *code, const struct instruction *instruction);
    void (*put_nops)(struct buffer *out, size_t len);
    void (*put_filler)(struct buffer *out, size_t len);

    /* `branch` is for the last two kinds. False if its target cannot be read from there. */
    bool (*make_snippet)(struct snippet_code *snippet, struct snippet_form form, struct bytes branch);
    /* Those of the condition flags that it destroys unless it spares them. */
    unsigned (*flags_destroyed_by)(struct snippet_form form);

    /*
     * False if the branch is of no form that can be guarded. Unless it `may_be_absolute`, the guard ends as the branch
     * does, and takes that one's relocations. An absolute address must fit in 31 bits.
     */
    bool (*make_guard)(struct guard_code *guard, struct bytes branch, bool may_be_absolute);
    /* It need not refuse a use of the stack or frame register that `describe` shows. */
    enum leaf_role (*role_in_leaf)(struct bytes code, const struct instruction *instruction);
    struct fixup (*put_call)(struct buffer *out);
    void (*put_return)(struct buffer *out);

    /* Whether the code may set that segment register, or start a process unseen. NULL if the machine has none. */
    bool (*may_disturb_segment)(struct bytes code, bool is_library, bool calls_syscall);

    const char *per_thread_symbol; /* the runtime's variable that segment snippets read */
    const char *code_mark;         /* the local symbol that each section of code starts with; or NULL */

    uint32_t argument_registers; /* these three are masks */
    uint32_t result_registers;
    uint32_t saved_registers; /* by a callee */
    uint32_t stack_register;
    uint32_t frame_register;
    uint32_t link_register; /* that a call sets; or NO_REGISTER */
    uint32_t thunk_reach;   /* beyond which a linker sends a branch through a thunk, which destroys the flags; or 0 */
    uint32_t address_relocation;  /* of a whole address */
    uint32_t offset_relocation;   /* of a 32-bit offset into a debug section */
    uint32_t no_relocation;       /* ties two sections, and writes nothing */
    uint32_t relative_relocation; /* of a 32-bit distance in data */
    uint8_t usual_branch_size;    /* of a conditional one, for estimates */
    uint8_t jump_boundary;        /* that an assembler can be asked to keep jumps off; or 0 */
    uint8_t filler_length;
    uint8_t instruction_alignment;
    uint8_t tls_tail;         /* instructions after the call that belong to a sequence */
    bool has_long_conditions; /* a conditional branch to another section is one instruction */
    bool segment_needs_scratch;
    bool spares_at_entry;       /* a SNIPPET_ENTER can spare the flags */
    uint8_t function_alignment; /* the least that a function may have */
    uint8_t usual_alignment;    /* what compilers give functions unasked, and so room for a patch at the entry */
};

/* NULL if blocks cannot be laid out on this machine. */
const struct machine *machine_for(uint16_t elf_machine, bool is_64);

/* Whether snippets keep the address of the slots in the scratch register. */
static inline bool uses_scratch(const struct machine *machine, bool uses_segment)
{
    return !uses_segment || machine->segment_needs_scratch;
}

static inline bool is_direct(const struct instruction *instruction)
{
    return instruction->use == USE_CALL || instruction->use == USE_JUMP;
}

static inline bool falls_through(const struct instruction *instruction)
{
    return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_CALL || instruction->flow == FLOW_CONDITIONAL;
}

#endif
