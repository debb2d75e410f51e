AM_CPPFLAGS = -include config.h -I$(srcdir)/src
AM_CFLAGS = $(HOTCOLD_CFLAGS)
ARFLAGS = cr

bin_PROGRAMS = hotcold
hotcold_SOURCES = src/cli/main.c
hotcold_LDADD = libhotcold.a

# Everything but main, so that the unit tests and fuzzers can link it too.
noinst_LIBRARIES = libhotcold.a
libhotcold_a_SOURCES =

libhotcold_a_SOURCES += \
	src/base/arena.c \
	src/base/arena.h \
	src/base/arith.h \
	src/base/bounds.h \
	src/base/buckets.c \
	src/base/buckets.h \
	src/base/buffer.c \
	src/base/buffer.h \
	src/base/cleanup.c \
	src/base/cleanup.h \
	src/base/cursor.h \
	src/base/demangle.c \
	src/base/demangle.h \
	src/base/diag.c \
	src/base/diag.h \
	src/base/escape.c \
	src/base/escape.h \
	src/base/file.c \
	src/base/file.h \
	src/base/guid.c \
	src/base/guid.h \
	src/base/inflate.c \
	src/base/inflate.h \
	src/base/map.c \
	src/base/map.h \
	src/base/outfile.c \
	src/base/outfile.h \
	src/base/parallel.c \
	src/base/parallel.h \
	src/base/process.c \
	src/base/process.h \
	src/base/response.c \
	src/base/response.h \
	src/base/slice.h \
	src/base/status.h \
	src/base/stopwatch.c \
	src/base/stopwatch.h \
	src/base/table.c \
	src/base/table.h \
	src/base/text.c \
	src/base/text.h \
	src/base/vec.h

libhotcold_a_SOURCES += \
	src/input/archive.c \
	src/input/archive.h \
	src/input/copies.c \
	src/input/copies.h \
	src/input/elf_view.c \
	src/input/elf_view.h \
	src/input/inlining.h \
	src/input/inputs.c \
	src/input/inputs.h \
	src/input/names.c \
	src/input/names.h \
	src/input/object.c \
	src/input/object.h \
	src/input/program.c \
	src/input/program.h \
	src/input/references.c \
	src/input/references.h \
	src/input/relocations.c \
	src/input/relocations.h \
	src/input/section_name.c \
	src/input/section_name.h \
	src/input/symbols.c \
	src/input/symbols.h \
	src/input/undo_record.c \
	src/input/undo_record.h

libhotcold_a_SOURCES += \
	src/profile/binary_format.h \
	src/profile/binary_parts.c \
	src/profile/binary_parts.h \
	src/profile/builder.c \
	src/profile/builder.h \
	src/profile/context.c \
	src/profile/context.h \
	src/profile/counts.c \
	src/profile/counts.h \
	src/profile/profile.c \
	src/profile/profile.h \
	src/profile/read_binary.c \
	src/profile/read_binary.h \
	src/profile/read_text.c \
	src/profile/read_text.h \
	src/profile/site_sums.c \
	src/profile/site_sums.h \
	src/profile/summary.c \
	src/profile/summary.h

libhotcold_a_SOURCES += \
	src/sampling/load.c \
	src/sampling/load.h

libhotcold_a_SOURCES += \
	src/resolve/calls.c \
	src/resolve/calls.h \
	src/resolve/credit.c \
	src/resolve/credit.h \
	src/resolve/exact.c \
	src/resolve/exact.h \
	src/resolve/locate.c \
	src/resolve/locate.h \
	src/resolve/match.c \
	src/resolve/match.h \
	src/resolve/suffix.c \
	src/resolve/suffix.h

libhotcold_a_SOURCES += \
	src/classify/classify.c \
	src/classify/classify.h \
	src/classify/rules.c \
	src/classify/rules.h \
	src/classify/threshold.c \
	src/classify/threshold.h

libhotcold_a_SOURCES += \
	src/order/chains.c \
	src/order/chains.h \
	src/order/episode_set.c \
	src/order/episode_set.h \
	src/order/episodes.c \
	src/order/episodes.h \
	src/order/estimate.c \
	src/order/estimate.h \
	src/order/graph.c \
	src/order/graph.h \
	src/order/ordering.c \
	src/order/ordering.h \
	src/order/partners.c \
	src/order/partners.h \
	src/order/plan.c \
	src/order/plan.h

libhotcold_a_SOURCES += \
	src/output/depfile.c \
	src/output/depfile.h \
	src/output/namesakes.c \
	src/output/namesakes.h \
	src/output/new_names.c \
	src/output/new_names.h \
	src/output/order_file.c \
	src/output/order_file.h \
	src/output/pieces.c \
	src/output/pieces.h \
	src/output/rename.c \
	src/output/rename.h \
	src/output/rewrite_archive.c \
	src/output/rewrite_archive.h \
	src/output/rewrite_object.c \
	src/output/rewrite_object.h \
	src/output/script.c \
	src/output/script.h \
	src/output/statements.c \
	src/output/statements.h

libhotcold_a_SOURCES += \
	src/report/classes.c \
	src/report/classes.h \
	src/report/explain.c \
	src/report/explain.h \
	src/report/findings.c \
	src/report/findings.h \
	src/report/json.c \
	src/report/json.h \
	src/report/name_list.c \
	src/report/name_list.h \
	src/report/notes.c \
	src/report/notes.h \
	src/report/show.c \
	src/report/show.h

libhotcold_a_SOURCES += \
	src/cli/analysis.c \
	src/cli/analysis.h \
	src/cli/cli.c \
	src/cli/cli.h \
	src/cli/cmd_classify.c \
	src/cli/cmd_explain.c \
	src/cli/cmd_order.c \
	src/cli/cmd_rename.c \
	src/cli/cmd_script.c \
	src/cli/cmd_show.c \
	src/cli/commands.h \
	src/cli/destination.c \
	src/cli/destination.h \
	src/cli/help.c \
	src/cli/help.h \
	src/cli/layout.c \
	src/cli/layout.h \
	src/cli/layout_file.c \
	src/cli/layout_file.h \
	src/cli/values.c \
	src/cli/values.h

dist_man_MANS = man/hotcold.1
nobase_dist_doc_DATA = \
	README.md \
	docs/architecture.md \
	docs/benchmarks.md \
	docs/classes.md \
	docs/firmware.md \
	docs/formats.md \
	docs/limits.md \
	docs/ordering.md \
	docs/outputs.md

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = completions/hotcold
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = completions/_hotcold

TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = bash
AM_TESTS_ENVIRONMENT = export BUILD_DIR='$(abs_builddir)';
TESTS =
EXTRA_DIST = LICENSE bench tests/harness.sh $(cases)
cases =
TESTS += $(cases)
cases += \
	tests/cases/docs-options.sh \
	tests/cases/duktape-profiles.sh \
	tests/cases/ordering-clusters.sh

tests_unit_run_SOURCES = tests/unit/main.c tests/unit/unit.h tests/unit/guid.c
tests_unit_run_LDADD = libhotcold.a $(CUNIT_LIBS)
if HAVE_CUNIT
check_PROGRAMS = tests/unit/run
TESTS += tests/unit/run
else
check-local:
	@echo "make check needs CUnit: install libcunit1-dev or CUnit-devel, and configure again" >&2; exit 1
endif

clean-local:
	rm -rf tests/cache

include mk/audit.mk
include mk/convert.mk
include mk/core.mk
include mk/link.mk
include mk/record.mk
include mk/safety.mk
