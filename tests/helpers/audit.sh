# shellcheck shell=bash
# For the cases about audit and DWARF. Source it after harness.sh and layout.sh.

# functions NAME:SIZE[:SECTION]...: prints assembly for functions of exactly those sizes, in that order.
functions() {
    local entry name size section
    for entry; do
        IFS=: read -r name size section <<<"$entry"
        printf '.section %s,"ax"\n.globl %s\n.type %s,%%function\n%s: .zero %s\n.size %s,%s\n' \
            "${section:-.text}" "$name" "$name" "$name" "$size" "$name" "$size"
    done
}

# lay_out PROGRAM NAME:SIZE[:SECTION]...: links PROGRAM.o alone, with .text at 2 MiB. It is not for running.
lay_out() {
    functions "${@:2}" | as --noexecstack -o "$1.o"
    ld.bfd -e 0 -Ttext=0x200000 "$1.o" -o "$1"
}

# audit ARG...: leaves the TSV in ./stdout, for the functions below.
audit() {
    expect_status 0 hotcold audit --format=tsv "$@"
}

# figures NAME...: their values for the audited binary, on one line.
figures() {
    awk -F'\t' -v names="$*" '$1 == "figure" && $2 == "current" { value[$3] = $4 }
        END { count = split(names, name, " ")
              for (i = 1; i <= count; i++) print name[i] in value ? value[name[i]] : "no-such-figure" }' stdout |
        paste -sd' '
}

# faults: NAME=FAULT for each misplaced function, by address.
faults() {
    awk -F'\t' '$1 == "function" && $2 == "current" && $12 { print $3 "=" $12 }' stdout | paste -sd' '
}

# cell NAME COLUMN: for each function so called, by address.
cell() {
    awk -F'\t' -v name="$1" -v title="$2" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == title) column = i }
        $1 == "function" && $2 == "current" && $3 == name { print $column }' stdout | paste -sd' '
}

# sources NAME...: FILE:LINE, without folders, for each function so called; "-" where there is none.
sources() {
    local name
    for name; do
        awk -F'\t' -v name="$name" '$1 == "function" && $2 == "current" && $3 == name {
            sub(/.*\//, "", $14); print $14 == "" ? "-" : $14 ":" $15 }' stdout
    done | paste -sd' '
}

# expect_whole_text BINARY: classes, sections and functions each add up to the code that readelf sees.
expect_whole_text() {
    local size bytes=0 count samples
    for size in $(readelf -SW "$1" | sed -n 's/^ *\[ *[0-9]*\] //p' | awk '$7 ~ /X/ { print $5 }'); do
        bytes=$((bytes + 16#$size))
    done
    count=$(readelf -sW "$1" | awk '$4 ~ /^I?FUNC$/ && $7 != "UND" { print $2 }' | sort -u | wc -l)
    samples=$(($(figures samples.matched samples.inlined | tr ' ' +)))
    expect_equal "$1 $(figures text.{functions,bytes,samples})" "$1 $count $bytes $samples"
    expect_equal "$1 $(awk -F'\t' '
        function add(kind, functions, bytes, samples) { f[kind] += functions; b[kind] += bytes; s[kind] += samples }
        $3 ~ /^classes\./ { add("class", $3 ~ /functions$/ ? $4 : 0, $3 ~ /bytes$/ ? $4 : 0, $3 ~ /samples$/ ? $4 : 0) }
        $1 == "section" { add("section", $7, $10, $8) }
        $1 == "function" { add("row", 1, $10, $8) }
        $3 == "classes.unnamed.bytes" { add("row", 0, $4, 0) }
        END { for (kind in f) printf "%.0f %.0f %.0f\n", f[kind], b[kind], s[kind] }' stdout | sort -u)" \
        "$1 $count $bytes $samples"
}

# A program whose functions are on the lines that $places gives, with its profile in ./p.
write_sample() {
    cat >one.h <<'END'
extern volatile int sink;
static inline __attribute__((always_inline)) void vanished(int x) { sink += x * 3; sink ^= x; }
static __attribute__((noinline)) void from_header(void) { sink = 11; }
END
    cat >one.c <<'END'
#include "one.h"
volatile int sink;
void other(void);
static __attribute__((noinline)) void helper(void) { sink = 1; }
void unused(void) { sink = 5; sink = 6; }
__attribute__((noinline)) void host(int x) { vanished(x); from_header(); helper(); }
int main(void) { host(sink); other(); return 0; }
END
    cat >two.c <<'END'
extern volatile int sink;
static __attribute__((noinline)) void helper(void) { sink = 2; }
void other(void) { helper(); sink++; }
END
    profile host:1000 helper:500 >p
    places='one.h:3 one.c:6 one.c:7 two.c:3 one.c:4 two.c:2'
}

# expect_places LABEL AUDIT-ARG...
expect_places() {
    audit -p p "${@:2}"
    expect_no_match . stderr
    expect_equal "$1: $(sources from_header host main other helper)" "$1: $places"
}
