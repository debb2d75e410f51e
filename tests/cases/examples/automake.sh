#!/bin/bash
# examples/automake, and configure probes with hotcold as CC.
# shellcheck source=../../helpers/harness.sh
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"

need make autoreconf automake
copy_example automake
autoreconf --install
./configure --quiet
expect_example_builds ./lisp make

mkdir "$work/probes"
cd "$work/probes"
cat >configure.ac <<'END'
AC_INIT([probes], [1])
AC_PROG_CC
AC_CHECK_FUNCS([printf no_such_function])
AC_SEARCH_LIBS([cos], [no_such_library m])
AC_RUN_IFELSE([AC_LANG_PROGRAM([], [return 3;])], [], [echo "it returned $?"])
END
autoconf
CC="hotcold link -p $lisp/lisp.prof -- gcc" ./configure >answers
for answer in 'cross compiling... no' 'GNU C... yes' 'printf... yes' 'no_such_function... no' 'cos... -lm' 'returned 3'; do
    expect_match "$answer" answers
done
expect_no_temporaries
