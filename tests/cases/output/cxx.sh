#!/bin/bash
# C++ with COMDAT copies and exceptions, linked by every mechanism.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need g++ clang++-19

cat >common.h <<'EOF'
#define APART __attribute__((noinline))
template <int N> APART int hot_template(int x) { if (x < 0) throw x; return x + N; }
template <int N> APART int plain_template(int x) { return x * N; }
template <int N> APART int cold_template(int x) { return x - N; }
template <class T> struct Box { T value; APART Box(T x) : value(x) {} };
#define USE(N) hot_template<N>(x) + plain_template<N>(x) + cold_template<N>(x) + Box<int>(x).value
EOF
cat >main.cpp <<'EOF'
#include "common.h"
int other(int x);
int main(int x, char **) { try { other(-x); } catch (int) { return USE(2) + USE(3) == 0; } return 1; }
EOF
printf '#include "common.h"\nint other(int x) { return USE(3) + USE(4); }\n' >other.cpp
profile _Z12hot_templateILi{2,3,4}EEii:9 _ZN3BoxIiEC1Ei:9 _ZN3BoxIiEC2Ei:9 >p
echo 'cold *cold_template<*' >rules
check() {
    expect_together "$1" '_Z12hot.*ii|_ZN3Box.*' '_Z14plain.*|_Z13cold.*|_Z5otheri'
    expect_together "$1" '_Z13cold.*' '_Z14plain.*|_Z12hot.*ii|_Z5otheri'
}
inputs=(main.o other.o)
g++ -O2 -ffunction-sections -c main.cpp
clang++-19 -O2 -ffunction-sections -c other.cpp
in_every_layout check g++ -p p --rules=rules

# The link keeps whichever copy it meets first, and the copies' sections may have different names.
echo '__attribute__((cold, noinline)) inline int shared(int x) { return x + 1; } int USER(int x) { return shared(x); }' >copy.cpp
g++ -O0 -DUSER=first -c copy.cpp -o first.o
g++ -O2 -DUSER=second -c copy.cpp -o second.o
profile _Z6sharedi:9 >p
hotcold script -q -p p -o hot.ld first.o second.o
g++ -shared -Wl,-T,hot.ld second.o first.o -o copies
expect_equal "$(section_of copies _Z6sharedi)" .text.hot
