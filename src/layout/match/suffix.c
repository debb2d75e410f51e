#include "layout/match/suffix.h"

#include <pthread.h>

#include "base/guid_lanes.h"
#include "base/vec.h"

static const char *const suffix_words[] = {".llvm",     ".__uniq",     ".isra",        ".part",  ".constprop",
                                           ".lto_priv", ".localalias", ".specialized", ".clone", ".__part"};

const char *const guessed_suffixes[GUESSED_SUFFIX_COUNT] = {
    ".isra.0",      ".part.0",     ".constprop.0", ".lto_priv.0",         ".isra.1",        ".part.1",
    ".constprop.1", ".lto_priv.1", ".constprop.2", ".constprop.0.isra.0", ".part.0.isra.0", ".part.0.constprop.0",
};

static struct lane_suffixes guesses;

static void prepare_guesses(void)
{
    prepare_suffixes(&guesses, guessed_suffixes, GUESSED_SUFFIX_COUNT);
}

void guess_guids(uint64_t guids[GUESSED_SUFFIX_COUNT], struct str stem)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_guesses);
    guids_with_suffixes(guids, stem, &guesses, VECTORS_512);
}

bool cut_last_suffix(struct str *name)
{
    for (size_t len = name->len; len-- > 1;) {
        if (name->text[len] == '.' || name->text[len] == '@') {
            name->len = len;
            return true;
        }
    }
    return false;
}

static bool strip_one_suffix(struct str *name)
{
    struct str without_last = *name;
    if (str_find(*name, '.') == name->len || !cut_last_suffix(&without_last))
        return false;
    const bool ends_in_number = str_all_digits(str_from(*name, without_last.len + 1));
    for (size_t i = 0; i < COUNT_OF(suffix_words); i++) {
        const struct str rest = str_ends_with(without_last, suffix_words[i]) ? without_last : *name;
        if (str_ends_with(rest, suffix_words[i]) && rest.len > strlen(suffix_words[i])) {
            name->len = rest.len - strlen(suffix_words[i]);
            return true;
        }
    }
    if (ends_in_number) /* LTO numbers statics that collide: f.1 */
        *name = without_last;
    return ends_in_number;
}

struct str name_stem(struct str name)
{
    while (strip_one_suffix(&name))
        continue;
    return name;
}

static struct str find_suffix(struct str name, const char *word)
{
    const char *found = memmem(name.text, name.len, word, strlen(word));
    if (!found)
        return str_head(name, 0);
    const struct str rest = str_from(name, (size_t)(found - name.text));
    return str_head(rest, strlen(word) + str_find(str_from(rest, strlen(word)), '.'));
}

struct str unique_tag(struct str name)
{
    return find_suffix(name, ".__uniq.");
}

bool needs_text_to_match(struct str name)
{
    /* A .__uniq suffix alone repeats as long as the source's path does. */
    const struct str suffix = str_from(name, name_stem(name).len);
    if (suffix.len == unique_tag(name).len)
        return false;
    for (size_t i = 0; i < GUESSED_SUFFIX_COUNT; i++)
        if (str_is(suffix, guessed_suffixes[i]))
            return false;
    return true;
}
