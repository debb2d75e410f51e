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

#endif
