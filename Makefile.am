AM_CPPFLAGS = -include config.h -I$(srcdir)/src
AM_CFLAGS = $(HOTCOLD_CFLAGS)
ARFLAGS = cr

bin_PROGRAMS = hotcold hotcold-cc
hotcold_SOURCES = src/tool/cli/main.c
hotcold_LDADD = libhotcold.a
hotcold_cc_SOURCES = src/tool/cli/cc.c
hotcold_cc_LDADD = libhotcold.a

# Everything but main, so that the unit tests and fuzzers can link it too. The stages are in the order of their data.
noinst_LIBRARIES = libhotcold.a
libhotcold_a_SOURCES = \
	src/base/arena.c src/base/arena.h src/base/arith.h src/base/bounds.h src/base/buckets.c src/base/buckets.h \
	src/base/buffer.c src/base/buffer.h src/base/cleanup.c src/base/cleanup.h src/base/cursor.h \
	src/base/demangle.c src/base/demangle.h src/base/depfile.c src/base/depfile.h src/base/diag.c src/base/diag.h \
	src/base/escape.c src/base/escape.h src/base/file.c src/base/file.h src/base/guid.c src/base/guid.h \
	src/base/guid_lanes.c src/base/guid_lanes.h src/base/heap.h src/base/inflate.c src/base/inflate.h \
	src/base/json.c src/base/json.h src/base/map.c src/base/map.h src/base/outfile.c src/base/outfile.h \
	src/base/parallel.c src/base/parallel.h src/base/process.c src/base/process.h src/base/response.c \
	src/base/response.h src/base/runtime.h src/base/slice.h src/base/status.h src/base/stopwatch.c \
	src/base/stopwatch.h src/base/str_map.c src/base/str_map.h src/base/table.c src/base/table.h src/base/text.c \
	src/base/text.h src/base/union_find.h src/base/vec.h
libhotcold_a_SOURCES += \
	src/arch/arch.c src/arch/arch.h src/arch/machine.h src/arch/shape.h src/arch/sketch.c src/arch/sketch.h
libhotcold_a_SOURCES += \
	src/arch/x86_64/arch.c src/arch/x86_64/calls.c src/arch/x86_64/decode.c src/arch/x86_64/extensions.c \
	src/arch/x86_64/extensions.h src/arch/x86_64/machine.c src/arch/x86_64/snippets.c src/arch/x86_64/x86_64.h
libhotcold_a_SOURCES += \
	src/arch/aarch64/aarch64.h src/arch/aarch64/arch.c src/arch/aarch64/calls.c src/arch/aarch64/decode.c \
	src/arch/aarch64/describe.c src/arch/aarch64/lookups.c src/arch/aarch64/machine.c src/arch/aarch64/snippets.c
libhotcold_a_SOURCES += \
	src/arch/others/arm.c src/arch/others/loongarch.c src/arch/others/mips.c src/arch/others/powerpc.c \
	src/arch/others/riscv.c src/arch/others/s390.c src/arch/others/sparc.c src/arch/others/xtensa.c
libhotcold_a_SOURCES += \
	src/elf/read/archive.c src/elf/read/archive.h src/elf/read/callee.h src/elf/read/constants.c \
	src/elf/read/constants.h src/elf/read/copies.c src/elf/read/copies.h src/elf/read/debug_file.c \
	src/elf/read/debug_file.h src/elf/read/dwo_file.h src/elf/read/elf_view.c src/elf/read/elf_view.h \
	src/elf/read/exposure.h src/elf/read/inputs.c src/elf/read/inputs.h src/elf/read/linked_file.c \
	src/elf/read/linked_file.h src/elf/read/names.c src/elf/read/names.h src/elf/read/object.c \
	src/elf/read/object.h src/elf/read/producer.c src/elf/read/producer.h src/elf/read/program.c \
	src/elf/read/program.h src/elf/read/pseudo_probes.c src/elf/read/pseudo_probes.h src/elf/read/references.c \
	src/elf/read/references.h src/elf/read/relocations.c src/elf/read/relocations.h src/elf/read/section_name.c \
	src/elf/read/section_name.h src/elf/read/sketcher.c src/elf/read/sketcher.h src/elf/read/symbols.c \
	src/elf/read/symbols.h src/elf/read/ties.c src/elf/read/ties.h src/elf/read/undo_record.c \
	src/elf/read/undo_record.h
libhotcold_a_SOURCES += \
	src/elf/write/edit.c src/elf/write/edit.h src/elf/write/encode.c src/elf/write/encode.h \
	src/elf/write/markers.c src/elf/write/markers.h src/elf/write/pieces.c src/elf/write/pieces.h \
	src/elf/write/rewrite_archive.c src/elf/write/rewrite_archive.h src/elf/write/rewrite_object.c \
	src/elf/write/rewrite_object.h src/elf/write/write.c
