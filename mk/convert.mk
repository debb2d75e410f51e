libhotcold_a_SOURCES += \
	src/cli/cmd_convert.c \
	src/profile/binary_sections.c \
	src/profile/binary_sections.h \
	src/profile/outline.c \
	src/profile/outline.h \
	src/profile/write_binary.c \
	src/profile/write_binary.h \
	src/profile/write_text.c \
	src/profile/write_text.h
