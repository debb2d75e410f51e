AM_CPPFLAGS = -include config.h -I$(srcdir)/src
AM_CFLAGS = $(HOTCOLD_CFLAGS)
ARFLAGS = cr

bin_PROGRAMS = hotcold hotcold-cc
hotcold_SOURCES = src/cli/main.c
hotcold_LDADD = libhotcold.a
hotcold_cc_SOURCES = src/cli/cc.c
hotcold_cc_LDADD = libhotcold.a

# Everything but main, so that the unit tests and fuzzers can link it too. The stages are in the order of their data.
noinst_LIBRARIES = libhotcold.a
libhotcold_a_SOURCES = \
	src/base/arena.c src/base/arena.h src/base/arith.h src/base/bounds.h src/base/buckets.c src/base/buckets.h \
	src/base/buffer.c src/base/buffer.h src/base/cleanup.c src/base/cleanup.h src/base/cursor.h \
	src/base/demangle.c src/base/demangle.h src/base/diag.c src/base/diag.h src/base/escape.c src/base/escape.h \
	src/base/file.c src/base/file.h src/base/guid.c src/base/guid.h src/base/guid_lanes.c src/base/guid_lanes.h \
	src/base/heap.h src/base/inflate.c src/base/inflate.h src/base/map.c src/base/map.h src/base/outfile.c \
	src/base/outfile.h src/base/parallel.c src/base/parallel.h src/base/process.c src/base/process.h \
	src/base/response.c src/base/response.h src/base/slice.h src/base/status.h src/base/stopwatch.c \
	src/base/stopwatch.h src/base/str_map.c src/base/str_map.h src/base/table.c src/base/table.h src/base/text.c \
	src/base/text.h src/base/union_find.h src/base/vec.h
libhotcold_a_SOURCES += \
	src/input/archive.c src/input/archive.h src/input/constants.c src/input/constants.h src/input/copies.c \
	src/input/copies.h src/input/debug_file.c src/input/debug_file.h src/input/elf_view.c src/input/elf_view.h \
	src/input/exposure.h \
	src/input/inputs.c src/input/inputs.h src/input/linked_file.c src/input/linked_file.h src/input/names.c \
	src/input/names.h src/input/object.c src/input/object.h src/input/producer.c src/input/producer.h \
	src/input/program.c src/input/program.h \
	src/input/references.c src/input/references.h src/input/relocations.c src/input/relocations.h \
	src/input/section_name.c src/input/section_name.h src/input/symbols.c src/input/symbols.h src/input/ties.c \
	src/input/ties.h src/input/undo_record.c src/input/undo_record.h
libhotcold_a_SOURCES += \
	src/machine/branch.c src/machine/branch.h src/machine/ending.c src/machine/ending.h src/machine/machine.h \
	src/machine/reach.c src/machine/reach.h src/machine/shape.h src/machine/x86_64.c src/machine/x86_64_decode.c \
	src/machine/x86_64_decode.h src/machine/x86_64_probes.c \
	src/machine/x86_64_probes.h
libhotcold_a_SOURCES += \
	src/dwarf/constants.h src/dwarf/debug_info.c src/dwarf/debug_info.h src/dwarf/declarations.c \
	src/dwarf/declarations.h src/dwarf/files.c src/dwarf/files.h src/dwarf/line_table.c src/dwarf/line_table.h \
	src/dwarf/location.h src/dwarf/program_debug.c src/dwarf/program_debug.h src/dwarf/ranges.c src/dwarf/ranges.h \
	src/dwarf/rows.c src/dwarf/rows.h src/dwarf/scopes.c src/dwarf/scopes.h src/dwarf/sections.c \
	src/dwarf/sections.h src/dwarf/session.c src/dwarf/session.h src/dwarf/skim.c src/dwarf/skim.h \
	src/dwarf/units.c src/dwarf/units.h
