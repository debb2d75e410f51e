#!/bin/bash
# The keys and columns in docs/audit.md are the real ones, and TSV and JSON say the same.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
. "$root/tests/helpers/audit.sh"
need gcc jq

# documented HEADING: the first cell of each row of that part's table, with its braces multiplied out.
documented() {
    sed -n "/^### $1/,/^##/p" "$root/docs/audit.md" | jq -Rr '
        def expand: if test("[{]") then capture("^(?<head>[^{]*)[{](?<list>[^}]*)[}](?<tail>.*)")
            | (.head + (.list | split(",")[]) + .tail | expand) else . end;
        capture("^[|] `(?<key>[^`]*)`").key | expand' | sort
}

cat >app.c <<'END'
void busy(void) {}
void twin(void) __attribute__((alias("busy")));
void odd(void) __asm__("_ZN2ns3oddEv");
void odd(void) {}
END
gcc -g -c app.c
functions h1:64 h2:64 idle:65536 | as --noexecstack -o rest.o
ld.bfd -e 0 rest.o app.o -o new
ld.bfd -e 0 app.o rest.o -o old
objcopy --redefine-sym idle=$'tab\there\\' new
profile h1:5000000 h2:1 busy:4000000 _ZN2ns3oddEv:3000000 _Z7removedv:10 >p
audit -p p --baseline=old new
hotcold audit -p p --baseline=old --format=json -o report.json new

jq -r 'del(.sections, .gone, .functions, .baseline) | paths(type != "object") | join(".")' report.json | sort |
    expect_same - <(documented Figures)
awk -F'\t' '$1 == "figure" && $2 == "current" { print $3 }' stdout | sort | expect_same - <(documented Figures)
jq -r '"baseline", (to_entries[] | select(.value | type == "array") | .key + "[]." + (.value[] | keys[]))' report.json |
    sort -u | expect_same - <(documented 'JSON lists')
expect_equal "$(jq -c '(keys - (.baseline | keys)), .baseline.binary' report.json | paste -sd' ')" '["baseline"] "old"'
expect_match "\`version\` is $(figures version)\\." "$root/docs/audit.md"
expect_match "^The header is \`$(head -n 1 stdout | tr '\t' ' ')\`" "$root/docs/audit.md"

# Each kind of row fills the documented columns, and no others.
awk -F'\t' 'NR == 1 { columns = split($0, title); next }
    NF != columns { exit 1 }
    { kinds[$1]; for (i = 3; i <= NF; i++) if ($i != "") filled[$1, i] }
    END { for (kind in kinds) { list = ""
              for (i = 3; i <= columns; i++) if ((kind, i) in filled) list = list " " title[i]
              print kind list } }' stdout | sort >filled
sed -n '/^### TSV rows/,$p' "$root/docs/audit.md" | awk -F'`' '/^[|] `/ { print $2, $4 }' | sort | expect_same - filled

# The TSV, made again from the JSON.
jq -r 'def rows($build): def row($kind): [$kind, $build] + . + [range(13 - length) | null];
        (del(.sections, .gone, .functions, .baseline) | paths(type != "object") as $path
            | [($path | join(".")), getpath($path)] | row("figure")),
        (.sections[] | [.name, .hot_bytes, null, null, .functions, .samples, .address, .bytes] | row("section")),
        (.gone[] | [.function, null, null, null, null, .samples] | row("gone")),
        (.functions[] | ([.function, null, .class, .reason, .count, .samples, .address, .size, .section, .fault, .cost,
            .file, .line] | row("function")),
            (.aliases[] as $alias | [$alias, .function, null, null, null, null, .address, .size] | row("alias")));
    rows("current"), (.baseline | rows("baseline")) | @tsv' report.json >remade
sed -E '1d; s/(\t[0-9]+)\.0+\t/\1\t/' stdout | expect_same - remade
expect_equal "$(jq -r '.gone[0].demangled, (.functions[] | select(.function == "_ZN2ns3oddEv").demangled)' report.json |
    paste -sd' ')" 'removed() ns::odd()'

hotcold convert -q --md5 -o hashed p
expect_equal "$(hotcold audit -p hashed --format=json new | jq -c '[.gone[0].function, .baseline, .hot]')" \
    "$(jq -c '[null, null, .hot]' report.json)"
