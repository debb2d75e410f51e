#!/bin/bash
# Names that perf and callgrind have demangled find their symbols, and doubtful overloads are reported.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/recording.sh"
need g++ valgrind

cat >code.cpp <<'END'
#include <cstdlib>
volatile long sink;
#define BUSY { for (long i = 0; i < n; i++) sink += i; }
#define APART __attribute__((noipa))
template <class A, class B> struct pair {};
namespace geo {
APART void area(int, long n) BUSY
APART void area(double, long n) BUSY
APART void unused(long n) BUSY
template <class T> APART void mix(T, long n) BUSY
struct shape { APART void operator<(long n) const BUSY };
}
namespace { APART void hidden(long n) BUSY }
int main(int, char **argv)
{
    const long n = atol(argv[1]);
    geo::area(1, n);
    geo::mix(pair<int, char>(), n);
    geo::shape() < n;
    hidden(n);
}
END
g++ -O2 -ffunction-sections -c code.cpp
g++ code.o -o app
known='_ZN3geo4areaEil=hot/profile _ZN3geo3mixI4pairIicEEEvT_l=hot/profile _ZNK3geo5shapeltEl=hot/profile
    _ZN12_GLOBAL__N_16hiddenEl=hot/profile _ZN3geo6unusedEl=neutral/unsampled'

# Callgrind keeps the parameters, and perf.data is read without demangling.
told_apart() {
    expect_classes "$known _ZN3geo4areaEdl=neutral/unsampled" -p "$1" code.o
    expect_no_match ambiguous stderr
}

not_told_apart() {
    expect_classes "$known _ZN3geo4areaEdl=hot/profile" -p "$1" code.o
    expect_match 'ambiguous overloads.*: geo::area; .*--no-demangle' stderr
}

valgrind --quiet --tool=callgrind --callgrind-out-file=callgrind.out ./app 100000
expect_match 'geo::area\(int, long\)' callgrind.out
told_apart callgrind.out
hotcold convert -q callgrind.out -o converted
told_apart converted

printf '%s\n' geo::area 'geo::mix<pair<int, char> >' 'geo::shape::operator<' '(anonymous namespace)::hidden' >list
not_told_apart list
sed 's/.*/main;& 50/' list >folded
not_told_apart folded

need_perf
perf_record -o perf.data ./app "$long_run"
told_apart perf.data
perf script -i perf.data >text
not_told_apart text