libhotcold_a_SOURCES += \
	src/elf/dwarf/constants.h src/elf/dwarf/debug_info.c src/elf/dwarf/debug_info.h src/elf/dwarf/forms.h \
	src/elf/dwarf/line_program.c src/elf/dwarf/line_program.h src/elf/dwarf/lines.c src/elf/dwarf/lines.h \
	src/elf/dwarf/lists.h src/elf/dwarf/location.h src/elf/dwarf/program_debug.c src/elf/dwarf/program_debug.h \
	src/elf/dwarf/ranges.c src/elf/dwarf/ranges.h src/elf/dwarf/scopes.c src/elf/dwarf/scopes.h \
	src/elf/dwarf/sections.c src/elf/dwarf/sections.h src/elf/dwarf/session.c src/elf/dwarf/session.h \
	src/elf/dwarf/skim.c src/elf/dwarf/skim.h src/elf/dwarf/sources.c src/elf/dwarf/sources.h \
	src/elf/dwarf/split_unit.c src/elf/dwarf/split_unit.h src/elf/dwarf/units.c src/elf/dwarf/units.h
libhotcold_a_SOURCES += \
	src/elf/unwind/cfi.c src/elf/unwind/cfi.h src/elf/unwind/eh_frame.c src/elf/unwind/eh_frame.h \
	src/elf/unwind/lsda.c src/elf/unwind/lsda.h src/elf/unwind/pieces.h
libhotcold_a_SOURCES += \
	src/profile/model/block_counts.c src/profile/model/block_counts.h src/profile/model/bodies.c \
	src/profile/model/bodies.h src/profile/model/builder.c src/profile/model/builder.h \
	src/profile/model/checksums.c src/profile/model/checksums.h src/profile/model/context.c \
	src/profile/model/context.h src/profile/model/counts.c src/profile/model/counts.h \
	src/profile/model/line_index.c src/profile/model/line_index.h src/profile/model/loops.c \
	src/profile/model/loops.h src/profile/model/node_table.c src/profile/model/node_table.h \
	src/profile/model/origins.c src/profile/model/origins.h src/profile/model/profile.c \
	src/profile/model/profile.h src/profile/model/site_sums.c src/profile/model/site_sums.h \
	src/profile/model/summary.c src/profile/model/summary.h
libhotcold_a_SOURCES += \
	src/profile/formats/binary_format.h src/profile/formats/binary_parts.c src/profile/formats/binary_parts.h \
	src/profile/formats/block_format.c src/profile/formats/block_format.h src/profile/formats/block_profile.c \
	src/profile/formats/block_profile.h src/profile/formats/block_text.c src/profile/formats/block_text.h \
	src/profile/formats/read_binary.c src/profile/formats/read_binary.h src/profile/formats/read_text.c \
	src/profile/formats/read_text.h src/profile/formats/source.h src/profile/formats/text_lines.c \
	src/profile/formats/text_lines.h src/profile/formats/write_binary.c src/profile/formats/write_binary.h \
	src/profile/formats/write_order.c src/profile/formats/write_order.h src/profile/formats/write_text.c \
	src/profile/formats/write_text.h
libhotcold_a_SOURCES += \
	src/profile/import/afdo.c src/profile/import/afdo.h src/profile/import/callgrind.c \
	src/profile/import/callgrind.h src/profile/import/callgrind_graph.c src/profile/import/callgrind_graph.h \
	src/profile/import/cells.c src/profile/import/cells.h src/profile/import/fdata.c src/profile/import/fdata.h \
	src/profile/import/folded.c src/profile/import/folded.h src/profile/import/list.c src/profile/import/list.h \
	src/profile/import/pc_log.c src/profile/import/pc_samples.c src/profile/import/pc_samples.h \
	src/profile/import/pc_table.c src/profile/import/perf_data.c src/profile/import/perf_data.h \
	src/profile/import/perf_line.c src/profile/import/perf_line.h src/profile/import/perf_text.c \
	src/profile/import/perf_text.h src/profile/import/reports.c src/profile/import/reports.h \
	src/profile/import/stacks.c src/profile/import/stacks.h src/profile/import/trace.c src/profile/import/trace.h
libhotcold_a_SOURCES += \
	src/profile/symbolise/blocks.c src/profile/symbolise/blocks.h src/profile/symbolise/branches.c \
	src/profile/symbolise/branches.h src/profile/symbolise/call_sites.c src/profile/symbolise/call_sites.h \
	src/profile/symbolise/contexts.c src/profile/symbolise/contexts.h src/profile/symbolise/modules.c \
	src/profile/symbolise/modules.h src/profile/symbolise/points.c src/profile/symbolise/points.h \
	src/profile/symbolise/records.c src/profile/symbolise/records.h src/profile/symbolise/symbolise.c \
	src/profile/symbolise/symbolise.h
