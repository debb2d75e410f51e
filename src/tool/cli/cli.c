#include "tool/cli/cli.h"

#include <unistd.h>

#include "base/parallel.h"
#include "base/response.h"
#include "tool/cli/help.h"
#include "tool/cli/values.h"

enum color_choice { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

void cli_flag(struct cli *cli, const char *short_name, const char *name, bool *target, const char *help)
{
    struct option option = {short_name, name, NULL, help, OPTION_FLAG};
    option.target.flag = target;
    VEC_PUSH(cli->arena, cli->options, option);
}

void cli_text(struct cli *cli, const char *short_name, const char *name, const char *value_name, const char **target,
              const char *help)
{
    VEC_PUSH(cli->arena, cli->options,
             (struct option){short_name, name, value_name, help, OPTION_TEXT, {.text = target}});
}

void cli_list(struct cli *cli, const char *short_name, const char *name, const char *value_name,
              struct string_vec *target, const char *help)
{
    VEC_PUSH(cli->arena, cli->options,
             (struct option){short_name, name, value_name, help, OPTION_LIST, {.list = target}});
}

void cli_choice(struct cli *cli, const char *name, const char *choices, unsigned *target, const char *help)
{
    struct option option = {NULL, name, choices, help, OPTION_CHOICE};
    option.target.choice = target;
    VEC_PUSH(cli->arena, cli->options, option);
}

void cli_number(struct cli *cli, enum option_kind kind, const char *name, struct optional *target, const char *help)
{
    const char *value_name = kind == OPTION_SIZE      ? "SIZE"
                             : kind == OPTION_PERCENT ? "PERCENT"
                             : kind == OPTION_RATIO   ? "RATIO"
                                                      : "N";
    VEC_PUSH(cli->arena, cli->options, (struct option){NULL, name, value_name, help, kind, {.number = target}});
}

bool cli_usage_error(const struct cli *cli, const char *format, ...)
{
    struct buffer message = buffer_in(cli->arena);
    va_list args;
    va_start(args, format);
    buffer_vprintf(&message, format, args);
    va_end(args);
    diag_error(cli->diag, "%s", buffer_text(&message));
    diag_note(cli->diag, "usage: hotcold %s %s; see 'hotcold %s --help'", cli->command->name, cli->command->synopsis,
              cli->command->name);
    return false;
}

bool cli_color_on(const struct cli *cli, int fd)
{
    if (cli->color_choice != COLOR_AUTO)
        return cli->color_choice == COLOR_ALWAYS;
    const char *no_color = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(fd) && !(no_color && *no_color) && terminal && strcmp(terminal, "dumb") != 0;
}

static bool parse_choice(const char *choices, const char *value, unsigned *choice)
{
    for (unsigned index = 0;; index++) {
        const size_t len = strcspn(choices, "|");
        if (str_is((struct str){choices, len}, value)) {
            *choice = index;
            return true;
        }
        if (!choices[len])
            return false;
        choices += len + 1;
    }
}

/* Returns NULL, or what the value should have looked like. */
static const char *store_value(const struct cli *cli, const struct option *option, const char *value)
{
    uint64_t number = 0;
    const char *expected = NULL;
    switch (option->kind) {
    case OPTION_FLAG:
        return "no value";
    case OPTION_TEXT:
        *option->target.text = value;
        return *value ? NULL : "a value";
    case OPTION_LIST:
        VEC_PUSH(cli->arena, *option->target.list, value);
        return *value ? NULL : "a value";
    case OPTION_CHOICE:
        return parse_choice(option->value_name, value, option->target.choice)
                   ? NULL
                   : arena_printf(cli->arena, "one of %s", option->value_name);
    case OPTION_NUMBER:
        expected = parse_decimal(str_of(value), &number) ? NULL : "a whole number";
        break;
    case OPTION_SIZE:
        expected = parse_size(value, &number) ? NULL : "a size such as 4096, 64K or 2M";
        break;
    case OPTION_PERCENT:
        expected = parse_percent(value, &number) ? NULL : "a percentage from 0 to 100, such as 99.9";
        break;
    case OPTION_RATIO:
        expected = parse_ratio(value, &number) ? NULL : "a number such as 1.25";
        break;
    }
    *option->target.number = (struct optional){number, true};
    return expected;
}

/* Finds the option that `word` starts with. `value` gets what is attached to it, if anything. */
static const struct option *find_option(const struct cli *cli, const char *word, const char **value)
{
    const bool is_long = word[1] == '-';
    const struct str name = {word + 1 + is_long, strcspn(word + 1 + is_long, "=")};
    const struct option *nearest = NULL;
    size_t best = 0;
    for (size_t i = 0; i < cli->options.len; i++) {
        const struct option *option = &cli->options.items[i];
        if (is_long && str_is(name, option->name)) {
            *value = name.text[name.len] ? name.text + name.len + 1 : NULL;
            return option;
        }
        if (resemblance(name, option->name) > best) {
            best = resemblance(name, option->name);
            nearest = option;
        }
    }
    /* "-profile" is a slip for --profile, not -p with the value "rofile". */
    for (size_t i = 0; i < cli->options.len && !is_long && !(nearest && str_is(name, nearest->name)); i++) {
        const struct option *option = &cli->options.items[i];
        if (!option->short_name || !str_starts_with(str_of(name.text), option->short_name))
            continue;
        const char *rest = name.text + strlen(option->short_name);
        *value = *rest ? rest : NULL;
        if (!*value || option->kind != OPTION_FLAG)
            return option;
    }
    cli_usage_error(cli, "%s has no option '%s'%s", cli->command->name, word,
                    nearest ? arena_printf(cli->arena, "; did you mean --%s?", nearest->name) : "");
    return NULL;
}

/* Handles the option at `*next`, and moves past it and its value. */
static bool parse_option(const struct cli *cli, size_t *next)
{
    const char *word = cli->arguments.items[(*next)++];
    const char *value = NULL;
    const struct option *option = find_option(cli, word, &value);
    if (!option)
        return false;
    if (!value && option->kind == OPTION_FLAG) {
        *option->target.flag = true;
        return true;
    }
    if (!value && strcmp(option->name, "color") == 0)
        value = "always"; /* as with ls and grep */
    if (!value && (*next == cli->arguments.len || strcmp(cli->arguments.items[*next], "--") == 0))
        return cli_usage_error(cli, "%s needs a value: %s", word, option->value_name);
    if (!value)
        value = cli->arguments.items[(*next)++];
    const char *expected = store_value(cli, option, value);
    cli->diag->color = cli_color_on(cli, STDERR_FILENO);
    /* A choice's help says where to turn for what is not on offer. */
    return !expected ||
           cli_usage_error(cli, "--%s takes %s, not '%s'%s", option->name, expected, value,
                           option->kind == OPTION_CHOICE ? arena_printf(cli->arena, " (%s)", option->help) : "");
}

/* Expands response files, up to where another program's command line starts. */
static bool expand_arguments(struct cli *cli)
{
    struct string_vec expanded = {0};
    bool is_verbatim = false;
    for (size_t i = 0; i < cli->arguments.len; i++) {
        const char *word = cli->arguments.items[i];
        is_verbatim |= (cli->command->takes_command || cli->command->keeps_last_words) && strcmp(word, "--") == 0;
        if (is_verbatim)
            VEC_PUSH(cli->arena, expanded, word);
        else if (!response_expand(cli->arena, cli->diag, RESPONSE_OURS, word, &expanded, &cli->files_read))
            return false;
    }
    cli->arguments = expanded;
    return true;
}

static bool parse_arguments(struct cli *cli)
{
    bool options_ended = false;
    for (size_t next = 0; next < cli->arguments.len;) {
        const char *word = cli->arguments.items[next];
        if (!options_ended && strcmp(word, "--") == 0) {
            options_ended = true;
            next++;
        } else if (options_ended || word[0] != '-' || !word[1]) {
            VEC_PUSH(cli->arena, cli->operands, word);
            options_ended |= cli->command->takes_command;
            next++;
        } else if (!parse_option(cli, &next)) {
            return false;
        }
    }
    return true;
}

bool cli_parse(struct cli *cli)
{
    struct optional *jobs = ARENA_NEW(cli->arena, struct optional);
    bool *wants_help = ARENA_NEW(cli->arena, bool);
    bool *wants_version = ARENA_NEW(cli->arena, bool);
    cli_flag(cli, "q", "quiet", &cli->diag->quiet, "print no summary, only warnings and errors");
    cli_number(cli, OPTION_NUMBER, "jobs", jobs, "use at most N threads (default: all cores)");
    cli->options.items[cli->options.len - 1].short_name = "j";
    cli_choice(cli, "color", "auto|always|never", &cli->color_choice, "when to use colour");
    cli_flag(cli, NULL, "time-report", &cli->wants_time_report, "print each stage's time");
    cli_flag(cli, "h", "help", wants_help, "print this help");
    cli_flag(cli, NULL, "version", wants_version, "print the version");

    cli->status = STATUS_ERROR;
    if (!expand_arguments(cli) || !parse_arguments(cli))
        return false;
    if (*wants_help || *wants_version) {
        cli->status = *wants_help ? print_command_help(cli) : print_version(cli->diag);
        return false;
    }
    if (jobs->is_set && jobs->value == 0)
        return cli_usage_error(cli, "--jobs takes a number from 1 up, not 0");
    cli->jobs = affordable_jobs(value_or(*jobs, available_cores()));
    const char *terminal = getenv("TERM");
    cli->stopwatch = stopwatch_start(cli->arena, !cli->diag->quiet && isatty(STDERR_FILENO) &&
                                                     !(terminal && strcmp(terminal, "dumb") == 0));
    cli->runtime = (struct runtime){cli->arena, cli->diag, cli->stopwatch, cli->jobs};
    return true;
}
