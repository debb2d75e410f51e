#!/bin/bash
# The counts of an AArch64 program are the emulator's, edge for edge, with threads too; and other profiles serve.
# shellcheck disable=SC2034,SC2154,SC2086 # the helpers share variables, and $clang is two words
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/arm64.sh
. "$root/tests/helpers/arm64.sh"
need jq

counted_edges() {
    hotcold show --blocks --top=100000 --format=json "$1" | jq -r '.profiles[0].hottest[] | .function as $name |
        (.shapes // [])[] | (.jumps[] | select(.to and .to != .from + 4) | "\($name) \(.from) \(.to) \(.count)"),
        (.calls[] | "\($name) \(.from) call \(.count)")' |
        awk '{ sum[$1 " " $2 " " $3] += $4 } END { for (edge in sum) print edge, sum[edge] }' | grep -Ff names | sort
}

# With a sample after as many branches as one holds, each is seen once.
emulated_edges() {
    PERIOD=32 "$root/bench/tools/branch-samples" samples.txt ./plain >/dev/null
    { nm -S -n --radix=d plain | grep -iw t | grep -Ff <(sed 's/^/ /; s/ $//' names) && tr ' ' '\n' <samples.txt | grep ^0x | sort | uniq -c; } | awk '
        function hex(text, value, i) {
            for (i = 3; i <= length(text); i++)
                value = 16 * value + index("0123456789abcdef", substr(text, i, 1)) - 1
            return value
        }
        function holder(address, i) {
            for (i = 1; i <= count; i++)
                if (address >= start[i] && address < start[i] + size[i])
                    return i
        }
        NF == 4 { start[++count] = $1 + 0; size[count] = $2 + 0; name[count] = $4; next }
        {
            split($2, branch, "/")
            from = hex(branch[1]); to = hex(branch[2]); a = holder(from); b = holder(to)
            if (a && b && (to == start[b] || (a == b && !is_return[from])))
                sum[name[a] " " from - start[a] " " (to == start[b] ? "call" : to - start[b])] += $1
        }
        END { for (edge in sum) print edge, sum[edge] }' | sort
}

for compiler in $cc "$clang"; do
    program_objects "arm-fixed-${compiler%% *}" arm64/traps.c -- $compiler -O2 -fno-pie -mno-outline-atomics
    nm traps.o | awk '$2 ~ /^[Tt]$/ && $3 !~ /^[$]/ { print $3 " " }' >names
    $cc -no-pie traps.o -o plain
    emulated_edges >emulated
    for option in --spare-gs ''; do
        hotcold link -q --check --instrument $option -- $cc -no-pie traps.o -o counting
        hotcold record -q -o counted.prof -- qemu-aarch64 ./counting >/dev/null
        expect_same emulated <(counted_edges counted.prof)
    done
done

# Threads and forks lose nothing, in a program and in a library.
entries_of() {
    hotcold show --top=1000 --format=json "$2" | jq --arg name "$1" '.profiles[0].hottest[] | select(.function == $name) | .entries'
}
program_objects arm-crowd crowd.c -- $cc -O2
for option in --spare-gs ''; do
    hotcold link -q --instrument $option -- $cc crowd.o -pthread -o counting
    hotcold record -q -o crowd.prof -- qemu-aarch64 ./counting threads,workers 4 200000
    expect_equal "$(entries_of other_stride crowd.prof)" 450000
done

# The last profile of clang's build fits a build with other flags, as do branch samples and timer samples of it.
program_objects arm-changed arm64/traps.c -- $clang -O2 -fno-pie -mno-outline-atomics -mbranch-protection=standard -ftrapv
hotcold convert -q --blocks --binary=plain samples.txt -o branches.prof
awk -v RS= '{ print "app 1 1.0: 1 cpu-clock:u: " $1 }' samples.txt >timer.txt
hotcold convert -q --blocks --binary=plain timer.txt -o timer.prof
linked='with an old profile'
emulated plain ./plain
for profile in counted branches timer; do
    expect_status 0 hotcold link --blocks -p $profile.prof -- $cc -no-pie traps.o -o fast
    expect_match 'rewrote .* with (9[0-9]|100)[.0-9]*%' stderr
    emulated fast ./fast
done

# A cross build, in one command.
printf 'app: traps.o\n\t%s -no-pie $^ -o $@\n' $cc >Makefile
expect_status 0 hotcold optimise --train='qemu-aarch64 ./app' -- make
expect_match '^app +[0-9.]+ KiB' stdout
expect_match ' hoisted_tables.cold$' <(nm app)
emulated app ./app
