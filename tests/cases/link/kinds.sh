#!/bin/bash
# Shared libraries, static programs, C++, garbage collection, folding and stripping, on every linker.
# shellcheck source=../../helpers/harness.sh
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"

need g++ clang-19
small_objects gcc -fPIC -ffunction-sections
cat >thrower.cpp <<'EOF'
template <int N> __attribute__((noinline)) int twice(int x) { if (x < 0) throw x; return x * N; }
int NAME(int x) { try { return twice<2>(x) + twice<3>(x) + twice<4>(x); } catch (int) { return 0; } }
#ifdef MAIN
int second(int);
int main(int argc, char **) { return first(argc) != 9 || second(-argc) != 0; }
#endif
EOF
g++ -O1 -ffunction-sections -DNAME=first -DMAIN -c thrower.cpp -o first.o
g++ -O1 -ffunction-sections -DNAME=second -c thrower.cpp -o second.o
profile _Z5twiceILi2EEii:9000 _Z5twiceILi4EEii:9000 _Z6secondi:9000 >cxx.prof
profile hot_a:9000 hot_c:9000 getenv:9000 >libc.prof
cat >twins.c <<'EOF'
__attribute__((noipa)) int lazy_twin(int x) { return x * 5; }
EOF
gcc -O2 -ffunction-sections -c twins.c

for linker in "${linkers[@]}"; do
    cc=(gcc -fuse-ld="$linker")
    wrapped -p small.prof -- "${cc[@]}" -shared main.o one.o two.o -o libsmall.so
    expect_together libsmall.so 'hot_.' '(warm|idle)_.|rare'
    "${cc[@]}" ./libsmall.so -o uses-library
    ./uses-library

    wrapped -p small.prof -- "${cc[@]}" -no-pie -Wl,--gc-sections main.o one.o two.o twins.o -o collected
    expect_small_layout "$linker" collected
    expect_empty "$(address_order collected lazy_twin)"

    wrapped -p libc.prof -- "${cc[@]}" -static main.o one.o two.o -o static
    ./static
    expect_together static 'hot_[ac]|getenv' 'hot_b|(warm|idle)_.|malloc|exit'

    wrapped -p cxx.prof -- g++ -fuse-ld="$linker" first.o second.o -o cxx
    ./cxx
    expect_together cxx '_Z5twiceILi[24]EEii|_Z6secondi' '_Z.*'

    expect_status 0 hotcold link -p small.prof -- "${cc[@]}" -s main.o one.o two.o -o stripped
    expect_match 'layout was not checked' stderr
    ./stripped

    [ "$linker" != bfd ] || continue
    wrapped -p small.prof -- "${cc[@]}" -Wl,--icf=all twins.o main.o one.o two.o -o folded
    ./folded
done

# An object built with PGO carries a call graph, which lld would follow instead.
printf '.cg_profile idle_a, hot_c, 1000000\n.cg_profile idle_c, rare, 1000000\n' | clang-19 -c -x assembler - \
    -Wa,--noexecstack -o graph.o
for flag in -Wl,-z,now -Wl,-z,keep-text-section-prefix; do
    wrapped -p small.prof -- gcc -fuse-ld=lld $flag main.o one.o two.o graph.o -o graph
    expect_small_layout lld graph
done
expect_equal "$(section_of graph hot_a)" .text.hot

# A budget makes the sampled functions hot too, as far as it goes.
wrapped -p small.prof --budget=1K -- gcc main.o one.o two.o -o budgeted
expect_equal "$(section_of budgeted warm_b)" .text.hot
