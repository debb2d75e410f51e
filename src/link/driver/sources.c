#include "link/driver/sources.h"

#include "base/file.h"
#include "base/process.h"
#include "base/status.h"

struct pairing {
    struct index_vec sources; /* the command's words */
    struct string_vec objects;
};

static bool is_source(const struct driver_answer *driver, struct word word)
{
    for (size_t i = 0; i < driver->compile_jobs.len && word.kind == WORD_OPERAND; i++) {
        const struct driver_job *job = &driver->compile_jobs.items[i];
        if (job_has_word(job, word.text))
            return true;
    }
    return false;
}

static bool is_compiled(const struct driver_answer *driver, const char *path)
{
    for (size_t i = 0; i < driver->compile_jobs.len; i++) {
        const char *output = job_output(&driver->compile_jobs.items[i]);
        if (output && strcmp(output, path) == 0)
            return true;
    }
    return false;
}

/* Drivers keep their inputs in order, so the Nth source makes the Nth of the objects. */
static struct pairing pair_up(const struct link_setup *setup)
{
    struct arena *arena = setup->workspace.arena;
    struct pairing pairing = {0};
    for (uint32_t i = 0; i < setup->command.words.len; i++)
        if (is_source(&setup->driver, setup->command.words.items[i]))
            VEC_PUSH(arena, pairing.sources, i);
    for (size_t i = 0; i < setup->driver.linker_words.len; i++)
        if (is_compiled(&setup->driver, setup->driver.linker_words.items[i]))
            VEC_PUSH(arena, pairing.objects, setup->driver.linker_words.items[i]);
    return pairing;
}

bool can_compile_sources(const struct link_setup *setup)
{
    const struct pairing pairing = pair_up(setup);
    return pairing.sources.len == pairing.objects.len;
}

/* The jobs are run without the command's launchers, but what `env` sets, such as CPATH, may be meant for them. */
static struct string_vec launcher_settings(struct arena *arena, const struct user_command *command)
{
    struct string_vec settings = {0};
    for (size_t i = 1; i < command->words.len && command->words.items[i].kind == WORD_OPERAND; i++) {
        const char *word = command->words.items[i].text;
        if (strchr(word, '=') && (settings.len || strcmp(path_basename(command->words.items[i - 1].text), "env") == 0))
            VEC_PUSH(arena, settings, word);
        else if (settings.len)
            break;
    }
    return settings;
}

static int run_jobs(const struct link_setup *setup)
{
    for (size_t i = 0; i < setup->driver.compile_jobs.len; i++) {
        const struct driver_job *job = &setup->driver.compile_jobs.items[i];
        struct string_vec environment = launcher_settings(setup->workspace.arena, &setup->command);
        if (job->gcc_options)
            VEC_PUSH(setup->workspace.arena, environment, job->gcc_options);
        const int status =
            process_run(setup->workspace.diag, &job->argv, &(struct process_options){.environment = &environment});
        if (status != 0)
            return status;
    }
    return STATUS_OK;
}

static void replace_sources(struct link_setup *setup, const struct pairing *pairing)
{
    struct arena *arena = setup->workspace.arena;
    const struct user_command old = setup->command;
    struct user_command *command = &setup->command;
    *command = (struct user_command){.first_from_file = old.first_from_file, .may_link = true};
    for (size_t i = 0, next = 0; i < old.words.len; i++) {
        if (next == pairing->sources.len || next == pairing->objects.len || pairing->sources.items[next] != i) {
            VEC_PUSH(arena, command->words, old.words.items[i]);
            continue;
        }
        if (i < old.first_from_file && old.first_from_file != SIZE_MAX)
            command->first_from_file++;
        /* As an operand, an earlier -x would have it compiled again. */
        VEC_PUSH(arena, command->words, (struct word){"-Xlinker", WORD_DRIVER});
        VEC_PUSH(arena, command->words, (struct word){pairing->objects.items[next++], WORD_LINKER});
    }
    if (setup->driver.is_clang)
        VEC_PUSH(arena, command->words, (struct word){"-Qunused-arguments", WORD_DRIVER});
    setup->driver.compile_jobs.len = 0;
}

int compile_sources(struct link_setup *setup, bool wants_function_sections)
{
    struct user_command *command = &setup->command;
    if (wants_function_sections && !command_has_option(command, "-fno-function-sections"))
        VEC_PUSH(setup->workspace.arena, command->words, (struct word){"-ffunction-sections", WORD_DRIVER});
    if (!ask_driver(&setup->driver, command, &setup->workspace) || !can_compile_sources(setup)) {
        diag_error(setup->workspace.diag, "%s: does not take -ffunction-sections; compile the sources separately",
                   command->words.items[0].text);
        return STATUS_ERROR;
    }
    const int status = run_jobs(setup);
    if (status != STATUS_OK)
        return status;
    const struct pairing pairing = pair_up(setup);
    replace_sources(setup, &pairing);
    return setup_read_line(setup) ? STATUS_OK : STATUS_ERROR;
}
