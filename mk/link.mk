libhotcold_a_SOURCES += src/cli/cmd_link.c
