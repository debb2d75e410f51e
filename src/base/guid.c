#include "base/guid.h"

#include <md5.h>

#include "base/cursor.h"

static uint64_t finish_with(MD5_CTX *context, struct str last_part)
{
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5Update(context, (const uint8_t *)last_part.text, last_part.len);
    MD5Final(digest, context);
    return load_uint(digest, 8, LITTLE_ENDIAN_ORDER);
}

uint64_t guid_of(struct str name)
{
    MD5_CTX context;
    MD5Init(&context);
    return finish_with(&context, name);
}

void guids_with_suffixes(struct str stem, const char *const *suffixes, size_t count, uint64_t *guids)
{
    MD5_CTX after_stem;
    MD5Init(&after_stem);
    MD5Update(&after_stem, (const uint8_t *)stem.text, stem.len);
    for (size_t i = 0; i < count; i++) {
        MD5_CTX context = after_stem;
        guids[i] = finish_with(&context, str_of(suffixes[i]));
    }
}

bool parse_guid(struct str word, uint64_t *guid)
{
    if (str_starts_with(word, "0x") || str_starts_with(word, "0X"))
        return parse_hex(str_from(word, 2), guid);
    return parse_decimal(word, guid);
}