libhotcold_a_SOURCES += \
	src/profile/binary_format.h src/profile/binary_parts.c src/profile/binary_parts.h src/profile/block_counts.c \
	src/profile/block_counts.h src/profile/block_format.c src/profile/block_format.h src/profile/block_profile.c \
	src/profile/block_profile.h src/profile/bodies.c src/profile/bodies.h src/profile/builder.c \
	src/profile/builder.h src/profile/checksums.c src/profile/checksums.h src/profile/context.c \
	src/profile/context.h src/profile/counts.c src/profile/counts.h src/profile/line_index.c \
	src/profile/line_index.h src/profile/node_table.c src/profile/node_table.h src/profile/origins.c \
	src/profile/origins.h src/profile/profile.c src/profile/profile.h src/profile/read_binary.c \
	src/profile/read_binary.h src/profile/read_text.c src/profile/read_text.h src/profile/site_sums.c \
	src/profile/site_sums.h src/profile/source.h src/profile/summary.c src/profile/summary.h \
	src/profile/text_lines.c src/profile/text_lines.h src/profile/write_binary.c src/profile/write_binary.h \
	src/profile/write_order.c src/profile/write_order.h src/profile/write_text.c src/profile/write_text.h
libhotcold_a_SOURCES += \
	src/import/afdo.c src/import/afdo.h src/import/callgrind.c src/import/callgrind.h src/import/callgrind_graph.c \
	src/import/callgrind_graph.h src/import/cells.c src/import/cells.h src/import/folded.c src/import/folded.h \
	src/import/list.c src/import/list.h src/import/pc_log.c src/import/pc_samples.c src/import/pc_samples.h \
	src/import/pc_table.c src/import/perf_data.c src/import/perf_data.h src/import/perf_line.c \
	src/import/perf_line.h src/import/perf_text.c src/import/perf_text.h src/import/reports.c src/import/reports.h \
	src/import/stacks.c src/import/stacks.h src/import/trace.c src/import/trace.h
libhotcold_a_SOURCES += \
	src/symbolise/blocks.c src/symbolise/blocks.h src/symbolise/branches.c src/symbolise/branches.h \
	src/symbolise/call_sites.c src/symbolise/call_sites.h src/symbolise/contexts.c src/symbolise/contexts.h \
	src/symbolise/modules.c src/symbolise/modules.h src/symbolise/points.c src/symbolise/points.h \
	src/symbolise/records.c src/symbolise/records.h src/symbolise/symbolise.c src/symbolise/symbolise.h
libhotcold_a_SOURCES += \
	src/counts/description.c src/counts/description.h src/counts/folder.c src/counts/folder.h src/counts/import.c \
	src/counts/import.h src/counts/solve.c src/counts/solve.h src/counts/targets.c src/counts/targets.h
libhotcold_a_SOURCES += \
	src/record/instrumented.c src/record/instrumented.h src/record/record.c src/record/record.h \
	src/record/sampler_callgrind.c src/record/sampler_perf.c src/record/valgrind_log.c src/record/valgrind_log.h
libhotcold_a_SOURCES += \
	src/resolve/calls.c src/resolve/calls.h src/resolve/credit.c src/resolve/credit.h src/resolve/kin.c \
	src/resolve/kin.h src/resolve/locate.c src/resolve/locate.h src/resolve/match.c src/resolve/match.h \
	src/resolve/ownership.c src/resolve/ownership.h src/resolve/startup.c src/resolve/startup.h \
	src/resolve/suffix.c src/resolve/suffix.h
libhotcold_a_SOURCES += \
	src/classify/classify.c src/classify/classify.h src/classify/rules.c src/classify/rules.h \
	src/classify/threshold.c src/classify/threshold.h
libhotcold_a_SOURCES += \
	src/order/boot.c src/order/boot.h src/order/budget.c src/order/budget.h src/order/chains.c src/order/chains.h \
	src/order/constraints.c src/order/constraints.h src/order/episodes.c src/order/episodes.h src/order/graph.c \
	src/order/graph.h src/order/knapsack.c src/order/knapsack.h src/order/ordering.c src/order/ordering.h \
	src/order/partners.c src/order/partners.h src/order/plan.c src/order/plan.h
