#!/bin/bash
# --min-match and the warnings say that a profile is stale when it is, and never when it is fresh.
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/lasting.sh
. "$root/tests/helpers/lasting.sh"

# workers BODY: twenty functions with that body, in which N is each one's number.
workers() {
    echo 'volatile long sink; volatile double real;'
    for i in {1..20}; do echo "__attribute__((noinline)) void f$i(int x) { ${1//N/$i} }"; done
    echo "int main(void) { ${2:-} for (int i = 0; i < 9000; i++) { $(printf 'f%d(i); ' {1..20}) } return 0; }"
}
body='for (int k = 0; k < 9; k++) if (x % (N + 1)) sink += x * k; else if (x < 0) sink ^= x;'
workers "$body" | gcc -O2 -xc -c - -o old.o
count old.prof old.o

workers 'while (real < x * N.5) real = real / 3 + x * 99;' | gcc -O2 -xc -c - -o rewritten.o
expect_status 0 hotcold link -q --min-match=90 -p old.prof -- gcc rewritten.o -o app
hotcold audit -q --min-match=90 -p old.prof app >/dev/null
expect_status 1 hotcold audit -q --blocks --min-match=90 -p old.prof app
expect_status 1 hotcold link -q --blocks --min-match=90 -p old.prof -- gcc rewritten.o -o app
expect_match 'only [0-9.]+% of the samples have counts that still fit' stderr
expect_status 0 hotcold link -q --blocks -p old.prof -- gcc rewritten.o -o app
expect_match 'warning: old.prof: the profile is stale' stderr
expect_status 1 hotcold audit -q --min-match=90 -p old.prof app

workers "$body" | gcc -O1 -xc -c - -o O1.o
expect_status 0 hotcold link -q --blocks --min-match=90 -p old.prof -- gcc O1.o -o app
expect_match 'warning: old.prof: most functions have changed' stderr
workers "$body" | gcc -O2 -fno-omit-frame-pointer -xc -c - -o frames.o
expect_status 0 hotcold link -q --blocks --min-match=99 -p old.prof -- gcc frames.o -o app
expect_no_match . stderr

# A loop that waits hides neither the hot code nor its loss.
spin='for (long i = 0; i < 200000000 && sink != -7; i++) continue;'
{ echo "extern volatile long sink; __attribute__((noinline)) void spin(void) { $spin }" && workers "$body" 'spin();'; } >spin.c
gcc -O2 -c spin.c
hotcold link -q --instrument -- gcc spin.o -o counting
expect_status 0 hotcold record -o spin.prof -- ./counting
expect_match 'warning: spin.prof: one small loop in spin has 9[89]' stderr
expect_equal "$(class_of f7 spin.prof spin.o) $(class_of spin spin.prof spin.o)" 'hot hot'
echo "volatile long sink; __attribute__((noinline)) void spin(void) { $spin } int main(void) { spin(); }" | gcc -O2 -xc -c - -o idle.o
expect_status 1 hotcold link -q --blocks --min-match=90 -p spin.prof -- gcc idle.o -o counting

# Statics of one name, and a clone that never ran.
for name in busy idle; do
    echo "extern volatile long sink; __attribute__((noinline)) static void helper(int x) { while (x-- > 0) sink += x ^ '${name:0:1}'; }
        void $name(int x) { helper(x); sink++; }" | gcc -O2 -xc -c - -o $name-static.o
done
cat >main.c <<'END'
volatile long sink;
void busy(int), idle(int), abort(void);
__attribute__((noipa)) void complain(const char *text) { sink += *text; }
void bump(int *p)
{
    if (*p < 2000000000) ++*p;
    else if (*p == 2000000001) { complain("too large"); complain("by far"); abort(); }
}
void twice(int *p) { bump(p); bump(p + 1); }
void thrice(int *p) { bump(p + 2); bump(p + 3); }
int main(int argc, char **argv)
{
    void (*volatile call)(int *) = bump;
    for (int i = 0, n = 0; i < 99999; i++) { call(&n); (argc > 1 ? idle : busy)(9); }
    return !argv;
}
END
gcc -O2 -c main.c
count statics.prof main.o busy-static.o idle-static.o
expect_equal "$(class_of helper statics.prof main.o busy-static.o idle-static.o)" 'hot neutral'
expect_status 0 hotcold link --check --blocks --min-match=100 -p statics.prof -- gcc main.o idle-static.o busy-static.o -o app
expect_no_match 'stale|ambiguous|left' stderr
hotcold audit -q --check --min-match=100 -p statics.prof app >/dev/null

# One profile for a project: a library and a program that share an archive, and a tool that training never ran.
echo 'int shared(int x) { for (int i = 0; i < 40; i++) x = x & 1 ? x * 3 + 1 : x >> 1; return x; }' >shared.c
echo 'int shared(int); int in_library(int x) { for (int i = 0; i < 8; i++) x = x % 5 ? x + 7 : x / 3; return shared(x); }' >lib.c
echo 'int in_library(int); __attribute__((noinline)) int own(int x) { for (int i = 0; i < 12; i++) x = x % 7 ? x + 3 : x / 5; return x; }
    int main(void) { volatile int s = 0; for (int i = 0; i < 9999; i++) s += in_library(own(i)); return 0; }' >app.c
echo 'int shared(int); int main(int argc, char **argv) { return shared(argc) == 77 && argv; }' >tool.c
gcc -O2 -fPIC -c shared.c lib.c app.c tool.c
link_project() {
    hotcold link "$@" -- gcc -shared lib.o shared.o -o libx.so
    hotcold link "$@" -- gcc app.o shared.o ./libx.so -o app
    hotcold link "$@" -- gcc tool.o shared.o -o tool
}
link_project -q --instrument
hotcold record -q -o all.prof -- ./app
link_project --blocks --min-match=100 -p all.prof 2>log
expect_no_match 'stale|again|warning' log
expect_equal "$(grep -c 'this output was not trained: the profile is of app, libx.so' log)" 1
