#!/bin/bash
# Other drivers, other names, and what builds do before they have a profile.
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"
need gcc g++ gfortran clang-19 clang++-19 clang-22 ld.lld-22 cmake

cat >app.c <<'END'
#include <stdio.h>
__attribute__((noinline)) int idle(int x) { return x * 5; }
__attribute__((noinline)) int busy(int x) { return x * 3; }
int main(int argc, char **argv) { return printf("%d\n", argc > 5 ? idle(argc) : busy(argc)) < 0; }
END
gcc -O1 -ffunction-sections -c app.c
echo 'busy 1000' >app.prof

# expect_laid_out COMMAND...: it links ./app.
expect_laid_out() {
    rm -f app
    expect_status 0 "$@"
    expect_match 'checked by address' stderr
    expect_equal "$(./app)" 3
    expect_equal "$(address_order app 'busy|idle')" 'busy idle'
}

expect_laid_out env HOTCOLD_OPTIONS="-p 'app.prof' --log=link.log" hotcold-cc app.o -o app
expect_same stderr link.log
expect_status 0 env HOTCOLD_CC='clang-19 -fuse-ld=lld' HOTCOLD_OPTIONS='-q -p app.prof --log=link.log' hotcold-cc app.o -o app
expect_no_match . stderr
expect_equal "$(grep -c 'checked by address' link.log)" 2
expect_status 0 hotcold-cc app.o -o through
expect_empty "$(cat stderr)"
cc app.o -o direct
expect_same through direct

[[ $(LC_ALL=C.UTF-8 LANGUAGE=de gcc -v 2>&1) == *Ziel:* ]] || missing "gcc's German"
expect_laid_out env LC_ALL=C.UTF-8 LANGUAGE=de hotcold link -p app.prof -- gcc app.o -o app
expect_laid_out hotcold link -p app.prof -- gfortran app.o -o app
ln -s "$(command -v ld.lld-22)" rust-lld
gcc -O1 -ffunction-sections -nostdlib -xc -c - -o bare.o <<<'int idle(void) { return 1; } int busy(void) { return 2; }'
expect_status 0 hotcold link --check -p app.prof -- ./rust-lld -flavor gnu -e idle bare.o -o bare
clang-22 -O1 -mcmodel=large -ffunction-sections -c app.c -o large.o
expect_laid_out hotcold link -p app.prof -- clang-22 -fuse-ld=lld large.o -o app

expect_status 0 hotcold link --allow-missing-profile -p later.prof -MF app.d -- gcc app.o -o app
expect_match 'later.prof does not exist yet' stderr
expect_match '^later.prof:' app.d

# One overload that changed its parameters is found again. Of two, neither is.
g++ -O1 -ffunction-sections -xc++ -c - -o changed.o <<<'namespace ns { int one(long x) { return x; } int two(long x) { return x + 1; } int two(char x) { return x + 2; } }'
printf '_ZN2ns3oneEi 1000\n_ZN2ns3twoEi 1000\n' >old.prof
expect_equal "$(hotcold classify -q --format=tsv -p old.prof changed.o | awk '$1 == "hot" { print $5 }')" _ZN2ns3oneEl

# Statics of one name and initialisers, in each of ThinLTO's objects.
for i in 1 2 3; do
    cat >part$i.cc <<END
#include <cstdio>
static __attribute__((noinline)) int helper(int x) { return x * $i + std::getchar(); }
static int made = std::printf("$i");
__attribute__((noinline)) int work$i(int x) { return helper(x) + made; }
__attribute__((noinline)) int rest$i(int x) { return helper(x + 1) * 7; }
END
done
echo 'int work1(int), work2(int), work3(int), rest1(int), rest2(int), rest3(int);
int main(int n, char **) { return n > 5 ? rest1(n) + rest2(n) + rest3(n) : (work1(n) + work2(n) + work3(n)) * 0; }' >whole.cc
clang++-19 -O2 -flto=thin -c part?.cc whole.cc
printf '%s\n' 'main;_Z5work3i;_ZL6helperi 900' 'main;_Z5work1i;_ZL6helperi 500' 'main;_Z5work3i 800' 'main;_Z5work1i 700' 'main 600' \
    '_GLOBAL__sub_I_part3.cc 900' '_GLOBAL__sub_I_part1.cc 600' >thin.prof
for linker in "${linkers[@]}"; do
    clang++-19 -O2 -flto=thin -fuse-ld="$linker" part?.o whole.o -o plain
    hotcold link -q --check -p thin.prof -- clang++-19 -O2 -flto=thin -fuse-ld="$linker" part?.o whole.o -o thin
    expect_same <(./plain </dev/null) <(./thin </dev/null)
done

# A CMake target that waits for its profile.
mkdir project
cat >project/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.21)
project(app C)
add_executable(app ../app.c)
find_package(hotcold REQUIRED PATHS "$root/cmake" NO_DEFAULT_PATH)
hotcold_layout(app PROFILE first.prof OPTIONS --allow-missing-profile)
END
cmake -S project -B made >/dev/null
expect_status 0 cmake --build made
expect_match 'does not exist yet' stderr
cp app.prof project/first.prof
expect_status 0 cmake --build made
expect_match 'checked by address' stderr