libhotcold_a_SOURCES += \
	src/edit/edit.c src/edit/edit.h src/edit/write.c
libhotcold_a_SOURCES += \
	src/unwind/cfi.c src/unwind/cfi.h src/unwind/eh_frame.c src/unwind/eh_frame.h src/unwind/encoding.h \
	src/unwind/lsda.c src/unwind/lsda.h src/unwind/pieces.c src/unwind/pieces.h
libhotcold_a_SOURCES += \
	src/debug/address_ranges.c src/debug/code_map.c src/debug/code_map.h src/debug/debug.c src/debug/debug.h \
	src/debug/entries.h src/debug/frames.c src/debug/lines.c src/debug/lists.c src/debug/read_entries.c \
	src/debug/sections.c src/debug/sections.h src/debug/write_entries.c
libhotcold_a_SOURCES += \
	src/blocks/arrange.c src/blocks/arrange.h src/blocks/assemble.c src/blocks/assemble.h src/blocks/cfg.c \
	src/blocks/cfg.h src/blocks/circulation.c src/blocks/circulation.h src/blocks/emit.c src/blocks/emit_unwind.c \
	src/blocks/ext_tsp.c src/blocks/ext_tsp.h src/blocks/find_functions.c src/blocks/flow_graph.h \
	src/blocks/follow_references.c src/blocks/infer.c src/blocks/infer.h src/blocks/judge_functions.c \
	src/blocks/line_counts.c src/blocks/line_counts.h src/blocks/moves.h src/blocks/obstacle.c \
	src/blocks/obstacle.h src/blocks/outcome.h src/blocks/pointee.h src/blocks/rewrite.c src/blocks/rewrite.h \
	src/blocks/roles.c src/blocks/roles.h src/blocks/shuffle.c src/blocks/shuffle.h src/blocks/survey.c \
	src/blocks/survey.h src/blocks/tables.c src/blocks/tables.h src/blocks/trace.c src/blocks/uses.c \
	src/blocks/uses.h src/blocks/values.c src/blocks/values.h src/blocks/weigh.c src/blocks/weigh.h
libhotcold_a_SOURCES += \
	src/instrument/counters.c src/instrument/counters.h src/instrument/describe.c src/instrument/describe.h \
	src/instrument/flags.c src/instrument/flags.h src/instrument/runtime_object.c src/instrument/runtime_object.h
libhotcold_a_SOURCES += \
	src/checker/call_sites.c src/checker/checker.c src/checker/checker.h src/checker/claims.c \
	src/checker/comparison.h src/checker/data.c src/checker/exposure.c src/checker/frames.c src/checker/frames.h \
	src/checker/instructions.c src/checker/listing.c src/checker/listing.h src/checker/probes.c \
	src/checker/probes.h src/checker/rigid.c src/checker/rows.c src/checker/side.c src/checker/side.h \
	src/checker/structure.c src/checker/tables.c src/checker/trails.c src/checker/trails.h \
	src/checker/units.c src/checker/walk.c src/checker/x86_64.h
libhotcold_a_SOURCES += \
	src/pipeline/analysis.c src/pipeline/analysis.h src/pipeline/blocks.c src/pipeline/blocks.h \
	src/pipeline/layout.c src/pipeline/layout.h src/pipeline/runtime.h
libhotcold_a_SOURCES += \
	src/output/depfile.c src/output/depfile.h src/output/layout_note.c src/output/layout_note.h \
	src/output/layout_text.h src/output/markers.c src/output/markers.h src/output/namesakes.c \
	src/output/namesakes.h src/output/new_names.c src/output/new_names.h src/output/pieces.c src/output/pieces.h \
	src/output/rename.c src/output/rename.h src/output/rewrite_archive.c src/output/rewrite_archive.h \
	src/output/rewrite_object.c src/output/rewrite_object.h src/output/script.c src/output/script.h \
	src/output/statements.c src/output/statements.h
