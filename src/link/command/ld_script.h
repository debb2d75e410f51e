/* Reads just enough of a linker script: the files and symbols that it names, and where its input statements lie. */
#ifndef HOTCOLD_LINK_COMMAND_LD_SCRIPT_H
#define HOTCOLD_LINK_COMMAND_LD_SCRIPT_H

#include "base/slice.h"
#include "base/vec.h"

/* Where in a script some text stands. An included file goes on in the context of its INCLUDE. */
enum script_context { AT_TOP, IN_SECTIONS, IN_OUTPUT_SECTION, IN_DISCARD, IN_OTHER_BRACES };

enum script_item_kind { SCRIPT_INPUT, SCRIPT_INCLUDE, SCRIPT_SEARCH_PATH };

struct script_item {
    enum script_item_kind kind;
    enum script_context context;
    const char *name; /* without quotes; an input may be -lNAME */
    size_t start;     /* of its text, with any quotes */
    size_t end;
};

/* An input section statement, such as *(.text .text.*). */
struct script_statement {
    size_t start;
    size_t end;
    uint32_t output; /* numbers the output sections of the file */
    uint32_t run;    /* the same for statements with nothing else between them */
    const char *files;
    struct string_vec excluded; /* file patterns */
    struct string_vec sections; /* patterns */
    bool is_fixed;              /* it keeps or sorts what it takes, or chooses by flags */
};

struct script_symbol {
    const char *name;
    uint32_t output; /* or NO_INDEX */
};

struct ld_script {
    VEC(struct script_item) items; /* these three are in order */
    VEC(struct script_statement) statements;
    VEC(struct script_symbol) symbols;
    struct string_vec file_patterns; /* of every statement and EXCLUDE_FILE, unless they are "*" */
    const char *entry;
    size_t raw_format_start; /* of OUTPUT_FORMAT(binary) or the like */
    size_t raw_format_end;   /* 0 if there is none */
    bool has_sections;
    bool has_insert;
    bool has_load_address; /* AT, so something may have to be copied */
};

/* Never fails: what is not understood is the linker's to judge. */
struct ld_script ld_script_scan(struct arena *arena, struct str text, enum script_context context);

/* Whether one of the statement's section patterns matches the name. */
bool statement_matches(const struct script_statement *statement, const char *section);

#endif
