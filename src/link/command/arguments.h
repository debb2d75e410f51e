/* The words of a linker's own command line, as GNU ld, gold, lld and mold read them. */
#ifndef HOTCOLD_LINK_COMMAND_ARGUMENTS_H
#define HOTCOLD_LINK_COMMAND_ARGUMENTS_H

#include <stdbool.h>

enum argument_role {
    ARG_OTHER,
    ARG_INPUT,
    ARG_LIBRARY,
    ARG_SEARCH_PATH,
    ARG_SYSROOT,
    ARG_FORMAT,
    ARG_STATIC,
    ARG_DYNAMIC,
    ARG_WHOLE_ARCHIVE,
    ARG_NO_WHOLE_ARCHIVE,
    ARG_PUSH_STATE,
    ARG_POP_STATE,
    ARG_OUTPUT,
    ARG_MAP,
    ARG_DEPENDENCY_FILE,
    ARG_SCRIPT,
    ARG_DEFAULT_SCRIPT,
    ARG_TEXT_ADDRESS,
    ARG_SECTION_START,
    ARG_KEYWORD,
    ARG_PLUGIN,
    ARG_PLUGIN_OPTION,
    ARG_FAT_LTO,
    ARG_FOLDING,
    ARG_STRIP_DEBUG,
    ARG_STRIP_ALL,
    ARG_OUTPUT_FORMAT,
    ARG_ENTRY,
    ARG_REMAP, /* has the linker read other files than those that are named */
    ARG_GARBAGE_COLLECTION,
    ARG_EXPORT,
    ARG_SHARED,
    ARG_EXCLUDE_LIBRARIES,
    ARG_DEFINITION,
    ARG_WRAP,
    ARG_UNIQUE,
    ARG_SYMBOL_ORDER,
    ARG_OTHER_ORDER,
    ARG_NO_PROGRAM, /* -r, --version and the like */
};

struct argument {
    enum argument_role role;
    const char *option; /* the word that names it, for messages */
    const char *value;  /* the end of the word that was just read, or NULL */
};

/* Zeroed to begin with. */
struct argument_reader {
    struct argument pending;
    bool wants_value;
};

/* An option whose value is the next word is returned with that word; until then, ARG_OTHER is. */
struct argument read_argument(struct argument_reader *reader, const char *word);

#endif
