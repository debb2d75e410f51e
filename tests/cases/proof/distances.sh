#!/bin/bash
# Code that the program finds by its distance from other code keeps that distance.
# shellcheck disable=SC2016,SC2028 # the text is C and assembly
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/proof.sh
. "$root/tests/helpers/proof.sh"
need go

cat >main.c <<'EOF'
#include <stdio.h>
extern const char blob[];
extern const unsigned offsets[];
int main(void)
{
    for (unsigned i = 0; i < 128; i++)
        printf("%u\n", ((unsigned (*)(unsigned))(blob + offsets[i % 4]))(i / 4));
}
EOF
gcc -O2 -c main.c

# blob BEFORE AFTER: four routines, each between those two. They may be given the routine's \name.
blob() {
    cat <<EOF
.irp name, first, second, third, fourth
.balign 32, 0xcc
.type \\name, @function
\\name: $1
mov \$\\name - first + 1, %eax; test \$1, %dil; jz 1f; neg %eax
1: test \$2, %dil; jz 2f; add %edi, %eax
2: ret
$2
.size \\name, . - \\name
.endr
.globl blob, offsets
.pushsection .rodata
offsets: .long 0, second - first, third - first, fourth - first
.popsection
EOF
}

{ echo '.balign 32; blob:' && blob '' ''; } | assemble blob.o
same_program gcc main.o blob.o
expect_reason 'a symbol marks'
{ blob '.globl \name; .cfi_startproc' .cfi_endproc && echo '.set blob, first'; } | assemble blob.o
same_program gcc main.o blob.o
expect_reason 'no known compiler'

# in_c COMPILER FLAG...: compiles the assembly on standard input as part of a C file.
in_c() {
    {
        echo 'int ordinary(int x) { return x > 3 ? x / 3 : x * x; } __asm__(".text\n"'
        sed 's/\\/\\\\/g; s/.*/"&\\n"/'
        echo ');'
    } | "$@" -O2 -c -xc - -o blob.o
}

for compiler in gcc clang-19; do
    { blob '.globl \name' '' && echo '.set blob, first'; } | in_c $compiler
    same_program gcc main.o blob.o
    expect_kept second
    { blob .cfi_startproc .cfi_endproc && echo '.set blob, first'; } | in_c $compiler
    same_program gcc main.o blob.o
    expect_reason 'only by its distance'
done

# A dead function far from any whose address is taken holds nothing in place, unless its distance is written down.
# far_from_base MAIN [tac]
far_from_base() {
    {
        {
            echo 'int base(int x) { return x + 1; } int (*volatile pointer)(int) = base;'
            seq 12 | sed 's/.*/int between&(int x) { return x > & ? x \/ & : -x; }/'
            echo '__attribute__((used)) static int dead(int x) { return x * 5; }'
        } | "${2:-cat}"
        echo "int printf(const char *, ...); $1"
    } | gcc -O2 -fno-toplevel-reorder -c -xc - -o far.o
    same_program gcc far.o
}
for side in cat tac; do
    far_from_base 'int main(void) { printf("%d\n", pointer(2)); }' $side
    expect_no_match 'only by its distance' summary
    far_from_base 'extern const int apart; __asm__(".pushsection .rodata; apart: .long dead - base; .popsection");
        int main(void) { printf("%d\n", ((int (*)(int))((char *)pointer + apart))(2)); }' $side
    expect_reason 'only by its distance'
    for sum in 'add $dead - base' 'sub $base - dead'; do
        far_from_base 'int main(void) { int (*f)(int) = pointer; __asm__("'"$sum"', %0" : "+r"(f));
            printf("%d\n", f(2)); }' $side
        expect_reason 'only by its distance'
    done
done

cat >main.c <<'EOF'
#include <stdio.h>
unsigned first(unsigned), other(unsigned);
int main(void) { for (unsigned x = 0; x < 32; x++) printf("%u %u\n", first(x), other(x)); }
EOF
gcc -O2 -c main.c

# last_call OPEN CLOSE: a function whose last call returns, and runs on into the next.
last_call() {
    cat <<EOF
.globl first, other
.type other, @function
other: $1; lea 3(%rdi), %eax; ret; $2
.size other, . - other
.type first, @function
first: $1; push %rbx; ${1:+.cfi_adjust_cfa_offset 8}; mov %edi, %ebx; call other; $2
.size first, . - first
.type rest, @function
rest: $1; test \$1, %al; jz 1f; add %ebx, %eax
1: pop %rbx; ret; $2
.size rest, . - rest
EOF
}

