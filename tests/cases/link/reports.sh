#!/bin/bash
# Maps, traces and dependency files name the real inputs, never temporary files.
# shellcheck source=../../helpers/harness.sh
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"

need make
export TMPDIR="$TMPDIR/a, b"
mkdir "$TMPDIR" lib
small_objects gcc -ffunction-sections
ar rc lib/libtwo.a two.o
for linker in "${linkers[@]}"; do
    wrapped -p small.prof --align=4K -MF own.d -- gcc -fuse-ld="$linker" main.o one.o -Llib -ltwo -o out \
        -Wl,-Map,out.map,--dependency-file=out.d,--trace
    expect_match 'lib/libtwo\.a' out.map
    expect_no_match 'hotcold-' out.map
    [ "$linker" != mold ] || expect_no_match 'hotcold-' stdout
    for depfile in out.d own.d; do
        expect_match '(^| )one\.o' $depfile
        expect_match 'lib/libtwo\.a' $depfile
        expect_match 'small\.prof' $depfile
        printf 'out:\n\tfalse\ninclude %s\n' $depfile >Makefile
        expect_status 0 make -q out
        expect_status 1 make -q -W small.prof out
    done
done
