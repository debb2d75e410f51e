#!/bin/bash
# examples/post-link, without and with LTO.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need make gcc clang-19 ld.lld-19

use_linker lld ld.lld-19
make=(make -f "$root/examples/post-link/Makefile" SOURCES="$lisp")
for build in 'gcc:-O2' 'clang-19:-O2 -flto'; do
    expect_status 0 "${make[@]}" CC="${build%:*}" CFLAGS="${build#*:}"
    expect_lisp_runs ./lisp
    hotcold classify -q -p "$lisp/lisp.prof" --format=tsv lisp.unordered ./*.o >classes
    [ "$(class_runs lisp.unordered classes | wc -w)" -gt 10 ] || fail "the first link is already grouped"
    class_runs lisp classes >runs
    expect_match '^hot neutral( cold)?$' runs
    "${make[@]}" -s clean
done