libhotcold_a_SOURCES += \
	src/profile/counters/description.c src/profile/counters/description.h src/profile/counters/folder.c \
	src/profile/counters/folder.h src/profile/counters/import.c src/profile/counters/import.h \
	src/profile/counters/interface.h src/profile/counters/module.c src/profile/counters/module.h \
	src/profile/counters/solve.c src/profile/counters/solve.h
libhotcold_a_SOURCES += \
	src/profile/load/detect.c src/profile/load/detect.h src/profile/load/load.c src/profile/load/load.h
libhotcold_a_SOURCES += \
	src/profile/record/counting.c src/profile/record/counting.h src/profile/record/record.c \
	src/profile/record/record.h src/profile/record/sampler.h src/profile/record/sampler_callgrind.c \
	src/profile/record/sampler_perf.c src/profile/record/valgrind_log.c src/profile/record/valgrind_log.h
libhotcold_a_SOURCES += \
	src/rewrite/debuginfo/block_map.c src/rewrite/debuginfo/build_notes.c src/rewrite/debuginfo/code_map.c \
	src/rewrite/debuginfo/code_map.h src/rewrite/debuginfo/copies.h src/rewrite/debuginfo/debug.c \
	src/rewrite/debuginfo/debug.h src/rewrite/debuginfo/dwo.c src/rewrite/debuginfo/files.c \
	src/rewrite/debuginfo/inlined_entries.c src/rewrite/debuginfo/leaf_sources.c \
	src/rewrite/debuginfo/leaf_sources.h src/rewrite/debuginfo/lines.c src/rewrite/debuginfo/lists.c \
	src/rewrite/debuginfo/read_entries.c src/rewrite/debuginfo/sections.c src/rewrite/debuginfo/sections.h \
	src/rewrite/debuginfo/sframe.c src/rewrite/debuginfo/slots.c src/rewrite/debuginfo/splices.c \
	src/rewrite/debuginfo/splices.h src/rewrite/debuginfo/split.c src/rewrite/debuginfo/split.h \
	src/rewrite/debuginfo/write_entries.c
libhotcold_a_SOURCES += \
	src/rewrite/code/addresses.c src/rewrite/code/assemble.c src/rewrite/code/assemble.h \
	src/rewrite/code/boundaries.c src/rewrite/code/calls.c src/rewrite/code/calls.h src/rewrite/code/cfg.c \
	src/rewrite/code/cfg.h src/rewrite/code/descriptions.c src/rewrite/code/emit.c src/rewrite/code/emit_calls.c \
	src/rewrite/code/emit_probes.c src/rewrite/code/emit_unwind.c src/rewrite/code/emitter.h \
	src/rewrite/code/find_functions.c src/rewrite/code/fit_order.c src/rewrite/code/follow_references.c \
	src/rewrite/code/judge_functions.c src/rewrite/code/leaf.c src/rewrite/code/leaf.h src/rewrite/code/liveness.c \
	src/rewrite/code/liveness.h src/rewrite/code/moves.h src/rewrite/code/neighbours.c src/rewrite/code/opaque.c \
	src/rewrite/code/packed_tables.c src/rewrite/code/packed_tables.h src/rewrite/code/pointee.h \
	src/rewrite/code/prefixes.c src/rewrite/code/rewrite.c src/rewrite/code/rewrite.h src/rewrite/code/roles.c \
	src/rewrite/code/roles.h src/rewrite/code/sequences.c src/rewrite/code/shuffle.c src/rewrite/code/shuffle.h \
	src/rewrite/code/skip.c src/rewrite/code/skip.h src/rewrite/code/survey.c src/rewrite/code/survey.h \
	src/rewrite/code/tables.c src/rewrite/code/tables.h src/rewrite/code/trace.c src/rewrite/code/uses.c \
	src/rewrite/code/uses.h src/rewrite/code/values.c src/rewrite/code/values.h
libhotcold_a_SOURCES += \
	src/rewrite/instrument/counters.c src/rewrite/instrument/counters.h src/rewrite/instrument/describe.c \
	src/rewrite/instrument/describe.h src/rewrite/instrument/forms.c src/rewrite/instrument/forms.h \
	src/rewrite/instrument/runtime_object.c src/rewrite/instrument/runtime_object.h \
	src/rewrite/instrument/segment.c src/rewrite/instrument/segment.h
libhotcold_a_SOURCES += \
	src/rewrite/verify/aarch64.c src/rewrite/verify/call_sites.c src/rewrite/verify/calls.c \
	src/rewrite/verify/checker.c src/rewrite/verify/checker.h src/rewrite/verify/claims.c \
	src/rewrite/verify/comparison.h src/rewrite/verify/data.c src/rewrite/verify/exposure.c \
	src/rewrite/verify/flags.c src/rewrite/verify/flags.h src/rewrite/verify/frames.c src/rewrite/verify/frames.h \
	src/rewrite/verify/instructions.c src/rewrite/verify/leaves.c src/rewrite/verify/listing.c \
	src/rewrite/verify/listing.h src/rewrite/verify/lookups.c src/rewrite/verify/lookups.h \
	src/rewrite/verify/paths.c src/rewrite/verify/rigid.c src/rewrite/verify/rows.c src/rewrite/verify/sequences.c \
	src/rewrite/verify/sequences.h src/rewrite/verify/side.c src/rewrite/verify/side.h \
	src/rewrite/verify/snippets.c src/rewrite/verify/snippets.h src/rewrite/verify/structure.c \
	src/rewrite/verify/tables.c src/rewrite/verify/target.h src/rewrite/verify/trails.c \
	src/rewrite/verify/trails.h src/rewrite/verify/units.c src/rewrite/verify/walk.c src/rewrite/verify/walk.h \
	src/rewrite/verify/x86_64.c
