/* hotcold-cc: `hotcold link $HOTCOLD_OPTIONS -- $HOTCOLD_CC ARG...`, for tools whose linker must be a single word. */
#include <stdlib.h>

#include "base/file.h"
#include "base/process.h"
#include "base/response.h"
#include "link/command/command.h"
#include "tool/cli/dispatch.h"

static bool add_words(struct cli *cli, const char *variable, struct string_vec *words)
{
    const char *text = getenv(variable);
    return !text || response_split(cli->arena, cli->diag, RESPONSE_OURS, variable, str_of(text), words);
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
    if (words.len == 1 || is_cargos_own(cli->arena, cli->diag, &command))
        return process_run(cli->diag, &command, &(struct process_options){0});
    VEC_PUSH(cli->arena, words, "--");
    for (size_t i = 0; i < command.len; i++)
        VEC_PUSH(cli->arena, words, command.items[i]);
    return dispatch(cli, &words);
}

int main(int argc, char **argv)
{
    return run_process(run, argc, argv);
}
