/* Small steps through the text that other tools print. */
#ifndef HOTCOLD_SAMPLING_SCAN_H
#define HOTCOLD_SAMPLING_SCAN_H

#include "base/slice.h"

/* Takes `prefix` off the front of `rest`, if it is there. */
static inline bool take_text(struct str *rest, const char *prefix)
{
    if (!str_starts_with(*rest, prefix))
        return false;
    *rest = str_from(*rest, strlen(prefix));
    return true;
}

/* Where `wanted` first starts, or text.len. */
static inline size_t find_text(struct str text, const char *wanted)
{
    const char *found = text.len ? memmem(text.text, text.len, wanted, strlen(wanted)) : NULL;
    return found ? (size_t)(found - text.text) : text.len;
}

static inline bool has_text(struct str text, const char *wanted)
{
    return find_text(text, wanted) < text.len;
}

#endif
