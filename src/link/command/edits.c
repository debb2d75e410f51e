#include "link/command/edits.h"

#include <unistd.h>

#include "base/outfile.h"
#include "base/response.h"
#include "link/command/arguments.h"

struct editor {
    const struct user_command *command;
    struct workspace *workspace;
    const struct replacements *replacements;
    struct argument_reader reader;
    struct string_vec named_files;
    bool has_failed;
    const char *in_place_of_strip;
};

void edits_replace(struct edits *edits, const char *path, const char *replacement)
{
    struct replacements *replacements = &edits->replacements;
    str_map_set(&replacements->index_by_path, str_of(path), (uint32_t)replacements->paths.len);
    VEC_PUSH(replacements->index_by_path.arena, replacements->paths, replacement);
}

/* Returns "@FILE". */
static const char *write_response_file(struct editor *editor, const char *const *words, size_t count)
{
    struct arena *arena = editor->workspace->arena;
    struct buffer text = buffer_in(arena);
    for (size_t i = 0; i < count; i++)
        put_response_word(&text, words[i]);
    const char *path = workspace_stand_in(editor->workspace, "arguments.rsp");
    editor->has_failed |= !path || !write_build_product(editor->workspace->diag, path, buffer_bytes(&text));
    return arena_printf(arena, "@%s", path ? path : "");
}

/* The edit functions return the very pointer that they were given if nothing changes. */
static const char *edit_argument(struct editor *editor, const char *word)
{
    const struct argument argument = read_argument(&editor->reader, word);
    const enum argument_role role = editor->reader.wants_value ? editor->reader.pending.role : argument.role;
    /* A word cannot simply go, since it may follow -Xlinker. */
    if (editor->in_place_of_strip && (role == ARG_STRIP_ALL || role == ARG_OUTPUT_FORMAT))
        return editor->in_place_of_strip;
    if (argument.role != ARG_INPUT && argument.role != ARG_SCRIPT && argument.role != ARG_DEFAULT_SCRIPT)
        return word;
    struct arena *arena = editor->workspace->arena;
    VEC_PUSH(arena, editor->named_files, argument.value);
    const uint32_t index = str_map_get(&editor->replacements->index_by_path, str_of(argument.value));
    return index == NO_INDEX ? word
                             : arena_printf(arena, "%.*s%s", (int)(argument.value - word), word,
                                            editor->replacements->paths.items[index]);
}

static bool edit_all(struct editor *editor, struct string_vec *words,
                     const char *(*edit)(struct editor *editor, const char *word))
{
    bool has_changed = false;
    for (size_t i = 0; i < words->len; i++) {
        const char *edited = edit(editor, words->items[i]);
        has_changed |= edited != words->items[i];
        words->items[i] = edited;
    }
    return has_changed;
}

static const char *edit_linker_word(struct editor *editor, const char *word)
{
    if (word[0] != '@' || access(word + 1, R_OK) != 0)
        return edit_argument(editor, word);
    struct string_vec inner = {0};
    editor->has_failed |=
        !response_expand(editor->workspace->arena, editor->workspace->diag, RESPONSE_GNU, word, &inner, NULL);
    return edit_all(editor, &inner, edit_argument) ? write_response_file(editor, inner.items, inner.len) : word;
}

/* Returns whether the word changed. */
static bool put_edited(struct editor *editor, struct word word, struct string_vec *argv)
{
    struct arena *arena = editor->workspace->arena;
    if (word.kind != WORD_LINKER_LIST) {
        const char *edited = word.kind == WORD_DRIVER ? word.text : edit_linker_word(editor, word.text);
        if (editor->in_place_of_strip && word.kind == WORD_DRIVER && strcmp(word.text, "-s") == 0)
            edited = arena_printf(arena, "-Wl,%s", editor->in_place_of_strip);
        VEC_PUSH(arena, *argv, edited);
        return edited != word.text;
    }
    struct string_vec parts = {0};
    split_linker_list(arena, word.text, &parts);
    if (!edit_all(editor, &parts, edit_linker_word)) {
        VEC_PUSH(arena, *argv, word.text);
        return false;
    }
    for (size_t i = 0; i < parts.len; i++)
        put_linker_word(arena, editor->command, argv, parts.items[i]);
    return true;
}

