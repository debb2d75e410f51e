#!/bin/bash
# Random programs on AArch64, from csmith and of switches, gotos and biased arrays. SEEDS lists them.
# shellcheck disable=SC2034,SC2154,SC2086 # the helpers share variables, and $clang is two words
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/arm64.sh
. "$root/tests/helpers/arm64.sh"
need csmith

levels=(-O2 -O1 -Os -O3 -O0)
models=(-fPIE '-fno-pie -no-pie' '-fPIC -ffunction-sections -fdata-sections' '-fPIE -mbranch-protection=standard'
    '-fno-pie -no-pie -mcmodel=tiny' '-fPIE -fno-asynchronous-unwind-tables' '-fno-pie -no-pie -mcmodel=large')
gcc -O1 "$programs/proof/generate.c" -o generate
tried=0
rewritten=0
# In 21, a function that cannot be rewritten ends with a switch. In 45, the padding after a table looks like an entry.
for program in ${SEEDS:-$(seq 8) 21 45}; do
    # Both make tables only of large switches unless they are told.
    compiler=$( ((program % 2)) && echo "$cc --param=case-values-threshold=4" || echo "$clang -mllvm -aarch64-min-jump-table-entries=4")
    read -ra flags <<<"${levels[program % 5]} ${models[program % 7]} -w"
    # gcc puts data in nearly every function of that model, so there would be nothing to count.
    [[ $compiler != "$cc "* ]] || flags=("${flags[@]/=large/=small}")
    linker=${linkers[program / 2 % ${#linkers[@]}]}
    [[ ${flags[*]} != *tiny* ]] || linker=lld
    seed=$((program - 1))
    ./generate "$program" >random.c
    if ((program % 4 == 3)); then
        csmith --seed "$program" --max-funcs 6 -o random.c
        gcc -O1 -w -I/usr/include/csmith random.c -o native
        # Some never end.
        timeout 0.3 ./native >/dev/null || continue
    fi
    $compiler "${flags[@]}" -I/usr/include/csmith -c random.c
    spare=$( ((program % 3)) || echo yes) CALLS=$( ((program % 4 < 2)) || echo yes) \
        same_on_arm $cc "${flags[@]}" -fuse-ld="$linker" random.o
    rewritten=$((rewritten + $(sed -n 's/.*rewrote \([0-9]*\) .*/\1/p' summary)))
    tried=$((tried + 1))
done
[ $rewritten -ge $((tried * 7)) ] || fail "only $rewritten functions of $tried programs were rewritten"
echo "$tried programs, $rewritten functions"
