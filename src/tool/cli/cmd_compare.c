#include <unistd.h>

#include "tool/cli/commands.h"
#include "tool/cli/destination.h"
#include "tool/compare/compare.h"

enum compare_format { FORMAT_TABLE, FORMAT_JSON };

static int run(struct cli *cli)
{
    enum { MOST_RUNS = 1000000 };
    struct compare_request request = {0};
    struct destination destination = {0};
    struct optional runs = {0};
    struct optional seconds = {0};
    unsigned format = FORMAT_TABLE;
    cli_number(cli, OPTION_NUMBER, "runs", &runs, "run each program N times, rather than until the answer is clear");
    cli_number(cli, OPTION_NUMBER, "max-time", &seconds, "give up on a clear answer after N seconds (default 120)");
    cli_flag(cli, NULL, "cold", &request.is_cold, "evict the programs from the page cache before each run");
    cli_choice(cli, "format", "table|json", &format, "a table for people, or JSON for programs");
    cli_text(cli, "o", "output", "FILE", &destination.path, "write to FILE rather than standard output");
    if (!cli_parse(cli))
        return cli->status;
    if (cli->operands.len < SIDE_COUNT)
        return status_of(cli_usage_error(cli, "give two programs, and then their arguments after --"));
    if (runs.is_set && (runs.value < MIN_ROUNDS || runs.value > MOST_RUNS))
        return status_of(cli_usage_error(cli, "--runs takes a number from %d to %d", MIN_ROUNDS, MOST_RUNS));
    for (size_t i = 0; i < SIDE_COUNT; i++)
        VEC_PUSH(cli->arena, cli->files_read, request.programs[i] = cli->operands.items[i]);
    request.arguments = (struct string_vec){cli->operands.items + SIDE_COUNT, cli->operands.len - SIDE_COUNT};
    request.rounds = (size_t)runs.value;
    request.seconds = value_or(seconds, DEFAULT_COMPARE_SECONDS);
    request.shows_progress = !cli->diag->quiet && isatty(STDERR_FILENO);
    struct comparison_result result;
    if (!compare_programs(&result, cli->arena, cli->diag, &request))
        return STATUS_ERROR;
    struct buffer out = buffer_in(cli->arena);
    (format == FORMAT_JSON ? put_comparison_json : put_comparison_table)(&out, &result);
    return status_of(deliver(cli, &destination, NULL, buffer_bytes(&out)));
}

const struct command compare_command = {
    .name = "compare",
    .synopsis = "[--runs=N] [--cold] [--format=table|json] BEFORE AFTER [-- ARG...]",
    .purpose = "Run two programs in turn, and say whether the second is faster.",
    .run = run,
    .keeps_last_words = true,
};
