/*
 * All that block layout needs to know of an instruction set and its relocations. The stages above this seam name no
 * opcode and no relocation type.
 */
#ifndef HOTCOLD_MACHINE_MACHINE_H
#define HOTCOLD_MACHINE_MACHINE_H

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

/* The conditions of conditional branches are the machine's own numbers. This one is that of a jump. */
enum { CONDITION_ALWAYS = 0xff };

struct instruction {
    int32_t distance; /* in the PC-relative field: from the instruction's end to its target */
    uint8_t length;
    uint8_t relative_at;      /* where that field starts */
    uint8_t relative_size;    /* 0 if there is no such field */
    uint8_t operands_at;      /* where the displacement and the immediates start; `length` if there are none */
    uint8_t condition;        /* of a plain branch */
    uint8_t flow;             /* enum flow */
    uint8_t use;              /* enum address_use, of the PC-relative field */
    bool is_plain_branch : 1; /* a direct jump or conditional branch, such as put_branch writes */
    bool is_nop : 1;
    bool is_filler : 1; /* a trap of the kind that tools pad with */
};

enum branch_form { BRANCH_SHORT, BRANCH_LONG };

/* What a relocation that names a place in code says about that place. */
enum relocation_kind {
    RELOCATION_NONE,     /* nothing is written */
    RELOCATION_ABSOLUTE, /* symbol + addend, or that less some fixed base */
    RELOCATION_RELATIVE, /* symbol + addend - the field's own address */
    RELOCATION_INDIRECT, /* the symbol's slot in the GOT or the PLT; the addend is not added to the symbol */
    RELOCATION_OTHER,
};

struct relocation_type {
    enum relocation_kind kind;
    uint8_t size; /* of the field */
};

struct machine {
    /* False if `code` does not start with a whole, valid instruction. */
    bool (*decode)(struct bytes code, struct instruction *instruction);

    struct relocation_type (*relocation_type)(uint32_t type);
    /* What the instruction does whose relocated PC-relative field lies at `offset`, without decoding up to it. */
    enum address_use (*use_of_field)(struct bytes code, uint64_t offset);
    /* Whether the indirect jump that ends the straight-line `code` goes to a sum, rather than to a loaded address. */
    bool (*jumps_to_sum)(struct bytes code);
    /* Whether `code` loads from an array of signed words, as compilers' relative jump tables are read. */
    bool (*indexes_words)(struct bytes code);

    uint8_t (*invert)(uint8_t condition);
    uint8_t (*branch_length)(uint8_t condition, enum branch_form form);
    bool (*short_branch_reaches)(int64_t distance);
    /* `distance` is from the branch's end. The field that holds it is the last of the branch. */
    void (*put_branch)(struct buffer *out, uint8_t condition, enum branch_form form, int64_t distance);
    void (*put_nops)(struct buffer *out, size_t len);
    void (*put_filler)(struct buffer *out, size_t len);

    uint32_t no_relocation;       /* ties two sections, and writes nothing */
    uint32_t relative_relocation; /* of a long branch, and of any other 32-bit PC-relative field */
    uint8_t relative_size;        /* of that field */
    uint8_t filler_length;
    uint8_t function_alignment; /* the least that a function may have */
    uint8_t usual_alignment;    /* what compilers give functions unasked */
};

/* NULL if blocks cannot be laid out on this machine. */
const struct machine *machine_for(uint16_t elf_machine, bool is_64);

static inline bool is_direct(const struct instruction *instruction)
{
    return instruction->use == USE_CALL || instruction->use == USE_JUMP;
}

static inline bool falls_through(const struct instruction *instruction)
{
    return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_CALL || instruction->flow == FLOW_CONDITIONAL;
}

#endif
