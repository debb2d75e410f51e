#!/bin/bash
# A shared library that libtool links, with the CC that docs/link.md gives for it.
# shellcheck source=../../helpers/harness.sh
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"

need make autoreconf automake libtoolize
cp "$lisp"/*.[ch] .
cat >configure.ac <<'END'
AC_INIT([shared], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
LT_INIT([disable-static])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
END
cat >Makefile.am <<'END'
AM_CFLAGS = -ffunction-sections
lib_LTLIBRARIES = liblisp.la
liblisp_la_SOURCES = errors.c eval.c heap.c lists.c numbers.c printer.c reader.c strings.c vectors.c
bin_PROGRAMS = lisp
lisp_SOURCES = main.c
lisp_LDADD = liblisp.la
END
autoreconf --install
CC="hotcold link --quiet --profile=$lisp/lisp.prof -- gcc" ./configure >answers
expect_match 'static works... yes' answers
make >build.log 2>&1 || fail "$(cat build.log)"
expect_lisp_runs ./lisp
hotcold classify -q -p "$lisp/lisp.prof" --format=tsv .libs/*.o >classes.tsv
expect_grouped .libs/liblisp.so classes.tsv
expect_no_temporaries
