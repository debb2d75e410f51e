#!/bin/bash
# For seeded random programs: undo is exact, only names change, an order is a permutation, and -j is unseen.
source "$(dirname "$0")/../../helpers/renaming.sh"
need as ar

# Writes N.s for each object, and two profiles. The generator is spelled out, since each awk has its own rand().
generate() {
    awk -v state="$1" -v objects=6 '
    function below(n) { state = state * 16807 % 2147483647; return int(state / 7) % n }
    function define(file, name, binding) {
        if (binding) print binding, name >file
        printf ".type %s,%%function\n%s:\n.fill %d,1,%d\n", name, name, 4 + 4 * below(80), below(256) >file
        if (count) printf ".dc.a %s\n", names[below(count)] >file
        printf ".size %s,.-%s\n", name, name >file
        if (binding == ".globl") names[count++] = name
    }
    function write_profile(file,    i, heat) {
        for (i = 0; i < count; i++) {
            if (below(3) == 0) continue
            heat = 10 ^ below(8)
            printf "%s:%d:%d\n 1: %d %s:%d\n", names[i], heat, 1 + below(9), heat, names[below(count)], heat >file
        }
    }
    BEGIN {
        count = 0
        split(".text. .text. .text. .text.hot. .text.unlikely. .text.startup. .text.unknown. user.", prefixes)
        for (object = 0; object < objects; object++) {
            file = object ".s"
            for (left = 5 + below(40); left > 0; left--) {
                name = "f" object "_" left (below(10) ? "" : "_unlikely")
                kind = below(8)
                if (kind == 0) {
                    name = "inline" left
                    printf ".section .text.%s,\"axG\",%%progbits,%s,comdat\n", name, name >file
                } else if (kind > 1) { # else it shares the last section
                    printf ".section %s%s,\"ax\"\n", prefixes[1 + below(8)], name >file
                }
                printf ".balign %d\n", 2 ^ below(7) >file
                define(file, name, kind == 0 ? ".weak" : below(6) ? ".globl" : "")
                if (kind == 0) print ".text" >file
            }
        }
        write_profile("a.prof")
        write_profile("b.prof")
    }'
}

for seed in ${SEEDS:-1 2 3 4 5 6 7 8}; do
    echo "seed $seed"
    mkdir "$work/$seed"
    cd "$work/$seed"
    generate $((seed * 104729))
    for source in *.s; do
        as "$source" -o "${source%.s}.o"
    done
    ar rc lib.a 3.o 4.o 5.o
    inputs=(0.o 1.o 2.o lib.a)

    hotcold rename -q -j1 -p b.prof --ranked --output-dir=b "${inputs[@]}"
    hotcold rename -q -j8 -p a.prof --accurate --output-dir=both "${inputs[@]}"
    hotcold rename -q -j8 -p b.prof --ranked --in-place "${inputs[@]/#/both/}"
    diff -r b both
    hotcold rename -q --undo --in-place both/*
    for input in "${inputs[@]}"; do
        expect_same "$input" "both/$input"
    done
    for object in 0.o 1.o 2.o; do
        cmp -s $object b/$object || expect_only_names_differ $object b/$object
    done
    expect_different lib.a b/lib.a

    for command in 'classify --format=json' script 'order --linker=gold' order; do
        read -ra words <<<"$command"
        hotcold "${words[@]}" -q -j1 -p a.prof "${inputs[@]}" >serial
        hotcold "${words[@]}" -q -j8 -p a.prof "${inputs[@]}" >parallel
        expect_same serial parallel
    done

    # The order lists no name twice and none that is not there; it leaves out no hot function that has its own section.
    grep -v '^#' serial | sort >listed
    hotcold classify -q -p a.prof --format=tsv "${inputs[@]}" >rows
    expect_empty "$(uniq -d listed)"
    expect_empty "$(cut -f5 rows | sort -u | comm -13 - listed)"
    awk -F'\t' '{ size[$6 $7]++ } $1 == "hot" && $6 ~ /^\.text\./ { hot[$6 $7] = $5 }
        END { for (section in hot) if (size[section] == 1) print hot[section] }' rows | sort >hot
    [ -s hot ]
    expect_empty "$(comm -23 hot listed)"
done
