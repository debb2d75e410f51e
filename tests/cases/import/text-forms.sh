#!/bin/bash
# Every text format reads the same however an editor or another system saved it.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/profiles.sh"
need iconv gzip

cp "$profiles/nested.prof" llvm
printf '%s\n' 'app 41 10.000100: 250000 cpu-clock:u:' $'\t            11af lex+0x1f (/opt/app)' \
    $'\t            12bc parse+0xc (/opt/app)' '' 'app 41 10.000200: 250000 cpu-clock:u:' \
    $'\t            12be parse+0xe (/opt/app)' $'\t            10de main+0x2e (/opt/app)' '' >perf-stacks
printf '             app 41 10.000%s00: 250000 cpu-clock:u:      55fe0000%s (/opt/app)\n' 1 '11af lex+0x1f' 2 '12be parse+0xe' \
    3 '11ae lex+0x1e' >perf-plain
printf '%s\n' '# callgrind format' 'version: 1' 'positions: instr' 'events: Ir' 'fn=(1) parse' '0x12bc 7' 'cfn=(2) lex' \
    'calls=3 0x11af' '+2 90' 'fn=(2)' '0x11af 90' >callgrind
printf '%s\n' 'main;parse;lex 30' 'main;parse 4' >folded
printf '%s\n' 'lex 30' '0xdb956436e78dd5fa 4' >counts
printf '%s\n' lex parse >names
printf '%s\n' function,samples lex,30 parse,4 >sheet

crlf() { sed 's/$/\r/'; }
only_cr() { tr '\n' '\r'; }
bom() { printf '\xef\xbb\xbf' && cat; }
utf16() { crlf | iconv -f UTF-8 -t UTF-16; }
tab_indents() { sed -E ':again; s/^(\t*) /\1\t/; t again'; }
tabs_expanded() { expand; }
trailing_blanks() { sed 's/$/ \t/'; }
blank_lines() { sed 's/^/\n/'; }
comments() { sed 's/^/# a note\n/'; }
upper_case_hex() { sed -E 's/\b(0x)?[0-9a-f]{4,}\b/\U&/g'; }
no_final_newline() { head -c -1; }
compressed() { gzip; }

for format in llvm perf-stacks perf-plain callgrind folded counts names sheet; do
    hotcold convert -q $format -o wanted
    expect_match 'lex|parse' wanted
    for form in crlf only_cr bom utf16 tab_indents tabs_expanded trailing_blanks blank_lines comments upper_case_hex \
        no_final_newline compressed; do
        $form <$format >$format.$form
        expect_status 0 hotcold convert -q $format.$form
        cmp -s stdout wanted || fail "$format.$form is read as: $(cat stdout)"
        expect_no_match . stderr
    done
done
expect_text '[parse:0 @ lex]:1:0\n 0: 1\n[main:0 @ parse]:1:0\n 0: 1\n' perf-stacks
expect_text '[lex]:2:0\n 0: 2\n[parse]:1:0\n 0: 1\n' perf-plain
expect_text '[lex]:90:3\n 0: 90\n[parse]:7:0\n 0: 7 lex:3\n' callgrind
