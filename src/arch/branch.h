/*
 * Recognises calls, jumps and returns in x86 and AArch64 code by their bytes. It does not know where instructions
 * start, so an answer is only as good as the caller's reason to look there. On other machines it recognises nothing.
 * `machine` is an ELF e_machine.
 */
#ifndef HOTCOLD_ARCH_BRANCH_H
#define HOTCOLD_ARCH_BRANCH_H

#include "base/slice.h"

enum { MAX_CALL_ENCODING = 7 }; /* bytes that the functions below need, to recognise any call or return */

/* A call or unconditional jump with a full-size relative target: x86's rel32 forms, and AArch64's bl and b. */
struct direct_branch {
    size_t offset; /* of its first byte, in the code that was searched */
    size_t size;
    uint64_t distance; /* from its first byte to its target; two's complement */
    bool is_call;
};

bool can_decode_branches(uint16_t machine);

/* Finds the first that starts at `from` or later. `code` must start where an instruction may. */
bool find_direct_branch(uint16_t machine, struct bytes code, size_t from, struct direct_branch *branch);

/* These two look at the bytes before a return address. */
bool ends_with_direct_call(uint16_t machine, struct bytes code, struct direct_branch *call);
bool ends_with_indirect_call(uint16_t machine, struct bytes code);

bool starts_with_call(uint16_t machine, struct bytes code);
bool starts_with_return(uint16_t machine, struct bytes code);

/* `code` runs from a function's entry to the first byte of an instruction. Is the function's frame set up there? */
bool ends_within_frame(uint16_t machine, struct bytes code);

#endif
