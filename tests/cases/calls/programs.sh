#!/bin/bash
# --calls makes hot calls direct and inlines leaves, and the program does the same on any input.
# shellcheck disable=SC2154 # link.sh sets linkers
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
# shellcheck source=../../helpers/blocks.sh
. "$root/tests/helpers/blocks.sh"
# shellcheck source=../../helpers/calls.sh
. "$root/tests/helpers/calls.sh"
need clang-19 clang++-19 g++ valgrind

turn=0
for compiler in 'gcc -O2' 'clang-19 -O2 -fno-pie -no-pie' 'gcc -O2 -fno-pie -no-pie -fno-omit-frame-pointer -fcf-protection' \
    'clang-19 -O2 -fno-omit-frame-pointer -fno-plt -fcf-protection' 'gcc -O2 -static' \
    'gcc -O2 -ffunction-sections -fdata-sections -Wl,--gc-sections' 'clang-19 -O2 -mbranches-within-32B-boundaries'; do
    read -ra cc <<<"$compiler -w"
    "${cc[@]}" -c "$call_sources"/{main,leaves}.c
    rm -f libleaves.a
    ar rc libleaves.a leaves.o
    same_calls "${cc[@]}" -fuse-ld="${linkers[turn++ % ${#linkers[@]}]}" main.o libleaves.a
    [[ $compiler == *32B* ]] || expect_changed_calls
done

# A callee that is no leaf is called directly, and lies by its caller.
gcc -O2 -c "$call_sources"/{main,leaves}.c
hotcold link -q --instrument -- gcc main.o leaves.o -o counting
hotcold record -q -o heavy.prof -- ./counting 1 >/dev/null
hotcold link -q --blocks --calls -p heavy.prof -- gcc main.o leaves.o -o fast
expect_equal "$(callees indirect) $(callees tail)" 'weigh_heavy weigh_heavy'
hotcold link -q -j1 --blocks --calls -p heavy.prof -- gcc main.o leaves.o -o again
expect_same fast again

hotcold audit -p heavy.prof fast >audit.txt
expect_match 'with --calls, made [0-9]+ indirect calls direct, and inlined' audit.txt
hotcold explain -p heavy.prof --function=indirect --function=value_of fast >explained.txt
expect_match 'changed +weigh_heavy is called directly after a test of the target' explained.txt
expect_match 'changed +in direct, it is inlined$' explained.txt
hotcold optimise -q --calls --train='./optimised 1 >/dev/null' -- gcc main.o leaves.o -o optimised
expect_equal "$(callees indirect optimised)" weigh_heavy

# The targets outlast a change to the caller.
sed 's/return item->weigh(item) + 3;/return item->value == -5 ? puts("") : item->weigh(item) + 3;/' "$call_sources/main.c" >changed.c
gcc -O2 -I"$call_sources" -c changed.c
hotcold link -q --blocks --calls -p heavy.prof -- gcc changed.o leaves.o -o fast
expect_match weigh_heavy <(callees indirect)

# A profile by lines has targets too, and so has one by probes.
gcc -O2 -gdwarf-4 -c "$call_sources/main.c" -o lines.o
gcc lines.o leaves.o -o plain
hotcold record -q --with=callgrind -o lines.prof -- ./plain 1 >/dev/null
hotcold link -q --blocks --calls -p lines.prof -- gcc lines.o leaves.o -o fast
expect_equal "$(callees indirect) [$(callees direct)]" 'weigh_heavy []'
clang-19 -O2 -g -fpseudo-probe-for-profiling -ffunction-sections -S -emit-llvm "$call_sources/main.c" -o probes.ll
clang-19 -O2 -g -fpseudo-probe-for-profiling -ffunction-sections -c "$call_sources/main.c" -o probes.o
cat >probes.txt <<END
[indirect]:2000:1000
 1: 1000
 2: 1000 weigh_heavy:900 weigh_light:100
 !CFGChecksum: $(sed -n 's/.*i64 \([0-9]*\), !"indirect"}/\1/p' probes.ll)
END
hotcold link -q --blocks --calls -p probes.txt -- gcc probes.o leaves.o -o fast
expect_equal "$(callees indirect)" weigh_heavy

