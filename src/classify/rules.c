#include "classify/rules.h"

#include <fnmatch.h>
#include <strings.h>

#include "base/demangle.h"
#include "base/text.h"

static bool parse_action(struct str word, enum rule_action *action)
{
    static const char *const words[] = {[RULE_HOT] = "hot", [RULE_COLD] = "cold", [RULE_KEEP] = "keep"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (word.len == strlen(words[i]) && strncasecmp(word.text, words[i], word.len) == 0) {
            *action = (enum rule_action)i;
            return true;
        }
    }
    return false;
}

/* Only after a blank, since "{lambda()#1}" is part of a name. */
static struct str without_comment(struct str text)
{
    for (size_t i = 1; i < text.len; i++)
        if (text.text[i] == '#' && is_blank(text.text[i - 1]))
            return str_head(text, i);
    return text;
}

bool rules_parse(struct rules *rules, struct arena *arena, struct diag *diag, const char *path, struct str text)
{
    struct line_reader lines = lines_of(diag, path, text);
    for (struct str line; next_content_line(&lines, &line);) {
        struct rule rule = {.path = path, .line = lines.number};
        const struct str word = str_take_word(&line);
        if (!parse_action(word, &rule.action))
            return line_error(&lines, "expected 'hot', 'cold' or 'keep', found '%.*s'", STR_ARG(word));
        struct str glob = str_trim(without_comment(line));
        if (glob.len >= 2 && glob.text[0] == '"' && glob.text[glob.len - 1] == '"')
            glob = (struct str){glob.text + 1, glob.len - 2};
        if (glob.len == 0)
            return line_error(&lines, "expected a name or glob after '%.*s'", STR_ARG(word));
        rule.glob = arena_strndup(arena, glob.text, glob.len);
        VEC_PUSH(arena, *rules, rule);
    }
    return true;
}

bool rules_read(struct rules *rules, struct arena *arena, struct diag *diag, const char *path)
{
    struct str text;
    return text_load(arena, diag, path, "a rules file", &text) && rules_parse(rules, arena, diag, path, text);
}

/* A pasted name such as "operator[](int)" matches itself, though it is not a glob that would. */
static bool glob_matches(const char *glob, const char *text)
{
    return strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0;
}

uint32_t rules_match(const struct rules *rules, const char *symbol, bool is_fragment, struct buffer scratch[2])
{
    if (rules->len == 0)
        return NO_INDEX;
    const char *full = demangle(&scratch[0], symbol, DEMANGLE_FULL);
    const char *brief = demangle(&scratch[1], symbol, DEMANGLE_NAME_ONLY);
    for (size_t i = rules->len; i-- > 0;) {
        const struct rule *rule = &rules->items[i];
        /* "hot parse_*" does not mean the error paths that the compiler split off those functions. */
        if (is_fragment && rule->action == RULE_HOT && !strstr(rule->glob, "cold"))
            continue;
        if (glob_matches(rule->glob, symbol) ||
            (full != symbol && (glob_matches(rule->glob, full) || glob_matches(rule->glob, brief))))
            return (uint32_t)i;
    }
    return NO_INDEX;
}
