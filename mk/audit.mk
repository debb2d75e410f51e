libhotcold_a_SOURCES += \
	src/dwarf/debug_file.c \
	src/dwarf/debug_file.h \
	src/dwarf/debug_info.c \
	src/dwarf/debug_info.h \
	src/dwarf/declarations.c \
	src/dwarf/declarations.h \
	src/dwarf/lines.c \
	src/dwarf/lines.h \
	src/dwarf/program_debug.c \
	src/dwarf/program_debug.h \
	src/dwarf/ranges.c \
	src/dwarf/ranges.h \
	src/dwarf/relocate.c \
	src/dwarf/relocate.h \
	src/dwarf/scopes.c \
	src/dwarf/scopes.h \
	src/dwarf/sections.c \
	src/dwarf/sections.h \
	src/dwarf/session.c \
	src/dwarf/session.h \
	src/dwarf/units.c \
	src/dwarf/units.h \
	src/cli/cmd_audit.c
