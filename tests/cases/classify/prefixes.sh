#!/bin/bash
# What section names say about attributes, in each way that compilers spell them.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need gcc g++ clang-19 clang++-19 llvm-profdata-19

profile seen:100 >p
cat >a.c <<'EOF'
__attribute__((hot)) int fast(int x) { return x + 1; }
__attribute__((cold)) int slow(int x) { return x + 2; }
int seen(int x) { return x + 3; }
int hot(int x) { return x + 4; }
int unlikely(int x) { return x + 5; }
int startup(int x) { return x + 6; }
int split(int x) { return x + 7; }
int unknown(int x) { return x + 8; }
int foo_unlikely(int x) { return x + 9; }
__attribute__((hot, section("mine"))) int placed(int x) { return x + 10; }
EOF
unmarked=$(printf '%s=neutral/unsampled ' hot unlikely startup split unknown foo_unlikely placed)
for build in 'gcc -O2' 'gcc -Os -ffunction-sections' 'clang-19 -O1' 'clang-19 -O2 -ffunction-sections' \
    'clang-19 -O2 -ffunction-sections -fno-unique-section-names'; do
    $build -c a.c
    expect_classes "fast=hot/attribute slow=cold/attribute $unmarked" -p p a.o
done
gcc -O0 -ffunction-sections -c a.c
expect_classes 'fast=neutral/unsampled slow=neutral/unsampled' -p p a.o

# gcc's clone of a static called "hot", its split-off fragments, and main and constructors.
cat >b.c <<'EOF'
#include <stdlib.h>
static __attribute__((noinline)) int hot(int x, int y) { return x * y + rand(); }
int user(int x) { return hot(x, 7) + hot(x + 1, 7); }
int seen(int x) { if (x < 0) abort(); return x; }
__attribute__((constructor)) void early(void) { rand(); }
int main(void) { return 0; }
EOF
gcc -O2 -fipa-cp-clone -ffunction-sections -c b.c
expect_classes 'hot.constprop.0=neutral/unsampled seen=hot/profile seen.cold=cold/fragment main=neutral/unsampled
    early=neutral/unsampled' -p p b.o
echo 'hot se*' >rules
expect_classes 'seen=hot/rule seen.cold=cold/fragment' -p p --rules=rules b.o
profile seen.cold:100 user:100 >fragment
expect_classes 'seen=neutral/unsampled seen.cold=cold/fragment' -p fragment b.o

# clang's fragments have no symbol type, and stay in .text.split.
cat >c.c <<'EOF'
void other(int);
int seen(int x) {
    if (x < 0) {
        other(x); other(x * 3); other(x * 5);
    }
    return x;
}
EOF
printf 'seen:9000000:3000000\n 1: 3000000\n 2: 0\n 4: 3000000\nfiller:50:0\n 1: 50\n' >pgo
clang-19 -O2 -g -ffunction-sections -fprofile-sample-use=pgo -fprofile-sample-accurate -fsplit-machine-functions \
    -mllvm -mfs-psi-cutoff=0 -mllvm -mfs-count-threshold=100000 -mllvm -enable-fs-discriminator \
    -fdebug-info-for-profiling -grecord-command-line -c c.c
expect_classes 'seen=hot/attribute seen.cold=cold/fragment' -p p c.o
expect_match 'warning: c.o: built with a profile.*--ignore-attributes' stderr
expect_classes 'seen=hot/profile' -p p --ignore-attributes c.o
expect_no_match 'warning' stderr
clang-19 -O2 -ffunction-sections -fbasic-block-sections=all -c c.c
expect_classes 'seen=hot/profile seen.__part.1=hot/profile' -p p c.o

# The table of new names.
section() {
    printf '.section %s,"ax",@progbits\n.globl %s\n.type %s,@function\n%s: ret\n' "$1" "$2" "$2" "$2"
}
new_name() {
    section "$1" f | gcc -xassembler -c - -o one.o
    echo "$2 f" >rules
    [ "$2" != neutral ] || : >rules
    hotcold rename -q -p sampled --hot-count=1000 --ignore-attributes --rules=rules one.o -o new.o
    objdump -t new.o | awk '$NF == "f" { print $4 }'
}
profile f:10 >sampled
while read -r name hot neutral cold; do
    found="$(new_name "$name" hot) $(new_name "$name" neutral) $(new_name "$name" cold) $(new_name "$name" keep)"
    expect_equal "$name: $found" "$name: $hot $neutral $cold $name"
done <<'EOF'
.text            .text.hot.f   .text            .text.unlikely.f
.text.f          .text.hot.f   .text.f          .text.unlikely.f
.text.unknown.f  .text.hot.f   .text.unknown.f  .text.unlikely.f
.text.hot.f      .text.hot.f   .text.f          .text.unlikely.f
.text.unlikely.f .text.hot.f   .text.f          .text.unlikely.f
.text.startup    .text.hot.f   .text.startup    .text.startup
.text.startup.f  .text.hot.f   .text.startup.f  .text.startup.f
.text.exit.f     .text.hot.f   .text.exit.f     .text.exit.f
.text.split.f    .text.split.f .text.split.f    .text.split.f
.text.ramfunc    .text.ramfunc .text.ramfunc    .text.ramfunc
.init            .init         .init            .init
EOF
