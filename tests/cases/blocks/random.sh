#!/bin/bash
# Random programs from csmith print the same checksum when shuffled, instrumented, and laid out by their own counts.
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/blocks.sh
. "$root/tests/helpers/blocks.sh"
need csmith clang-19

compilers=('gcc -O2' 'clang-19 -O2 -g' 'gcc -O0 -g' 'clang-19 -Os' 'gcc -O3 -g -ffunction-sections')
tried=0
for program in ${SEEDS:-1 2 3 4 5}; do
    csmith --seed "$program" --max-funcs 6 -o random.c
    read -ra compile <<<"${compilers[program % 5]}"
    "${compile[@]}" -w -I/usr/include/csmith -c random.c
    command=(gcc -fuse-ld="${linkers[program % ${#linkers[@]}]}" random.o)
    CALLS=$( ((program % 2)) || echo yes) link_both "${command[@]}"
    # Some never end.
    timeout 2 ./plain >plain.out || continue
    tried=$((tried + 1))
    expect_same plain.out <(./shuffled)
    hotcold link -q --check --instrument -- "${command[@]}" -o counting
    expect_same plain.out <(hotcold record -q -o random.prof -- ./counting)
    expect_status 0 hotcold link -q --blocks -p random.prof -- "${command[@]}" -o fast
    expect_no_match . stderr
    expect_same plain.out <(./fast)
done
[ $tried -gt 0 ] || fail "no program ended"
echo "$tried programs"
