#!/bin/bash
# Inputs are found, and replaced by their copies, however the command spells them. mold needs copies of all.
# shellcheck source=../../helpers/harness.sh
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"

need clang-19
small_objects gcc -fPIC -ffunction-sections
mkdir lib 'odd, dir' both root root/lib scripts
ar rc lib/libone.a one.o
ar rcT lib/libthin.a two.o
cp two.o 'odd, dir/two.o'

try() {
    echo "trying $*" >&2
    rm -f out
    wrapped -p small.prof -- "$@" -o out
    expect_small_layout mold out
}
cc=(gcc -fuse-ld=mold)

try "${cc[@]}" main.o -L lib -l one -l:libthin.a
try clang-19 -fuse-ld=mold main.o -Wl,-L,lib,-l,one -Xlinker 'odd, dir/two.o'
try "${cc[@]}" -Wl,main.o,--whole-archive,lib/libone.a,--no-whole-archive --for-linker=two.o -Wl,--exclude-libs,lib/libone.a

echo "main.o @inner.rsp" >outer.rsp
echo "-Llib -lone 'odd, dir/two.o'" >inner.rsp
try "${cc[@]}" @outer.rsp
try clang-19 -fuse-ld=mold -Wl,@outer.rsp
try "${cc[@]}" @<(echo main.o one.o two.o)

# A shared library wins unless -Bstatic is in force. Then its functions are not ours to place.
gcc -shared two.o -o both/libtwo.so
ar rc both/libtwo.a two.o
try "${cc[@]}" main.o one.o -Lboth -Wl,-Bstatic -ltwo -Wl,-Bdynamic
wrapped -p small.prof -- "${cc[@]}" main.o one.o -Lboth -ltwo -o dynamic
expect_empty "$(address_order dynamic hot_c)"
LD_LIBRARY_PATH=both ./dynamic

# Libraries that are linker scripts, as glibc's libm.a is.
echo "/* GROUP(missing.a) */ GROUP ( $PWD/lib/libone.a AS_NEEDED(-lm) \"scripts/more.ld\" )" >scripts/libboth.a
echo 'INPUT(-lthin)' >scripts/more.ld
try "${cc[@]}" main.o -Lscripts -Llib -lboth
cp lib/libone.a root/lib
echo 'INPUT(/lib/libone.a)' >root/lib/libindirect.so
try "${cc[@]}" main.o -Wl,--sysroot="$PWD/root" -Wl,-L=/lib -lindirect two.o

# Launchers, and other ways to choose the linker.
try env A=b nice -n 1 "${cc[@]}" main.o -Llib -lone two.o
try mold -run gcc main.o one.o two.o
try clang-19 --ld-path="$(command -v mold)" main.o one.o two.o
mkdir tools
ln -s "$(command -v mold)" tools/ld
try gcc -B tools/ main.o one.o two.o

# More than fits on a command line.
echo 'static int unused;' | gcc -x c -c - -o empty.o
path=$(printf './%.0s' {1..1500})empty.o
for ((i = 0; i < 1000; i++)); do echo "$path"; done >long.rsp
echo main.o one.o two.o >>long.rsp
try "${cc[@]}" @long.rsp

for linker in "${linkers[@]}"; do
    wrapped -p small.prof -- "ld.$linker" -shared main.o -L lib -l one two.o -o bare.so
    expect_together bare.so 'hot_.' '(warm|idle)_.|rare'
done

# A member that nothing needs may define the same functions, or be no object at all.
cp two.o spare.o
echo notes >notes.txt
ar rc lib/libspare.a spare.o notes.txt
try "${cc[@]}" main.o one.o two.o lib/libspare.a
ar d lib/libspare.a notes.txt
for linker in bfd gold lld; do
    wrapped -p small.prof -- gcc -fuse-ld=$linker main.o one.o -Lboth -Wl,--push-state,-Bstatic -ltwo -Wl,--pop-state
    expect_small_layout $linker a.out
    wrapped -p small.prof -- gcc -fuse-ld=$linker main.o one.o two.o lib/libspare.a -o spare
    expect_small_layout $linker spare
done
