libhotcold_a_SOURCES += \
	src/audit/assets.h \
	src/audit/audit.c \
	src/audit/audit.h \
	src/audit/binary.c \
	src/audit/binary.h \
	src/audit/budgeted.c \
	src/audit/budgeted.h \
	src/audit/data.h \
	src/audit/extents.c \
	src/audit/extents.h \
	src/audit/figures.c \
	src/audit/figures.h \
	src/audit/html.c \
	src/audit/html.h \
	src/audit/json.c \
	src/audit/misplaced.c \
	src/audit/misplaced.h \
	src/audit/page_data.c \
	src/audit/page_data.h \
	src/audit/pages.c \
	src/audit/pages.h \
	src/audit/shorten.c \
	src/audit/shorten.h \
	src/audit/strip.c \
	src/audit/strip.h \
	src/audit/terminal.c \
	src/audit/terminal.h \
	src/audit/tsv.c \
	src/audit/verdict.c \
	src/audit/verdict.h \
	src/dwarf/debug_file.c \
	src/dwarf/debug_file.h \
	src/dwarf/debug_info.c \
	src/dwarf/debug_info.h \
	src/dwarf/declarations.c \
	src/dwarf/declarations.h \
	src/dwarf/files.c \
	src/dwarf/files.h \
	src/dwarf/program_debug.c \
	src/dwarf/program_debug.h \
	src/dwarf/ranges.c \
	src/dwarf/ranges.h \
	src/dwarf/relocate.c \
	src/dwarf/relocate.h \
	src/dwarf/rows.c \
	src/dwarf/rows.h \
	src/dwarf/scopes.c \
	src/dwarf/scopes.h \
	src/dwarf/sections.c \
	src/dwarf/sections.h \
	src/dwarf/session.c \
	src/dwarf/session.h \
	src/dwarf/skim.c \
	src/dwarf/skim.h \
	src/dwarf/units.c \
	src/dwarf/units.h \
	src/cli/cmd_audit.c

# In the order in which the page runs them.
page_scripts = \
	$(srcdir)/src/audit/page/common.js \
	$(srcdir)/src/audit/page/data.js \
	$(srcdir)/src/audit/page/heatmap.js \
	$(srcdir)/src/audit/page/curve.js \
	$(srcdir)/src/audit/page/table.js \
	$(srcdir)/src/audit/page/summary.js \
	$(srcdir)/src/audit/page/main.js
page_files = src/audit/page/embed src/audit/page/page.html src/audit/page/page.css $(page_scripts)
EXTRA_DIST += $(page_files)
nodist_libhotcold_a_SOURCES = src/audit/assets.c
MOSTLYCLEANFILES = src/audit/assets.c

embed = $(SHELL) $(srcdir)/src/audit/page/embed
src/audit/assets.c: $(page_files)
	$(AM_V_GEN)$(MKDIR_P) src/audit && { echo '#include "audit/assets.h"' && \
	$(embed) page_html $(srcdir)/src/audit/page/page.html && \
	$(embed) page_css $(srcdir)/src/audit/page/page.css && \
	$(embed) page_js $(page_scripts); } >$@.tmp && mv $@.tmp $@

nobase_dist_doc_DATA += docs/audit.md docs/audit.png
EXTRA_DIST += tests/audit.sh tests/browser.sh
cases += \
	tests/cases/audit-checks.sh \
	tests/cases/audit-html.sh \
	tests/cases/audit-linkers.sh \
	tests/cases/audit-pages.sh \
	tests/cases/audit-report.sh \
	tests/cases/audit-schema.sh \
	tests/cases/dwarf-damage.sh \
	tests/cases/dwarf-debug-files.sh \
	tests/cases/dwarf-forms.sh \
	tests/cases/dwarf-many-units.sh
