/* What this folder's files share. struct machine says what each function does. */
#ifndef HOTCOLD_ARCH_AARCH64_AARCH64_H
#define HOTCOLD_ARCH_AARCH64_AARCH64_H

#include "arch/machine.h"
#include "base/cursor.h"

enum { SIZE = 4 };

/* Linkers' thunks destroy the first two, so the ABI keeps nothing there across a call. Snippets use them. */
enum { X16 = 16, X17 = 17, FP = 29, LR = 30, SP = 31, ZR = 31 };

/*
 * A condition's lowest bit negates it. That of b.cond is its low five bits. The others hold the register above that
 * bit, and above it the width or the number of the bit that is tested.
 */
enum { CONDITION_ZERO = 0x1000, CONDITION_BIT = 0x2000 };

#define NOP UINT32_C(0xd503201f)

/* 0, which is no instruction, unless all four bytes are there. Instructions are little-endian on every AArch64. */
static inline uint32_t word_at(struct bytes code, size_t offset)
{
    return bytes_contain(code, offset, SIZE) ? (uint32_t)load_uint(code.data + offset, SIZE, LITTLE_ENDIAN_ORDER) : 0;
}

static inline uint32_t bits_of(uint32_t word, unsigned low, unsigned count)
{
    return word >> low & ((1U << count) - 1);
}

static inline int32_t signed_bits_of(uint32_t word, unsigned low, unsigned count)
{
    const uint32_t sign = 1U << (count - 1);
    return (int32_t)(bits_of(word, low, count) ^ sign) - (int32_t)sign;
}

static inline bool is_adr(uint32_t word)
{
    return (word & 0x9f000000) == 0x10000000;
}

static inline bool is_adrp(uint32_t word)
{
    return (word & 0x9f000000) == 0x90000000;
}

/* In bytes, or for adrp in pages. */
static inline int32_t distance_of_adr(uint32_t word)
{
    return signed_bits_of(word, 5, 19) * 4 + (int32_t)bits_of(word, 29, 2);
}

static inline bool is_load_or_store(uint32_t word)
{
    return (word & 0x0a000000) == 0x08000000;
}

bool aarch64_decode(struct bytes code, struct instruction *out);
void aarch64_describe(struct bytes code, struct operation *out);
bool aarch64_decode_afresh(struct bytes code, struct instruction *instruction, struct operation *operation);
bool aarch64_read_lookup(struct bytes code, struct packed_lookup *lookup);
void aarch64_put_lookup(struct buffer *out, const struct packed_lookup *lookup, struct fixup fixups[LOOKUP_FIXUPS]);
bool aarch64_make_snippet(struct snippet_code *snippet, struct snippet_form form, struct bytes branch);
bool aarch64_may_disturb_segment(struct bytes code, bool is_library, bool calls_syscall);
unsigned aarch64_flags_destroyed_by(struct snippet_form form);
bool aarch64_make_guard(struct guard_code *guard, struct bytes branch, bool may_be_absolute);
enum leaf_role aarch64_role_in_leaf(struct bytes code, const struct instruction *instruction);
struct fixup aarch64_put_call(struct buffer *out);
void aarch64_put_return(struct buffer *out);

extern const struct machine aarch64_machine;

#endif
