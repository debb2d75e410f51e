libhotcold_a_SOURCES += src/cli/cmd_convert.c
