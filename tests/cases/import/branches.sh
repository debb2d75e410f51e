#!/bin/bash
# Branch records, as text from an emulator, give the lines and calls that llvm-profgen finds in them.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/recording.sh"
need clang-19 llvm-profgen-19

cat >code.c <<'END'
volatile int sink;
static inline void step(int i)
{
    sink += i;
}
__attribute__((noinline)) void leaf(int n)
{
    for (int i = 0; i < n; i++)
        step(i);
}
__attribute__((noinline)) void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    sink++;
}
void (*volatile hook)(int) = leaf;
void never(void) { sink = 1; }
int main(void)
{
    for (int i = 0; i < 5000; i++) {
        hook(5);
        if (i % 4 == 0)
            descend(9);
    }
}
END
clang-19 -O1 -g -fdebug-info-for-profiling -fno-omit-frame-pointer -fno-optimize-sibling-calls -no-pie code.c -o app
branch_samples 211 stacks.txt ./app
grep 0x stacks.txt >branches.txt

# calls_to NAME PROFILE
calls_to() {
    grep -E '^ +[0-9.]+: [0-9]' "$2" | grep -Eo " $1:[0-9]+" | awk -F: '{ sum += $2 } END { print sum }'
}

# expect_near A B: within 5%, since llvm-profgen passes over samples that end in libc.
expect_near() {
    (($1 > 0 && 20 * ($1 - $2) < $2 && 20 * ($2 - $1) < $2)) || fail "$1 is not near $2"
}

llvm-profgen-19 --perfscript=branches.txt --binary=app --format=text --output=llvm.prof 2>llvm.log
for samples in stacks branches; do
    hotcold convert --names-from=app $samples.txt -o $samples.prof
    expect_near "$(samples_of step $samples.prof)" "$(samples_of step llvm.prof)"
    for name in leaf descend; do
        expect_near "$(calls_to $name $samples.prof)" "$(calls_to $name llvm.prof)"
        expect_equal "$(entries_of $name $samples.prof)" "$(calls_to $name $samples.prof)"
    done
    expect_llvm_reads $samples.prof
done
expect_match '^\[main:3 @ leaf:3 @ step\]' stacks.prof
expect_match '^\[main:5 @ descend:3 @ descend\]' stacks.prof
expect_no_match @.*descend branches.prof
expect_classes 'leaf=hot/profile descend=hot/profile never=neutral/unsampled' -p stacks.txt app

expect_error 'no function names' hotcold convert stacks.txt
gcc -O0 -no-pie code.c -o other
expect_error 'do not fit the code of other' hotcold convert --names-from=other stacks.txt
sed '5s|/0x|/x|' branches.txt >damaged.txt
expect_error 'damaged.txt:5: expected a branch' hotcold convert --names-from=app damaged.txt
