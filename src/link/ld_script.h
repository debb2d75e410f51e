/* Reads just enough of a linker script: the files that it names, and where it takes in code. */
#ifndef HOTCOLD_LINK_LD_SCRIPT_H
#define HOTCOLD_LINK_LD_SCRIPT_H

#include "base/slice.h"
#include "base/vec.h"

enum script_item_kind { SCRIPT_INPUT, SCRIPT_INCLUDE, SCRIPT_SEARCH_PATH };

struct script_item {
    enum script_item_kind kind;
    const char *name; /* without quotes; an input may be -lNAME */
    size_t start;     /* of its text, with any quotes */
    size_t end;
};

struct ld_script {
    VEC(struct script_item) items; /* in order */
    bool has_sections;
    bool has_insert;
    bool has_code_rule;
    /* Where that rule starts, or an earlier one in its output section that takes .text.hot and its kin. */
    size_t code_rule_start;
    /* A rule for .text.hot in an earlier output section, as for fast memory. */
    bool has_hot_rule;
    size_t hot_rule_start;
};

/* Never fails: what is not understood is the linker's to judge. */
struct ld_script ld_script_scan(struct arena *arena, struct str text);

#endif