libhotcold_a_SOURCES += \
	src/layout/match/amendments.c src/layout/match/amendments.h src/layout/match/calls.c src/layout/match/calls.h \
	src/layout/match/credit.c src/layout/match/credit.h src/layout/match/kin.c src/layout/match/kin.h \
	src/layout/match/locate.c src/layout/match/locate.h src/layout/match/match.c src/layout/match/match.h \
	src/layout/match/ownership.c src/layout/match/ownership.h src/layout/match/startup.c \
	src/layout/match/startup.h src/layout/match/suffix.c src/layout/match/suffix.h
libhotcold_a_SOURCES += \
	src/layout/refit/align.c src/layout/refit/align.h src/layout/refit/callees.c src/layout/refit/conclude.c \
	src/layout/refit/estimate.c src/layout/refit/estimate.h src/layout/refit/flow.c src/layout/refit/flow.h \
	src/layout/refit/graph.c src/layout/refit/graph.h src/layout/refit/refit.c src/layout/refit/refit.h \
	src/layout/refit/state.h src/layout/refit/timed.c src/layout/refit/timed.h src/layout/refit/trial.c \
	src/layout/refit/trial.h src/layout/refit/units.c
libhotcold_a_SOURCES += \
	src/layout/classify/classify.c src/layout/classify/classify.h src/layout/classify/rules.c \
	src/layout/classify/rules.h src/layout/classify/threshold.c src/layout/classify/threshold.h
libhotcold_a_SOURCES += \
	src/layout/functions/boot.c src/layout/functions/boot.h src/layout/functions/budget.c \
	src/layout/functions/budget.h src/layout/functions/chains.c src/layout/functions/chains.h \
	src/layout/functions/constraints.c src/layout/functions/constraints.h src/layout/functions/episodes.c \
	src/layout/functions/episodes.h src/layout/functions/graph.c src/layout/functions/graph.h \
	src/layout/functions/knapsack.c src/layout/functions/knapsack.h src/layout/functions/layout_text.h \
	src/layout/functions/ordering.c src/layout/functions/ordering.h src/layout/functions/partners.c \
	src/layout/functions/partners.h src/layout/functions/plan.c src/layout/functions/plan.h
libhotcold_a_SOURCES += \
	src/layout/blocks/arrange.c src/layout/blocks/arrange.h src/layout/blocks/circulation.c \
	src/layout/blocks/circulation.h src/layout/blocks/ext_tsp.c src/layout/blocks/ext_tsp.h \
	src/layout/blocks/flow_graph.h src/layout/blocks/hot_calls.c src/layout/blocks/hot_calls.h \
	src/layout/blocks/infer.c src/layout/blocks/infer.h src/layout/blocks/line_counts.c \
	src/layout/blocks/line_counts.h src/layout/blocks/probe_counts.c src/layout/blocks/probe_counts.h \
	src/layout/blocks/weigh.c src/layout/blocks/weigh.h
libhotcold_a_SOURCES += \
	src/layout/passes/analysis.c src/layout/passes/analysis.h src/layout/passes/blocks.c \
	src/layout/passes/blocks.h src/layout/passes/callees.c src/layout/passes/callees.h \
	src/layout/passes/dwo_search.c src/layout/passes/dwo_search.h src/layout/passes/layout.c \
	src/layout/passes/layout.h src/layout/passes/outcome.h
libhotcold_a_SOURCES += \
	src/layout/summary/block_notes.c src/layout/summary/block_notes.h src/layout/summary/budget_notes.c \
	src/layout/summary/budget_notes.h src/layout/summary/findings.c src/layout/summary/findings.h \
	src/layout/summary/name_list.c src/layout/summary/name_list.h src/layout/summary/notes.c \
	src/layout/summary/notes.h
libhotcold_a_SOURCES += \
	src/link/emit/layout_note.c src/link/emit/layout_note.h src/link/emit/namesakes.c src/link/emit/namesakes.h \
	src/link/emit/new_names.c src/link/emit/new_names.h src/link/emit/rename.c src/link/emit/rename.h \
	src/link/emit/script.c src/link/emit/script.h src/link/emit/statements.c src/link/emit/statements.h
