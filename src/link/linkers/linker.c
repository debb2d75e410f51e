#include "link/linkers/linker.h"

#include "base/text.h"

const struct linker *const all_linkers[LINKER_COUNT] = {&bfd_linker, &gold_linker, &lld_linker, &mold_linker};

static unsigned take_number(struct str *text)
{
    unsigned number = 0;
    for (; text->len && is_digit(text->text[0]); *text = str_from(*text, 1))
        number = number < UINT16_MAX ? 10 * number + (unsigned)(text->text[0] - '0') : number;
    return number;
}

/* The first word that starts like "2.40" and is outside parentheses, where distributions put their own numbers. */
static struct linker_version find_version(struct str rest)
{
    for (bool is_aside = false; rest.len;) {
        struct str word = str_take_word(&rest);
        const bool is_skipped = is_aside || str_starts_with(word, "(");
        is_aside = is_skipped && !str_ends_with(word, ")");
        const unsigned major = take_number(&word);
        if (!is_skipped && major && str_starts_with(word, ".")) {
            word = str_from(word, 1);
            const unsigned minor = take_number(&word);
            return (struct linker_version){major, minor, take_text(&word, ".") ? take_number(&word) : 0};
        }
    }
    return (struct linker_version){0};
}

const struct linker *identify_linker(struct str answer, struct linker_version *version)
{
    struct line_reader lines = lines_of(NULL, "", answer);
    for (struct str line; next_line(&lines, &line);) {
        /* Newest first, since a banner may go on to name the older linkers that it is compatible with. */
        for (size_t i = LINKER_COUNT; i-- > 0;) {
            const struct linker *linker = all_linkers[i];
            const size_t len = strlen(linker->banner);
            const char *found = line.len ? memmem(line.text, line.len, linker->banner, len) : NULL;
            if (!found || (found != line.text && !linker->has_vendor_prefix))
                continue;
            const struct str rest = str_from(line, (size_t)(found - line.text) + len);
            if (str_starts_with(rest, " ")) {
                *version = find_version(rest);
                return linker;
            }
        }
    }
    return NULL;
}
