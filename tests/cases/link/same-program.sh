#!/bin/bash
# The files that the linker would choose, the order of initialisers, and what happens when a layout cannot be had.
# shellcheck disable=SC2119 # these programs need no runner
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
. "$root/tests/helpers/link.sh"
. "$root/tests/helpers/same_program.sh"
need g++ clang-19 aarch64-linux-gnu-gcc

# value NUMBER OBJECT [CC]: a plain .text, which every linker's method has to rename in a copy.
value() {
    echo "int value(void) { return $1; }" | "${3:-gcc}" -xc -fPIC -c - -o "$2"
}

echo 'int printf(const char *, ...), value(void); int main(void) { printf("%d", value()); }' >main.c
gcc -O2 -ffunction-sections -c main.c
printf 'main 1000\nvalue 1000\n' >profile
mkdir sub libs foreign
value 1 value.o
value 2 sub/value.o
value 3 foreign/value.o aarch64-linux-gnu-gcc
cp main.o sub
echo 'INPUT(value.o)' >sub/list.ld
gcc -shared sub/value.o -o libs/libvalue.so
ar rcs libs/libvalue.a value.o
ar rcs foreign/libvalue.a foreign/value.o
for linker in "${linkers[@]}"; do
    for words in sub/list.ld "-Llibs -Wl,-rpath,$PWD/libs -lvalue -l:libvalue.a" '-Lforeign -Llibs -l:libvalue.a'; do
        read -ra line <<<"$words"
        gcc -fuse-ld="$linker" main.o "${line[@]}" -o plain 2>/dev/null || continue
        link_twice -p profile -- gcc -fuse-ld="$linker" main.o "${line[@]}"
        expect_same_run
    done
    wrapped -p profile -MF ordered.d -- env -C sub gcc -fuse-ld="$linker" main.o value.o -o ordered
    expect_equal "$(sub/ordered)" 2
    expect_match '^sub/ordered:' ordered.d
done
link_twice -p profile -- gcc -fuse-ld=lld -Wl,-z,keep-text-section-prefix,--remap-inputs=value.o=sub/value.o main.o value.o
expect_equal "$(./ordered)" 2

# Where LTO's objects are linked in place of their inputs, they must lie where the linker would have put them.
for name in first second third; do
    echo "extern \"C\" int puts(const char *); static int ran = puts(\"$name\");" >$name.cc
done
echo 'int main() {}' >>second.cc
echo 'main 1000' >main.prof
echo 'value 1000' >value.prof
for compiler in g++ clang++-19; do
    $compiler -O2 -ffunction-sections -c first.cc third.cc
    $compiler -O2 -flto -c second.cc
    for linker in "${linkers[@]}"; do
        [ "$compiler $linker" != 'g++ lld' ] || continue
        link_twice -p main.prof --blocks -- $compiler -O2 -flto -fuse-ld="$linker" first.o second.o third.o
        expect_same_run
    done
    link_twice -p main.prof -- $compiler -O2 -flto -fuse-ld=mold first.o second.o third.o
    expect_same_run
done

echo 'int value(void) { return 4; } int spare(void) { return 5; }' | gcc -O2 -flto -fPIC -xc -c - -o lto.o
echo 'int other(void) { return 6; }' | gcc -O2 -flto -fPIC -xc -c - -o other.o
gcc-ar rcs liblto.a lto.o
echo 'int value(void); int api(void) { return value(); }' | gcc -O2 -fPIC -xc -c - -o api.o
for linker in bfd gold mold; do
    link_twice -p value.prof --blocks -- gcc -shared -O2 -flto -fuse-ld=$linker api.o other.o liblto.a -Wl,--exclude-libs,ALL
    expect_same <(nm -D --format=just-symbols plain | sort) <(nm -D --format=just-symbols ordered | sort)
done

# The plain link takes the place of one that fails, or that differs in a way that the script's text does not show.
small_objects gcc -ffunction-sections
objects=(main.o one.o two.o)
echo 'SECTIONS { .text : { *(.text .text.*) } } ASSERT(idle_a < hot_a, "moved")' >strict.ld
echo 'SECTIONS { .text : { *(.text .text.*) mark_middle = idle_a; } }' >derived.ld
for case in 'strict:the ordered link failed: .*moved' 'derived:with one, .* would move to the other side of mark_middle'; do
    command=(ld.bfd -e main -T "${case%%:*}.ld" "${objects[@]}")
    "${command[@]}" -o plain
    expect_status 0 hotcold link -p small.prof -- "${command[@]}" -o ordered
    expect_match "warning: linked without a layout: ${case#*:}" stderr
    expect_same plain ordered
    expect_status 1 hotcold link --check -p small.prof -- "${command[@]}" -o ordered
    expect_match "${case#*:}" stderr
    [ ! -e ordered ] || fail "--check left an output"
done
for strip in -g -s; do
    expect_status 1 hotcold link --check -p small.prof -- gcc $strip -fuse-ld=gold -Wl,--sort-section=name "${objects[@]}" -o sorted
    expect_match 'the linker did not follow the layout' stderr
    [ ! -e sorted ] || fail "--check left an output"
done
expect_status 1 hotcold link --check -p <(echo 'stranger 9') -- gcc "${objects[@]}" -o strange
[ ! -e strange ] || fail "--check left an output"

# A raw image starts with its entry, in whatever way it is asked for.
echo 'ENTRY(idle_c) SECTIONS { .text 0x8000 : { *(.text .text.*) } }' >raw.ld
sed '1i OUTPUT_FORMAT(binary)' raw.ld >binary.ld
for words in '-T raw.ld --oformat binary' '-T binary.ld'; do
    read -ra line <<<"$words"
    for linker in ld.bfd ld.lld-19; do
        link_twice -p small.prof -- $linker "${line[@]}" "${objects[@]}"
        expect_same <(head -c 4 plain) <(head -c 4 ordered)
        expect_different plain ordered
    done
done
for linker in ld.bfd ld.gold ld.lld-19 mold; do
    link_twice -p small.prof -- $linker -Ttext=0x800000 -e idle_b two.o one.o main.o
    [ "$(address_of plain idle_b)" != $((0x800000)) ] || expect_equal "$(address_of ordered idle_b)" $((0x800000))
done

expect_status 0 hotcold link --allow-missing-profile -p later.prof -MF app.d -- gcc "${objects[@]}" -o app
expect_match 'later.prof does not exist yet' stderr
expect_no_match warning stderr
expect_match later.prof app.d
./app
cp small.prof later.prof
wrapped --allow-missing-profile -p later.prof -- gcc "${objects[@]}" -o app
