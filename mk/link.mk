libhotcold_a_SOURCES += \
	src/cli/cmd_link.c \
	src/link/arguments.c \
	src/link/arguments.h \
	src/link/command.c \
	src/link/command.h \
	src/link/driver.c \
	src/link/driver.h \
	src/link/edits.c \
	src/link/edits.h \
	src/link/jobs.c \
	src/link/jobs.h \
	src/link/ld_script.c \
	src/link/ld_script.h \
	src/link/line.c \
	src/link/line.h \
	src/link/lto.c \
	src/link/lto.h \
	src/link/lto_code.c \
	src/link/lto_code.h \
	src/link/markers.c \
	src/link/markers.h \
	src/link/method.c \
	src/link/method.h \
	src/link/run.c \
	src/link/run.h \
	src/link/search.c \
	src/link/search.h \
	src/link/setup.c \
	src/link/setup.h \
	src/link/shared_names.c \
	src/link/shared_names.h \
	src/link/sources.c \
	src/link/sources.h \
	src/link/stand_ins.c \
	src/link/stand_ins.h \
	src/link/verify.c \
	src/link/verify.h \
	src/link/workspace.c \
	src/link/workspace.h

nobase_dist_doc_DATA += docs/link.md
EXTRA_DIST += tests/link.sh examples/README.md examples/make/Makefile \
	examples/automake/configure.ac examples/automake/Makefile.am examples/cmake/CMakeLists.txt \
	examples/meson/meson.build examples/huge-pages/Makefile examples/huge-pages/huge_pages.c

cases += \
	tests/cases/example-automake.sh \
	tests/cases/example-cmake.sh \
	tests/cases/example-huge-pages.sh \
	tests/cases/example-make.sh \
	tests/cases/example-meson.sh \
	tests/cases/link-align.sh \
	tests/cases/link-cross.sh \
	tests/cases/link-failures.sh \
	tests/cases/link-forms.sh \
	tests/cases/link-kinds.sh \
	tests/cases/link-linkers.sh \
	tests/cases/link-lto.sh \
	tests/cases/link-namesakes.sh \
	tests/cases/link-pass-through.sh \
	tests/cases/link-reports.sh \
	tests/cases/link-sources.sh \
	tests/cases/link-user-layout.sh
