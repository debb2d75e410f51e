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

cases += \
	tests/cases/convert-fold.sh \
	tests/cases/convert-llvm.sh \
	tests/cases/convert-merge.sh \
	tests/cases/convert-names.sh \
	tests/cases/profile-damage.sh \
	tests/cases/profile-formats.sh \
	tests/cases/profile-jobs.sh \
	tests/cases/profile-samples.sh \
	tests/cases/profile-show.sh \
	tests/cases/profile-spellings.sh \
	tests/cases/profile-text.sh \
	tests/cases/profile-thresholds.sh

nobase_dist_doc_DATA += docs/convert.md
EXTRA_DIST += \
	bench/tools/scale-up.c \
	tests/profiles \
	tests/profiles.sh
