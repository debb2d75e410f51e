/* What a linker's command line comes to: the files that it will read, and the options that bear on placement. */
#ifndef HOTCOLD_LINK_COMMAND_LINE_H
#define HOTCOLD_LINK_COMMAND_LINE_H

#include "link/command/driver.h"
#include "link/command/ld_script.h"

enum file_kind {
    FILE_CODE, /* an object or an archive */
    FILE_SCRIPT,
    FILE_SHARED_LIBRARY,
    FILE_OTHER, /* something that the linker will refuse, or will not read after all */
};

struct link_file {
    const char *path;
    enum file_kind kind;
    uint32_t target; /* its class and machine, or 0 */
    struct str text; /* of a script */
    struct ld_script script;
    bool is_users; /* the command names it, or a library search or a script does: the driver did not add its path */
    bool is_whole; /* under --whole-archive */
    bool is_irreplaceable; /* mentioned in some way that no copy can stand in for */
};

enum mention_kind {
    MENTION_PATH,    /* on the command line */
    MENTION_LIBRARY, /* found by -l */
    MENTION_IN_SCRIPT,
    MENTION_NONE, /* the linker comes by it in some other way */
};

struct mention {
    enum mention_kind kind;
    uint32_t file;
    const char *spelling; /* for MENTION_PATH */
    uint32_t script;      /* for MENTION_IN_SCRIPT: the file, and the place in it */
    const struct script_item *item;
};

/* An input statement of one of the scripts. */
struct line_statement {
    uint32_t script;
    const struct script_statement *statement;
};

struct link_line {
    VEC(struct link_file) files; /* each path once, in link order */
    VEC(struct mention) mentions;
    VEC(struct line_statement) statements; /* in the order in which the linker reads them */
    struct string_vec definitions;         /* the values of --defsym */
    struct string_vec wrapped;             /* and of --wrap */
    const char *output;
    const char *entry; /* or NULL */
    const char *map_file;
    const char *dependency_file;
    const char *symbol_order_file;
    const char *other_order;   /* an option by which the user orders sections */
    const char *unique_option; /* --unique, as it was spelled */
    const char *plugin;
    uint32_t main_script; /* the file that replaces the linker's default script, or NO_INDEX */
    bool makes_program;   /* or a library */
    bool makes_library;
    bool has_section_rules; /* in any script */
    bool has_shared_library;
    bool has_missing_library;
    bool has_lto_cache;
    bool uses_fat_lto;
    bool keeps_prefixes;
    bool folds_code;
    bool strips_debug;
    bool collects_garbage;
    bool exports_symbols; /* more than those that its shared libraries ask for */
    bool fixes_text_address;
    bool places_sections;  /* by --section-start */
    bool hides_symbols;    /* the output is stripped, or is not ELF */
    bool has_load_address; /* in any script */
    bool remaps_inputs;
    bool excludes_libraries;
    bool is_in_doubt; /* only the linker can tell which files it will read */
};

struct chosen_files;

/* What the linker has said when it was asked. A zeroed one is before that. */
struct linker_answers {
    struct str default_script; /* gives GNU ld's built-in search paths */
    const struct chosen_files *chosen;
};

bool line_read(struct link_line *line, const struct user_command *command, const struct driver_answer *driver,
               struct workspace *workspace, const struct linker_answers *answers);

/* The objects and archives whose code is ours to place. */
struct string_vec line_code_paths(struct arena *arena, const struct link_line *line);

#endif
