#include "link/command/ld_script.h"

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
    VEC(enum script_context) outer; /* the contexts around the present one */
    enum script_context context;
    enum script_context next_context; /* that a brace would open */
    uint32_t output;
    uint32_t run;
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

/* In a path such as lib/ *.o, written without the blank, those two characters are no comment. */
static bool starts_comment(struct str word, size_t at)
{
    return at + 2 < word.len && word.text[at] == '/' && word.text[at + 1] == '*' && is_space(word.text[at + 2]);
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
        while (len < rest.len && !is_space(rest.text[len]) && !is_mark(rest.text[len]) && !starts_comment(rest, len))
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

static const char *text_of(const struct scanner *scanner, struct str text)
{
    return arena_strndup(scanner->arena, text.text, text.len);
}

static bool is_one_of(struct str word, const char *list)
{
    for (struct str rest = str_of(list); rest.len;)
        if (str_equal(str_take_word(&rest), word))
            return true;
    return false;
}

static void add_item(struct scanner *scanner, enum script_item_kind kind, const struct token *token)
{
    VEC_PUSH(scanner->arena, scanner->script.items,
             (struct script_item){kind, scanner->context, text_of(scanner, token->text), token->start, token->end});
}

static void scan_items(struct scanner *scanner, enum script_item_kind kind)
{
    struct token token;
    for (size_t depth = 1; next_in_list(scanner, &depth, &token);)
        add_item(scanner, kind, &token);
}

static void skip_list(struct scanner *scanner)
{
    struct token skipped;
    for (size_t depth = 1; next_in_list(scanner, &depth, &skipped);)
        continue;
}

static const char *add_file_pattern(struct scanner *scanner, struct str text)
{
    const char *pattern = text_of(scanner, text);
    if (!str_is(text, "*"))
        VEC_PUSH(scanner->arena, scanner->script.file_patterns, pattern);
    return pattern;
}

static void scan_exclusions(struct scanner *scanner, struct script_statement *statement)
{
    struct token token;
    for (size_t depth = 1; next_in_list(scanner, &depth, &token);)
        VEC_PUSH(scanner->arena, statement->excluded, add_file_pattern(scanner, token.text));
}

static void scan_section_patterns(struct scanner *scanner, struct script_statement *statement)
{
    struct token token;
    for (size_t depth = 1; depth && next_token(scanner, &token);) {
        if (token.mark) {
            depth += (size_t)(token.mark == '(') - (size_t)(token.mark == ')');
        } else if (!take_open_parenthesis(scanner)) {
            VEC_PUSH(scanner->arena, statement->sections, text_of(scanner, token.text));
        } else if (str_is(token.text, "EXCLUDE_FILE")) {
            scan_exclusions(scanner, statement);
        } else {
            statement->is_fixed |= !is_one_of(token.text, "SORT_BY_ALIGNMENT SORT_NONE");
            depth++;
        }
    }
}

/* `word` and a parenthesis have been taken. KEEP, EXCLUDE_FILE and their kin may come before the file pattern. */
static void scan_statement(struct scanner *scanner, struct token word)
{
    struct script_statement statement = {
        .start = word.start, .output = scanner->output, .run = scanner->run, .files = ""};
    size_t depth = 0;
    for (bool has_list = true;; has_list = take_open_parenthesis(scanner)) {
        if (has_list && str_is(word.text, "EXCLUDE_FILE")) {
            scan_exclusions(scanner, &statement);
        } else if (has_list && str_is(word.text, "INPUT_SECTION_FLAGS")) {
            statement.is_fixed = true;
            skip_list(scanner);
        } else if (has_list && (is_one_of(word.text, "KEEP REVERSE CLASS") || str_starts_with(word.text, "SORT"))) {
            statement.is_fixed = true;
            depth++;
        } else {
            statement.files = add_file_pattern(scanner, word.text);
            if (has_list)
                scan_section_patterns(scanner, &statement);
            break;
        }
        if (!next_token(scanner, &word))
            return;
    }
    for (; depth && next_token(scanner, &word); depth -= word.mark == ')')
        if (word.mark == ')' && take_open_parenthesis(scanner))
            scan_section_patterns(scanner, &statement);
    statement.end = scanner->position;
    if (scanner->context == IN_OUTPUT_SECTION)
        VEC_PUSH(scanner->arena, scanner->script.statements, statement);
}

static void add_symbol(struct scanner *scanner, struct str word)
{
    const char *name = text_of(scanner, word);
    const size_t len = strcspn(name, "=+*/<>&|-");
    if (len && !str_is(str_head(word, len), "."))
        VEC_PUSH(scanner->arena, scanner->script.symbols,
                 (struct script_symbol){text_of(scanner, str_head(word, len)),
                                        scanner->context == IN_OUTPUT_SECTION ? scanner->output : NO_INDEX});
}

/* If `word` starts an assignment, takes the rest of it. */
static bool scan_assignment(struct scanner *scanner, const struct token *word)
{
    const size_t position = scanner->position;
    struct token token;
    next_token(scanner, &token);
    const size_t equals = str_find(token.text, '=');
    /* After an output section, "=0xff" is its fill. */
    const bool is_fill =
        scanner->context == IN_SECTIONS && (strchr(">:=", word->text.text[0]) || str_starts_with(token.text, "=0"));
    const bool is_assignment = !is_fill && (has_text(word->text, "=") || (equals < token.text.len && equals <= 2));
    scanner->position = position;
    if (!is_assignment)
        return false;
    add_symbol(scanner, word->text);
    for (size_t before = position; next_token(scanner, &token) && token.mark != ';'; before = scanner->position) {
        if (token.mark == '{' || token.mark == '}') {
            scanner->position = before;
            break;
        }
    }
    return true;
}

/* A word that is followed by a list, and starts no input statement. */
static void scan_command(struct scanner *scanner, const struct token *word)
{
    if (is_one_of(word->text, "INPUT GROUP STARTUP")) {
        scan_items(scanner, SCRIPT_INPUT);
        return;
    }
    if (str_is(word->text, "SEARCH_DIR")) {
        scan_items(scanner, SCRIPT_SEARCH_PATH);
        return;
    }
    const size_t position = scanner->position;
    struct token first;
    next_token(scanner, &first);
    scanner->position = position;
    skip_list(scanner);
    if (str_is(word->text, "ENTRY")) {
        scanner->script.entry = text_of(scanner, first.text);
    } else if (is_one_of(word->text, "PROVIDE PROVIDE_HIDDEN HIDDEN")) {
        add_symbol(scanner, first.text);
    } else if (str_is(word->text, "OUTPUT_FORMAT") && !str_starts_with(first.text, "elf")) {
        scanner->script.raw_format_start = word->start;
        scanner->script.raw_format_end = scanner->position;
    }
}

static void scan_word(struct scanner *scanner, struct token word)
{
    static const char commands[] = "ASCIZ ASSERT BYTE ENTRY FILL HIDDEN LONG PROVIDE PROVIDE_HIDDEN QUAD SHORT SQUAD";
    const bool takes_sections = scanner->context == IN_OUTPUT_SECTION || scanner->context == IN_DISCARD;
    scanner->script.has_load_address |=
        str_is(word.text, "AT") || has_text(word.text, "AT>") || str_ends_with(word.text, ":AT");
    if (str_is(word.text, "INCLUDE")) {
        if (next_token(scanner, &word) && word.text.len)
            add_item(scanner, SCRIPT_INCLUDE, &word);
    } else if (scanner->context == IN_OTHER_BRACES || scan_assignment(scanner, &word)) {
        /* Nothing more to take. */
    } else if (take_open_parenthesis(scanner)) {
        if (takes_sections && !is_one_of(word.text, commands)) {
            scan_statement(scanner, word);
            return;
        }
        scan_command(scanner, &word);
    } else if (takes_sections) {
        add_file_pattern(scanner, word.text);
    } else if (str_is(word.text, "SECTIONS") || str_is(word.text, "OVERWRITE_SECTIONS") ||
               str_is(word.text, "OVERLAY")) {
        scanner->script.has_sections = true;
        scanner->script.has_insert |= str_is(word.text, "OVERWRITE_SECTIONS");
        scanner->next_context = IN_SECTIONS;
    } else if (str_starts_with(word.text, "/DISCARD/")) {
        scanner->next_context = IN_DISCARD;
    }
    scanner->script.has_insert |= str_is(word.text, "INSERT");
    scanner->run++;
}

static void enter(struct scanner *scanner, enum script_context context)
{
    scanner->context = context;
    scanner->next_context = context == IN_SECTIONS ? IN_OUTPUT_SECTION : IN_OTHER_BRACES;
    scanner->output++;
    scanner->run++;
}

struct ld_script ld_script_scan(struct arena *arena, struct str text, enum script_context context)
{
    struct scanner scanner = {.arena = arena, .text = text};
    enter(&scanner, context);
    for (struct token token; next_token(&scanner, &token);) {
        if (token.mark == '{') {
            VEC_PUSH(arena, scanner.outer, scanner.context);
            enter(&scanner, scanner.next_context);
        } else if (token.mark == '}' && scanner.outer.len) {
            enter(&scanner, scanner.outer.items[--scanner.outer.len]);
        } else if (!token.mark && token.text.len) {
            scan_word(&scanner, token);
        }
    }
    return scanner.script;
}

bool statement_matches(const struct script_statement *statement, const char *section)
{
    for (size_t i = 0; i < statement->sections.len; i++)
        if (fnmatch(statement->sections.items[i], section, 0) == 0)
            return true;
    return false;
}