libhotcold_a_SOURCES += \
	src/link/linkers/advice.c src/link/linkers/advice.h src/link/linkers/bfd.c src/link/linkers/gold.c \
	src/link/linkers/linker.c src/link/linkers/linker.h src/link/linkers/lld.c src/link/linkers/mold.c
libhotcold_a_SOURCES += \
	src/link/command/arguments.c src/link/command/arguments.h src/link/command/command.c \
	src/link/command/command.h src/link/command/driver.c src/link/command/driver.h src/link/command/edits.c \
	src/link/command/edits.h src/link/command/jobs.c src/link/command/jobs.h src/link/command/ld_script.c \
	src/link/command/ld_script.h src/link/command/line.c src/link/command/line.h src/link/command/search.c \
	src/link/command/search.h src/link/command/workspace.c src/link/command/workspace.h
libhotcold_a_SOURCES += \
	src/link/driver/bindings.c src/link/driver/bindings.h src/link/driver/blocks.c src/link/driver/blocks.h \
	src/link/driver/deliver.c src/link/driver/deliver.h src/link/driver/difference.c src/link/driver/difference.h \
	src/link/driver/dwo_folder.c src/link/driver/dwo_folder.h src/link/driver/image.c src/link/driver/image.h \
	src/link/driver/link.c src/link/driver/link.h src/link/driver/load_order.c src/link/driver/load_order.h \
	src/link/driver/lto.c src/link/driver/lto.h src/link/driver/map_file.c src/link/driver/map_file.h \
	src/link/driver/outside_uses.c src/link/driver/outside_uses.h src/link/driver/prepare.c \
	src/link/driver/prepare.h src/link/driver/run.c src/link/driver/run.h src/link/driver/script_places.c \
	src/link/driver/script_places.h src/link/driver/setup.c src/link/driver/setup.h src/link/driver/sources.c \
	src/link/driver/sources.h src/link/driver/stand_ins.c src/link/driver/stand_ins.h src/link/driver/state.h \
	src/link/driver/summary.c src/link/driver/summary.h src/link/driver/target.c src/link/driver/target.h \
	src/link/driver/touched.c src/link/driver/touched.h src/link/driver/trial_link.c src/link/driver/trial_link.h \
	src/link/driver/verify.c src/link/driver/verify.h src/link/driver/zig.c src/link/driver/zig.h
libhotcold_a_SOURCES += \
	src/tool/report/classes.c src/tool/report/classes.h src/tool/report/explain.c src/tool/report/explain.h \
	src/tool/report/show.c src/tool/report/show.h
libhotcold_a_SOURCES += \
	src/tool/audit/assets.h src/tool/audit/audit.c src/tool/audit/audit.h src/tool/audit/data.c \
	src/tool/audit/data.h src/tool/audit/html.c src/tool/audit/html.h src/tool/audit/pages.c \
	src/tool/audit/terminal.c src/tool/audit/terminal.h src/tool/audit/verdict.c src/tool/audit/verdict.h
libhotcold_a_SOURCES += \
	src/tool/convert/losses.c src/tool/convert/losses.h src/tool/convert/naming.c src/tool/convert/naming.h \
	src/tool/convert/reshape.c src/tool/convert/reshape.h
libhotcold_a_SOURCES += \
	src/tool/compare/compare.c src/tool/compare/compare.h src/tool/compare/copy.c src/tool/compare/copy.h \
	src/tool/compare/measure.c src/tool/compare/measure.h src/tool/compare/report.c src/tool/compare/statistics.c \
	src/tool/compare/statistics.h
libhotcold_a_SOURCES += \
	src/tool/optimise/blame.c src/tool/optimise/blame.h src/tool/optimise/elsewhere.c \
	src/tool/optimise/elsewhere.h src/tool/optimise/events.h src/tool/optimise/figures.c \
	src/tool/optimise/figures.h src/tool/optimise/history.c src/tool/optimise/history.h \
	src/tool/optimise/optimise.c src/tool/optimise/optimise.h src/tool/optimise/outputs.c \
	src/tool/optimise/outputs.h src/tool/optimise/packages.c src/tool/optimise/packages.h \
	src/tool/optimise/records.c src/tool/optimise/records.h src/tool/optimise/relink.c src/tool/optimise/relink.h \
	src/tool/optimise/replay.c src/tool/optimise/replay.h src/tool/optimise/screen.c src/tool/optimise/screen.h \
	src/tool/optimise/seen_link.c src/tool/optimise/seen_link.h src/tool/optimise/store.c \
	src/tool/optimise/store.h src/tool/optimise/train.c src/tool/optimise/train.h src/tool/optimise/tree.c \
	src/tool/optimise/tree.h
