/* Instructions whose meaning depends on their lying together. */
#ifndef HOTCOLD_REWRITE_VERIFY_SEQUENCES_H
#define HOTCOLD_REWRITE_VERIFY_SEQUENCES_H

#include "rewrite/verify/listing.h"

/* If one starts at the original's step `old`, and is not whole from `new`, returns its name. */
const char *compare_sequences(const struct listing *listing, uint32_t old, uint32_t new);

#endif
