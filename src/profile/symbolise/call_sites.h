/*
 * Checks addresses from a call stack against the code of a linked file. Where the code cannot be decoded, because it is
 * missing or neither x86 nor AArch64, every frame of a stack is accepted.
 */
#ifndef HOTCOLD_PROFILE_SYMBOLISE_CALL_SITES_H
#define HOTCOLD_PROFILE_SYMBOLISE_CALL_SITES_H

#include "elf/read/linked_file.h"

struct decoded_call {
    bool exists;
    const struct function *target; /* NULL if the call goes through a pointer or the PLT */
};

/* The call that returns to `address`. */
struct decoded_call call_before(const struct linked_file *binary, uint64_t address);

/* These two say no on other machines. */
bool is_call_at(const struct linked_file *binary, uint64_t address);
bool is_return_at(const struct linked_file *binary, uint64_t address);

/* The last byte of the first direct call or jump from `caller` to `callee`, or UINT64_MAX. */
uint64_t find_direct_transfer(const struct linked_file *binary, const struct function *caller,
                              const struct function *callee);

/* Whether the frame pointer can be `function`'s own at `address`. If it is not, a stack walk skips the caller. */
bool has_frame_at(const struct linked_file *binary, const struct function *function, uint64_t address);

#endif
