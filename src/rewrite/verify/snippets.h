/* Recognises instrumentation's probes by their bytes, and proves that the program cannot tell that they are there. */
#ifndef HOTCOLD_REWRITE_VERIFY_SNIPPETS_H
#define HOTCOLD_REWRITE_VERIFY_SNIPPETS_H

#include "rewrite/verify/comparison.h"
#include "rewrite/verify/listing.h"

/* Like check_take_instruction, for a whole probe. False, having taken nothing, if none starts there. */
bool take_probe(const struct side *side, struct section_place *place, uint64_t end, struct relocation_span *relocations,
                struct located *out);

/* Marks each function of the object whose flags this one, of the original, reads after calling it. */
void find_flag_givers(struct comparison *c, const struct listing *listing);

/* These two once the function has been walked. */
bool probe_is_harmless(struct comparison *c, struct listing *listing, uint32_t index);
bool probe_has_own_slot(struct comparison *c, const struct listing *listing, uint32_t index);

#endif
