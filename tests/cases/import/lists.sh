#!/bin/bash
# Lists as people keep or export them, and folded stacks.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/profiles.sh"

# reads_as WANTED TEXT...
reads_as() {
    local text
    for text in "${@:2}"; do
        printf '%b' "$text" >list
        expect_status 0 hotcold convert list
        cmp -s stdout <(printf '%b' "$1") || fail "'$text' is read as: $(cat stdout stderr)"
    done
}

# refused TEXT PATTERN
refused() {
    printf '%b' "$1" >list
    expect_error "^hotcold: error: list$2" hotcold convert list
}

reads_as 'parse:12000:0\n 0: 12000\nf(int, char):34:0\n 0: 34\n' \
    'parse 12000\nf(int, char) 34\n' \
    '  12000 parse\n     34 f(int, char)\n' \
    'parse:\t\t12,000  # the new parser\nf(int, char):\t34\n' \
    'parse 11000\nf(int, char) 34\nparse 1000\n' \
    'function,samples\nparse,12000\n"f(int, char)",34\n' \
    '#,Function,Count\n1,parse,12000\n2,"f(int, char)",34\n' \
    'parse,"12,000"\nf(int, char),34\n' \
    'sep=;\nSymbol;Count\nparse;12.000\nf(int, char);34\n;\nTotal;12.034\n' \
    'Nightly run,,\n,,\nSelf %,Samples,Function\n99.7%,1.2E+04,parse\n0.3%,34.00,"f(int, char)"\n' \
    'Function,Count,Note\nparse,12000,"two\n#lines"\n"f(int, char)",34,\n' \
    'Name\tSize\tHits\nparse\t900\t12\xc2\xa0000\nf(int, char)\t70\t34\n' \
    '\x60\x60\x60\n| Function | Count |\n|---|--:|\n| parse | 12000 |\n| f(int, char) | 34 |\n\x60\x60\x60\n' \
    '# Overhead Samples Symbol\n  99.72%  12000  app  [.] parse\n   0.28%  34  app  [.] f(int, char)\n'

hotcold convert - <<<$'lex 1\nparse 1' -o both
reads_as "$(cat both)\n" 'parse\nlex\n' 'Function\nlex\nparse\nlex\n'
reads_as 'main:5:0\n 0: 5\n' 'main 2\n0XDB956436E78DD5FA 3\n'
reads_as 'parse:9:0\n 0: 9\nlex:0:0\n 0: 0\n' 'function,count\nparse,9\nlex,\n'
expect_match 'warning: list: taking 1 name without a count to be unsampled' stderr
reads_as 'parse:9:0\n 0: 9\n' 'Funktion;Anzahl\nparse;9\n'
expect_match "warning: list:1: taking 'Funktion;Anzahl' for a heading" stderr

refused 'parse 9\nlex -1\n' ":2: expected a count.*found '-1'"
refused 'parse 9\nlex 1.5\n' ":2: expected a count.*found '1.5'"
refused 'function\tcount\nparse\t9\nlex\t#DIV/0!\n' ":3: expected a count.*found '#DIV/0!'"
refused 'parse;1.234\nlex;5.00\n' ":2: '5.00' is ambiguous"
refused 'parse,9,12\nlex,3,4\n' ':1: cannot tell which cell .* is the count'
refused 'parse,9\nlex\x01,3\n' ":2: expected a function's name"
refused 'function,count\n' ': the list names no function'
refused 'int main(void) {\n' ':1: not a profile in any known format'
refused 'PK\x03\x04\x00' ': .*save the sheet as CSV'
refused '#\n# Children  Self  Symbol\n 70.00%  1.00%  [.] main\n' ": this is perf's report.*give perf.data"

reads_as '[main:0 @ parse:0 @ lex]:30:0\n 0: 30\n[main]:4:0\n 0: 4\n' \
    'main;parse;lex 30\nmain 4\n' \
    'main 4\nmain;parse;lex 10\nmain;parse;lex 20\n' \
    'app\x60main+0x1f;app\x60parse;lex_[i] 30\nstart;[unknown];main 4\nmain;0x4005d0 7\n'
reads_as '[main:0 @ f<[u8; 4]>]:3:0\n 0: 3\n' 'main;f<[u8; 4]> 3\n'
refused 'main;parse 3\nmain;lex\n' ':2: expected a stack and a whole count'

# Counts that are sums of sampling periods.
seq 20 | awk '{ print "main;f" $1, $1 * 250000 }' >periods
expect_status 0 hotcold convert periods
expect_match '^\[main:0 @ f20\]:20:0$' stdout
expect_match 'multiple of 250000' stderr
