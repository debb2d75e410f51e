/* A function's GUID: the first 8 bytes of its name's MD5 digest, read little-endian. */
#ifndef HOTCOLD_BASE_GUID_H
#define HOTCOLD_BASE_GUID_H

#include "base/slice.h"

uint64_t guid_of(struct str name);

/* Whether `word` spells a GUID, as 0x and hex digits or as a decimal number, rather than a name. */
bool parse_guid(struct str word, uint64_t *guid);

#endif
