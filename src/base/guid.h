/* A function's GUID: the first 8 bytes of its name's MD5 digest, read little-endian. */
#ifndef HOTCOLD_BASE_GUID_H
#define HOTCOLD_BASE_GUID_H

#include "base/slice.h"

uint64_t guid_of(struct str name);

/* guids[i] becomes the GUID of `stem` followed by suffixes[i]. The stem is hashed once. */
void guids_with_suffixes(struct str stem, const char *const *suffixes, size_t count, uint64_t *guids);

/* Whether `word` spells a GUID, as 0x and hex digits or as a decimal number, rather than a name. */
bool parse_guid(struct str word, uint64_t *guid);

#endif
