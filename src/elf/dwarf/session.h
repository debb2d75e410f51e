/* One thread's handle on libdwarf, which hides the differences between its 20210528 interface and later ones. */
#ifndef HOTCOLD_ELF_DWARF_SESSION_H
#define HOTCOLD_ELF_DWARF_SESSION_H

#if defined(HAVE_LIBDWARF_2_LIBDWARF_H)
#include <libdwarf-2/libdwarf.h>
#elif defined(HAVE_LIBDWARF_0_LIBDWARF_H)
#include <libdwarf-0/libdwarf.h>
#elif defined(HAVE_LIBDWARF_LIBDWARF_H)
#include <libdwarf/libdwarf.h>
#else
#include <libdwarf.h>
#endif

#include "elf/dwarf/forms.h"
#include "elf/dwarf/sections.h"

struct unit_header {
    Dwarf_Off start; /* these three are offsets in .debug_info */
    Dwarf_Off first_entry;
    Dwarf_Unsigned end;
    Dwarf_Off abbreviations;
    struct dwarf_format format;
};

struct session {
    struct arena *arena;
    const struct debug_sections *sections;
    Dwarf_Debug debug;
    Dwarf_Error error;
    const char *problem; /* the first thing that went wrong, or NULL */
    size_t failures;
    Dwarf_Die unit; /* the current one */
    struct unit_header header;
    struct session *skeleton; /* for a .dwo file: the session at the other half of its unit */
};

/* Check `problem` afterwards. A session that failed to open has no units. */
struct session *session_open(struct arena *arena, const struct debug_sections *sections);
void session_close(struct session *session);
bool session_next_unit(struct session *session);

/* Whether a libdwarf call that was given &session->error found what it was asked for. */
bool succeeded(struct session *session, int result);
void session_fail(struct session *session, const char *problem);

/* NULL if there is none. The caller frees it. */
Dwarf_Die die_at(struct session *session, Dwarf_Off offset);

/* These give 0 or NULL if the entry lacks the attribute. */
const char *die_text(struct session *session, Dwarf_Die die, Dwarf_Half name);
Dwarf_Off die_reference(struct session *session, Dwarf_Die die, Dwarf_Half name);
uint32_t die_number(struct session *session, Dwarf_Die die, Dwarf_Half name);
bool die_has(struct session *session, Dwarf_Die die, Dwarf_Half name);

#endif
