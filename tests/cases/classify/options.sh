#!/bin/bash
# Each rule and option that decides a class.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need gcc g++ jq

cat >a.c <<'EOF'
#define DEFINE(name, ...) __attribute__((noipa, ##__VA_ARGS__)) int name(int x) { return x + __LINE__; }
DEFINE(busy) DEFINE(warm) DEFINE(rare) DEFINE(absent) DEFINE(only_called)
DEFINE(marked_hot, hot) DEFINE(marked_hot_rare, hot) DEFINE(marked_cold, cold)
DEFINE(marked_cold_busy, cold) DEFINE(marked_cold_warm, cold)
EOF
gcc -O2 -ffunction-sections -c a.c
{
    profile busy:5000000 marked_cold_busy:5000000 warm:1000 marked_cold_warm:1000 rare:1 marked_hot_rare:1 filler:20
    printf 'caller:500:0\n 1: 500 only_called:500\n'
} >p
expect_classes 'busy=hot/profile warm=neutral/profile rare=cold/profile absent=neutral/unsampled
    marked_hot=hot/attribute marked_hot_rare=hot/attribute marked_cold=cold/attribute marked_cold_busy=hot/profile
    marked_cold_warm=cold/attribute' -p p a.o
expect_classes 'absent=cold/unsampled only_called=neutral/unsampled marked_hot=hot/attribute' -p p --accurate a.o
expect_classes 'marked_hot=hot/attribute marked_hot_rare=cold/profile marked_cold_warm=neutral/profile
    marked_cold=cold/attribute' -p p --precedence=gcc a.o
expect_classes 'marked_hot=neutral/unsampled marked_hot_rare=cold/profile marked_cold=neutral/unsampled' \
    -p p --ignore-attributes a.o

# A count is the head plus one here, as in clang. Both thresholds are inclusive, and hot wins a tie.
expect_classes 'warm=hot/profile' -p p --hot-count=1001 a.o
expect_classes 'warm=neutral/profile' -p p --hot-count=1002 --cold-count=1000 a.o
expect_classes 'warm=cold/profile' -p p --cold-count=1001 a.o
expect_classes 'warm=hot/profile' -p p --cold-count=1001 --hot-count=1001 a.o
expect_classes 'warm=hot/profile' -p p --hot-cutoff=99.99 a.o
expect_classes 'rare=cold/profile warm=neutral/profile' -p p --cold-cutoff=99.999% a.o

# Under a million counts, nothing is cold unless a cold option is given.
profile busy:900000 warm:50 rare:1 >small
expect_classes 'rare=neutral/profile' -p small a.o
expect_classes 'rare=cold/profile' -p small --cold-count=2 a.o
expect_classes 'rare=cold/profile' -p small --cold-cutoff=99.9999 a.o

# Several profiles are summed, and one may come from standard input.
profile warm:5000000 | expect_classes 'warm=hot/profile busy=hot/profile' -p p -p - a.o

# Rules: the last line wins, over attributes too.
printf '# comment\r\ncold marked_*\r\n\r\nHOT  absent # why\r\nkeep marked_cold_busy\nhot r?r[e]\ncold nothing' >rules
expect_classes 'marked_hot=cold/rule absent=hot/rule marked_cold_busy=neutral/kept rare=hot/rule busy=hot/profile' \
    -p p --rules=rules a.o
expect_match "rules that match no function.*: 'nothing' at rules:7\$" stderr
echo 'hot marked_hot' >more.rules
expect_classes 'marked_hot=hot/rule marked_hot_rare=cold/rule' -p p --rules=rules --rules=more.rules a.o
printf 'hot busy\nwarm rare\n' >bad
expect_error "^hotcold: error: bad:2: expected 'hot', 'cold' or 'keep'" hotcold classify -p p --rules=bad a.o
expect_error 'missing: .*No such file' hotcold classify -p p --rules=missing a.o

g++ -O2 -ffunction-sections -xc++ -c - -o b.o <<'EOF'
namespace ns { int f(int x) { return x; } int f(char *x) { return *x; } int g() { return 1; } }
EOF
printf 'cold ns::*\nhot ns::f(int)\nkeep _ZN2ns1gEv\n' >rules
expect_classes '_ZN2ns1fEi=hot/rule _ZN2ns1fEPc=cold/rule _ZN2ns1gEv=neutral/kept' -p p --rules=rules a.o b.o

# A wrong profile is caught.
: >empty
profile busy:0 >zeros
profile other:100 >foreign
for command in classify script order 'rename --output-dir=out'; do
    read -ra words <<<"$command"
    expect_error 'empty' hotcold "${words[@]}" -p empty a.o
    expect_error 'zeros' hotcold "${words[@]}" -p zeros a.o
    if [[ $command == script || $command == order ]]; then
        expect_error 'error: foreign: the profile matches no function' hotcold "${words[@]}" -p foreign -o layout a.o
        [ ! -e layout ] || fail "$command wrote a layout from a foreign profile"
    else
        expect_status 0 hotcold "${words[@]}" -q -p foreign a.o
        expect_match 'warning: foreign: the profile matches no function' stderr
    fi
    profile busy:75 other:25 >stale
    expect_status 0 hotcold "${words[@]}" -q -p stale --min-match=75 a.o
    expect_empty "$(cat stderr)"
    expect_status 1 hotcold "${words[@]}" -p stale --min-match=75.1 a.o
    expect_match 'only 75.0% of the samples match' stderr
done
