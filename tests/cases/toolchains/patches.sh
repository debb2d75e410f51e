#!/bin/bash
# A tracer finds every entry that it did, with the same nops around it. clang's check of a callee's type still works.
# shellcheck disable=SC2086,SC2154 # options are several words, and the helpers share variables
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/toolchains.sh
. "$root/tests/helpers/toolchains.sh"
need llvm-objdump-22

# For each site: the function that it lies in or before, how far from its entry, and the nops and marks from there.
sites_of() {
    llvm-objcopy-22 --dump-section "$list=list" "$1" /dev/null
    { nm "$1" && llvm-objdump-22 -s "$1" && od -An -v -tx8 -w8 list; } | awk -v before="$before" "$awk_hex"'
        /^[0-9a-f]+ [tT] [a-z]/ { name[hex($1)] = $3 }
        /^Contents of/ { is_code = $4 ~ /^\.text/ }
        is_code && /^ [0-9a-f]+ / {
            bytes = substr($0, length($1) + 3, 35)
            gsub(/ /, "", bytes)
            for (i = 0; i < 16; i++) code[hex($1) + i] = substr(bytes, 2 * i + 1, 2)
        }
        /^ [0-9a-f]+$/ && hex($1) {
            site = hex($1)
            for (entry = site + before; !(entry in name); entry--) continue
            for (text = i = ""; i++ < 32;) text = text code[site + i - 1]
            match(text, /^(90|f30f1efa|0f1f440000|0f1f840000020000|1f2003d5|5f2403d5)*/)
            print name[entry], site - entry, (name[entry] == "eval" ? entry % 8 : 0), substr(text, 1, RLENGTH)
        }' | sort
}

same_sites() {
    sites_of plain >plain.sites
    expect_match '^eval -?[0-9]+ [0-9] [0-9a-f]{10}' plain.sites
    expect_same plain.sites <(sites_of "$1")
}

list=__patchable_function_entries
before=2
compile_lisp 'gcc -O2 -fpatchable-function-entry=5,2 -fcf-protection -fno-pie'
for linker in "${linkers[@]}"; do
    each_kind_of_link same_sites gcc -no-pie -fuse-ld=$linker ./*.o
done
before=8
compile_lisp 'clang-22 -O2 -g -fpatchable-function-entry=16,8 -fno-pie'
each_kind_of_link same_sites clang-22 -no-pie -fuse-ld=lld ./*.o
"$build_dir/tests/debug_checker" eval.o 1
before=8
compile_lisp "$arm_gcc -O2 -fpatchable-function-entry=4,2 -mbranch-protection=standard -fno-pie"
each_kind_of_link same_sites $arm_gcc -no-pie ./*.o
list=__mcount_loc
before=0
compile_lisp 'gcc -O2 -pg -mfentry -mrecord-mcount -mnop-mcount -fno-pie -fcf-protection'
each_kind_of_link same_sites gcc -no-pie ./*.o

# The list outlives a collection of garbage, though every function has left the section that it is linked to.
cat >count.c <<'END'
#include <stdio.h>
extern void *__start___patchable_function_entries[], *__stop___patchable_function_entries[];
__attribute__((noinline)) int other(int x) { return x > 3 ? puts("many") : 0; }
int main(int argc, char **argv)
{
    printf("%td\n", __stop___patchable_function_entries - __start___patchable_function_entries);
    return other(argc);
}
END
clang-22 -O2 -fpatchable-function-entry=5 -c count.c
for linker in "${linkers[@]}"; do
    same_results clang-22 -fuse-ld=$linker -Wl,--gc-sections count.o
    expect_equal "$(cat shuffled.out)" 2
done

cat >types.c <<'END'
#include <stdio.h>
#define F __attribute__((noinline))
volatile int sink;
F int right(int x) { return x > 5 ? sink : x * 3; }
F static int local(int x) { return x > 4 ? sink + 1 : x * 5; }
F long wrong(long x, long y) { return x > 3 ? sink : x + 0 * y; }
int (*volatile pointers[])(int) = {right, local, (int (*)(int))wrong};
static int apply(int (*function)(int), int x) { return function(x); }
int main(void)
{
    for (int i = 0; i < 3; i++)
        printf("%d\n", pointers[i](i));
    printf("%d\n", apply(right, sink) + apply(local, sink));
}
void __ubsan_handle_function_type_mismatch(void *data, void *function) { printf("wrong: %d\n", function == (void *)wrong); }
END
for compiler in clang-22 "$arm_clang"; do
    runner=()
    [ "$compiler" = clang-22 ] || runner=(qemu-aarch64)
    for flags in -O2 '-O2 -ffunction-sections' '-O1 -fpatchable-function-entry=3'; do
        $compiler $flags -w -fsanitize=function -c types.c
        for option in --shuffle-blocks={1,2} --instrument; do
            expect_status 0 hotcold link $option -- $compiler -fuse-ld=lld types.o -o types
            expect_no_match 'warning|left .* alone' stderr
            expect_equal "$(HOTCOLD_COUNTS=counts "${runner[@]}" ./types | xargs)" '0 5 wrong: 1 2 0'
        done
    done
done

# gcc 12 for AArch64 counts its exception tables from after the nops.
cat >throws.cc <<'END'
#include <cstdio>
__attribute__((noinline)) int risky(int x) { if (x % 3 == 1) throw x; return x; }
int main()
{
    for (int i = 0; i < 6; i++)
        try { printf("%d\n", risky(i)); } catch (int x) { printf("caught %d\n", x); }
}
END
aarch64-linux-gnu-g++ -O2 -g -fpatchable-function-entry=3,1 -mbranch-protection=bti -c throws.cc
for _ in 1 2 3; do
    link_both aarch64-linux-gnu-g++ throws.o
    expect_no_match 'left .* alone' stderr
    expect_same <(qemu-aarch64 ./plain) <(qemu-aarch64 ./shuffled)
done
"$build_dir/tests/debug_checker" throws.o 1
