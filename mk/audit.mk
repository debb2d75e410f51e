libhotcold_a_SOURCES += src/cli/cmd_audit.c
