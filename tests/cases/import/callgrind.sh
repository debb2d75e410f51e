#!/bin/bash
# -p reads what callgrind writes, however it was asked to write it.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/recording.sh"
need valgrind callgrind_annotate

# callgrind OUTPUT ARG...
callgrind() {
    valgrind --quiet --tool=callgrind --callgrind-out-file="$1" "${@:2}" >/dev/null 2>&1
}

lisp_objects record-gcc gcc -O1 -g -ffunction-sections
gcc ./*.o -o lisp
echo '(define (fib n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2))))) (print (fib 8))' >small.lisp

callgrind compressed ./lisp small.lisp
expect_match '^fn=\([0-9]+\)$' compressed
wanted=$(callgrind_annotate --auto=no --threshold=100 compressed | tr -d , | awk '/:list_length( |$)/ { sum += $1 } END { print sum }')
calls=$(entries_of list_length compressed)
((wanted > 0 && calls > 0)) || fail "list_length did not run"
expect_equal "$(samples_of list_length compressed)" "$wanted"
for options in '--compress-strings=no --compress-pos=no' '--dump-instr=yes --collect-jumps=yes --cache-sim=yes' \
    '--dump-every-bb=5000 --combine-dumps=yes' '--separate-callers=2 --compress-mangled=yes'; do
    # shellcheck disable=SC2086
    callgrind out $options ./lisp small.lisp
    expect_equal "$options: $(samples_of list_length out) $(entries_of list_length out)" "$options: $wanted $calls"
done
expect_status 0 hotcold convert out
expect_match '^\[eval:0 @ apply:0 @ list_length\]' stdout
expect_no_match 'malloc|_dl_' stdout

# Code outside .text is in no file, as far as callgrind says.
hotcold link -q -p compressed -- gcc -fuse-ld=bfd ./*.o -o ordered
expect_equal "$(section_of ordered list_length)" .text.hot
callgrind out ./ordered small.lisp
expect_equal "$(samples_of list_length out)" "$wanted"

callgrind_annotate compressed >report
expect_error "report: this is callgrind_annotate's report" hotcold convert report
printf 'events: Ir\nfn=(3)\n1 5\n' >damaged
expect_error 'damaged:2: the name \(3\) has not been defined' hotcold convert damaged
printf 'events: Ir\nfn=f\ncfn=g\ncalls=1 2\n' >damaged
expect_error 'damaged:4: .*cut short' hotcold convert damaged

# The cost after a call is its PLT stub's, unless it is that of the call again, in another block.
printf '%s\n' 'positions: instr' 'events: Ir' fn=f '0x10 2' cfn=g 'calls=2 0x80' '* 9' '* 3' cfn=g 'calls=3 0x80' '* 9' \
    '* 100' '+5 5' >stubs
expect_equal "$(record_of stubs f)" '[f]:10:0| 0: 10 g:5'
# A call that was under way when counting began has no cost before it, in this function or the next.
for next in '' fn=h; do
    printf '%s\n' 'positions: instr' 'events: Ir' fn=f '0x10 2' cfn=g 'calls=2 0x80' '* 9' '* 100' \
        "$next" cfn=g 'calls=0 0x80' '0x20 9' >stubs
    expect_equal "$(record_of stubs f)" '[f]:2:0| 0: 2 g:2'
done
# Old versions number an object without naming it.
printf '%s\n' 'events: Ir' 'ob=(1) /opt/tool' 'fn=(1) f' '3 900' 'cob=(2)' 'cfn=(2) g' 'calls=1 7' '4 100' 'ob=(2)' 'fn=(2)' '7 100' >unnamed
expect_equal "$(record_of unnamed f)" '[f]:900:0| 0: 900 g:1'