# A rule keeps a callee for the sake of a patch.
echo 'keep value_of' >keep.rules
hotcold link -q --blocks --calls --rules=keep.rules -p heavy.prof -- gcc main.o leaves.o -o fast
expect_equal "$(callees direct)" value_of
gcc -O2 -fpatchable-function-entry=5 -c "$call_sources/leaves.c" -o patchable.o
same_calls gcc main.o patchable.o
expect_match 'clamp do_nothing halve' <(callees direct)

cat >aliased.c <<'END'
int first(int x) { return x + 1; }
int second(int) __attribute__((alias("first")));
__attribute__((noipa)) void spins(void) { for (;;) {} }
END
gcc -O2 -c aliased.c
gcc -O2 -c -xc - -o alias-user.o <<<'int second(int); void spins(void);
int main(int argc, char **argv) { if (argc > 9) spins(); return second(argc) + second(0) - argc - 2; }'
echo 'keep first' >keep.rules
for seed in 1 2 3 4; do
    expect_status 0 hotcold link --shuffle-blocks=$seed --calls --rules=keep.rules -- gcc alias-user.o aliased.o -o kept
    expect_match 'inlined 0 calls' stderr
    expect_no_match warning stderr
done

# Every return keeps its trap.
gcc -O2 -mharden-sls=all -c "$call_sources"/{main,leaves}.c
same_calls gcc main.o leaves.o
expect_equal "[$(objdump -d --no-show-raw-insn --disassemble=direct_tail fast | awk '$2 == "ret" { getline; if ($2 != "int3") print }')]" '[]'

# This convention has its eleventh argument in %r11, and a handler that does not use it passes it on untouched.
cat >handlers.c <<'END'
#include <stdio.h>
#define HANDLER __attribute__((preserve_none, noinline)) long
#define PARAMETERS const char *pc, long a, long b, long c, long d, long e, long f, long g, long h, long i, long j
#define NEXT __attribute__((musttail)) return handlers[(int)*pc](pc + 1, a, b, c, d, e, f, g, h, i, j)
typedef __attribute__((preserve_none)) long (*handler)(PARAMETERS);
extern handler handlers[];
HANDLER step(PARAMETERS) { a++; NEXT; }
HANDLER stop(PARAMETERS) { return a + j; }
handler handlers[] = {stop, step};
int main(void)
{
    long sum = 0;
    for (long n = 0; n < 1000; n++)
        sum += step("\1\1\1\1\1\1", 0, 0, 0, 0, 0, 0, 0, 0, 0, n);
    printf("%ld\n", sum);
}
END
clang-19 -O2 -fPIE -c handlers.c
expect_match r11 <(objdump -d --disassemble=stop handlers.o)
same_calls clang-19 handlers.o

# Exceptions pass through direct calls, and come from faults in copies.
for compiler in 'g++ -O2 -fnon-call-exceptions -DFAULTS' 'clang++-19 -O2 -fno-pie -no-pie -w'; do
    read -ra cc <<<"$compiler"
    "${cc[@]}" -c "$call_sources"/{areas,shapes}.cc
    same_calls "${cc[@]}" areas.o shapes.o
    expect_match 'made 1 indirect call direct, and inlined 2 calls' stderr
done

# Control-flow integrity still checks each call.
flags=(-O2 -flto -fvisibility=hidden -fsanitize=cfi -fno-sanitize-ignorelist -fuse-ld=lld -w)
clang-19 "${flags[@]}" -c "$call_sources"/{main,leaves}.c
same_calls clang-19 "${flags[@]}" main.o leaves.o
clang-19 -O2 -fsanitize=function -fsanitize-trap=all -c "$call_sources"/{main,leaves}.c
same_calls clang-19 main.o leaves.o
gcc -O2 -fcf-protection=none -mindirect-branch=thunk -mfunction-return=thunk -c "$call_sources"/{main,leaves}.c
same_calls gcc main.o leaves.o
gcc -O2 -fPIC -mcmodel=large -c "$call_sources"/{main,leaves}.c
same_calls gcc main.o leaves.o

expect_error 'needs --blocks' hotcold link --calls -p heavy.prof -- gcc main.o leaves.o
expect_error 'needs --blocks|no option' hotcold link --calls --instrument -- gcc main.o leaves.o
