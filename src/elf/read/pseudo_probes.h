/*
 * LLVM's pseudo-probes. A .pseudo_probe section lists those of the code section that it links to: for each function, a
 * tree of the calls that were inlined into it, with the probes of each. .pseudo_probe_desc names every function of the
 * source, even those inlined away, and gives a checksum of its control flow.
 */
#ifndef HOTCOLD_ELF_READ_PSEUDO_PROBES_H
#define HOTCOLD_ELF_READ_PSEUDO_PROBES_H

#include "base/buffer.h"
#include "base/vec.h"

#define PROBE_SECTION ".pseudo_probe"
#define PROBE_DESC_SECTION ".pseudo_probe_desc"

struct probe_description {
    uint64_t guid;
    uint64_t checksum;
    struct str name;
};

/* False at the end of the section, and if the cursor fails. */
bool next_probe_description(struct cursor *cursor, enum byte_order order, struct probe_description *description);

/* A function, or a call inlined into it. */
struct probe_frame {
    uint64_t guid;
    uint32_t parent; /* an earlier one, or NO_INDEX */
    uint32_t site;   /* the probe of the call, in that */
};

enum { PROBE_TYPE_MASK = 15, PROBE_OF_INDIRECT_CALL = 1 };

struct pseudo_probe {
    uint64_t offset; /* from the symbol */
    uint32_t frame;
    uint32_t id;
    uint32_t discriminator;
    uint8_t kind; /* its type and attributes, as stored */
};

/* The probes of the code at one symbol, which may be a part of a function. */
struct probe_tree {
    uint64_t symbol;                 /* its GUID */
    VEC(struct probe_frame) frames;  /* in preorder */
    VEC(struct pseudo_probe) probes; /* by frame */
};

/* Replaces the contents of `tree`. False at the end; the cursor fails on damage, and on the form that LLVM 15 wrote. */
bool next_probe_tree(struct cursor *cursor, struct arena *arena, struct probe_tree *tree);

/* Leaves out the frames under which there is no probe. */
void put_probe_tree(struct buffer *out, const struct probe_tree *tree);

#endif
