#!/bin/bash
# The corners of the text form, and what is said of a bad line.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/profiles.sh"

# reads_as TEXT WANTED
reads_as() {
    printf '%b' "$1" >in.prof
    expect_text "$2" in.prof
}

# refused TEXT PATTERN: TEXT follows a good record of two lines.
refused() {
    printf '%b' "f:1:1\n 1: 1\n$1" >in.prof
    expect_error "^hotcold: error: in.prof:$2" hotcold convert in.prof
}

reads_as '# note\n\nf:007:1  \n   \n  # note\n 1: 7 ' 'f:7:1\n 1: 7\n'
reads_as 'f:5:1\n 2: 1 g:1\n 1: 4\nf:5:1\n 2: 5 g:2 h:9 h:1\n' 'f:10:2\n 1: 4\n 2: 6 g:3 h:1\n'
reads_as 'f:9:0\n 1: g:4\n  1: 4\n 1: g:5\n     1: 5\n' 'f:9:0\n 1: g:9\n  1: 9\n'
reads_as 'f:9:0\r\n\t1: g:4\r\n\t\t1: 4\r\n\t2: 5\r\n' 'f:9:0\n 2: 5\n 1: g:4\n  1: 4\n'
reads_as 'ns::f(int, char):5:1\n 1: 5 a::b<c *>:3   x y:2\n' 'ns::f(int, char):5:1\n 1: 5 a::b<c *>:3 x y:2\n'
reads_as '[ns::f:3 @ ns::g]:5:1\n 1: 5\nh:2:1\n 1: 2\n' '[ns::f:3 @ ns::g]:5:1\n 1: 5\n[h]:2:1\n 1: 2\n'
reads_as '[f:-3 @ g:7]:5:1\n 2: [c]:4\n' '[f:4294967293.0 @ g]:5:1\n 2: c:4\n'
reads_as 'f:5:1\n 70000: 18446744073709551615\n' 'f:5:1\n 70000.0: 18446744073709551615\n'
reads_as 'f:5:1\n !Attributes: 1\n !CFGChecksum: 7\n 1: 5\n' 'f:5:1\n 1: 5\n !CFGChecksum: 7\n !Attributes: 1\n'
reads_as '\xef\xbb\xbff:1:0\n\xef\xbb\xbff:2:0\n\xef\xbb\xbf# note\n' 'f:3:0\n'

# A name and every spelling of its GUID are one key.
reads_as 'main:1:0\n0xdb956436e78dd5fa:2:0\n0XDB956436E78DD5FA:4:0\n15822663052811949562:8:0\n' 'main:15:0\n'
reads_as '0x00ef:9:0\n 2: 789:4\n 3: 0xef:5\n' '0xef:9:0\n 2: 0x315:4\n 3: 0xef:5\n'

refused ' 1:57\n' "3: expected a space after ':'"
refused ' 1:\n' "3: expected a count after ':'"
refused ' 1: 5,000\n' "3: expected a count after ':', found '5,000'"
refused ' 1: 5 g\n' "3: expected 'callee:count'"
refused ' 1: 18446744073709551616\n' '3: the count .* does not fit in 64 bits'
refused ' 4294967296: 1\n' '3: expected a location'
refused '\n# note\n2: 5\n' '5: a line within a record must be indented'
refused ' g:1:1\n' '3: .*header must not be indented'
refused 'g:1\n' "3: expected 'function:total:head'"
refused '[f:1 @ g:1:1\n' "3: the context has no closing ']'"
refused '[f:1 @ ]:1:1\n' "3: a function's name is empty"
refused ' !Colour: 1\n' '3: unknown metadata'
refused ' !Attributes: 4294967296\n' '3: expected a 32-bit'
refused "#$(printf '%5000s' x)\ng\\0h:1:1\n" '4: a NUL byte'
# An editor may have turned eight spaces into a tab.
refused "$(for depth in 1 2 3 4 5 6 7; do printf '%*s1: g:1\\n' $depth ''; done)\t1: 1\n" '10: .*both spaces and tabs'

printf '# nothing\n' >in.prof
expect_error 'the profile is empty' hotcold convert in.prof
printf 'f:0:0\n 1: 0\n' >in.prof
expect_error 'every count in the profile is zero' hotcold convert in.prof