libhotcold_a_SOURCES += \
	src/tool/cli/cli.c src/tool/cli/cli.h src/tool/cli/cmd_audit.c src/tool/cli/cmd_classify.c \
	src/tool/cli/cmd_compare.c src/tool/cli/cmd_convert.c src/tool/cli/cmd_explain.c src/tool/cli/cmd_link.c \
	src/tool/cli/cmd_optimise.c src/tool/cli/cmd_order.c src/tool/cli/cmd_record.c src/tool/cli/cmd_rename.c \
	src/tool/cli/cmd_script.c src/tool/cli/cmd_show.c src/tool/cli/commands.h src/tool/cli/destination.c \
	src/tool/cli/destination.h src/tool/cli/dispatch.c src/tool/cli/dispatch.h src/tool/cli/help.c \
	src/tool/cli/help.h src/tool/cli/options.c src/tool/cli/options.h src/tool/cli/steps.c src/tool/cli/steps.h \
	src/tool/cli/values.c src/tool/cli/values.h

# The audit's HTML page is compiled in. Its scripts are in the order in which it runs them.
page = $(srcdir)/src/tool/audit/page
page_scripts = $(page)/common.js $(page)/data.js $(page)/heatmap.js $(page)/curve.js $(page)/table.js \
	$(page)/summary.js $(page)/main.js
nodist_libhotcold_a_SOURCES = src/tool/audit/assets.c src/rewrite/instrument/compiled.c src/tool/optimise/preloaded.c
MOSTLYCLEANFILES = $(nodist_libhotcold_a_SOURCES)

src/tool/audit/assets.c: $(page)/embed $(page)/page.html $(page)/page.css $(page_scripts)
	$(AM_V_GEN)$(MKDIR_P) src/tool/audit && { echo '#include "tool/audit/assets.h"' && \
	$(SHELL) $(page)/embed page_html $(page)/page.html && \
	$(SHELL) $(page)/embed page_css $(page)/page.css && \
	$(SHELL) $(page)/embed page_js $(page_scripts); } >$@.tmp && mv $@.tmp $@

# The runtime of instrumented programs is compiled in too. It runs in them, so it takes none of hotcold's own flags.
RUNTIME_CFLAGS = -std=c11 -O2 -fPIC -ffreestanding -fno-stack-protector -fno-strict-aliasing \
	-mgeneral-regs-only -fno-builtin -fasynchronous-unwind-tables

runtime = $(srcdir)/src/rewrite/instrument
runtime_files = src/rewrite/instrument/embed-runtimes src/rewrite/instrument/runtime.h src/rewrite/instrument/runtime_sets.c \
	src/rewrite/instrument/runtime_slots.c src/rewrite/instrument/runtime_start.c \
	src/rewrite/instrument/runtime_x86_64.c src/rewrite/instrument/runtime_x86_64.h \
	src/rewrite/instrument/runtime_aarch64.c src/rewrite/instrument/runtime_aarch64.h

src/rewrite/instrument/compiled.c: $(runtime_files) src/profile/counters/interface.h $(page)/embed Makefile
	$(AM_V_GEN)$(MKDIR_P) src/rewrite/instrument && $(SHELL) $(runtime)/embed-runtimes $(srcdir)/src \
	'$(RUNTIME_CFLAGS)' x86_64 '$(RUNTIME_CC)' -fcf-protection=full \
	aarch64 '$(AARCH64_RUNTIME_CC)' '-mbranch-protection=bti -mno-outline-atomics' >$@.tmp && mv $@.tmp $@

# So is the library that `optimise` preloads into a build. A sanitizer in CFLAGS would stop every program there.
preload = $(srcdir)/src/tool/optimise/preload.c
src/tool/optimise/preloaded.c: $(preload) src/tool/optimise/events.h $(page)/embed
	$(AM_V_GEN)$(MKDIR_P) src/tool/optimise && \
	$(CC) $(HOTCOLD_CFLAGS) -D_GNU_SOURCE -I$(srcdir)/src -O2 -fPIC -shared -s -Wl,-z,now $(preload) -ldl -o $@.so && \
	{ echo '#include "tool/optimise/store.h"' && printf 'static ' && $(SHELL) $(page)/embed library $@.so && \
	echo 'const struct bytes preload_library = {library, sizeof library - 1};'; } >$@.tmp && rm $@.so && mv $@.tmp $@

dist_man_MANS = man/hotcold.1
nobase_dist_doc_DATA = \
	CONTRIBUTING.md LICENSE NEWS README.md \
	docs/architecture.md docs/arm64.md docs/audit.md docs/audit.png docs/benchmarks.md docs/blocks.md docs/calls.md \
	docs/classes.md docs/compare.md docs/convert.md docs/firmware.md docs/formats.md docs/glossary.md \
	docs/guide.md docs/instrument.md docs/lasting.md docs/limits.md docs/link.md docs/optimise.md \
	docs/ordering.md docs/outputs.md docs/packaging.md docs/profiles.md docs/startup.md
cmakedir = $(datadir)/cmake/hotcold
dist_cmake_DATA = cmake/hotcold-config.cmake
bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = completions/hotcold
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = completions/_hotcold

