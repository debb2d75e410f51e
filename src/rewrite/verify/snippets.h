/* Recognises instrumentation's snippets by their bytes, and proves that the program cannot tell that they are there. */
#ifndef HOTCOLD_REWRITE_VERIFY_SNIPPETS_H
#define HOTCOLD_REWRITE_VERIFY_SNIPPETS_H

#include "rewrite/verify/comparison.h"
#include "rewrite/verify/listing.h"

/* Like check_take_instruction, for a whole snippet. False, having taken nothing, if none starts there. */
bool take_snippet(const struct side *side, struct section_place *place, uint64_t end,
                  struct relocation_span *relocations, struct located *out);

/* Once the function has been walked. Returns NULL, or the harm that one of its snippets would do. */
const char *judge_snippets(struct comparison *c, const struct unit *unit, struct listing *listing);

#endif
