#!/bin/bash
# -MF, as Make and Ninja read it.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need gcc make ninja

mkdir 'a dir'
read_files=('a dir/f#1.o' 'cost$.o' 'a:b.o' '50%.o' 'x=y.o' 'glob[1].o' member.o the.prof rules 'in=puts.rsp')
for i in 0 1 2 3 4 5 6; do
    echo "int f$i(void) { return 0; }" | gcc -ffunction-sections -xc -c - -o "${read_files[i]}"
done
ar rcsT libthin.a member.o
printf "'%s'\\n" "${read_files[@]:0:6}" libthin.a >in=puts.rsp
profile f0:10 >the.prof
echo 'cold f1' >rules
command='hotcold order -q -p the.prof --rules=rules -o out.order -MF out.d @in=puts.rsp && echo ran >>log'
printf 'out.order:\n\t@%s\n-include out.d\n' "$command" >Makefile
printf 'rule order\n  command = %s\n  depfile = out.d\n  deps = gcc\nbuild out.order: order\n' "$command" >build.ninja

# runs TOOL: how many times it runs the command.
runs() {
    : >log
    "$1" >output 2>&1 || fail "$1: $(cat output)"
    wc -l <log
}
for tool in make ninja; do
    rm -f out.order out.d
    touch -d '1 hour ago' "${read_files[@]}" libthin.a
    expect_equal "$tool $(runs $tool) $(runs $tool)" "$tool 1 0"
    for file in "${read_files[@]}"; do
        touch -d '1 hour' "$file"
        expect_equal "$tool $file $(runs $tool)" "$tool $file 1"
        touch -d '1 hour ago' "$file"
    done
    expect_equal "$tool $(runs $tool)" "$tool 0"
done

# An input that has been dropped and deleted does not stop make.
rm -f out.order
expect_equal "$(runs make)" 1
echo "'${read_files[0]}'" >in=puts.rsp
rm 'cost$.o' a:b.o member.o libthin.a
expect_equal "$(runs make)" 1

hotcold rename -q -p the.prof --output-dir=renamed -MF rename.d @in=puts.rsp
expect_match '^renamed/f\\#1.o: ' rename.d
expect_error '-MF needs -o' hotcold order -p the.prof -MF out.d @in=puts.rsp
expect_error '-MF names the output itself' hotcold order -p the.prof -o out -MF out @in=puts.rsp

# What no escape gets past Make is refused.
gcc -xc -c - -o plain.o <<<'int main(void) { return 0; }'
echo 'main 10' >main.prof
touch ab
for name in 'a;b' 'a(b)' '~a' "a\\" 'a ' 'a[b]'; do
    cp plain.o "./$name"
    expect_error 'a dependency file cannot hold' hotcold order -p main.prof -MF refused.d -o refused "$name"
done
expect_error 'as a target' hotcold order -p main.prof -MF refused.d -o 'a=b' plain.o
