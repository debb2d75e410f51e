#!/bin/bash
# Source lines and inlining from each form of DWARF that compilers write.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
. "$root/tests/helpers/audit.sh"
need gcc g++ clang-19 ld.lld-19 llvm-objcopy-19 mold ld.gold s390x-linux-gnu-gcc riscv64-linux-gnu-gcc

use_linker lld ld.lld-19
write_sample
profile vanished:700 other:300 >inlined

# expect_inlining LABEL INPUT...: only DWARF says where the profile's `vanished` went.
expect_inlining() {
    expect_status 0 hotcold explain -p inlined --function=vanished --function=other "${@:2}"
    grep -Eq '^  inlined into .* host \(hot\)' stdout || fail "$1: $(cat stdout stderr)"
    expect_match '^  source +.*two.c:3$' stdout
}

# check CC FLAG...
check() {
    "$@" -O1 -ffunction-sections -c one.c two.c
    "$@" -O1 -Wl,--gc-sections one.o two.o -o program
    expect_places "$*" program
    expect_inlining "$*" program
    expect_inlining "$*, objects" one.o two.o
}

for cc in gcc clang-19; do
    for flags in -gdwarf-{3,4,5} '-g -gz' '-g -gdwarf64'; do
        # shellcheck disable=SC2086 # several flags
        check $cc $flags
    done
done
for linker in gold lld mold; do
    check gcc -g -fuse-ld=$linker
done
check s390x-linux-gnu-gcc -g
check riscv64-linux-gnu-gcc -g

check gcc -g
audit -p inlined program
expect_equal "$(figures samples.{matched,inlined,gone}) $(cell host samples)" '300 700 0 700'
expect_equal "$(cell host file)" "$PWD/one.c"
strip -g program -o bare
audit -p inlined bare
expect_equal "$(figures samples.{matched,inlined,gone}) $(sources host)" '300 0 700 -'
expect_no_match . stderr

# A relative folder of compilation, as reproducible builds have, is put before a name once.
for flags in {gcc,clang-19}' -gdwarf-'{4,5}; do
    $flags -O1 -ffile-prefix-map="$PWD"=project one.c two.c -o mapped
    audit -p p mapped
    expect_equal "$flags $(cell main file)" "$flags project/one.c"
done

for method in zlib zlib-gnu; do
    objcopy --compress-debug-sections=$method program $method
    expect_match 'zdebug_info|debug_info .* C ' <(readelf -SW $method)
    expect_places $method $method
done
llvm-objcopy-19 --compress-debug-sections=zstd program zstd
if grep -q 'define HAVE_ZSTD' "$build_dir/config.h"; then
    expect_places zstd zstd
else
    audit -p p zstd
    expect_match 'built without libzstd' stderr
fi

# These have rows in the line table, but no entries for functions.
for flags in 'gcc -g -gsplit-dwarf' 'clang-19 -g -gsplit-dwarf' 'clang-19 -gline-tables-only'; do
    $flags -O1 -ffunction-sections one.c two.c -Wl,--gc-sections -o program
    expect_places "$flags" program
done
printf '.globl host\n.type host,%%function\nhost:\nnop\n.size host,.-host\n' >code.s
gcc -g -nostdlib -Wl,-e,host,-z,noexecstack code.s -o program
audit -p p program
expect_match '^code.s:[34]$' <(sources host)

# Link-time optimisation describes a function in one unit and its code in another.
for flags in 'gcc -flto' 'clang-19 -flto -fuse-ld=lld'; do
    $flags -g -O1 one.c two.c -o program
    audit -p p program
    expect_equal "$flags $(sources main)" "$flags one.c:7"
done

# Discarded code is described as if at address 0, where firmware has real code.
gcc -g -O1 -ffunction-sections -fno-asynchronous-unwind-tables -c one.c two.c
echo 'SECTIONS { .text 0 : { *(.text.other) *(.text*) } /DISCARD/ : { *(.note*) } }' >zero.ld
for linker in ld.bfd ld.lld-19; do
    $linker --gc-sections -e main -T zero.ld one.o two.o -o program 2>link.err
    expect_equal "$(address_of program other)" 0
    expect_places "$linker at 0" program
done

# C++: a member is where it is defined, not declared; a template that two units hold is found in the copy that is kept.
cat >shape.h <<'END'
struct shape { shape(); int area(int); int side; };
template <class T> __attribute__((noinline)) T twice(T x) { return x + x; }
END
printf '#include "shape.h"\nshape::shape() : side(2) {}\nint shape::area(int x) { return twice(x) * side; }\n' >shape.cc
printf '#include "shape.h"\nint main() { return shape().area(twice(0)); }\n' >main.cc
profile main:100 >p
for cxx in 'g++ -gdwarf-4 -fdebug-types-section' 'clang++-19 -g -fdebug-types-section'; do
    $cxx shape.cc main.cc -o program
    audit -p p program
    expect_equal "$(sources _ZN5shapeC{1,2}Ev _ZN5shape4areaEi _Z5twiceIiET_S0_)" 'shape.cc:2 shape.cc:3 shape.h:2'
done

# The report tells statics of one name apart, even when their files share a name too.
mkdir left right
for side in left right; do
    echo "static void step(void) {} void $side(void) { step(); }" >$side/util.c
    gcc -g -c $side/util.c -o $side.o
done
functions h{1..4}:64 idle:65536 | as --noexecstack -o rest.o
ld.bfd -e 0 rest.o left.o right.o -o program
profile h{1..4}:1000 step:1000 >p
expect_status 0 hotcold audit -p p program
expect_equal "$(awk '$2 == "stranded" { print $4, $5 }' stdout | paste -sd' ')" 'step left/util.c:1 step right/util.c:1'
