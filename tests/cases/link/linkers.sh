#!/bin/bash
# Every linker, under either driver, gives the same hot order, reproducibly and without touching an input.
# shellcheck source=../../helpers/harness.sh
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"

need clang-19
lisp_objects sections gcc -O2 -ffunction-sections
ar rc liblisp.a lists.o heap.o numbers.o
inputs=(errors.o eval.o main.o printer.o reader.o strings.o vectors.o liblisp.a)
cksum "${inputs[@]}" >before
hotcold classify -q -p "$lisp/lisp.prof" --format=tsv "${inputs[@]}" >classes.tsv

orders=()
for linker in "${linkers[@]}"; do
    for cc in gcc clang-19; do
        wrapped -p "$lisp/lisp.prof" -- $cc -fuse-ld="$linker" -Wl,--build-id "${inputs[@]}" -o "$linker"
        expect_match "${linker/bfd/GNU ld} [0-9]+\.[0-9]+ gets" stderr
        expect_lisp_runs "./$linker"
        expect_grouped "$linker" classes.tsv
        orders+=("$(hot_order "$linker" classes.tsv)")
    done
    hotcold link -q -j1 -p "$lisp/lisp.prof" -- clang-19 -fuse-ld="$linker" -Wl,--build-id "${inputs[@]}" -o again 2>stderr
    expect_no_match . stderr
    expect_same "$linker" again
    expect_no_match "$TMPDIR" again
done
hotcold order -q -p "$lisp/lisp.prof" "${inputs[@]}" -o lisp.order
gcc -fuse-ld=lld "${inputs[@]}" -Wl,--symbol-ordering-file=lisp.order -o by-hand
expect_all_equal "$(hot_order by-hand classes.tsv)" "${orders[@]}"
cksum "${inputs[@]}" | expect_same - before

# --dry-run prints the command, and runs it only if asked to keep its files.
for pair in bfd:-Wl,-T gold:--section-ordering-file= lld:--symbol-ordering-file= mold:--unique=; do
    expect_status 0 hotcold link --dry-run -p "$lisp/lisp.prof" -- gcc -fuse-ld="${pair%:*}" "${inputs[@]}" -o dry
    expect_match "^gcc -fuse-ld=.*${pair#*:}" stdout
    [ ! -e dry ] || fail "--dry-run linked"
    expect_no_temporaries
done
hotcold link -q --dry-run --save-temps='kept files' -p "$lisp/lisp.prof" -- gcc -fuse-ld=mold "${inputs[@]}" -o dry >run.sh
sh run.sh
expect_equal "$(hot_order dry classes.tsv)" "${orders[0]}"
