/*
 * A sketch says what each block of a function does, in terms that outlast a change of compiler, flags or machine: what
 * it calls, the constants, fields and symbols that it uses, its kinds of operation, and where it leads. Registers, the
 * stack frame and the order of instructions play no part.
 *
 * A block ends at each call too, so inlining one call changes only one block.
 */
#ifndef HOTCOLD_ARCH_SKETCH_H
#define HOTCOLD_ARCH_SKETCH_H

#include "arch/machine.h"
#include "base/vec.h"

/* These numbers are stored in profiles. */
enum block_ending {
    ENDS_OPEN,   /* it runs on into the next block */
    ENDS_CALL,   /* likewise, after a call */
    ENDS_BRANCH, /* to `taken`, or on to the next block */
    ENDS_JUMP,
    ENDS_SWITCH, /* an indirect jump */
    ENDS_LEAVE,  /* a return or a tail call */
    ENDS_STOP,   /* a trap, or a call that is known not to return */
    ENDING_COUNT,
};

struct sketch_block {
    uint32_t start;    /* it reaches to the next one's */
    uint32_t taken;    /* NO_INDEX if that is outside the function */
    uint32_t features; /* a Bloom filter, so that blocks can be alike by degrees */
    uint16_t anchor;   /* a hash of its callee, or else of a string or a symbol that it uses; 0 if there is none */
    uint8_t ending;    /* enum block_ending */
    uint8_t relation;  /* enum relation, under which a branch is taken */
    /* These are not stored. */
    uint32_t last;   /* where its last instruction starts */
    uint32_t callee; /* the referent's `function`, or NO_INDEX */
};

struct sketch {
    VEC(struct sketch_block) blocks;
    uint32_t size; /* of its first part */
    uint32_t end;  /* of them all */
};

enum referent_kind { REFERENT_NONE, REFERENT_UNNAMED, REFERENT_SYMBOL, REFERENT_STRING };

/* What an instruction's address field names. */
struct referent {
    uint32_t hash;     /* of the name, or of the string's text */
    uint32_t function; /* in the source's own numbering, or NO_INDEX */
    uint16_t anchor;
    uint8_t kind;     /* enum referent_kind */
    uint8_t field_at; /* the field that holds it, and so is no constant */
    bool never_returns;
};

struct referent referent_of_symbol(struct str name);
/* REFERENT_UNNAMED unless `data` starts with text. */
struct referent referent_of_data(struct bytes data);
/* Whether it is a function of the C and C++ libraries that never returns. */
bool never_returns(struct str name);

struct code_part {
    uint64_t address;
    struct bytes code;
};

enum { MAX_CODE_PARTS = 4 };

/* A function's code. Its parts are taken to follow one another. */
struct sketch_source {
    const struct machine *machine;
    struct code_part parts[MAX_CODE_PARTS];
    size_t part_count;
    /* These two are asked of instructions in the order of their addresses. */
    bool (*is_relocated)(void *context, uint64_t address);
    struct referent (*referent)(void *context, uint64_t address, const struct instruction *instruction,
                                const struct operation *operation);
    void *context;
};

/* Of the first part. False if it cannot be decoded. */
bool shape_of_code(uint64_t *shape, const struct sketch_source *source);
/* Replaces the contents of `sketch`. False if the code cannot be decoded. */
bool sketch_code(struct sketch *sketch, struct arena *arena, const struct sketch_source *source);

void pack_sketch(struct buffer *out, const struct sketch *sketch);
/* Replaces the contents of `sketch`. False if they are damaged. */
bool unpack_sketch(struct sketch *sketch, struct arena *arena, struct bytes packed);

/* Most successors are near, so they are stored by distance: 0 for none, odd for forward, even for backward. */
static inline uint64_t encode_successor(uint32_t from, uint32_t to)
{
    return to == NO_INDEX ? 0 : to > from ? 2 * (uint64_t)(to - from) - 1 : 2 * (uint64_t)(from - to) + 2;
}

/* Of a code other than 0. The result may be out of range. */
static inline uint64_t decode_successor(uint32_t from, uint64_t code)
{
    return code % 2 ? from + code / 2 + 1 : from - (code / 2 - 1);
}

/* The block that holds `offset`; the last one if none does. */
uint32_t sketch_block_at(const struct sketch *sketch, uint64_t offset);

static inline uint32_t sketch_block_end(const struct sketch *sketch, size_t block)
{
    return block + 1 < sketch->blocks.len ? sketch->blocks.items[block + 1].start : sketch->end;
}

static inline uint32_t sketch_block_size(const struct sketch *sketch, size_t block)
{
    return sketch_block_end(sketch, block) - sketch->blocks.items[block].start;
}

static inline bool runs_on(const struct sketch_block *block)
{
    return block->ending == ENDS_OPEN || block->ending == ENDS_CALL || block->ending == ENDS_BRANCH;
}

static inline bool has_taken(const struct sketch_block *block)
{
    return block->ending == ENDS_BRANCH || block->ending == ENDS_JUMP;
}

#endif
