/* DWARF's numbers, wherever libdwarf has put them. */
#ifndef HOTCOLD_ELF_DWARF_CONSTANTS_H
#define HOTCOLD_ELF_DWARF_CONSTANTS_H

#if defined(HAVE_LIBDWARF_2_LIBDWARF_H)
#include <libdwarf-2/dwarf.h>
#elif defined(HAVE_LIBDWARF_0_LIBDWARF_H)
#include <libdwarf-0/dwarf.h>
#elif defined(HAVE_LIBDWARF_LIBDWARF_H)
#include <libdwarf/dwarf.h>
#else
#include <dwarf.h>
#endif

#ifndef DW_EH_PE_indirect
#define DW_EH_PE_indirect 0x80
#endif

/* DW_CFA_advance_loc, DW_CFA_offset and DW_CFA_restore keep an operand in these bits. */
enum { CFA_OPERAND_MASK = 0x3f };

#endif
