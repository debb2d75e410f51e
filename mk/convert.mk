libhotcold_a_SOURCES += \
	src/cli/cmd_convert.c \
	src/convert/losses.c \
	src/convert/losses.h \
	src/convert/naming.c \
	src/convert/naming.h \
	src/convert/probe_desc.h \
	src/convert/reshape.c \
	src/convert/reshape.h \
	src/profile/binary_sections.c \
	src/profile/binary_sections.h \
	src/profile/bodies.c \
	src/profile/bodies.h \
	src/profile/checksums.c \
	src/profile/checksums.h \
	src/profile/name_table.c \
	src/profile/name_table.h \
	src/profile/outline.c \
	src/profile/outline.h \
	src/profile/source.h \
	src/profile/text_lines.c \
	src/profile/text_lines.h \
	src/profile/write_binary.c \
	src/profile/write_binary.h \
	src/profile/write_text.c \
	src/profile/write_text.h
