#include "link/ld_script.h"

#include <fnmatch.h>

struct token {
    struct str text; /* without quotes */
    size_t start;
    size_t end;
    char mark; /* the punctuation that it is, or 0 for a word */
};

struct scanner {
    struct arena *arena;
    struct str text;
    size_t position;
    struct ld_script script;
    /* In the current output section, or SIZE_MAX. */
    size_t prefix_rule_start;
    size_t hot_rule_start;
};

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool is_mark(char c)
{
    return c && strchr("(){};,", c);
}

static size_t distance_past(struct str text, size_t from, const char *end)
{
    const char *found = text.len > from ? memmem(text.text + from, text.len - from, end, strlen(end)) : NULL;
    return found ? (size_t)(found - text.text) + strlen(end) : text.len;
}

static bool next_token(struct scanner *scanner, struct token *token)
{
    struct str rest = str_from(scanner->text, scanner->position);
    while (rest.len && (is_space(rest.text[0]) || rest.text[0] == '#' || str_starts_with(rest, "/*")))
        rest = str_from(rest, is_space(rest.text[0]) ? 1
                              : rest.text[0] == '#'  ? distance_past(rest, 1, "\n")
                                                     : distance_past(rest, 2, "*/"));
    *token = (struct token){.start = scanner->text.len - rest.len};
    size_t len = 0;
    if (str_starts_with(rest, "\"")) {
        len = distance_past(rest, 1, "\"");
        token->text = str_from(str_head(rest, len - (len > 1 && rest.text[len - 1] == '"')), 1);
    } else if (rest.len && is_mark(rest.text[0])) {
        token->mark = rest.text[len++];
    } else {
        while (len < rest.len && !is_space(rest.text[len]) && !is_mark(rest.text[len]))
            len++;
        token->text = str_head(rest, len);
    }
    token->end = scanner->position = token->start + len;
    return len > 0;
}

static bool take_open_parenthesis(struct scanner *scanner)
{
    const size_t position = scanner->position;
    struct token token;
    if (next_token(scanner, &token) && token.mark == '(')
        return true;
    scanner->position = position;
    return false;
}

/* The next word before the closing parenthesis, at any depth. Names of nested lists, as in AS_NEEDED(, are skipped. */
static bool next_in_list(struct scanner *scanner, size_t *depth, struct token *token)
{
    while (*depth && next_token(scanner, token)) {
        if (token->mark == '(' || (!token->mark && take_open_parenthesis(scanner)))
            ++*depth;
        else if (token->mark == ')')
            --*depth;
        else if (token->text.len)
            return true;
    }
    return false;
}

static void add_item(struct scanner *scanner, enum script_item_kind kind, const struct token *token)
{
    const char *name = arena_strndup(scanner->arena, token->text.text, token->text.len);
    VEC_PUSH(scanner->arena, scanner->script.items, (struct script_item){kind, name, token->start, token->end});
}

static void scan_items(struct scanner *scanner, enum script_item_kind kind)
{
    struct token token;
    for (size_t depth = 1; next_in_list(scanner, &depth, &token);)
        add_item(scanner, kind, &token);
}

/* The list of an input-section rule that starts at `start`. */
static void scan_rule(struct scanner *scanner, size_t start)
{
    static const char *const prefixed[] = {".text.hot.f", ".text.unlikely.f", ".text.startup.f", ".text.exit.f"};
    enum { LONGEST_PATTERN = 64 };
    struct token token;
    for (size_t depth = 1; next_in_list(scanner, &depth, &token);) {
        if (scanner->script.has_code_rule || token.text.len > LONGEST_PATTERN)
            continue;
        const char *pattern = arena_strndup(scanner->arena, token.text.text, token.text.len);
        const bool takes_code = fnmatch(pattern, ".text.some_function", 0) == 0;
        bool takes_any = takes_code;
        for (size_t i = 0; i < COUNT_OF(prefixed); i++)
            takes_any |= fnmatch(pattern, prefixed[i], 0) == 0;
        if (takes_any && scanner->prefix_rule_start == SIZE_MAX)
            scanner->prefix_rule_start = start;
        if (fnmatch(pattern, prefixed[0], 0) == 0 && scanner->hot_rule_start == SIZE_MAX)
            scanner->hot_rule_start = start;
        if (takes_code) {
            scanner->script.has_code_rule = true;
            scanner->script.code_rule_start = scanner->prefix_rule_start;
        }
    }
}

/* A word that is followed by a list. */
static void scan_call(struct scanner *scanner, const struct token *word)
{
    struct token skipped;
    if (str_is(word->text, "INPUT") || str_is(word->text, "GROUP")) {
        scan_items(scanner, SCRIPT_INPUT);
    } else if (str_is(word->text, "SEARCH_DIR")) {
        scan_items(scanner, SCRIPT_SEARCH_PATH);
    } else if (str_is(word->text, "*")) {
        scan_rule(scanner, word->start);
    } else {
        /* Rules within KEEP() stay where they are: listing their sections elsewhere would let them be collected. */
        for (size_t depth = 1; next_in_list(scanner, &depth, &skipped);)
            continue;
    }
}

static void pass_brace(struct scanner *scanner)
{
    struct ld_script *script = &scanner->script;
    if (scanner->hot_rule_start != SIZE_MAX && !script->has_code_rule && !script->has_hot_rule) {
        script->has_hot_rule = true;
        script->hot_rule_start = scanner->hot_rule_start;
    }
    scanner->prefix_rule_start = scanner->hot_rule_start = SIZE_MAX;
}

struct ld_script ld_script_scan(struct arena *arena, struct str text)
{
    struct scanner scanner = {.arena = arena, .text = text, .prefix_rule_start = SIZE_MAX, .hot_rule_start = SIZE_MAX};
    for (struct token token; next_token(&scanner, &token);) {
        if (token.mark == '{' || token.mark == '}')
            pass_brace(&scanner);
        else if (str_is(token.text, "SECTIONS"))
            scanner.script.has_sections = true;
        else if (str_is(token.text, "INSERT"))
            scanner.script.has_insert = true;
        else if (str_is(token.text, "INCLUDE") && next_token(&scanner, &token) && token.text.len)
            add_item(&scanner, SCRIPT_INCLUDE, &token);
        else if (!token.mark && take_open_parenthesis(&scanner))
            scan_call(&scanner, &token);
    }
    return scanner.script;
}
