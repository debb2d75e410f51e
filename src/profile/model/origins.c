#include "profile/model/origins.h"

#include <inttypes.h>

#define MIDDLE " is in "

static bool is_printable(char c)
{
    return (unsigned char)c > ' ' && c != '\x7f';
}

void origins_add(struct origins *origins, struct arena *arena, struct str file, uint64_t guid)
{
    const char *last = origins->len ? origins->items[origins->len - 1].file : "";
    char *copy = origins->len && str_is(file, last) ? NULL : arena_strndup(arena, file.text, file.len);
    for (size_t i = 0; copy && i < file.len; i++)
        if (!is_printable(copy[i]))
            copy[i] = '_';
    VEC_PUSH(arena, *origins, (struct origin){copy ? copy : last, guid});
}

static int compare_origins(const void *left, const void *right)
{
    const struct origin *a = left;
    const struct origin *b = right;
    const int by_file = strcmp(a->file, b->file);
    return by_file ? by_file : COMPARE(a->guid, b->guid);
}

void origins_sort(struct origins *origins)
{
    VEC_SORT(*origins, compare_origins);
    size_t kept = 0;
    for (size_t i = 0; i < origins->len; i++)
        if (!kept || compare_origins(&origins->items[kept - 1], &origins->items[i]))
            origins->items[kept++] = origins->items[i];
    origins->len = kept;
}

void put_origins(struct buffer *out, const struct origins *origins)
{
    if (!origins->are_recorded && origins->len &&
        strcmp(origins->items[0].file, origins->items[origins->len - 1].file) == 0)
        return;
    for (size_t i = 0; i < origins->len; i++)
        buffer_printf(out, COMMENT_LEAD "%016" PRIx64 MIDDLE "%s\n", origins->items[i].guid, origins->items[i].file);
}

bool read_origin(struct origins *origins, struct arena *arena, struct str line)
{
    uint64_t guid = 0;
    if (!take_text(&line, COMMENT_LEAD) || !parse_hex(str_take_word(&line), &guid) || !take_text(&line, MIDDLE) ||
        !line.len)
        return false;
    origins_add(origins, arena, line, guid);
    origins->are_recorded = true;
    return true;
}