libhotcold_a_SOURCES += \
	src/report/block_notes.c src/report/block_notes.h src/report/budget_notes.c src/report/budget_notes.h \
	src/report/classes.c src/report/classes.h src/report/explain.c src/report/explain.h src/report/findings.c \
	src/report/findings.h src/report/json.c src/report/json.h src/report/name_list.c src/report/name_list.h \
	src/report/notes.c src/report/notes.h src/report/show.c src/report/show.h src/report/show_blocks.c \
	src/report/show_blocks.h
libhotcold_a_SOURCES += \
	src/audit/assets.h src/audit/audit.c src/audit/audit.h src/audit/binary.c src/audit/binary.h \
	src/audit/budgeted.c src/audit/budgeted.h src/audit/data.h src/audit/extents.c src/audit/extents.h \
	src/audit/figures.c src/audit/figures.h src/audit/html.c src/audit/html.h src/audit/json.c \
	src/audit/misplaced.c src/audit/misplaced.h src/audit/page_data.c src/audit/page_data.h src/audit/pages.c \
	src/audit/pages.h src/audit/shorten.c src/audit/shorten.h src/audit/terminal.c src/audit/terminal.h \
	src/audit/tsv.c src/audit/verdict.c src/audit/verdict.h
libhotcold_a_SOURCES += \
	src/convert/losses.c src/convert/losses.h src/convert/naming.c src/convert/naming.h src/convert/probe_desc.h \
	src/convert/reshape.c src/convert/reshape.h
libhotcold_a_SOURCES += \
	src/compare/compare.c src/compare/compare.h src/compare/copy.c src/compare/copy.h src/compare/measure.c \
	src/compare/measure.h src/compare/report.c src/compare/statistics.c src/compare/statistics.h
libhotcold_a_SOURCES += \
	src/linkers/advice.c src/linkers/advice.h src/linkers/bfd.c src/linkers/gold.c src/linkers/linker.c \
	src/linkers/linker.h src/linkers/lld.c src/linkers/mold.c
libhotcold_a_SOURCES += \
	src/link/arguments.c src/link/arguments.h src/link/blocks.c src/link/blocks.h src/link/command.c \
	src/link/command.h src/link/deliver.c src/link/deliver.h src/link/difference.c src/link/difference.h \
	src/link/driver.c src/link/driver.h src/link/edits.c src/link/edits.h src/link/image.c src/link/image.h \
	src/link/jobs.c src/link/jobs.h src/link/ld_script.c src/link/ld_script.h src/link/line.c src/link/line.h \
	src/link/link.c src/link/link.h src/link/load_order.c src/link/load_order.h src/link/lto.c src/link/lto.h \
	src/link/map_file.c src/link/map_file.h src/link/outside_uses.c src/link/outside_uses.h \
	src/link/prepare.c src/link/prepare.h src/link/rehearsal.c \
	src/link/rehearsal.h src/link/run.c src/link/run.h src/link/script_places.c src/link/script_places.h \
	src/link/search.c src/link/search.h src/link/setup.c src/link/setup.h src/link/sources.c src/link/sources.h \
	src/link/stand_ins.c src/link/stand_ins.h src/link/state.h src/link/summary.c src/link/summary.h \
	src/link/target.c src/link/target.h \
	src/link/verify.c src/link/verify.h src/link/workspace.c src/link/workspace.h src/link/zig.c src/link/zig.h
libhotcold_a_SOURCES += \
	src/load/detect.c src/load/detect.h src/load/load.c src/load/load.h
libhotcold_a_SOURCES += \
	src/cli/cli.c src/cli/cli.h src/cli/cmd_audit.c src/cli/cmd_classify.c src/cli/cmd_compare.c \
	src/cli/cmd_convert.c src/cli/cmd_explain.c src/cli/cmd_link.c src/cli/cmd_order.c src/cli/cmd_record.c \
	src/cli/cmd_rename.c src/cli/cmd_script.c src/cli/cmd_show.c src/cli/commands.h src/cli/destination.c \
	src/cli/destination.h src/cli/dispatch.c src/cli/dispatch.h src/cli/help.c src/cli/help.h src/cli/options.c \
	src/cli/options.h src/cli/steps.c src/cli/steps.h src/cli/values.c src/cli/values.h

