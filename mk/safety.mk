libhotcold_a_SOURCES += src/input/each_object.c src/input/each_object.h src/input/elf_field.h
libhotcold_a_SOURCES += src/output/rewrite_input.c src/output/rewrite_input.h
EXTRA_DIST += scripts/fuzz scripts/sanitized-build tests/fuzz

# For scripts/fuzz.
fuzz/%: $(srcdir)/tests/fuzz/%.c $(srcdir)/tests/fuzz/fuzz.h libhotcold.a
	$(AM_V_CCLD)$(MKDIR_P) fuzz && $(COMPILE) -fsanitize=fuzzer $(LDFLAGS) -o $@ $< libhotcold.a $(LIBS)
