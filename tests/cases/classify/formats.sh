#!/bin/bash
# The table, TSV and JSON of classify.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need g++ jq

cat >a.cpp <<'EOF'
namespace ns { int f(int x) { return x + 1; } }
extern "C" int idle(int x) { return x * 5; }
extern "C" int busy(int x) { return x * 3; }
EOF
g++ -O2 -ffunction-sections -c a.cpp
ar rcs lib.a a.o
printf '_ZN2ns1fEi:300:9\n 1: 100\n 2: 200\nbusy:400:0\n 1: 400\n' >p

expect_status 0 hotcold classify -p p --format=tsv lib.a
size() { echo $((16#$(nm -S a.o | awk -v name="$1" '$4 == name { print $2 }'))); }
diff stdout - <<EOF
class	reason	count	size	function	section	input
hot	profile	200	$(size _ZN2ns1fEi)	_ZN2ns1fEi	.text._ZN2ns1fEi	lib.a(a.o)
neutral	unsampled	0	$(size idle)	idle	.text.idle	lib.a(a.o)
hot	profile	400	$(size busy)	busy	.text.busy	lib.a(a.o)
EOF

# The table is hottest first, and demangled.
expect_status 0 hotcold classify -p p a.o
expect_equal "$(awk '{ print $5 }' stdout | paste -sd' ')" 'function busy ns::f(int) idle'
expect_match '^hotcold: functions: 2 hot \([0-9]+ B\), 1 neutral \([0-9]+ B\), 0 cold' stderr

expect_status 0 hotcold classify -p p --format=json a.o
expect_equal "$(jq -c 'keys_unsorted, .thresholds' stdout | paste -sd' ')" \
    '["version","profile","thresholds","samples","gone","functions"] {"hot":100,"cold":null}'
guid=$(printf _ZN2ns1fEi | md5sum | cut -c1-16 | fold -w2 | tac | tr -d '\n' | sed 's/^0*//')
expect_equal "$(jq -c '.functions[0] | del(.size)' stdout)" "$(jq -c . <<EOF
{"class": "hot", "reason": "profile", "count": 200, "total": 300, "samples": 300, "function": "_ZN2ns1fEi",
 "demangled": "ns::f(int)", "guid": "0x$guid", "section": ".text._ZN2ns1fEi", "input": "a.o", "ambiguous": false}
EOF
)"

# Names stay text.
odd=$'tab\there\nline\\back"\033[31m'
objcopy --redefine-sym "idle=$odd" a.o "$odd.o"
expect_status 0 hotcold classify -p p --format=tsv "$odd.o"
expect_equal "$(awk -F'\t' '{ print NF }' stdout | paste -sd' ')" '7 7 7 7'
expect_match 'tab\\there\\nline\\\\back' stdout
expect_status 0 hotcold classify -p p --format=json "$odd.o"
expect_equal "$(jq -r '.functions[1] | .function, .input' stdout)" "$odd"$'\n'"$odd.o"
expect_status 0 hotcold classify -p p "$odd.o"
expect_equal "$(wc -l <stdout)" 4
expect_no_match $'\033' stdout
