#!/bin/bash
# examples/huge-pages, on every linker.
# shellcheck source=../../helpers/harness.sh
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"

need make
copy_example huge-pages
expect_example_builds ./lisp make

# expect_report PATTERN [LAUNCHER]
expect_report() {
    expect_lisp_runs "${@:2}" ./lisp 2>report
    expect_match "^huge pages: $1" report
}

gcc ./*.o -o lisp
expect_report 'no hot code is marked'
[ "$(cat /sys/kernel/mm/transparent_hugepage/hpage_pmd_size)" = $((2 << 20)) ] || does_not_apply "no 2 MiB huge pages"

# Whether there is a huge page to spare is up to the kernel.
for linker in "${linkers[@]}"; do
    rm lisp
    make -s LDFLAGS=-fuse-ld="$linker"
    expect_report '(0|2048) of 2048 KiB'
done

gcc -x c -o without-huge-pages - <<'END'
#include <sys/prctl.h>
#include <unistd.h>
int main(int argc, char **argv) { return argc < 2 || prctl(PR_SET_THP_DISABLE, 1L, 0L, 0L, 0L) || execv(argv[1], argv + 1); }
END
expect_report '0 of 2048 KiB' ./without-huge-pages

make -s HUGE_PAGE=4K
expect_report 'the hot code is not aligned to 2048 KiB'
