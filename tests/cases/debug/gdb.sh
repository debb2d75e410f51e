#!/bin/bash
# Debuggers and DWARF tools see a shuffled program as they see the plain one.
# shellcheck disable=SC2154 # link.sh sets linkers
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/blocks.sh
. "$root/tests/helpers/blocks.sh"
# shellcheck source=../../helpers/layout.sh
. "$root/tests/helpers/layout.sh"
need clang-19 gdb dwz llvm-symbolizer-19 llvm-dwarfdump-19 objcopy addr2line

line=$(grep -n -m1 'return reverse_in_place' "$lisp/reader.c" | cut -d: -f1)
cat >session.gdb <<END
break reader.c:$line
run $lisp/train.lisp >/dev/null
backtrace
delete
break allocate
continue 500
set \$turn = 0
while \$turn++ < 10
  continue 17
  backtrace full 6
end
delete
END
# Whether gdb 13 steps over an inlined call depends on which instruction lies before it, in any program.
cat >steps.gdb <<'END'
tbreak eval
continue
set $turn = 0
while $turn++ < 50
  backtrace 3
  info locals
  next
end
END

# What gdb prints, without addresses.
debugged() {
    cp "$1" program
    gdb "${gdb_options[@]}" -ex 'set print frame-info source-and-location' -ex 'set width 0' -x session.gdb -x "$steps" ./program 2>&1 |
        sed -E 's/0x[0-9a-f]+ in //; s/^0x[0-9a-f]+\t//; s/0x[0-9a-f]+( <[^>]*>)?/X/g; s/[0-9]{8,}/N/g; s/"[^"]*"//; s/^(Breakpoint [0-9]+)(\.[0-9]+| at X.* locations\))/\1/'
}

# calls PROGRAM TOOL...: each direct call's target, with the inline stack of its last byte.
calls() {
    objdump -d --no-show-raw-insn "$1" | awk '$2 == "call" && $4 !~ /plt|tm_clones/ && $4 ~ /^</ { print $1, $4 }' | tr -d : >sites
    cut -d' ' -f1 sites | sed 's/^/0x/' | "${@:2}" "$1" |
        awk 'NR == FNR { callee["0x" $1] = $2; next } /^0x/ { sub(/^0x0*/, "0x"); printf "\n%s", callee[$0]; next } { printf " %s", $0 }' sites - |
        sed -E 's/ +$//' | sort
}

# expect_same_calls SED-SCRIPT TOOL...
expect_same_calls() {
    calls plain "${@:2}" | sed -E "$1" | sort >plain.calls
    expect_same plain.calls <(calls shuffled "${@:2}" | sed -E "$1" | sort)
}

complaints() {
    readelf -w "$1" 2>&1 >/dev/null | sed -E 's/0x[0-9a-f]+|[0-9]+//g; s/(plain|shuffled)//' | sort -u
}

# try 'CC FLAG...' LINKER...
try() {
    local compile linker
    read -ra compile <<<"$1"
    steps=/dev/null
    [[ $1 != *-O0* && $1 != *-fno-inline* ]] || steps=steps.gdb
    rm -f ./*.o
    lisp_objects "debug${1//[ =]/}" "${compile[@]}"
    for linker in "${@:2}"; do
        link_both gcc -fuse-ld="$linker" -Wl,--gc-sections ./*.o
        expect_rewritten eval
        expect_lisp_runs ./shuffled
        debugged plain >plain.log
        expect_match '^#4 .* at .*\.c:[0-9]+$' plain.log
        expect_same plain.log <(debugged shuffled)
        # addr2line 2.40 names the wrong file at the start of a sequence, in the plain link.
        expect_same_calls 's|/[^ ]*:||' addr2line -afie
        expect_same_calls '' llvm-symbolizer-19 -a --functions=short --obj
        expect_empty "$(comm -13 <(complaints plain) <(complaints shuffled))"
    done
    objcopy --only-keep-debug shuffled shuffled.debug
    if dwz plain 2>/dev/null; then
        dwz shuffled
        expect_same plain.log <(debugged shuffled)
    fi
}

try 'gcc -O0 -g' "${linkers[@]}"
try 'gcc -O2 -g' bfd mold
try 'gcc -O2 -gdwarf-4 -ffunction-sections -gz=zlib-gnu -fno-asynchronous-unwind-tables' bfd
try 'gcc -O2 -g -fno-inline' lld
try 'gcc -O2 -gdwarf-2' gold
try 'clang-19 -O2 -g -fno-inline' bfd
try 'clang-19 -O0 -gdwarf-4' gold
try 'clang-19 -O2 -g -ffunction-sections -gz' lld
timeout 60 llvm-dwarfdump-19 --verify --quiet shuffled

# What cannot be kept true is left alone, unless the link strips it.
rm ./*.o
lisp_objects debug-64 gcc -O2 -g -gdwarf64
link_both gcc ./*.o
expect_match 64-bit stderr
expect_kept eval
link_both gcc -Wl,-S ./*.o
expect_rewritten eval
