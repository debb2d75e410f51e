/* hotcold-cc: `hotcold link $HOTCOLD_OPTIONS -- $HOTCOLD_CC ARG...`, for tools whose linker must be a single word. */
#include <stdlib.h>

#include "base/file.h"
#include "base/process.h"
#include "base/response.h"
#include "tool/cli/dispatch.h"

static bool add_words(struct cli *cli, const char *variable, struct string_vec *words)
{
    const char *text = getenv(variable);
    return !text || response_split(cli->arena, cli->diag, RESPONSE_OURS, variable, str_of(text), words);
}

/* cargo gives its linker the build scripts and procedural macros too, which no profile of the program describes. */
static bool is_cargos_own(struct cli *cli, int argc, char **argv)
{
    struct diag unheard = diag_holding(cli->diag, cli->arena);
    struct string_vec words = {0};
    for (int i = 1; i < argc; i++)
        response_expand(cli->arena, &unheard, RESPONSE_GNU, argv[i], &words, NULL);
    bool is_shared = false;
    bool has_macros = false;
    for (size_t i = 0; i < words.len; i++) {
        const struct str name = str_of(path_basename(words.items[i]));
        if (i > 0 && strcmp(words.items[i - 1], "-o") == 0 && str_starts_with(name, "build_script_"))
            return true;
        is_shared |= str_is(name, "-shared");
        has_macros |= str_starts_with(name, "libproc_macro-") && str_ends_with(name, ".rlib");
    }
    return is_shared && has_macros;
}

static int run(struct cli *cli, int argc, char **argv)
{
    struct string_vec command = {0};
    struct string_vec words = {0};
    VEC_PUSH(cli->arena, words, "link");
    if (!add_words(cli, "HOTCOLD_CC", &command) || !add_words(cli, "HOTCOLD_OPTIONS", &words))
        return STATUS_ERROR;
    if (command.len == 0)
        VEC_PUSH(cli->arena, command, "cc");
    if (strcmp(path_basename(command.items[0]), "hotcold-cc") == 0)
        return status_of(diag_error(cli->diag, "HOTCOLD_CC names hotcold-cc itself; set it to the real compiler"));
    for (int i = 1; i < argc; i++)
        VEC_PUSH(cli->arena, command, argv[i]);
    if (is_cargos_own(cli, argc, argv))
        return process_run(cli->diag, &command, &(struct process_options){0});
    if (words.len == 1)
        return status_of(diag_error(
            cli->diag,
            "HOTCOLD_OPTIONS is empty; set it to options of 'hotcold link', such as '-p /path/to/app.prof'"));
    VEC_PUSH(cli->arena, words, "--");
    for (size_t i = 0; i < command.len; i++)
        VEC_PUSH(cli->arena, words, command.items[i]);
    return dispatch(cli, &words);
}

int main(int argc, char **argv)
{
    return run_process(run, argc, argv);
}
