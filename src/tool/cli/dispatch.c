#include "tool/cli/dispatch.h"

#include <malloc.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/parallel.h"
#include "tool/cli/commands.h"
#include "tool/cli/help.h"
#include "tool/cli/values.h"
#include "tool/optimise/events.h"
#include "tool/optimise/relink.h"

static const struct command *const commands[] = {
    &optimise_command, &link_command,   &record_command,   &compare_command, &audit_command, &order_command,
    &script_command,   &rename_command, &classify_command, &explain_command, &show_command,  &convert_command,
};

static const struct command *find_command(struct diag *diag, const char *word)
{
    const struct command *nearest = NULL;
    size_t best = 0;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(word, commands[i]->name) == 0 ||
            (commands[i]->other_name && strcmp(word, commands[i]->other_name) == 0))
            return commands[i];
        if (resemblance(str_of(word), commands[i]->name) > best) {
            best = resemblance(str_of(word), commands[i]->name);
            nearest = commands[i];
        }
    }
    if (word[0] == '-')
        diag_error(diag, "expected a command before '%s'; see 'hotcold --help'", word);
    else if (nearest)
        diag_error(diag, "there is no command '%s'; did you mean '%s'?", word, nearest->name);
    else
        diag_error(diag, "there is no command '%s'; see 'hotcold --help'", word);
    return NULL;
}

int dispatch(struct cli *cli, const struct string_vec *words)
{
    if (words->len == 0)
        return status_of(diag_error(cli->diag, "expected a command, such as 'link' or 'order'; see 'hotcold --help'"));
    const bool asks_help = strcmp(words->items[0], "--help") == 0 || strcmp(words->items[0], "-h") == 0 ||
                           strcmp(words->items[0], "help") == 0;
    if (asks_help && words->len == 1)
        return print_overview(cli->diag, commands, COUNT_OF(commands));
    if (strcmp(words->items[0], "--version") == 0 || strcmp(words->items[0], "-V") == 0)
        return print_version(cli->diag);
    const struct runtime own = {cli->arena, cli->diag, NULL, available_cores()};
    const struct string_vec rest = {words->items + 1, words->len - 1};
    if (strcmp(words->items[0], SEEN_LINK_WORD) == 0)
        return run_seen_link(&own, &rest);
    if (strcmp(words->items[0], RELINK_WORD) == 0)
        return run_relink(&own, &rest);

    cli->command = find_command(cli->diag, words->items[asks_help]);
    if (!cli->command)
        return STATUS_ERROR;
    for (size_t i = 1; i < words->len; i++)
        VEC_PUSH(cli->arena, cli->arguments, asks_help ? "--help" : words->items[i]);
    const int status = cli->command->run(cli);
    if (cli->wants_time_report && cli->stopwatch)
        stopwatch_report(cli->stopwatch, cli->diag);
    return status;
}

int run_process(int (*run)(struct cli *cli, int argc, char **argv), int argc, char **argv)
{
    cleanup_install();
#ifdef M_TRIM_THRESHOLD
    /* Each object has a short-lived arena. Giving that back to the kernel each time costs a page fault for every page.
     */
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
    mallopt(M_TOP_PAD, 8 << 20);
#endif
    struct diag diag = {0};
    struct cli cli = {.arena = arena_new(), .diag = &diag};
    diag.color = cli_color_on(&cli, STDERR_FILENO);
    const int status = run(&cli, argc, argv);
    arena_free(cli.arena);
    return status;
}
