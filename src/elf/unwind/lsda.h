/*
 * A function's exception table, or language-specific data area, in the form that gcc and LLVM share. Only its call
 * sites name places in the code. The actions and types that follow them are copied as they are.
 */
#ifndef HOTCOLD_ELF_UNWIND_LSDA_H
#define HOTCOLD_ELF_UNWIND_LSDA_H

#include "elf/unwind/eh_frame.h"

/* Code that lies in no call site must not throw, so a site with no landing pad is not the same as no site. */
struct call_site {
    uint64_t start;
    uint64_t end;
    uint64_t landing_pad; /* 0 for none */
    uint64_t action;
};

struct call_site_vec {
    VEC_FIELDS(struct call_site);
};

struct lsda {
    struct call_site_vec sites; /* in order, disjoint and not empty */
    uint8_t type_encoding;
    struct bytes actions;
    struct bytes types;                     /* indexed backwards from their end */
    struct bytes specifications;            /* lists of types, which follow that end */
    struct relocation_vec type_relocations; /* from the start of `types` */
};

/* `order` is that of the relocations of the section that holds it. False unless all is understood. */
bool lsda_read(struct lsda *lsda, const struct edit *edit, struct place place, const uint32_t *order);

/* The first site that ends after `offset`, or the end of the sites. */
const struct call_site *first_call_site_after(const struct lsda *lsda, uint64_t offset);

/*
 * Appends a table like `model` with other call sites. Their landing pads count from what `pad_base` names, a 32-bit
 * PC-relative relocation; or, if that is NULL, from the start of the code that the table is for.
 */
void lsda_put(struct buffer *out, struct relocation_vec *relocations, const struct lsda *model,
              const struct call_site_vec *sites, const struct edit_relocation *pad_base);

#endif
