#!/bin/bash
# Functions that run together share pages although none calls another. Only episodes can show that.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need gcc ld.lld-19
use_linker lld ld.lld-19

# Each team is eight functions of about 300 bytes, which its driver always calls. After each of those calls comes a
# rare call into another team, so neighbouring call sites mislead. All members are equally hot, and no two neighbours in
# the input are related. A rule keeps the drivers out of the hot region, so no function there calls another.
teams=24 members=8
stranger() {
    echo "t$((($1 + 1 + $2 * 3) % teams))_$((($2 * 5 + 3) % members))"
}
{
    echo 'volatile int sink, rarely;'
    for ((member = 0; member < members; member++)); do
        for ((team = 0; team < teams; team++)); do
            echo "__attribute__((noipa)) void t${team}_$member(void) { __asm__(\".fill 290, 1, 0x90\"); sink++; }"
            profile "t${team}_$member:100100" >>siblings.prof
        done
    done
    for ((team = 0; team < teams; team++)); do
        echo "__attribute__((noipa)) void driver$team(void) {"
        echo "driver$team:800800:100000" >>siblings.prof
        for ((member = 0; member < members; member++)); do
            other=$(stranger $team $member)
            echo "t${team}_$member(); if (rarely) $other();"
            printf ' %s: %s %s\n' $((2 * member + 1)) 100000 "t${team}_$member:100000" $((2 * member + 2)) 100 "$other:100" \
                >>siblings.prof
        done
        echo '}'
    done
    echo "int main(void) { driver0(); return sink != $members; }"
} >siblings.c
gcc -O2 -fno-ipa-icf -fno-toplevel-reorder -ffunction-sections -c siblings.c

gcc siblings.o -o plain
expect_equal "$(worst_team plain)" $members
echo 'keep driver*' >rules
expect_status 0 hotcold order -p siblings.prof --rules=rules --hot-count=500 -o siblings.order siblings.o
link_as_told lld gcc siblings.o -o ordered
./ordered
pages=$(worst_team ordered)
((pages <= 2)) || fail "a team is spread over $pages pages"
