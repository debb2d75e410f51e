#include "base/response.h"

#include <unistd.h>

#include "base/bounds.h"
#include "base/text.h"

struct expansion {
    struct arena *arena;
    struct diag *diag;
    enum response_dialect dialect;
    struct string_vec *words;
    struct string_vec *files;
    size_t files_read;
    uint64_t bytes_read;
    size_t words_read;
};

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* Takes one word off `text`, which starts with it. False if a quote was left open. */
static bool take_word(struct str *text, struct buffer *word)
{
    char quote = '\0';
    size_t i = 0;
    for (; i < text->len && (quote || !is_space(text->text[i])); i++) {
        const char c = text->text[i];
        if (c == '\\' && i + 1 < text->len)
            buffer_put_char(word, text->text[++i]);
        else if (quote ? c == quote : c == '"' || c == '\'')
            quote = (char)(quote ? '\0' : c);
        else
            buffer_put_char(word, c);
    }
    *text = str_from(*text, i);
    return !quote;
}

static bool too_many_words(struct diag *diag, const char *path)
{
    return diag_error(diag, "%s: past the limit of %d words in response files", path, MAX_RESPONSE_WORDS);
}

bool response_split(struct arena *arena, struct diag *diag, enum response_dialect dialect, const char *path,
                    struct str text, struct string_vec *words)
{
    struct buffer word = buffer_in(arena);
    size_t line = 1;
    bool starts_line = true;
    while (text.len) {
        const char c = text.text[0];
        if (is_space(c)) {
            line += c == '\n';
            starts_line |= c == '\n' || c == '\r';
            text = str_from(text, 1);
        } else if (starts_line && without_byte_order_mark(text).len < text.len) {
            text = without_byte_order_mark(text);
        } else if (c == '#' && starts_line && dialect == RESPONSE_OURS) {
            while (text.len && text.text[0] != '\n' && text.text[0] != '\r')
                text = str_from(text, 1);
        } else {
            if (words->len >= MAX_RESPONSE_WORDS)
                return too_many_words(diag, path);
            word.len = 0;
            const char *start = text.text;
            if (!take_word(&text, &word) && dialect == RESPONSE_OURS)
                return diag_error(diag,
                                  "%s:%zu: a quote is never closed; write \\' or \\\" for one that is part of a name",
                                  path, line);
            VEC_PUSH(arena, *words, arena_strndup(arena, word.data, word.len));
            starts_line = false;
            for (; start < text.text; start++)
                line += *start == '\n';
        }
    }
    return true;
}

static bool expand(struct expansion *expansion, const char *word, unsigned depth)
{
    const char *path = word + 1;
    if (word[0] != '@' || !*path || (expansion->dialect == RESPONSE_GNU && access(path, R_OK) != 0)) {
        VEC_PUSH(expansion->arena, *expansion->words, word);
        return true;
    }
    if (depth == MAX_RESPONSE_DEPTH)
        return diag_error(expansion->diag, "%s: response files nest past the limit of %d; does one include itself?",
                          path, MAX_RESPONSE_DEPTH);
    if (++expansion->files_read > MAX_RESPONSE_FILES)
        return diag_error(expansion->diag, "%s: past the limit of %d response files", path, MAX_RESPONSE_FILES);
    if (expansion->files)
        VEC_PUSH(expansion->arena, *expansion->files, path);

    struct str text;
    struct string_vec inner = {0};
    if (!text_load(expansion->arena, expansion->diag, path, "a response file", &text))
        return false;
    expansion->bytes_read += text.len;
    if (expansion->bytes_read > MAX_RESPONSE_SIZE)
        return diag_error(expansion->diag, "%s: past the limit of 128 MiB of response files", path);
    if (!response_split(expansion->arena, expansion->diag, expansion->dialect, path, text, &inner))
        return false;
    expansion->words_read += inner.len;
    if (expansion->words_read > MAX_RESPONSE_WORDS)
        return too_many_words(expansion->diag, path);
    for (size_t i = 0; i < inner.len; i++)
        if (!expand(expansion, inner.items[i], depth + 1))
            return false;
    return true;
}

bool response_expand(struct arena *arena, struct diag *diag, enum response_dialect dialect, const char *word,
                     struct string_vec *words, struct string_vec *files)
{
    struct expansion expansion = {.arena = arena, .diag = diag, .dialect = dialect, .words = words, .files = files};
    return expand(&expansion, word, 0);
}

void put_response_word(struct buffer *out, const char *word)
{
    if (!*word || without_byte_order_mark(str_of(word)).text != word)
        buffer_put(out, "\"\"");
    for (; *word; word++) {
        if (is_space(*word) || strchr("\\'\"", *word))
            buffer_put_char(out, '\\');
        buffer_put_char(out, *word);
    }
    buffer_put_char(out, '\n');
}
