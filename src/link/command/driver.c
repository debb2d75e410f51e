#include "link/command/driver.h"

#include "base/file.h"
#include "base/process.h"
#include "base/response.h"
#include "base/str_map.h"

/*
 * gcc hides the inputs from -### if it is given a response file, so they have to be spelled out. To keep that short,
 * one word stands for each run of objects and libraries.
 */
#define RUN_PREFIX "hotcold-inputs-"

static bool is_linker_input(struct word word)
{
    static const char *const endings[] = {".o", ".a", ".so", ".obj", ".lo", ".rlib"};
    for (size_t i = 0; i < COUNT_OF(endings) && word.kind == WORD_OPERAND; i++)
        if (str_ends_with(str_of(word.text), endings[i]))
            return true;
    return false;
}

static struct string_vec words_to_ask_with(struct arena *arena, const struct user_command *command, bool abbreviates)
{
    struct string_vec argv = {0};
    const struct word *words = command->words.items;
    for (size_t i = 0; i < command->words.len; i++) {
        if (abbreviates && is_linker_input(words[i])) {
            if (!is_linker_input(words[i - 1]))
                put_linker_word(arena, command, &argv, arena_printf(arena, RUN_PREFIX "%zu", i));
        } else if (words[i].kind != WORD_DRIVER || strcmp(words[i].text, "-pipe") != 0) {
            VEC_PUSH(arena, argv, words[i].text);
        }
    }
    return argv;
}

static bool add_linker_word(struct driver_answer *driver, const struct user_command *command,
                            const struct workspace *workspace, const char *word)
{
    uint64_t start = 0;
    if (!str_starts_with(str_of(word), RUN_PREFIX) || !parse_decimal(str_of(word + strlen(RUN_PREFIX)), &start)) {
        struct diag quiet = diag_holding(workspace->diag, workspace->arena);
        return response_expand(workspace->arena, &quiet, RESPONSE_GNU, word, &driver->linker_words, NULL);
    }
    for (; start < command->words.len && is_linker_input(command->words.items[start]); start++)
        VEC_PUSH(workspace->arena, driver->linker_words, command->words.items[start].text);
    return true;
}

/* Whatever the driver leaves behind lands in the workspace. Returns its status. */
static int run_quietly(const struct workspace *workspace, const struct string_vec *argv, struct buffer *output,
                       struct buffer *errors)
{
    struct diag quiet = diag_holding(workspace->diag, workspace->arena);
    const struct process_options options = {
        .output = output, .errors = errors, .no_input = true, .environment = workspace_untranslated(workspace, "")};
    return process_run(&quiet, argv, &options);
}

/* Linkers go by any name, so it is the other jobs that are recognised. */
static bool is_link_job(const struct driver_job *job)
{
    if (job_has_word(job, "-cc1") || job_has_word(job, "-cc1as") || job_has_word(job, "-dumpbase"))
        return false;
    const struct str program = str_of(path_basename(job->argv.items[0]));
    return !str_is(program, "as") && !str_ends_with(program, "-as") && !str_ends_with(program, "objcopy");
}

bool ask_driver(struct driver_answer *driver, const struct user_command *command, const struct workspace *workspace)
{
    struct arena *arena = workspace->arena;
    *driver = (struct driver_answer){.links = command->is_bare_linker};
    if (command->is_bare_linker) {
        for (size_t i = 0; i < command->words.len; i++)
            if (command->words.items[i].kind == WORD_LINKER)
                VEC_PUSH(arena, driver->linker_words, command->words.items[i].text);
        return true;
    }

    struct string_vec argv = words_to_ask_with(arena, command, false);
    if (is_too_long(&argv))
        argv = words_to_ask_with(arena, command, true);
    VEC_PUSH(arena, argv, "-###");
    struct buffer answer = buffer_in(arena);
    if (run_quietly(workspace, &argv, &answer, &answer) != 0 || !strstr(buffer_text(&answer), "Target: "))
        return false;
    driver->is_clang = strstr(buffer_text(&answer), "InstalledDir: ") != NULL;
    driver->compile_jobs = jobs_parse(arena, buffer_str(&answer));
    driver->links = driver->compile_jobs.len && is_link_job(&driver->compile_jobs.items[driver->compile_jobs.len - 1]);
    if (!driver->links)
        return true;
    const struct driver_job *link = &driver->compile_jobs.items[--driver->compile_jobs.len];
    driver->linker_program = link->argv.items[0];
    for (size_t i = 1; i < link->argv.len; i++)
        if (!add_linker_word(driver, command, workspace, link->argv.items[i]))
            return false;
    return true;
}

/* The command without its inputs, and without what it passes to the linker. */
static struct string_vec driver_words(struct arena *arena, const struct user_command *command,
                                      const struct driver_answer *driver, bool *has_launcher)
{
    struct str_map inputs = str_map_in(arena);
    for (size_t i = 0; i < driver->linker_words.len; i++)
        str_map_set(&inputs, str_of(driver->linker_words.items[i]), 0);
    for (size_t i = 0; i < driver->compile_jobs.len; i++)
        for (size_t k = 1; k < driver->compile_jobs.items[i].argv.len; k++)
            str_map_set(&inputs, str_of(driver->compile_jobs.items[i].argv.items[k]), 0);

    /* An operand that no job mentions is a launcher's: the driver's name, for one. */
    struct string_vec argv = {0};
    for (size_t i = 0; i < command->words.len; i++) {
        const struct word word = command->words.items[i];
        const bool is_for_linker = strcmp(word.text, "-Xlinker") == 0 || strcmp(word.text, "--for-linker") == 0;
        const bool is_launchers = word.kind == WORD_OPERAND && !str_map_has(&inputs, str_of(word.text));
        *has_launcher |= is_launchers;
        if ((word.kind == WORD_DRIVER && !is_for_linker) || is_launchers)
            VEC_PUSH(arena, argv, word.text);
    }
    return argv;
}

struct str ask_linker(const struct user_command *command, const struct driver_answer *driver,
                      const struct workspace *workspace, const char *flag)
{
    struct arena *arena = workspace->arena;
    bool has_launcher = false;
    struct string_vec argv = driver_words(arena, command, driver, &has_launcher);
    /* clang is slow to start, and runs just the program that it names, unless a launcher such as mold's steps in. */
    if (strcmp(flag, "--version") == 0 && driver->is_clang && !has_launcher &&
        strstr(path_basename(command->words.items[0].text), "clang")) {
        argv.len = 0;
        VEC_PUSH(arena, argv, driver->linker_program);
        VEC_PUSH(arena, argv, flag);
    } else {
        /* Without the inputs, some options go unused, and -Werror would make that fatal. */
        if (driver->is_clang)
            VEC_PUSH(arena, argv, "-Qunused-arguments");
        put_linker_word(arena, command, &argv, flag);
        /* gfortran will not link without an input. */
        const char *empty =
            command->is_bare_linker ? NULL : workspace_write(workspace, "empty.a", bytes_of_str(str_of("!<arch>\n")));
        if (empty && !command_has_option(command, "-x*"))
            VEC_PUSH(arena, argv, empty);
        VEC_PUSH(arena, argv, "-o");
        VEC_PUSH(arena, argv, workspace_path(workspace, "unused"));
    }
    struct buffer output = buffer_in(arena);
    struct buffer errors = buffer_in(arena);
    run_quietly(workspace, &argv, &output, &errors);
    return str_of(buffer_text(&output));
}
