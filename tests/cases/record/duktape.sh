#!/bin/bash
# From a gcc-built Duktape to an ordered one in two commands, with each sampler.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/recording.sh"
need valgrind
duktape=/usr/share/duktape
[ -e $duktape/duktape.c ] || missing duktape-dev

folder=$(cached record-duktape $duktape/duk*.[ch] -- gcc -O0 -g -ffunction-sections -c $duktape/duktape.c)
cat >run.c <<'END'
#include <stdio.h>
#include "duktape.h"
int main(int argc, char **argv)
{
    duk_context *context = duk_create_heap_default();
    const int failed = duk_peval_string(context, argv[argc - 1]);
    puts(duk_safe_to_string(context, -1));
    return failed;
}
END
gcc -O2 -ffunction-sections -I$duktape -c run.c
inputs=("$folder/duktape.o" run.o)
gcc "${inputs[@]}" -lm -o plain

# workload ROUNDS
workload() {
    echo "var rows;
        for (var round = 0; round < $1; round++) {
            rows = [];
            for (var i = 0; i < 50; i++) rows.push({id: i, name: 'row' + i * 7919 % 100});
            rows = JSON.parse(JSON.stringify(rows.sort(function (a, b) { return a.name < b.name ? -1 : 1; })));
        }
        rows[49].name"
}

record_and_link() {
    expect_status 0 hotcold record --with="$1" -o "$1.prof" -- ./plain "$(workload "$2")"
    expect_equal "$(cat stdout)" row99
    expect_status 0 hotcold link -p "$1.prof" --min-match=95 -- gcc "${inputs[@]}" -lm -o "$1"
    expect_equal "$("./$1" "$(workload 1)")" row99
    expect_equal "$(section_of "$1" duk__js_execute_bytecode_inner)" .text.hot
    expect_status 1 hotcold audit -p "$1.prof" --check plain "${inputs[@]}"
    expect_status 0 hotcold audit -p "$1.prof" --check "$1" "${inputs[@]}"
    expect_llvm_reads "$1.prof"
}

record_and_link callgrind 2
need_perf
record_and_link perf 150
