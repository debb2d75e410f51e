/*
 * What hotcold knows of each instruction set, short of rewriting its code; machine.h has that. Each has a file or a
 * folder of its own here. No other file names an opcode or a relocation type.
 */
#ifndef HOTCOLD_ARCH_ARCH_H
#define HOTCOLD_ARCH_ARCH_H

#include "base/cursor.h"
#include "base/vec.h"

/* How a relocation in a debug section changes its field. Those that locate variables, and not code, are left out. */
enum debug_action { DEBUG_IGNORE, DEBUG_STORE, DEBUG_ADD, DEBUG_SUBTRACT };

enum { WIDTH_ULEB = 0 }; /* a LEB128 number, which keeps its length */

struct relocation_fact {
    uint32_t type;
    enum debug_action action;
    uint8_t width;
    bool is_call;   /* or a jump to another function */
    uint32_t reach; /* beyond which the link fails, since no thunk can help; 0 if there is no such distance */
};

/* Whether control can run off the end of a piece of code. */
enum code_ending {
    ENDING_CLOSED, /* or not known to be open */
    ENDING_CALL,   /* open, unless the callee never returns */
    ENDING_OPEN,
    ENDING_NOP, /* these two are only of single instructions */
    ENDING_UNCHANGED,
};

/* A call or unconditional jump with a full-size relative target. */
struct direct_branch {
    size_t offset; /* of its first byte, in the code that was searched */
    size_t size;
    uint64_t distance; /* from its first byte to its target; two's complement */
    bool is_call;
};

enum { MAX_CALL_ENCODING = 7 }; /* bytes that a recogniser needs, for any call or return */

/* It does not know where instructions start, so an answer is only as good as the caller's reason to look there. */
struct branch_recogniser {
    uint8_t alignment; /* of instructions */
    uint8_t direct_size;
    bool (*is_direct)(const uint8_t *code, struct direct_branch *branch); /* given that many bytes */
    bool (*ends_with_indirect_call)(struct bytes code);
    bool (*starts_with_call)(struct bytes code);
    bool (*starts_with_return)(struct bytes code);
    /* `code` runs from a function's entry to the first byte of an instruction. Is the frame set up there? */
    bool (*ends_within_frame)(struct bytes code);
};

/* A member that is zero is not known, or does not apply. */
struct arch {
    const struct relocation_fact *relocations; /* those of debug sections first */
    size_t relocation_count;
    /* Of the little-endian instruction at the cursor, which moves past it. `mapping` is the letter of Arm's symbol. */
    enum code_ending (*take_ending)(struct cursor *code, char mapping);
    const struct branch_recogniser *branches;
    const struct machine *machine; /* if its 64-bit code can be rewritten */
    const char *near_callee;       /* a function whose callers go wrong if they need a thunk, */
    uint32_t near_callee_reach;    /* as they do beyond this distance */
    uint8_t thunk_size;            /* the most room that a linker takes for one far callee */
    uint8_t relative_bias;         /* by which a relative operand's target lies beyond its symbol and addend */
    bool keeps_addends_in_code;    /* in 32 bits */
    bool compiles_no_short_branches;
};

#define ARCH_RELOCATIONS(array) .relocations = (array), .relocation_count = COUNT_OF(array)

extern const struct arch aarch64_arch, arm_arch, i386_arch, loongarch_arch, mips_arch, powerpc_arch, riscv_arch,
    s390_arch, sparc_arch, x86_64_arch, xtensa_arch;

/* Never NULL. */
const struct arch *arch_for(uint16_t elf_machine);

/* All zeros if the type is of no interest. */
struct relocation_fact relocation_fact(const struct arch *arch, uint32_t type);

/* `code` starts with an instruction. Nops at its end are passed over, unless they are all that there is. */
enum code_ending code_ending(const struct arch *arch, struct bytes code, char mapping);

/* Finds the first that starts at `from` or later. `code` must start where an instruction may. */
bool find_direct_branch(const struct arch *arch, struct bytes code, size_t from, struct direct_branch *branch);
bool ends_with_direct_call(const struct arch *arch, struct bytes code, struct direct_branch *call);

/* For the machines' own files. The first match wins, and a mask of 0 ends a table. */
struct ending_rule {
    uint32_t mask;
    uint32_t value;
    enum code_ending ending;
};

enum code_ending take_ending_by_rules(const struct ending_rule *rules, struct cursor *code, size_t length);

/* Shrink-wrapping can put the frame's set-up after an early exit. Further on, most matches are by chance. */
enum { MAX_PROLOGUE_SIZE = 256 };

#endif
