#include "link/driver/zig.h"

#include <stdio.h>

#include "base/arith.h"
#include "base/file.h"
#include "base/outfile.h"
#include "base/process.h"
#include "base/text.h"

/* How many words come before `cc` or `c++`; 0 if this is another driver. */
static size_t find_subcommand(const struct user_command *command)
{
    const struct word *words = command->words.items;
    for (size_t i = 1; i < command->words.len && words[i].text[0] != '-'; i++)
        if (strcmp(path_basename(words[i - 1].text), "zig") == 0 &&
            (strcmp(words[i].text, "cc") == 0 || strcmp(words[i].text, "c++") == 0))
            return i;
    return 0;
}

bool is_zig_driver(const struct user_command *command)
{
    return find_subcommand(command) != 0;
}

/* zig quotes nothing, so a word with a blank is known by being one of the user's, or the end of one. */
static struct str take_printed_word(struct arena *arena, struct str *line, const struct string_vec *with_blanks)
{
    *line = str_trim(*line);
    for (size_t i = 0; i < with_blanks->len; i++) {
        for (const char *word = with_blanks->items[i]; word < strchr(with_blanks->items[i], ' '); word++) {
            struct str rest = *line;
            if (take_text(&rest, word) && (rest.len == 0 || rest.text[0] == ' ')) {
                *line = rest;
                return str_of(word);
            }
        }
    }
    /* An object in zig's cache has its source's name. */
    struct str rest = *line;
    const struct str first = str_take_word(&rest);
    const struct str object = str_head(*line, min_u64(find_text(*line, ".o ") + strlen(".o"), line->len));
    const bool is_object = object.len > first.len && is_regular_file(arena_strndup(arena, object.text, object.len));
    *line = is_object ? str_from(*line, object.len) : rest;
    return is_object ? object : first;
}

bool ask_zig(struct string_vec *bare, const struct user_command *command, const struct workspace *workspace)
{
    struct arena *arena = workspace->arena;
    struct string_vec argv = {0};
    struct string_vec with_blanks = {0};
    const char *named = command_output(command);
    const char *output = named ? named : "a.out";
    for (size_t i = 0; i < command->words.len; i++) {
        const struct word word = command->words.items[i];
        if (word.kind == WORD_DRIVER && str_starts_with(str_of(word.text), "-o"))
            i += word.text[2] == '\0';
        else
            VEC_PUSH(arena, argv, word.text);
        if (strchr(word.text, ' '))
            VEC_PUSH(arena, with_blanks, word.text);
    }
    /* A library takes its soname from the base name. */
    const char *folder = workspace_path(workspace, "zig");
    const char *first_output = arena_printf(arena, "%s/%s", folder, path_basename(output));
    VEC_PUSH(arena, argv, "-o");
    VEC_PUSH(arena, argv, first_output);
    if (strchr(first_output, ' '))
        VEC_PUSH(arena, with_blanks, first_output);
    const char *settings[] = {"ZIG_VERBOSE_LINK=1"};
    struct buffer said = buffer_in(arena);
    if (!make_folder(workspace->diag, folder) ||
        process_run(workspace->diag, &argv,
                    &(struct process_options){.errors = &said, .environment = &(struct string_vec){settings, 1, 1}}) !=
            0)
        return false;

    struct line_reader lines = lines_of(NULL, "", buffer_str(&said));
    for (struct str line; next_line(&lines, &line);) {
        if (!str_starts_with(line, "ld.lld ") && !str_starts_with(line, "ar rcs "))
            fprintf(stderr, "%.*s\n", (int)line.len, line.text);
        if (!str_starts_with(line, "ld.lld ") || !has_text(line, first_output))
            continue;
        for (size_t i = 0; i < find_subcommand(command); i++)
            VEC_PUSH(arena, *bare, command->words.items[i].text);
        for (struct str word; (word = take_printed_word(arena, &line, &with_blanks)).len;)
            VEC_PUSH(arena, *bare, str_is(word, first_output) ? output : arena_strndup(arena, word.text, word.len));
    }
    return bare->len > 0;
}