# The audit's HTML page is compiled in. Its scripts are in the order in which it runs them.
page = $(srcdir)/src/audit/page
page_scripts = $(page)/common.js $(page)/data.js $(page)/heatmap.js $(page)/curve.js $(page)/table.js \
	$(page)/summary.js $(page)/main.js
nodist_libhotcold_a_SOURCES = src/audit/assets.c src/runtime/compiled.c
MOSTLYCLEANFILES = src/audit/assets.c src/runtime/compiled.c src/runtime/runtime.o

src/audit/assets.c: $(page)/embed $(page)/page.html $(page)/page.css $(page_scripts)
	$(AM_V_GEN)$(MKDIR_P) src/audit && { echo '#include "audit/assets.h"' && \
	$(SHELL) $(page)/embed page_html $(page)/page.html && \
	$(SHELL) $(page)/embed page_css $(page)/page.css && \
	$(SHELL) $(page)/embed page_js $(page_scripts); } >$@.tmp && mv $@.tmp $@

# The runtime of instrumented programs is compiled in too. It runs in them, so it takes none of hotcold's own flags.
RUNTIME_CFLAGS = -std=c11 -O2 -fPIC -ffreestanding -fno-stack-protector -fno-strict-aliasing -fcf-protection=full \
	-mgeneral-regs-only -fasynchronous-unwind-tables

src/runtime/compiled.c: $(srcdir)/src/runtime/runtime.c $(srcdir)/src/runtime/interface.h $(page)/embed
	$(AM_V_GEN)$(MKDIR_P) src/runtime && : >src/runtime/runtime.o && \
	{ test -z '$(RUNTIME_CC)' || $(RUNTIME_CC) $(RUNTIME_CFLAGS) -I$(srcdir)/src -c $< -o src/runtime/runtime.o; } && \
	{ echo '#include "instrument/runtime_object.h"' && $(SHELL) $(page)/embed compiled_runtime src/runtime/runtime.o && \
	echo 'const size_t compiled_runtime_size = sizeof compiled_runtime - 1;'; } >$@.tmp && mv $@.tmp $@

dist_man_MANS = man/hotcold.1
nobase_dist_doc_DATA = \
	LICENSE README.md docs/architecture.md docs/audit.md docs/audit.png docs/benchmarks.md docs/blocks.md \
	docs/classes.md docs/compare.md docs/convert.md docs/firmware.md docs/formats.md docs/glossary.md \
	docs/guide.md docs/instrument.md docs/limits.md docs/link.md docs/ordering.md docs/outputs.md docs/profiles.md \
	docs/startup.md
cmakedir = $(datadir)/cmake/hotcold
dist_cmake_DATA = cmake/hotcold-config.cmake
bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = completions/hotcold
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = completions/_hotcold

# Examples are listed by file, since people build them in place.
EXTRA_DIST = \
	$(cases) bench fixtures scripts src/audit/page src/runtime/interface.h src/runtime/runtime.c tests/audit.sh \
	tests/blocks.sh tests/boards tests/browser.sh tests/data tests/faults.c tests/fuzz tests/harness.sh \
	tests/layout.sh tests/link.sh tests/profiles tests/profiles.sh tests/programs tests/proof.sh tests/recording.sh \
	tests/renaming.sh tests/same_program.sh examples/README.md examples/automake/Makefile.am \
	examples/automake/configure.ac examples/cargo/Cargo.toml examples/cargo/build examples/cargo/build.rs \
	examples/cargo/src/main.rs examples/cmake/CMakeLists.txt examples/firmware/Makefile examples/firmware/board.ld \
	examples/firmware/meter.c examples/firmware/startup.c examples/huge-pages/Makefile \
	examples/huge-pages/huge_pages.c examples/make/Makefile examples/meson/meson.build examples/post-link/Makefile