# Examples are listed by file, since people build them in place.
EXTRA_DIST = \
	$(cases) bench fixtures scripts $(runtime_files) $(preload) src/tool/audit/page tests/boards tests/data \
	tests/fuzz $(srcdir)/tests/helpers/*.sh tests/helpers/faults.c tests/profiles tests/programs examples/README.md examples/automake/Makefile.am \
	examples/automake/configure.ac examples/cargo/Cargo.toml examples/cargo/build examples/cargo/build.rs \
	examples/cargo/src/main.rs examples/cmake/CMakeLists.txt examples/firmware/Makefile examples/firmware/board.ld \
	examples/firmware/meter.c examples/firmware/startup.c examples/huge-pages/Makefile \
	examples/huge-pages/huge_pages.c examples/make/Makefile examples/meson/meson.build examples/post-link/Makefile

cases = \
	tests/cases/arm64/calls.sh tests/cases/arm64/checker.sh tests/cases/arm64/counts.sh tests/cases/arm64/debug.sh \
	tests/cases/arm64/decoder.sh tests/cases/arm64/large.sh tests/cases/arm64/programs.sh \
	tests/cases/arm64/random.sh tests/cases/arm64/traps.sh tests/cases/audit/checks.sh tests/cases/audit/html.sh \
	tests/cases/audit/linkers.sh tests/cases/audit/pages.sh tests/cases/audit/report.sh \
	tests/cases/audit/schema.sh tests/cases/blocks/checker.sh tests/cases/blocks/copies.sh \
	tests/cases/blocks/exceptions.sh tests/cases/blocks/flow.sh tests/cases/blocks/gates.sh \
	tests/cases/blocks/large.sh tests/cases/blocks/lasting.sh tests/cases/blocks/profiles.sh \
	tests/cases/blocks/random.sh tests/cases/blocks/rust.sh tests/cases/blocks/samples.sh \
	tests/cases/blocks/traps.sh tests/cases/calls/bindings.sh tests/cases/calls/checker.sh \
	tests/cases/calls/debug.sh tests/cases/calls/programs.sh tests/cases/classify/against-clang.sh \
	tests/cases/classify/explain.sh tests/cases/classify/formats.sh tests/cases/classify/matching.sh \
	tests/cases/classify/options.sh tests/cases/classify/prefixes.sh tests/cases/classify/staleness.sh \
	tests/cases/cli/compare.sh tests/cases/cli/depfile.sh tests/cases/cli/progress.sh tests/cases/cli/usage.sh \
	tests/cases/cli/write-faults.sh tests/cases/convert/fold.sh tests/cases/convert/llvm.sh \
	tests/cases/convert/merge.sh tests/cases/convert/names.sh tests/cases/debug/backtraces.sh \
	tests/cases/debug/discarded.sh tests/cases/debug/gdb.sh tests/cases/debug/objects.sh \
	tests/cases/examples/automake.sh tests/cases/examples/cargo.sh tests/cases/examples/cmake.sh \
	tests/cases/examples/firmware.sh tests/cases/examples/huge-pages.sh tests/cases/examples/make.sh \
	tests/cases/examples/meson.sh tests/cases/examples/post-link.sh tests/cases/examples/quickstart.sh \
	tests/cases/import/afdo.sh tests/cases/import/branches.sh tests/cases/import/callgrind.sh \
	tests/cases/import/demangled.sh tests/cases/import/lists.sh tests/cases/import/pc-samples.sh \
	tests/cases/import/perf.sh tests/cases/import/reports.sh tests/cases/import/text-forms.sh \
	tests/cases/input/dwarf-damage.sh tests/cases/input/dwarf-debug-files.sh tests/cases/input/dwarf-forms.sh \
	tests/cases/input/dwarf-many-units.sh tests/cases/input/limits.sh tests/cases/input/lto.sh \
	tests/cases/input/many-files.sh tests/cases/input/odd-paths.sh tests/cases/input/system-libraries.sh \
	tests/cases/input/text-forms.sh tests/cases/input/wrong-files.sh tests/cases/instrument/checker.sh \
	tests/cases/instrument/counts.sh tests/cases/instrument/harmless.sh tests/cases/instrument/processes.sh \
	tests/cases/instrument/threads.sh tests/cases/layout/budget-choice.sh tests/cases/layout/budget-firmware.sh \
	tests/cases/layout/ordering-clusters.sh tests/cases/layout/ordering-siblings.sh tests/cases/layout/startup.sh \
	tests/cases/link/align.sh tests/cases/link/boards.sh tests/cases/link/cross.sh \
	tests/cases/link/differential.sh tests/cases/link/drivers.sh tests/cases/link/failures.sh \
	tests/cases/link/forms.sh tests/cases/link/interrupted.sh tests/cases/link/kinds.sh \
	tests/cases/link/languages.sh tests/cases/link/large.sh tests/cases/link/libtool.sh \
	tests/cases/link/linkers.sh tests/cases/link/lto.sh tests/cases/link/namesakes.sh \
	tests/cases/link/new-tools.sh tests/cases/link/pass-through.sh tests/cases/link/random-programs.sh \
	tests/cases/link/reports.sh tests/cases/link/same-program.sh tests/cases/link/sources.sh \
	tests/cases/link/ties.sh tests/cases/link/user-layout.sh tests/cases/optimise/blame.sh \
	tests/cases/optimise/cargo.sh tests/cases/optimise/cmake-package.sh tests/cases/optimise/failures.sh \
	tests/cases/optimise/libtool.sh tests/cases/optimise/lto.sh tests/cases/optimise/make.sh \
	tests/cases/optimise/ninja.sh tests/cases/optimise/screen.sh tests/cases/optimise/steps.sh \
	tests/cases/output/cross.sh tests/cases/output/cxx.sh tests/cases/output/names.sh \
	tests/cases/output/order-bfd.sh tests/cases/output/order.sh tests/cases/output/rename.sh \
	tests/cases/output/rust.sh tests/cases/output/script.sh tests/cases/output/shared-sections.sh \
	tests/cases/profile/damage.sh tests/cases/profile/duktape.sh tests/cases/profile/formats.sh \
	tests/cases/profile/jobs.sh tests/cases/profile/samples.sh tests/cases/profile/show.sh \
	tests/cases/profile/spellings.sh tests/cases/profile/text.sh tests/cases/profile/thresholds.sh \
	tests/cases/project/docs-options.sh tests/cases/project/docs-ordering.sh tests/cases/project/docs-readme.sh \
	tests/cases/project/harness.sh tests/cases/project/install.sh tests/cases/proof/alignment.sh \
	tests/cases/proof/distances.sh tests/cases/proof/exemptions.sh tests/cases/proof/flags.sh \
	tests/cases/proof/labels.sh tests/cases/proof/random.sh tests/cases/proof/tables.sh \
	tests/cases/record/callgrind.sh tests/cases/record/choice.sh tests/cases/record/duktape.sh \
	tests/cases/record/guide.sh tests/cases/record/perf.sh tests/cases/rename/after-other-tools.sh \
	tests/cases/rename/archives.sh tests/cases/rename/in-place.sh tests/cases/rename/linkers.sh \
	tests/cases/rename/many-sections.sh tests/cases/rename/output-dir.sh tests/cases/rename/reversible.sh \
	tests/cases/rename/rlib.sh tests/cases/rename/targets.sh tests/cases/rename/thin-archives.sh \
	tests/cases/rename/version-1.sh tests/cases/toolchains/block-map.sh tests/cases/toolchains/boundaries.sh \
	tests/cases/toolchains/instructions.sh tests/cases/toolchains/neighbours.sh tests/cases/toolchains/patches.sh \
	tests/cases/toolchains/sframe.sh tests/cases/toolchains/shares.sh tests/cases/toolchains/split-dwarf.sh
TESTS = $(cases)
TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = bash
AM_TESTS_ENVIRONMENT = export BUILD_DIR='$(abs_builddir)';

check_PROGRAMS = tests/blind_hotcold tests/decoder tests/decoder_x86_64 tests/tamper
tests_decoder_SOURCES = tests/helpers/decoder.c
tests_decoder_LDADD = libhotcold.a
tests_decoder_x86_64_SOURCES = tests/helpers/decoder_x86_64.c
tests_decoder_x86_64_LDADD = libhotcold.a
tests_blind_hotcold_SOURCES = src/tool/cli/main.c tests/helpers/blind_hotcold.c
tests_blind_hotcold_LDADD = libhotcold.a
tests_blind_hotcold_LDFLAGS = -Wl,--wrap=find_live_flags,--wrap=judge_functions,--wrap=rewrite_blocks,--wrap=trace_tables \
	-Wl,--wrap=guard_call,--wrap=inline_call,--wrap=read_leaf
tests_tamper_SOURCES = tests/helpers/shuffle.h tests/helpers/tamper.c
tests_tamper_LDADD = libhotcold.a

if HAVE_LIBDW
check_PROGRAMS += tests/debug_checker
endif
tests_debug_checker_SOURCES = tests/helpers/shuffle.h tests/helpers/debug_checker.c
# libdw comes first, since libdwarf has functions of the same names.
tests_debug_checker_LDADD = -ldw libhotcold.a

tests_unit_run_SOURCES = \
	tests/unit/aarch64.c tests/unit/base.c tests/unit/branch.c tests/unit/classify.c tests/unit/decode.c \
	tests/unit/ext_tsp.c tests/unit/guid.c tests/unit/infer.c tests/unit/knapsack.c tests/unit/line_counts.c \
	tests/unit/link.c tests/unit/main.c tests/unit/profile.c tests/unit/quoting.c tests/unit/references.c \
	tests/unit/resolve.c tests/unit/statistics.c tests/unit/text_profile.h tests/unit/unit.h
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
