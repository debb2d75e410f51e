/* What a section does with the addresses of code that it holds. */
#ifndef HOTCOLD_REWRITE_CODE_ROLES_H
#define HOTCOLD_REWRITE_CODE_ROLES_H

#include "elf/write/edit.h"

enum role {
    ROLE_CODE,
    ROLE_DATA,     /* the compiler's, which may hold labels */
    ROLE_POINTERS, /* any other that is loaded: entries are understood, and nothing else */
    ROLE_TRACEPOINTS,
    ROLE_NOTES,         /* says something of whole functions, or nothing that a program acts on */
    ROLE_ENTRY_PATCHES, /* names the places at entries that a tracer may replace */
    ROLE_PATCHES,       /* describes the bytes at each place that it names */
    ROLE_DESCRIPTION,   /* is rewritten to follow the code */
    ROLE_OFFSETS,       /* may hold distances within the code, which no relocation shows */
};

enum role role_of(const struct edit_section *section);

#endif
