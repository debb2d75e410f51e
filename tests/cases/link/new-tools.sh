#!/bin/bash
# Tools that are newer than Debian's. scripts/setup installs them from conda-forge where it finds micromamba.
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"
tools=${HOTCOLD_NEW_TOOLS:-$root/build/new-tools}/bin
[ -d "$tools" ] || skip "no newer tools; install micromamba and run scripts/setup test"
need clang-22

cat >'my app.c' <<'END'
volatile unsigned long sink;
__attribute__((noinline)) void idle(void) { sink--; }
__attribute__((noinline)) void busy(int n) { for (int i = 0; i < n; i++) sink += i * 3; }
int main(int argc, char **argv) { if (argc > 5) idle(); for (int i = 0; i < 100; i++) busy(3000 * argc); return 0; }
END
echo 'busy 1000' >app.prof
gcc -O1 -ffunction-sections -c 'my app.c'

expect_laid_out() {
    expect_status 0 hotcold link --check -p app.prof "$@" -o app
    ./app
    expect_match 'checked by address' stderr
}

expect_laid_out -- clang-22 --ld-path="$tools/mold" 'my app.o' -Wl,--unique=.mydata
mkdir cache
"$tools/x86_64-conda-linux-gnu-gcc" -O1 -flto -c 'my app.c' -o lto.o
expect_laid_out -- "$tools/x86_64-conda-linux-gnu-gcc" -O1 -flto -flto-incremental=cache lto.o

export ZIG_GLOBAL_CACHE_DIR=$cache_dir/zig
expect_laid_out -- "$tools/zig" cc -O2 'my app.o'
expect_laid_out --blocks -- "$tools/zig" cc -O2 'my app.c'

# Valgrind maps other files into the gap between an aligned program's segments.
expect_laid_out --align=2M -- gcc -pie 'my app.o'
PATH=$tools:$PATH hotcold record -q --with=callgrind -o again.prof -- ./app
expect_match 'busy\]?:[1-9]' again.prof