bool command_named_files(const struct user_command *command, struct workspace *workspace, struct string_vec *paths)
{
    const struct edits none = edits_in(workspace->arena);
    struct editor editor = {command, workspace, &none.replacements, .named_files = *paths};
    struct string_vec unused = {0};
    for (size_t i = 0; i < command->words.len; i++)
        put_edited(&editor, command->words.items[i], &unused);
    *paths = editor.named_files;
    return !editor.has_failed;
}

/* The first word that is surely past the launchers and the driver's name, and has no input or -L before it. */
static size_t find_front(const struct user_command *command, const struct edits *edits)
{
    for (size_t i = 1; i < command->words.len; i++) {
        const struct word *word = &command->words.items[i];
        if (word->kind == WORD_LINKER && !command->is_bare_linker && word->text[0] != '-')
            return i - 1;
        if (word->kind == WORD_LINKER || word->kind == WORD_LINKER_LIST)
            return i - (strcmp(command->words.items[i - 1].text, "-Xlinker") == 0);
        if (word->kind == WORD_OPERAND && (str_ends_with(str_of(word->text), ".o") ||
                                           str_map_has(&edits->replacements.index_by_path, str_of(word->text))))
            return i;
    }
    return command->words.len;
}

static void put_front(struct arena *arena, const struct edits *edits, const struct user_command *command,
                      struct string_vec *argv)
{
    for (size_t i = 0; i < edits->search_first.len; i++)
        VEC_PUSH(arena, *argv, arena_printf(arena, "-L%s", edits->search_first.items[i]));
    for (size_t i = 0; i < edits->link_first.len; i++)
        put_linker_word(arena, command, argv, edits->link_first.items[i]);
}

bool edits_apply(const struct edits *edits, const struct user_command *command, struct workspace *workspace,
                 struct string_vec *argv)
{
    struct arena *arena = workspace->arena;
    struct editor editor = {command, workspace, &edits->replacements, .in_place_of_strip = edits->in_place_of_strip};
    const size_t front = find_front(command, edits);
    bool has_changed = edits->search_first.len || edits->link_first.len || !command->verbatim.len;
    struct string_vec words = {0};
    for (size_t i = 0; i <= command->words.len; i++) {
        if (i == front)
            put_front(arena, edits, command, &words);
        if (i < command->words.len && edits->dropped_option &&
            str_starts_with(str_of(command->words.items[i].text), edits->dropped_option))
            has_changed = true;
        else if (i < command->words.len)
            has_changed |= put_edited(&editor, command->words.items[i], &words);
    }
    if (!has_changed) {
        words = command->verbatim;
    } else if (is_too_long(&words) || command->first_from_file != SIZE_MAX) {
        const size_t kept = front < command->first_from_file ? front : command->first_from_file;
        const char *rest = write_response_file(&editor, words.items + kept, words.len - kept);
        words.len = kept;
        VEC_PUSH(arena, words, rest);
    }

    for (size_t i = 0; i < words.len; i++)
        VEC_PUSH(arena, *argv, words.items[i]);
    for (size_t i = 0; i < edits->driver_flags.len && !command->is_bare_linker; i++)
        VEC_PUSH(arena, *argv, edits->driver_flags.items[i]);
    for (size_t i = 0; i < edits->link_last.len; i++)
        put_linker_word(arena, command, argv, edits->link_last.items[i]);
    for (size_t i = 0; i < edits->linker_flags.len; i++)
        put_linker_word(arena, command, argv, edits->linker_flags.items[i]);
    if (edits->last_script)
        VEC_PUSH(arena, *argv, arena_printf(arena, "-T%s", edits->last_script));
    return !editor.has_failed;
}