cases = \
	tests/cases/audit-checks.sh tests/cases/audit-html.sh tests/cases/audit-linkers.sh tests/cases/audit-pages.sh \
	tests/cases/audit-report.sh tests/cases/audit-schema.sh tests/cases/blocks-checker.sh \
	tests/cases/blocks-copies.sh tests/cases/blocks-exceptions.sh tests/cases/blocks-flow.sh \
	tests/cases/blocks-large.sh tests/cases/blocks-profiles.sh tests/cases/blocks-random.sh \
	tests/cases/blocks-rust.sh tests/cases/blocks-traps.sh tests/cases/budget-choice.sh \
	tests/cases/budget-firmware.sh tests/cases/checks-staleness.sh tests/cases/classify-against-clang.sh \
	tests/cases/classify-explain.sh tests/cases/classify-formats.sh tests/cases/classify-matching.sh \
	tests/cases/classify-options.sh tests/cases/classify-prefixes.sh tests/cases/cli-depfile.sh \
	tests/cases/cli-usage.sh tests/cases/compare.sh tests/cases/convert-fold.sh tests/cases/convert-llvm.sh \
	tests/cases/convert-merge.sh tests/cases/convert-names.sh \
	tests/cases/debug-backtraces.sh tests/cases/debug-discarded.sh \
	tests/cases/debug-gdb.sh tests/cases/debug-objects.sh tests/cases/docs-options.sh tests/cases/docs-ordering.sh \
	tests/cases/docs-readme.sh tests/cases/duktape-profiles.sh tests/cases/dwarf-damage.sh \
	tests/cases/dwarf-debug-files.sh tests/cases/dwarf-forms.sh tests/cases/dwarf-many-units.sh \
	tests/cases/example-automake.sh tests/cases/example-cargo.sh tests/cases/example-cmake.sh \
	tests/cases/example-firmware.sh tests/cases/example-huge-pages.sh tests/cases/example-make.sh \
	tests/cases/example-meson.sh tests/cases/example-post-link.sh tests/cases/example-quickstart.sh \
	tests/cases/harness.sh tests/cases/import-afdo.sh tests/cases/import-branches.sh \
	tests/cases/import-callgrind.sh tests/cases/import-demangled.sh tests/cases/import-lists.sh \
	tests/cases/import-pc-samples.sh tests/cases/import-perf.sh tests/cases/import-reports.sh \
	tests/cases/import-text-forms.sh tests/cases/input-limits.sh tests/cases/input-lto.sh \
	tests/cases/input-many-files.sh tests/cases/input-odd-paths.sh tests/cases/input-text-forms.sh \
	tests/cases/input-wrong-files.sh tests/cases/install.sh tests/cases/instrument-checker.sh \
	tests/cases/instrument-counts.sh tests/cases/instrument-processes.sh tests/cases/link-align.sh \
	tests/cases/link-boards.sh tests/cases/link-cross.sh tests/cases/link-differential.sh \
	tests/cases/link-drivers.sh tests/cases/link-failures.sh tests/cases/link-forms.sh tests/cases/link-kinds.sh \
	tests/cases/link-interrupted.sh tests/cases/link-languages.sh tests/cases/link-large.sh tests/cases/link-libtool.sh \
	tests/cases/link-linkers.sh tests/cases/link-lto.sh tests/cases/link-namesakes.sh \
	tests/cases/link-new-tools.sh tests/cases/link-pass-through.sh tests/cases/link-reports.sh \
	tests/cases/link-same-program.sh tests/cases/link-sources.sh tests/cases/link-ties.sh \
	tests/cases/link-user-layout.sh tests/cases/ordering-clusters.sh tests/cases/ordering-siblings.sh \
	tests/cases/output-cross.sh tests/cases/output-cxx.sh tests/cases/output-names.sh \
	tests/cases/output-order-bfd.sh tests/cases/output-order.sh tests/cases/output-rename.sh \
	tests/cases/output-rust.sh tests/cases/output-script.sh tests/cases/output-shared-sections.sh \
	tests/cases/profile-damage.sh tests/cases/profile-formats.sh tests/cases/profile-jobs.sh \
	tests/cases/profile-samples.sh tests/cases/profile-show.sh tests/cases/profile-spellings.sh \
	tests/cases/profile-text.sh tests/cases/profile-thresholds.sh tests/cases/progress.sh \
	tests/cases/proof-alignment.sh tests/cases/proof-distances.sh tests/cases/proof-exemptions.sh \
	tests/cases/proof-flags.sh tests/cases/proof-labels.sh tests/cases/proof-random.sh tests/cases/proof-tables.sh \
	tests/cases/property-random-programs.sh tests/cases/record-callgrind.sh tests/cases/record-choice.sh \
	tests/cases/record-duktape.sh tests/cases/record-guide.sh tests/cases/record-perf.sh \
	tests/cases/rename-after-other-tools.sh tests/cases/rename-archives.sh tests/cases/rename-in-place.sh \
	tests/cases/rename-linkers.sh tests/cases/rename-many-sections.sh tests/cases/rename-output-dir.sh \
	tests/cases/rename-reversible.sh tests/cases/rename-rlib.sh tests/cases/rename-targets.sh \
	tests/cases/rename-thin-archives.sh tests/cases/rename-version-1.sh tests/cases/startup.sh \
	tests/cases/sweep-system-libraries.sh tests/cases/write-faults.sh
