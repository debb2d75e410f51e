#include "layout/match/kin.h"

#include "base/demangle.h"
#include "base/text.h"
#include "layout/match/suffix.h"

/* Rust's older names are C++'s, with a last part such as 17h0123456789abcdefE. */
enum { HASH_PART_LENGTH = 20 };

bool is_rust_name(struct str symbol)
{
    symbol = name_stem(symbol);
    return str_starts_with(symbol, "_R") ||
           (str_starts_with(symbol, "_ZN") && symbol.len > HASH_PART_LENGTH && str_ends_with(symbol, "E") &&
            str_starts_with(str_from(symbol, symbol.len - HASH_PART_LENGTH), "17h"));
}

/* The first identifier, or the first two of a nested name. */
struct str kin_hint(struct str symbol)
{
    if (!str_starts_with(symbol, "_Z"))
        return str_head(symbol, str_starts_with(symbol, "_R") ? 2 : 0);
    if (is_rust_name(symbol))
        return str_head(symbol, name_stem(symbol).len - HASH_PART_LENGTH);
    size_t start = 2;
    while (start < symbol.len && strchr("NKVROL", symbol.text[start]))
        start++;
    size_t end = start;
    for (size_t parts = symbol.text[2] == 'N' ? 2 : 1; parts && end < symbol.len && is_digit(symbol.text[end]);
         parts--) {
        size_t len = 0;
        for (; end < symbol.len && is_digit(symbol.text[end]) && len < symbol.len; end++)
            len = len * 10 + (size_t)(symbol.text[end] - '0');
        end = len < symbol.len - end ? end + len : symbol.len;
    }
    return end > start ? str_from(str_head(symbol, end), start)
                       : str_head(symbol, start < symbol.len ? start + 1 : start);
}

struct str kin_path(struct buffer *scratch, struct str symbol)
{
    struct arena *arena = arena_new();
    const struct str stem = name_stem(symbol);
    const char *mangled = arena_strndup(arena, stem.text, stem.len);
    const char *path = demangle(scratch, mangled, DEMANGLE_NAME_ONLY);
    const bool is_demangled = path != mangled;
    arena_free(arena);
    return str_of(is_demangled ? path : "");
}
