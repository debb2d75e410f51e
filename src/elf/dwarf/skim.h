/*
 * Lists where a unit's entries are, without decoding them. libdwarf finds an entry's sibling by decoding all that lies
 * between, once for each level of nesting, which takes several times as long as a link.
 */
#ifndef HOTCOLD_ELF_DWARF_SKIM_H
#define HOTCOLD_ELF_DWARF_SKIM_H

#include "base/map.h"
#include "elf/dwarf/session.h"

/* Far deeper than real code nests. It sizes the table of parents, and stops a damaged unit. */
enum { MAX_ENTRY_DEPTH = 1024 };

struct skimmed_entry {
    Dwarf_Off offset;
    Dwarf_Off origin; /* its abstract origin, or 0 */
    uint64_t tag;
    size_t depth; /* 0 for the unit itself, and below MAX_ENTRY_DEPTH */
    bool has_code;
};

/* Valid until `scratch` is freed, or the session moves to another unit. */
struct skimmer *skim_unit(struct arena *scratch, struct session *session);

/* In file order. False at the end, or at damage, which the session is told of. */
bool next_entry(struct skimmer *skimmer, struct skimmed_entry *entry);

#endif
