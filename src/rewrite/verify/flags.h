/* Whether the program reads the flags or the scratch register that new code destroys. */
#ifndef HOTCOLD_REWRITE_VERIFY_FLAGS_H
#define HOTCOLD_REWRITE_VERIFY_FLAGS_H

#include "rewrite/verify/listing.h"

/* Marks each function of the object whose flags this one, of the original, reads after calling it. */
void mark_flag_results(struct comparison *c, const struct listing *listing);

/* Once all that is done, and before the next. */
void find_flags_in_use(struct comparison *c, const struct unit *unit, struct listing *listing);

/* Which of the flags some path from `start` reads before it sets them. A callee may leave them as they were. */
unsigned flags_read_from(struct comparison *c, struct listing *listing, uint32_t start, unsigned flags,
                         bool follows_tables);

#endif
