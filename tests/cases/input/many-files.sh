#!/bin/bash
# Thousands of inputs and outputs need only a few descriptors.
source "$(dirname "$0")/../../helpers/renaming.sh"
need gcc ar

echo 'static __attribute__((used)) int alpha(void) { return 1; }' | compile gcc -xc - -o small.o
echo 'char filler[40000] = {1};' | compile gcc -xc - -o large.o
mkdir in
for batch in {0..9}; do
    tee in/s"$batch"{000..199}.o <small.o >/dev/null
    tee in/l"$batch"{00..29}.o <large.o >/dev/null
done
printf '%s\n' in/* >inputs
ar qcST thin.a in/*

ulimit -n 32
expect_equal "$(hotcold classify -q -j8 -p a.prof --format=tsv @inputs | grep -c ^hot)" 2000
hotcold rename -q -j64 -p a.prof --output-dir=out @inputs
hotcold rename -q -j64 -p a.prof --in-place thin.a
diff -r in out
expect_equal "$(code_names in/s9199.o)" .text.hot.alpha
