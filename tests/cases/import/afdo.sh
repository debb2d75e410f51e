#!/bin/bash
# GCC's AutoFDO profiles are read, and instrumented ones are named for what they are.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/recording.sh"
need clang-19 llvm-profdata-19 create_gcov

cat >code.c <<'END'
volatile int sink;
static inline void step(int i)
{
    sink += i;
}
__attribute__((noinline)) void leaf(int n)
{
    step(n);
}
void never(void) { sink = 1; }
int main(void)
{
    leaf(sink);
    return 0;
}
END

mkdir instrumented
(
    cd instrumented
    gcc -fprofile-generate -ftest-coverage ../code.c -o code
    ./code
    clang-19 -fprofile-instr-generate ../code.c -o code
    ./code
    llvm-profdata-19 merge default.profraw -o code.profdata
    llvm-profdata-19 merge --text default.profraw -o code.proftext
)
for kind in gcda:gcda gcno:gcno profraw:profraw profdata:profdata proftext:profdata; do
    cp instrumented/*."${kind%:*}" profile
    expect_error "profile: this is .*\\(\\.${kind#*:}\\).*run 'hotcold record'" hotcold show profile
done

gcc -O2 -gdwarf-4 -no-pie -ffunction-sections code.c -o app
# create_gcov's own text form: counts of ranges, of addresses and of branches, from the start of the file.
base=$(readelf -lW app | awk '$1 == "LOAD" && !seen++ { print $3 }')
leaf=$(($(address_of app leaf) - base))
main=$(($(address_of app main) - base))
printf '2\n%x-%x:90\n%x-%x:9\n0\n1\n%x->%x:9\n' "$leaf" $((leaf + 3)) "$main" $((main + 3)) "$main" "$leaf" >counts
for version in 1 2; do
    create_gcov --binary=app --profiler=text --profile=counts --gcov_version=$version --gcov=app.afdo 2>log
    expect_status 0 hotcold convert app.afdo
    expect_match '^leaf:[0-9]+:9$' stdout
    expect_match '^ 2: step:90$' stdout
    expect_match '^  2: 90$' stdout
    expect_match ' leaf:9$' stdout
done
expect_classes 'leaf=hot/profile never=neutral/unsampled' -p app.afdo app
head -c 90 app.afdo >cut.afdo
expect_error 'cut.afdo: offset [0-9]+: the file ends too soon' hotcold show cut.afdo
expect_text 'main:78:5\n 1.2: 70 main:4\n 3: main:8\n  0: 8\n' "$root/tests/fuzz/corpus/afdo/version-3"
