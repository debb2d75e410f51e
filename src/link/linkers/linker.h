/*
 * What `link` knows of a linker is one `struct linker`, in a file of that linker's name. Nothing here reads or
 * writes a file: a linker is told the facts of a link and answers with a method, which `link` then carries out.
 */
#ifndef HOTCOLD_LINK_LINKERS_LINKER_H
#define HOTCOLD_LINK_LINKERS_LINKER_H

#include "layout/functions/layout_text.h"
#include "layout/functions/plan.h"

struct linker_version {
    unsigned major;
    unsigned minor;
    unsigned patch;
};

/* What the user's command asks for that bears on the choice of a method. */
struct link_facts {
    struct linker_version version;
    const char *script;        /* the path of the script that replaces the default one, or NULL */
    const char *unique_option; /* --unique, as it was spelled, or NULL */
    bool script_has_code_rule; /* such as *(.text .text.*) */
    bool script_has_hot_rule;  /* apart from that */
    bool script_is_replaceable;
    bool has_symbol_order; /* a file of the user's own */
    bool keeps_prefixes;   /* -z keep-text-section-prefix */
    bool has_lto;
    bool may_copy; /* no script or order file of the user's depends on the inputs' names and paths */
};

enum mechanism {
    BY_INSERT_SCRIPT, /* lists the sections, and INSERTs them into the default script */
    BY_RANKED_SCRIPT, /* likewise, but only sorts ranked names */
    BY_USERS_SCRIPT,  /* statements are added to a copy of it */
    BY_ORDER_FILE,
    BY_NAMES_ALONE,
};

/* How to make a linker follow a plan. */
struct method {
    enum mechanism mechanism;
    const char *const *new_names; /* by section, for renamed copies of the inputs; NULL if none are needed */
    struct string_vec flags;      /* for the linker itself, without -Wl */
    struct buffer data_order;     /* an order file to go with a script, or empty */
};

struct order_options {
    bool marks_hot_code;       /* list the two markers of elf/write/markers.h around it */
    struct str first_symbols;  /* the user's own order file, to come before the plan */
    const char *first_section; /* that the image starts with, or NULL */
    const char *first_symbol;  /* in that, or NULL */
};

struct order_format {
    struct layout_text (*write)(struct arena *arena, const struct plan *plan, const struct order_options *options);
    const char *option;      /* that the file's path follows */
    const char *description; /* "a symbol order" */
    const char *reader;      /* the releases that read it, for messages */
    const char *flags;       /* that the driver needs besides, or NULL */
    bool lists_symbols;      /* rather than sections, so it can be written from a linked file */
};

struct linker {
    const char *name;        /* in messages */
    const char *programs;    /* its usual file names, between blanks; '*' at either end stands for any text */
    const char *banner;      /* starts the line that --version prints */
    bool has_vendor_prefix;  /* a distribution may put its own name before the banner */
    const char *select_flag; /* makes a driver use it */
    bool is_default;         /* drivers use it unless told otherwise */

    /* For users who run the link themselves. The flags are as a driver takes them; NULL means none. */
    const struct order_format *order_format; /* NULL if it reads no order file */
    bool reads_insert_scripts;
    size_t quick_script_limit; /* it is slow with a script of more statements; 0 if it never is */
    const char *grouped_flags; /* after `rename` */
    const char *ranked_flags;  /* after `rename --ranked`, besides the script if it reads one */

    /* For `hotcold link`. */
    const char *forgiving_flag;   /* makes it write its output despite errors */
    const char *resolving_flag;   /* makes it stop once it has resolved the symbols; or NULL */
    const char *relro_name;       /* gathers the constants that the loader relocates; NULL if only its order file can */
    bool uses_labels;             /* as in struct plan */
    bool has_own_search_paths;    /* that the driver does not know of; --verbose prints them */
    bool reads_needed_libraries;  /* those of the shared libraries, and exports what they use */
    bool drops_empty_sections;    /* so markers need padding */
    bool follows_link_order;      /* it collects an exception table with its code only if SHF_LINK_ORDER ties them */
    bool keeps_exception_tables;  /* and all the code that they name, even with --gc-sections */
    bool strips_symbols_too;      /* when asked to strip debug information, in some versions */
    bool has_builtin_lto;         /* and ignores -plugin */
    bool plugin_compiles_fat_lto; /* LLVM's plugin prefers a fat object's bitcode without being asked */
    bool needs_lto_objects;       /* the second link must be given what the first one compiled */
    bool puts_lto_in_place;       /* where the first LTO input was, and not after all other inputs */
    const char *lto_objects_option; /* makes LLVM's LTO save its objects under the path that follows */
    const char *lto_no_cache_flag;  /* needed if an object that passes through the cache is not saved; or NULL */

    /* Says why, and returns false, if the user's options leave no way to apply a layout. May be NULL. */
    bool (*check)(struct diag *diag, const struct link_facts *facts);
    struct method (*choose_method)(struct arena *arena, const struct plan *plan, const struct link_facts *facts);
};

extern const struct linker bfd_linker, gold_linker, lld_linker, mold_linker;

enum { LINKER_COUNT = 4 };
extern const struct linker *const all_linkers[LINKER_COUNT];

/* From the answer to --version. NULL if it is none of ours. */
const struct linker *identify_linker(struct str answer, struct linker_version *version);

/* For the linkers' own files. */

/* The statements that a linker gets through quickly if it tries every one on every section. */
enum { FEW_STATEMENTS = 500 };

#define KEEP_PREFIXES "keep-text-section-prefix"

static inline bool can_edit_script(const struct link_facts *facts)
{
    return facts->script_has_code_rule && facts->script_is_replaceable;
}

/* LTO's objects are made anew in each link, so their sections keep their names. */
static inline bool may_rank_all(const struct link_facts *facts)
{
    return facts->may_copy && !facts->has_lto;
}

#endif
