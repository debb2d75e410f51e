/* Just enough of x86 and AArch64 code to tell a real call stack from junk. Other machines' stacks are believed. */
#ifndef HOTCOLD_SAMPLING_INSTRUCTION_H
#define HOTCOLD_SAMPLING_INSTRUCTION_H

#include "sampling/image.h"

struct decoded_call {
    bool exists;
    const struct function *target; /* NULL if the call goes through a pointer or the PLT */
};

/* The call that returns to `address`. */
struct decoded_call call_before(const struct image *image, uint64_t address);

/* These two say no on other machines. */
bool is_call_at(const struct image *image, uint64_t address);
bool is_return_at(const struct image *image, uint64_t address);

/* The last byte of the first direct call or jump from `caller` to `callee`, or UINT64_MAX. */
uint64_t find_direct_transfer(const struct image *image, const struct function *caller, const struct function *callee);

/* Whether the frame pointer can be `function`'s own at `address`. If it is not, a stack walk skips the caller. */
bool has_frame_at(const struct image *image, const struct function *function, uint64_t address);

#endif
