# This example borrows its sources, and so has to say where they are.
VPATH = $(srcdir):$(srcdir)/../../fixtures/lisp
profile = $(srcdir)/../../fixtures/lisp/lisp.prof

bin_PROGRAMS = lisp
lisp_SOURCES = errors.c eval.c heap.c lisp.h lists.c main.c numbers.c printer.c reader.c strings.c vectors.c
AM_CFLAGS = -ffunction-sections

# Automake links with CCLD, or CXXLD for C++, so compiles and configure's probes are left alone.
if HAVE_HOTCOLD
CCLD = $(HOTCOLD) link -p $(profile) -- $(CC)
EXTRA_lisp_DEPENDENCIES = $(profile)
else
CCLD = $(CC)
endif
