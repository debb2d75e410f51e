#!/bin/bash
# Functions that call each other end up on the same pages, whichever way the profile shows their calls, and if it
# shows none.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need gcc ld.lld-19
use_linker lld ld.lld-19

# Teams of eight functions of about 300 bytes, each a chain of calls, dealt out so that no two neighbours are related.
# A team needs one page or, across a boundary, two.
teams=24 members=8
each() {
    local team member
    for ((member = members - 1; member >= 0; member--)); do
        for ((team = 0; team < teams; team++)); do
            "$1" "t${team}_$member" "$( ((member + 1 == members)) || echo "t${team}_$((member + 1))")" \
                $((1000 + 10 * ((team * 7 + member * 5) % 13)))
        done
    done
}
define() {
    echo "__attribute__((noipa)) void $1(void) { __asm__(\".fill 290, 1, 0x90\"); ${2:+$2();} sink++; }"
}
{
    echo 'volatile int sink;'
    each define
    echo 'void idle_a(void) {} void idle_b(void) {} void idle_c(void) {}'
    echo '__attribute__((cold)) void rare(void) {} void warm(void) {}'
    echo 'int main(void) { t0_0(); return sink != 8; }'
} >teams.c
gcc -O2 -fno-ipa-icf -fno-toplevel-reorder -ffunction-sections -c teams.c

with_targets() { printf '%s:%s:1000\n 1: %s%s\n' "$1" "$3" "$3" "${2:+ $2:1000}"; }
with_contexts() {
    [[ $1 != *_0 ]] || printf '[%s]:%s:1000\n 1: %s\n' "$1" "$3" "$3"
    [ -z "$2" ] || printf '[%s:1 @ %s]:%s:1000\n 1: %s\n' "$1" "$2" "$3" "$3"
}
# A context that was sampled but never seen entering says little about how often it is called.
with_decoys() {
    local team=${1%_*}
    with_contexts "$@"
    [[ $1 == *_0 ]] || printf '[t%s_1:2 @ %s]:90000:0\n 0: 90000\n' $(((${team#t} * 5 + ${1#*_} + 1) % teams)) "$1"
}
with_totals() { printf '%s:%s:0\n' "$1" "$3"; }
with_list() { echo "$1 $3"; }

gcc teams.o -o plain
expect_equal "$(worst_team plain)" 8
echo 'warm 5' >warm.list
for form in targets contexts decoys totals list; do
    each "with_$form" >$form.prof
    expect_status 0 hotcold order -p $form.prof --hot-count=500 -o $form.order teams.o
    link_as_told lld gcc teams.o -o $form
    ./$form
    expect_equal "$form $(worst_team $form)" "$form 2"
    grep '^t[0-9]' $form.order | sort | expect_same - <(nm teams.o | grep -o 't[0-9].*_.$' | sort)

    # In a linked file the calls are found in the code.
    expect_status 0 hotcold order -p $form.prof --hot-count=500 -o linked.order plain
    link_as_told lld gcc teams.o -o relinked
    expect_equal "$form $(worst_team relinked)" "$form 2"

    hotcold order -q -j1 -p $form.prof --hot-count=500 teams.o | expect_same - $form.order
    hotcold order -q -j8 -p $form.prof --hot-count=500 teams.o | expect_same - $form.order
done

expect_status 0 hotcold order -p targets.prof -p warm.list --hot-count=500 --sort=input -o input.order teams.o
link_as_told lld gcc teams.o -o grouped
expect_equal "$(address_order grouped 't[0-9].*')" "$(address_order plain 't[0-9].*')"

expect_status 0 hotcold order -p targets.prof -p warm.list --hot-count=500 -o all.order teams.o
link_as_told lld gcc teams.o -o all
expect_equal "$(address_order all 't0_0|warm|idle_.|rare')" "t0_0 warm idle_a idle_b idle_c rare"
