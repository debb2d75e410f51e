#!/bin/bash
# Objects with more sections than the ELF header can count, or that renaming takes past that number.
source "$(dirname "$0")/../../helpers/renaming.sh"
need clang-19 as ld.lld-19

# source_with COUNT: that many sections, of which the last two are alpha's and beta's.
source_with() {
    awk -v count="$1" 'BEGIN {
        for (i = count; i > 0; i--) {
            name = i == 2 ? "alpha" : i == 1 ? "beta" : "f" i
            printf ".section .text.%s,\"ax\"\n.globl %s\n.type %s,%%function\n%s: nop\n", name, name, name, name
        }
    }'
}

section_count() {
    readelf -h "$1" | sed -n 's/.*Number of section headers: *//p'
}

source_with 66000 | as -o many.o
expect_reversible many.o
hotcold classify -q -p b.prof --format=tsv many.o.b | cut -f1,5,6 >classes
expect_equal "$(wc -l <classes)" 66001
expect_equal "$(grep ^hot classes)" $'hot\tbeta\t.text.hot.beta'
ld.lld-19 -e beta -z keep-text-section-prefix many.o.b -o program
readelf -SW program >sections
expect_match '\.text\.hot' sections

source_with 65275 | clang-19 -c -x assembler - -o edge.o
expect_equal "$(section_count edge.o)" 65279
hotcold rename -q -p b.prof edge.o -o renamed.o
expect_equal "$(section_count renamed.o)" '0 (65280)'
ld.bfd -e beta renamed.o -o program 2>/dev/null
expect_equal "$(address_order program 'alpha|beta')" 'beta alpha'
hotcold rename -q --undo renamed.o -o undone.o
expect_same undone.o edge.o
