#include "layout/classify/rules.h"

#include <fnmatch.h>
#include <strings.h>

#include "base/arith.h"
#include "base/cursor.h"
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

enum { LONGEST_PIECE = 7 };

static uint64_t piece_key(const char *text, size_t len)
{
    return load_uint((const uint8_t *)text, len, LITTLE_ENDIAN_ORDER);
}

/* Takes the next run of literal characters, and the wildcard after it. Nothing after a class or an escape counts. */
static struct str take_literal(const char **glob)
{
    const struct str literal = {*glob, strcspn(*glob, "*?[\\")};
    *glob += literal.len;
    *glob = **glob == '*' || **glob == '?' ? *glob + 1 : "";
    return literal;
}

static void index_glob(struct rules *rules, struct rule *rule)
{
    size_t len = 0;
    for (const char *rest = rule->glob; *rest;)
        len = max_u64(len, min_u64(take_literal(&rest).len, LONGEST_PIECE));
    uint64_t best = 0;
    rule->sharers = UINT32_MAX;
    for (const char *rest = rule->glob; *rest;) {
        const struct str literal = take_literal(&rest);
        for (size_t i = 0; i + len <= literal.len; i++) {
            const uint32_t previous = map_get(&rules->last_by_piece, piece_key(literal.text + i, len));
            const uint32_t sharers = previous == NO_INDEX ? 0 : rules->items[previous].sharers + 1;
            if (sharers < rule->sharers) {
                best = piece_key(literal.text + i, len);
                rule->previous = previous;
                rule->sharers = sharers;
            }
        }
    }
    map_set(&rules->last_by_piece, best, (uint32_t)rules->len);
    rules->piece_lengths |= 1U << len;
}

static void add_rule(struct rules *rules, struct arena *arena, struct rule rule)
{
    if (rules->len == 0) {
        rules->last_by_text = str_map_in(arena);
        rules->last_by_piece = map_in(arena);
    }
    str_map_set(&rules->last_by_text, str_of(rule.glob), (uint32_t)rules->len);
    if (strpbrk(rule.glob, "*?[\\"))
        index_glob(rules, &rule);
    VEC_PUSH(arena, *rules, rule);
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
        add_rule(rules, arena, rule);
    }
    return true;
}

bool rules_read(struct rules *rules, struct arena *arena, struct diag *diag, const char *path)
{
    struct str text;
    return text_load(arena, diag, path, "a rules file", &text) && rules_parse(rules, arena, diag, path, text);
}

/* "hot parse_*" does not mean the error paths that the compiler split off those functions. */
static bool applies(const struct rule *rule, bool is_fragment)
{
    return !is_fragment || rule->action != RULE_HOT || strstr(rule->glob, "cold");
}

/* The last rule that matches this spelling of a name, if it comes after `best`; else `best`. */
static uint32_t match_spelling(const struct rules *rules, const char *text, bool is_fragment, uint32_t best)
{
    /* A pasted name such as "operator[](int)" matches itself, though it is not a glob that would. */
    const uint32_t same = str_map_get(&rules->last_by_text, str_of(text));
    if (same != NO_INDEX && applies(&rules->items[same], is_fragment))
        best = later_rule(best, same);
    const size_t text_len = strlen(text);
    for (size_t len = 0; len <= LONGEST_PIECE && len <= text_len; len++) {
        for (size_t at = 0; (rules->piece_lengths >> len & 1) && at <= (len ? text_len - len : 0); at++)
            for (uint32_t i = map_get(&rules->last_by_piece, piece_key(text + at, len)); later_rule(best, i) != best;
                 i = rules->items[i].previous)
                if (applies(&rules->items[i], is_fragment) && fnmatch(rules->items[i].glob, text, 0) == 0)
                    best = i;
    }
    return best;
}

uint32_t rules_match(const struct rules *rules, const char *symbol, bool is_fragment, struct buffer *scratch)
{
    if (rules->len == 0)
        return NO_INDEX;
    uint32_t best = match_spelling(rules, symbol, is_fragment, NO_INDEX);
    static const enum demangle_style styles[] = {DEMANGLE_FULL, DEMANGLE_NAME_ONLY};
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        const char *text = demangle(scratch, symbol, styles[i]);
        if (text == symbol)
            break;
        best = match_spelling(rules, text, is_fragment, best);
    }
    return best;
}