TESTS = $(cases)
TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = bash
AM_TESTS_ENVIRONMENT = export BUILD_DIR='$(abs_builddir)';

check_PROGRAMS = tests/blind_hotcold tests/tamper
tests_blind_hotcold_SOURCES = src/cli/main.c tests/blind_hotcold.c
tests_blind_hotcold_LDADD = libhotcold.a
tests_blind_hotcold_LDFLAGS = -Wl,--wrap=find_live_flags,--wrap=judge_functions,--wrap=rewrite_blocks,--wrap=trace_tables
tests_tamper_SOURCES = tests/shuffle.h tests/tamper.c
tests_tamper_LDADD = libhotcold.a

if HAVE_LIBDW
check_PROGRAMS += tests/debug_checker
endif
tests_debug_checker_SOURCES = tests/shuffle.h tests/debug_checker.c
# libdw comes first, since libdwarf has functions of the same names.
tests_debug_checker_LDADD = -ldw libhotcold.a

tests_unit_run_SOURCES = \
	tests/unit/base.c tests/unit/branch.c tests/unit/classify.c tests/unit/decode.c \
	tests/unit/ext_tsp.c tests/unit/guid.c \
	tests/unit/infer.c tests/unit/knapsack.c tests/unit/line_counts.c tests/unit/link.c tests/unit/main.c \
	tests/unit/profile.c tests/unit/quoting.c tests/unit/references.c tests/unit/resolve.c tests/unit/statistics.c \
	tests/unit/text_profile.h tests/unit/unit.h
tests_unit_run_LDADD = libhotcold.a $(CUNIT_LIBS)
if HAVE_CUNIT
check_PROGRAMS += tests/unit/run
TESTS += tests/unit/run
else
check-local:
	@echo "make check needs CUnit: install libcunit1-dev or CUnit-devel, and configure again" >&2; exit 1
endif

# For scripts/fuzz.
fuzz/%: $(srcdir)/tests/fuzz/%.c $(wildcard $(srcdir)/tests/fuzz/*.h) libhotcold.a
	$(AM_V_CCLD)$(MKDIR_P) fuzz && $(COMPILE) -fsanitize=fuzzer $(LDFLAGS) -o $@ $< libhotcold.a $(LIBS)

clean-local:
	rm -rf tests/cache fuzz