for compiler in gcc clang-19; do
    last_call .cfi_startproc .cfi_endproc | in_c $compiler
    same_program gcc main.o blob.o
    expect_reason 'fall out'
    last_call '' '' | in_c $compiler -fno-asynchronous-unwind-tables
    same_program gcc main.o blob.o
    expect_reason 'fall out'
done
caught endings 'runs on' --shuffle-blocks=1 gcc main.o blob.o

assemble blob.o <<'EOF' # a callee that returns past the instruction after the call
.globl first, other
function other; mov %edi, %eax; ret; end other
function skip; test $1, %dil; jz 1f; addq $2, (%rsp)
1: ret; end skip
function first; mov %edi, %eax; call skip; jmp 1f; branchy
1: branchy; ret; end first
EOF
same_program gcc main.o blob.o
expect_kept first

assemble blob.o <<'EOF' # a constant that counts from the entry
.globl first, other
function other; mov %edi, %eax; ret; end other
function first; mov %edi, %eax; branchy; movabs $word - first, %rdx; lea first(%rip), %rcx; add (%rcx,%rdx), %eax; ret
end first
.data
word: .long 77
EOF
same_program gcc main.o blob.o
expect_kept first

# A second entry, which only the linker is told of.
assemble blob.o <<'EOF'
.globl first
function first; mov $100, %edi; mov %edi, %eax; branchy; ret; end first
EOF
echo 'other = first + 5; /* a - b */' >plain.ld
echo 'PROVIDE(alias = first); PROVIDE(other = (alias) + 5);' >chain.ld
for way in -Wl,--defsym=other=first+5 -Wl,--defsym,other=5+first plain.ld chain.ld; do
    same_program gcc main.o blob.o "$way"
    expect_reason 'linker expression'
done
caught link 'counts from' --instrument gcc main.o blob.o plain.ld
sed -i 's/ + 5//' plain.ld
gcc -O2 -I"$programs" -c -xc - -o blob.o <<<'#include "branchy.h"
unsigned first(unsigned x) { unsigned sum = x; BRANCHY(x, sum); return sum; }'
same_program gcc main.o blob.o plain.ld
expect_rewritten first

# Go's runtime finds each function by its distance from the first.
printf 'module m\ngo 1.19\n' >go.mod
cat >m.go <<'EOF'
package main

// static long same(long x) { return x; }
import "C"

func main() { println(C.same(42)) }
EOF
mkdir kept
rm main.c
CGO_ENABLED=1 CC=gcc GOFLAGS='' GOTOOLCHAIN=local GOPROXY=off GOCACHE=$cache_dir/go GOPATH=$work/go \
    go build -ldflags="-linkmode=external -tmpdir=$work/kept" -o built .
printf 'main.main 1000\nruntime.mallocgc 1000\nruntime.schedinit 500\n' >go.prof
for options in '--blocks -p go.prof' --shuffle-blocks=1 --instrument; do
    # shellcheck disable=SC2086 # several options
    hotcold link -q $options -- gcc -no-pie kept/*.o -lpthread -o fast
    expect_equal "$(./fast 2>&1)" 42
done

# Control-flow integrity finds a call's target by its distance from the first of its type, and above __cfi_check.
echo 'static int triple(int x) { return 3 * x; } static int twice(int x) { return 2 * x; }
int (*get(int n))(int) { return n ? triple : twice; }' >library.c
echo '#include <stdio.h>
int (*get(int))(int); int main(void) { printf("%d %d\n", get(1)(14), get(0)(4)); }' >main.c
cfi=(clang-19 -O2 -flto -fvisibility=default -fsanitize=cfi-icall -fno-sanitize-ignorelist -fPIC)
"${cfi[@]}" -fno-asynchronous-unwind-tables -c library.c main.c
same_program "${cfi[@]}" -fuse-ld=lld main.o library.o
cfi+=(-fsanitize-cfi-cross-dso)
"${cfi[@]}" -c library.c main.c
"${cfi[@]}" -fuse-ld=lld -shared library.o -o liblibrary.so
"${cfi[@]}" -fuse-ld=lld main.o -L. -llibrary -o main
for linker in lld mold; do
    for hot in __cfi_check triple; do
        printf '%s 1000\nget.cfi 500\n' $hot >cfi.prof
        hotcold link -q -p cfi.prof -- "${cfi[@]}" -fuse-ld=$linker -shared library.o -o liblibrary.so
        expect_equal "$(LD_LIBRARY_PATH=. ./main)" '42 8'
    done
done
