/* The command that the user gave: perhaps launchers, then a compiler driver or a bare linker, then its arguments. */
#ifndef HOTCOLD_LINK_COMMAND_COMMAND_H
#define HOTCOLD_LINK_COMMAND_COMMAND_H

#include "base/diag.h"
#include "base/vec.h"

enum word_kind {
    WORD_DRIVER,      /* a program's name, or an option of the driver's, or its value */
    WORD_OPERAND,     /* a source, or a file for the linker */
    WORD_LINKER,      /* reaches the linker as it is */
    WORD_LINKER_LIST, /* -Wl,A,B or --for-linker=A */
};

struct word {
    const char *text;
    enum word_kind kind;
};

struct user_command {
    struct string_vec verbatim; /* as given; empty if that can no longer be run */
    VEC(struct word) words;     /* with response files expanded */
    size_t first_from_file;     /* the words before this one were not in a response file */
    bool is_bare_linker;
    bool may_link; /* false if its options alone show that it makes no program */
};

bool command_read(struct user_command *command, struct arena *arena, struct diag *diag, const struct string_vec *given);

/* If `given` starts with env, and that changes directory: returns the folder, and appends all the other words. */
const char *take_launchers_folder(struct arena *arena, const struct string_vec *given, struct string_vec *rest);

/* Blanks separate the `names`, which may end in '*'. */
bool command_has_option(const struct user_command *command, const char *names);

/* What its last -o names, or NULL. The driver knows better, if it can be asked. */
const char *command_output(const struct user_command *command);

/* Appends the linker's words in a WORD_LINKER_LIST. */
void split_linker_list(struct arena *arena, const char *list, struct string_vec *words);

/* Appends what makes this command give `word` to its linker. */
void put_linker_word(struct arena *arena, const struct user_command *command, struct string_vec *argv,
                     const char *word);

/* cargo gives its linker the build scripts and procedural macros too, which no profile of the program describes. */
bool is_cargos_own(struct arena *arena, const struct diag *diag, const struct string_vec *given);

/* Whether the words come near what the system lets one command have. */
bool is_too_long(const struct string_vec *argv);

#endif
