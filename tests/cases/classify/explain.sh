#!/bin/bash
# explain: the evidence and the rule behind one function's class.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need gcc g++ jq

lisp_objects gcc-g gcc -O2 -g -ffunction-sections
explain() {
    expect_status 0 hotcold explain -p "$lisp/lisp.prof" "$@" ./*.o
}

explain --function=apply
expect_match '^  class +hot$' stdout
expect_match '^  reason +profile: its count reaches the hot threshold$' stdout
expect_match '^  defined in +./eval.o, section .text.apply, [0-9]+ bytes' stdout
expect_match '^  source +.*eval.c:[0-9]+$' stdout
expect_match '^  callers +[0-9]+  eval \(hot\)$' stdout
expect_match ' [0-9]+  list_length \(hot\)$' stdout
count=$(hotcold classify -q -p "$lisp/lisp.prof" --format=tsv ./*.o | awk '$5 == "apply" { print $3 }')
expect_match "^  count +$count \\(hot >= [0-9]+, cold <= [0-9]+\\)" stdout

mv stdout by-name
guid=$(grep -o '0x[0-9a-f]*' by-name)
for spelling in "$guid" "$(printf %u "$guid")"; do
    explain --function="$spelling"
    expect_same stdout by-name
done

explain --function=fail --function=list_sort --function=eval
expect_match 'attribute: its section prefix shows the cold attribute' stdout
expect_match 'unsampled: it has no samples' stdout
expect_match 'attribute: its section prefix shows the hot attribute' stdout
explain --function=list_sort --accurate
expect_match 'and --accurate was given' stdout
explain --function=eval --precedence=gcc --hot-count=99999999
expect_match 'between the thresholds, and --precedence=gcc' stdout
explain --function=number_multiply --budget=1K
expect_match 'budget: other code covers more samples' stdout
printf '\nkeep app*\n' >rules
explain --function=apply --rules=rules
expect_match "kept: rules:2 matches it with 'app\\*'" stdout
expect_match 'placement +a keep rule' stdout

# A function that exists only inlined, and names that exist nowhere.
explain --function=find_variable
expect_match '^  inlined into +[0-9]+  eval \(hot\)' stdout
expect_error "no function 'aply'.*did you mean 'apply'" hotcold explain -p "$lisp/lisp.prof" --function=aply ./*.o
expect_error 'no function given' hotcold explain -p "$lisp/lisp.prof" ./*.o

# C++ names, with or without their parameters.
echo 'void outside(); namespace ns { int f(int x) { return x; } int f() { outside(); return 1; } }' |
    g++ -O2 -ffunction-sections -xc++ -c - -o cxx.obj
profile _ZN2ns1fEi:50 _Z7outsidev:5 _Z7removedv:5 >p
expect_status 0 hotcold explain -p p --function='ns::f(int)' cxx.obj
expect_equal "$(grep -v '^ ' stdout)" 'ns::f(int)'
expect_status 0 hotcold explain -p p --function=ns::f --function=outside --function='removed()' cxx.obj
expect_equal "$(grep '^[a-z]' stdout | paste -sd' ')" 'ns::f(int) ns::f() outside() removed()'
expect_match 'status +defined elsewhere' stdout
expect_match 'status +gone' stdout
