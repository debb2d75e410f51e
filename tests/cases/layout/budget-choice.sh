#!/bin/bash
# --budget: what goes in first, what the summary says, and the choice against the exact optimum.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need gcc jq

# sections NAME:SIZE:ALIGNMENT[:PREFIX]...
sections() {
    local entry name size alignment prefix
    for entry; do
        IFS=: read -r name size alignment prefix <<<"$entry"
        printf '.section .text.%s,"ax",@progbits\n.balign %d\n.globl %s\n.type %s,@function\n%s: .skip %d\n.size %s,%d\n' \
            "$prefix$name" "$alignment" "$name" "$name" "$name" "$size" "$name" "$size"
    done | gcc -Wa,--noexecstack -xassembler -c - -o a.o
}

# Taking the densest first would choose dense and leave no room for the better pair.
sections dense:60:4 left:52:4 right:48:4 rare:8:4 never:4:4 marked:4:4:unlikely.
profile dense:700 left:520 right:480 rare:1 marked:2 >p
expect_classes 'dense=neutral/budget left=hot/profile right=hot/profile rare=neutral/profile' -p p --budget=100 a.o
expect_match '^hotcold: budget: 100 of 100 bytes used by 2 sections, covering 58.7% of the samples' stderr
expect_match 'half the budget would cover 28.2%, and twice would cover 99.9%$' stderr
expect_classes 'dense=hot/profile left=neutral/budget rare=hot/budget' -p p --budget=100 --reserve=1 a.o
expect_match '68 of 99 bytes \(100 less 1 reserved\)' stderr
expect_equal "$(hotcold classify -q -p p --budget=100 --format=json a.o | jq -c .budget)" \
    '{"size":100,"reserve":0,"used":100,"samples":1000,"samples_with_half":480,"samples_with_twice":1701}'

# A generous budget takes all that was sampled and is not cold.
expect_classes 'dense=hot/profile rare=hot/budget never=neutral/unsampled marked=cold/attribute' -p p --budget=1M a.o
expect_classes 'dense=neutral/budget' -p p --budget=0 a.o
printf 'keep dense\ncold left\nhot never\n' >rules
expect_classes 'dense=neutral/kept left=cold/rule never=hot/rule right=hot/profile' -p p --rules=rules --budget=1K a.o

# Hot attributes and rules go in first, or else nothing is written.
sections dense:60:4 handler:50:16:hot. never:20:16
expect_classes 'handler=hot/attribute dense=neutral/budget' -p p --budget=100 a.o
expect_classes 'handler=hot/attribute' -p p --budget=50 a.o
expect_match 'half the budget would not hold what attributes and rules make hot' stderr
expect_classes 'handler=neutral/unsampled dense=hot/profile' -p p --budget=100 --ignore-attributes a.o
for command in classify script order rename; do
    expect_status 1 hotcold $command -p p --budget=40 -o out a.o
    expect_match 'error: .* take 50 bytes, 10 more than the budget of 40 bytes.*handler of a.o' stderr
    [ ! -e out ] || fail "$command wrote a layout that does not fit"
done
echo 'hot never' >rules
expect_status 1 hotcold script -p p --rules=rules --budget=64 a.o
expect_match 'Largest first: handler of a.o, never of a.o$' stderr
expect_error '--reserve needs --budget' hotcold script -p p --reserve=4 a.o
expect_error 'more than the whole budget' hotcold script -p p --budget=1K --reserve=2K a.o

# Code that hotcold has not counted stays out of the hot section.
echo '__attribute__((hot)) int unseen(void) { return 1; }' | gcc -O2 -xc -c - -o unseen.o
hotcold script -q -p p --budget=1K -o hot.ld a.o
gcc -shared -Wl,-T,hot.ld a.o unseen.o -o lib.so
expect_equal "$(section_of lib.so dense) $(section_of lib.so unseen)" '.text.hot .text'

# Random cases, against dynamic programming.
RANDOM=1
for _ in {1..10}; do
    layout=() counts=()
    for i in {1..30}; do
        layout+=("f$i:$((RANDOM % 200 + 1)):8")
        counts+=("f$i:$((RANDOM % 1000 + 1))")
    done
    sections "${layout[@]}"
    profile "${counts[@]}" >p
    budget=$((RANDOM % 250 * 8))
    best=$(paste -d: <(printf '%s\n' "${layout[@]}") <(printf '%s\n' "${counts[@]}") | awk -F: -v room=$budget '
        { cost = int(($2 + 7) / 8) * 8; for (w = room; w >= cost; w--) if (best[w - cost] + $5 > best[w]) best[w] = best[w - cost] + $5 }
        END { print best[room] + 0 }')
    expect_equal "$(hotcold classify -q -p p --budget=$budget --format=json a.o |
        jq '[.functions[] | select(.class == "hot").samples] | add + 0')" "$best"
done

# Whatever the alignments and the order, the real section is no larger than the summary says.
for round in {1..8}; do
    layout=()
    for i in {1..30}; do
        layout+=("f$i:$((RANDOM % 90 + 1)):$((1 << RANDOM % (round % 7 + 1)))")
    done
    sections "${layout[@]}"
    budget=$((RANDOM % 900 + 100))
    expect_status 0 hotcold script --fragment -p p --budget=$budget -o hot.ld a.o
    used=$(sed -nE 's/.*budget: ([0-9]+) of.*/\1/p' stderr)
    ((used <= budget && used > budget - 100)) || fail "$used bytes used of $budget"
    for order in cat tac sort; do
        echo "MEMORY { FAST : ORIGIN = 0x1000, LENGTH = $used  SLOW : ORIGIN = 0x10000, LENGTH = 64K }
            SECTIONS { .fast : { $($order hot.ld) } > FAST  .text : { *(.text*) } > SLOW }" >board.ld
        ld -e 0 -T board.ld a.o -o image
    done
done
