/*
 * Link commands, from reading them to replacing their inputs. The input is a command with a word on each line, and
 * then, after a form feed, the contents of the file "s", which can serve as a script or a response file.
 * A '%' stands for the folder that holds it.
 */
#include "base/text.h"
#include "fuzz.h"
#include "link/driver/stand_ins.h"

/* With libraries, so that searches find something. */
static void fill_folder(const struct workspace *folder)
{
    const struct bytes archive = bytes_of_str(str_of("!<arch>\n"));
    REQUIRE(workspace_write(folder, "a.a", archive) && workspace_write(folder, "libb.a", archive));
    REQUIRE(symlink("s", workspace_path(folder, "libs.so")) == 0);
}

/* Slashes and ".." are dropped, so that paths cannot roam. */
static struct str with_paths(const struct workspace *folder, struct bytes input)
{
    struct buffer text = buffer_in(folder->arena);
    for (size_t i = 0; i < input.len; i++) {
        if (input.data[i] == '%')
            buffer_printf(&text, "%s/", folder->folder);
        else if (input.data[i] != '/' && (input.data[i] != '.' || !str_ends_with(buffer_str(&text), ".")))
            buffer_put_char(&text, (char)input.data[i]);
    }
    return str_of(buffer_text(&text));
}

/* What the driver would give its linker, without the files that it adds. */
static struct string_vec linker_words(struct arena *arena, const struct user_command *command)
{
    struct string_vec words = {0};
    for (size_t i = 0; i < command->words.len; i++) {
        const struct word word = command->words.items[i];
        if (word.kind == WORD_LINKER_LIST)
            split_linker_list(arena, word.text, &words);
        else if (word.kind != WORD_DRIVER)
            VEC_PUSH(arena, words, word.text);
    }
    return words;
}

static void replace_inputs(struct link_setup *setup)
{
    struct arena *arena = setup->workspace.arena;
    const struct link_line *line = &setup->line;
    struct stand_ins stand_ins = stand_ins_for(setup);
    for (uint32_t i = 0; i < line->files.len; i++)
        if (line->files.items[i].kind == FILE_CODE)
            REQUIRE(leave_out(&stand_ins, i));
    if (line->statements.len) {
        const struct line_statement *first = line->statements.items;
        VEC_PUSH(arena, stand_ins.insertions,
                 (struct insertion){first->script, first->statement->start, str_of("*(.text.f)")});
    }
    struct edits edits = edits_in(arena);
    struct string_vec argv = {0};
    if (!use_stand_ins(&stand_ins, &edits) || !edits_apply(&edits, &setup->command, &setup->workspace, &argv))
        return;
    REQUIRE(argv.len && strcmp(argv.items[0], setup->command.words.items[0].text) == 0);
    for (size_t i = 0; i < argv.len; i++) {
        struct buffer shown = workspace_restore_paths(&setup->workspace, str_of(argv.items[i]), NULL);
        REQUIRE(!strstr(buffer_text(&shown), workspace_path(&setup->workspace, "")));
    }
}

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    /* Each run writes several files, which is far quicker in memory. */
    if (access("/dev/shm", W_OK) == 0)
        setenv("TMPDIR", "/dev/shm", 1);
    struct workspace folder;
    REQUIRE(workspace_open(&folder, arena, diag, NULL));
    fill_folder(&folder);
    const struct str text = with_paths(&folder, input);
    const size_t end = str_find(text, '\f');
    REQUIRE(workspace_write(&folder, "s", bytes_of_str(str_from(text, end))));
    struct string_vec given = {0};
    struct line_reader lines = lines_of(NULL, "", str_head(text, end));
    for (struct str word; next_line(&lines, &word);)
        VEC_PUSH(arena, given, arena_strndup(arena, word.text, word.len));

    struct link_setup setup = {0};
    if (given.len == 0 || !command_read(&setup.command, arena, diag, &given))
        return;
    REQUIRE(workspace_open(&setup.workspace, arena, diag, NULL));
    setup.driver.linker_words = linker_words(arena, &setup.command);
    if (setup_read_line(&setup))
        replace_inputs(&setup);
}
