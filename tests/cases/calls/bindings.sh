#!/bin/bash
# A call is inlined only if the linker and the loader are sure to bind it to that code.
# shellcheck disable=SC2154,SC2016 # link.sh sets linkers, and $ORIGIN is for the loader
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
# shellcheck source=../../helpers/blocks.sh
. "$root/tests/helpers/blocks.sh"
# shellcheck source=../../helpers/calls.sh
. "$root/tests/helpers/calls.sh"

# object NAME SOURCE [FLAG...]
object() {
    gcc -O2 -fPIC -ffunction-sections "${@:3}" -c -xc - -o "$1.o" <<<"$2"
}

object main '#include <stdio.h>
int work(int);
int main(void) { printf("%d\n", work(1000)); }'
object work 'int tiny(int);
int (*volatile pointer)(int) = tiny;
int work(int n) { int sum = 0; while (n--) sum += tiny(n) + pointer(n) + (pointer == tiny); return sum; }'
object one 'int tiny(int x) { return x + 1; }'
object two 'int tiny(int x) { return x + 2; }'
object weak '__attribute__((weak)) int tiny(int x) { return x + 3; }'
object other 'int other(int x) { return x + 4; }'
object wrapper 'int __real_tiny(int); int __wrap_tiny(int x) { return __real_tiny(x) + 5; }'
object first '__attribute__((visibility("hidden"))) int a = 6, b = 7; __attribute__((weak)) int tiny(int x) { return x + a; }'
object second '__attribute__((visibility("hidden"))) extern int b; int tiny(int x) { return x + b; }'
object twin '__attribute__((visibility("hidden"))) extern int b; int twin(int x) { return x + b; }'
object caller 'int tiny(int); int work(int n) { int sum = 0; while (n--) sum += tiny(n); return sum; }'
object resolver 'static int chosen(int x) { return x + 8; }
static int (*resolve(void))(int) { return chosen; }
int tiny(int) __attribute__((ifunc("resolve")));'
object reader 'extern int wrapped; int tiny(int x) { return x + wrapped; } int wrapped = 9, __wrap_wrapped = 10;'
object starter '#include <stdio.h>
__attribute__((constructor)) static void start(void) { puts("started"); }
int unused(int x) { return x; } int (*volatile taken)(int) = unused;'
ar rc one.a one.o starter.o
ar rc two.a two.o
gcc -shared two.o -o libtwo.so

# inlined COUNT LINK...
inlined() {
    same_calls "${link[@]}" "${@:2}"
    expect_match "and inlined $1 call" stderr
}

for linker in "${linkers[@]}"; do
    link=(gcc -fuse-ld="$linker" '-Wl,-rpath,$ORIGIN' main.o)
    inlined 2 work.o one.o
    inlined 2 work.o one.a two.a -Wl,--gc-sections
    inlined 2 work.o weak.o two.o
    inlined 0 work.o first.o second.o
    inlined 0 work.o libtwo.so one.a
    inlined 0 work.o one.o wrapper.o -Wl,--wrap=tiny
    inlined 0 work.o reader.o -Wl,--wrap=wrapped
    same_calls "${link[@]}" caller.o weak.o other.o -Wl,--defsym=tiny=other
    inlined 0 caller.o first.o twin.o -Wl,--defsym=tiny=twin
    inlined 0 caller.o resolver.o
    [ "$linker" = bfd ] || inlined 2 work.o one.o other.o -Wl,--icf=all

    # In a library, the program's own definition wins unless the link says otherwise.
    for binding in '' -Wl,-Bsymbolic-functions; do
        library=(gcc -fuse-ld="$linker" -shared ${binding:+"$binding"} work.o one.o -o libwork.so)
        hotcold link -q --instrument -- "${library[@]}"
        gcc main.o libwork.so '-Wl,-rpath,$ORIGIN' -o alone
        gcc main.o two.o libwork.so '-Wl,-rpath,$ORIGIN' -o interposing
        hotcold record -q -o library.prof -- ./alone >/dev/null
        "${library[@]}"
        { ./alone && ./interposing && nm -D libwork.so | cut -c18-; } >plain.out
        expect_status 0 hotcold link --blocks --calls -p library.prof -- "${library[@]}"
        expect_match "made 1 indirect call direct, and inlined $([ -n "$binding" ] && echo 2 || echo 1) call" stderr
        expect_same plain.out <(./alone && ./interposing && nm -D libwork.so | cut -c18-)
    done
done
