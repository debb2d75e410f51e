#include "base/guid.h"

#include <md5.h>

#include "base/cursor.h"

uint64_t guid_of(struct str name)
{
    MD5_CTX context;
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5Init(&context);
    MD5Update(&context, (const uint8_t *)name.text, name.len);
    MD5Final(digest, &context);
    return load_uint(digest, 8, LITTLE_ENDIAN_ORDER);
}

bool parse_guid(struct str word, uint64_t *guid)
{
    if (str_starts_with(word, "0x") || str_starts_with(word, "0X"))
        return parse_hex(str_from(word, 2), guid);
    return parse_decimal(word, guid);
}
