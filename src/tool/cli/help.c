#include "tool/cli/help.h"

#include "base/outfile.h"
#include "base/table.h"

static int print(struct diag *diag, struct str text)
{
    return status_of(write_output(diag, NULL, bytes_of_str(text)));
}

int print_overview(struct diag *diag, const struct command *const *commands, size_t count)
{
    struct arena *arena = arena_new();
    struct buffer out = buffer_in(arena);
    buffer_put(
        &out,
        "Usage: hotcold COMMAND [OPTION...] [FILE...]\n\nPlace a program's functions and blocks by how often they "
        "run, after compilation.\n\nCommands:\n");
    for (size_t i = 0; i < count; i++)
        buffer_printf(&out, "  hotcold %s %s\n      %s\n", commands[i]->name, commands[i]->synopsis,
                      commands[i]->purpose);
    buffer_put(&out, "\nAn INPUT is an object or an archive. @FILE reads more arguments from FILE.\n"
                     "'hotcold COMMAND --help' lists a command's options; 'hotcold --version' gives the version.\n"
                     "Exit status: 0 done, 1 a requested check failed, 2 wrong usage, bad input or an I/O error.\n");
    const int status = print(diag, buffer_str(&out));
    arena_free(arena);
    return status;
}

int print_command_help(const struct cli *cli)
{
    struct buffer out = buffer_in(cli->arena);
    buffer_printf(&out, "Usage: hotcold %s %s\n\n%s\n\nOptions:\n", cli->command->name, cli->command->synopsis,
                  cli->command->purpose);
    struct table table = table_new(cli->arena, "ll");
    for (size_t i = 0; i < cli->options.len; i++) {
        const struct option *option = &cli->options.items[i];
        const char *start = option->short_name ? arena_printf(cli->arena, "-%s,", option->short_name) : "   ";
        table_cell(&table, "%s --%s%s%s", start, option->name, option->value_name ? "=" : "",
                   option->value_name ? option->value_name : "");
        table_cell(&table, "%s", option->help);
    }
    table_render(&table, &out, "  ");
    return print(cli->diag, buffer_str(&out));
}

int print_version(struct diag *diag)
{
    return print(diag, str_of("hotcold " PACKAGE_VERSION "\n"));
}
