libhotcold_a_SOURCES += \
	src/cli/cmd_record.c \
	src/sampling/afdo.c \
	src/sampling/afdo.h \
	src/sampling/binding.c \
	src/sampling/binding.h \
	src/sampling/branches.c \
	src/sampling/branches.h \
	src/sampling/callgrind.c \
	src/sampling/callgrind.h \
	src/sampling/callgrind_graph.c \
	src/sampling/callgrind_graph.h \
	src/sampling/contexts.c \
	src/sampling/contexts.h \
	src/sampling/count_text.c \
	src/sampling/count_text.h \
	src/sampling/folded.c \
	src/sampling/folded.h \
	src/sampling/foreign.c \
	src/sampling/foreign.h \
	src/sampling/image.c \
	src/sampling/image.h \
	src/sampling/instruction.c \
	src/sampling/instruction.h \
	src/sampling/list.c \
	src/sampling/list.h \
	src/sampling/list_layout.c \
	src/sampling/list_layout.h \
	src/sampling/perf_data.c \
	src/sampling/perf_data.h \
	src/sampling/perf_line.c \
	src/sampling/perf_line.h \
	src/sampling/perf_text.c \
	src/sampling/perf_text.h \
	src/sampling/points.c \
	src/sampling/points.h \
	src/sampling/rows.c \
	src/sampling/rows.h \
	src/sampling/sampler.h \
	src/sampling/sampler_callgrind.c \
	src/sampling/sampler_perf.c \
	src/sampling/scan.h \
	src/sampling/stacks.c \
	src/sampling/stacks.h \
	src/sampling/symbolise.c \
	src/sampling/symbolise.h \
	src/sampling/tally.c \
	src/sampling/tally.h \
	src/sampling/trace.c \
	src/sampling/trace.h \
	src/sampling/valgrind_log.c \
	src/sampling/valgrind_log.h

cases += \
	tests/cases/import-afdo.sh \
	tests/cases/import-branches.sh \
	tests/cases/import-callgrind.sh \
	tests/cases/import-demangled.sh \
	tests/cases/import-lists.sh \
	tests/cases/import-perf.sh \
	tests/cases/import-text-forms.sh \
	tests/cases/record-callgrind.sh \
	tests/cases/record-choice.sh \
	tests/cases/record-duktape.sh \
	tests/cases/record-guide.sh \
	tests/cases/record-perf.sh

nobase_dist_doc_DATA += docs/guide.md docs/profiles.md
EXTRA_DIST += tests/recording.sh
