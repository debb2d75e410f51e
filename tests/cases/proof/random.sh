#!/bin/bash
# Random mixes of switches, computed gotos, label differences and biased arrays, in every code model. SEEDS lists them.
# shellcheck disable=SC2034,SC2154 # link.sh sets linkers, and blocks.sh reads seed
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/proof.sh
. "$root/tests/helpers/proof.sh"

levels=(-O2 -O1 -Os -O3 -O0)
models=('-fPIE' '-fno-pie -no-pie' '-fPIC -mcmodel=large' '-fno-pie -no-pie -mcmodel=large' '-fPIC -mcmodel=medium'
    '-fPIE -ffunction-sections -fdata-sections' '-fPIE -fno-asynchronous-unwind-tables')
gcc -O1 "$programs/proof/generate.c" -o generate
tried=0
rewritten=0
for program in ${SEEDS:-$(seq 28)}; do
    ./generate "$program" >random.c
    compiler=$( ((program % 2)) && echo gcc || echo clang-19)
    read -ra cc <<<"$compiler ${levels[program % 5]} ${models[program % 7]} -w"
    "${cc[@]}" -c random.c
    seed=$((program - 1))
    CALLS=$( ((program % 3)) || echo yes) same_program "${cc[@]}" -fuse-ld="${linkers[program / 2 % ${#linkers[@]}]}" random.o
    rewritten=$((rewritten + $(sed -n 's/.*rewrote \([0-9]*\) .*/\1/p' summary)))
    tried=$((tried + 1))
done
# A quarter of the twelve in each program let their labels escape.
[ $rewritten -ge $((tried * 10)) ] || fail "only $rewritten functions of $tried programs were rewritten"
echo "$tried programs, $rewritten functions"
