libhotcold_a_SOURCES += src/input/each_object.c src/input/each_object.h src/input/elf_field.h
libhotcold_a_SOURCES += src/input/descriptors.c src/input/descriptors.h
libhotcold_a_SOURCES += src/output/rewrite_input.c src/output/rewrite_input.h
tests_unit_run_SOURCES += tests/unit/base.c tests/unit/references.c
EXTRA_DIST += docs/formats.md docs/limits.md
EXTRA_DIST += scripts/fuzz scripts/sanitized-build scripts/sweep tests/data/undo-v1 tests/faults.c tests/fuzz \
	tests/renaming.sh

cases += \
	tests/cases/input-limits.sh \
	tests/cases/input-lto.sh \
	tests/cases/input-many-files.sh \
	tests/cases/input-odd-paths.sh \
	tests/cases/input-text-forms.sh \
	tests/cases/input-wrong-files.sh \
	tests/cases/progress.sh \
	tests/cases/property-random-programs.sh \
	tests/cases/rename-after-other-tools.sh \
	tests/cases/rename-archives.sh \
	tests/cases/rename-in-place.sh \
	tests/cases/rename-linkers.sh \
	tests/cases/rename-many-sections.sh \
	tests/cases/rename-output-dir.sh \
	tests/cases/rename-reversible.sh \
	tests/cases/rename-rlib.sh \
	tests/cases/rename-targets.sh \
	tests/cases/rename-thin-archives.sh \
	tests/cases/rename-version-1.sh \
	tests/cases/sweep-system-libraries.sh \
	tests/cases/write-faults.sh

# For scripts/fuzz.
fuzz/%: $(srcdir)/tests/fuzz/%.c $(srcdir)/tests/fuzz/fuzz.h libhotcold.a
	$(AM_V_CCLD)$(MKDIR_P) fuzz && $(COMPILE) -fsanitize=fuzzer $(LDFLAGS) -o $@ $< libhotcold.a $(LIBS)
