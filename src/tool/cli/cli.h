/* One run of one command. A command declares its options, calls cli_parse, and returns the exit status. */
#ifndef HOTCOLD_TOOL_CLI_CLI_H
#define HOTCOLD_TOOL_CLI_CLI_H

#include "base/arith.h"
#include "base/diag.h"
#include "base/runtime.h"
#include "base/status.h"
#include "base/stopwatch.h"
#include "base/vec.h"

struct cli;

struct command {
    const char *name;
    const char *other_name; /* or NULL */
    const char *synopsis;   /* what follows "hotcold NAME" */
    const char *purpose;
    int (*run)(struct cli *cli);
    bool keeps_last_words; /* those after --, which are another program's */
    bool takes_command;    /* the operands are another program's command line, and are left exactly as they are */
};

enum option_kind {
    OPTION_FLAG,
    OPTION_TEXT,
    OPTION_LIST,
    OPTION_CHOICE,
    OPTION_NUMBER,
    OPTION_SIZE,
    OPTION_PERCENT,
    OPTION_RATIO
};

struct option {
    const char *short_name; /* "p" for -p, or NULL */
    const char *name;       /* "profile" for --profile */
    const char *value_name; /* "FILE"; for a choice, the choices: "bfd|lld" */
    const char *help;
    enum option_kind kind;
    union {
        bool *flag;
        const char **text;
        struct string_vec *list;
        unsigned *choice;        /* the index among the choices */
        struct optional *number; /* a size is in bytes; a percentage and a ratio are in millionths of the whole */
    } target;
};

struct cli {
    struct arena *arena;
    struct diag *diag;
    const struct command *command;
    struct string_vec arguments;
    VEC(struct option) options;

    /* Set by cli_parse. */
    struct string_vec operands;
    struct string_vec files_read; /* for the dependency file; commands add to it */
    size_t jobs;
    struct stopwatch *stopwatch;
    struct runtime runtime; /* the arena, diag, stopwatch and jobs, for stages that know no command line */
    bool wants_time_report;
    unsigned color_choice;
    int status; /* what to return if cli_parse failed */
};

void cli_flag(struct cli *cli, const char *short_name, const char *name, bool *target, const char *help);
void cli_text(struct cli *cli, const char *short_name, const char *name, const char *value_name, const char **target,
              const char *help);
/* May be given many times. */
void cli_list(struct cli *cli, const char *short_name, const char *name, const char *value_name,
              struct string_vec *target, const char *help);
void cli_choice(struct cli *cli, const char *name, const char *choices, unsigned *target, const char *help);
/* `kind` is OPTION_NUMBER, OPTION_SIZE, OPTION_PERCENT or OPTION_RATIO. */
void cli_number(struct cli *cli, enum option_kind kind, const char *name, struct optional *target, const char *help);

/* Adds the options that every command has, and parses. False after --help or an error. */
bool cli_parse(struct cli *cli);

/* Reports wrong usage, with the command's synopsis. Returns false. */
bool cli_usage_error(const struct cli *cli, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Whether to use colour on this descriptor, by --color, NO_COLOR and what it is connected to. */
bool cli_color_on(const struct cli *cli, int fd);

static inline int status_of(bool succeeded)
{
    return succeeded ? STATUS_OK : STATUS_ERROR;
}

#endif
