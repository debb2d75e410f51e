#!/bin/bash
# The x86-64 decoder agrees with llvm-objdump on random APX, VEX and EVEX encodings, and on what compilers make of them.
# shellcheck disable=SC2154 # the helpers share variables
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/toolchains.sh
. "$root/tests/helpers/toolchains.sh"
need llvm-objdump-22
decoder=$build_dir/tests/decoder_x86_64

# agrees DIGITS FILE...
agrees() {
    llvm-objdump-22 -d -M intel "${@:2}" | "$decoder" --compare >stdout || fail "$(head -n 30 stdout)"
    expect_match "agree, [0-9]{$1,} of them" stdout
}

"$decoder" --random "${WORDS:-100000}" | as -o random.o
agrees 5 random.o

for compiler in "$new_tools-gcc -O3 -march=diamondrapids -fPIC -g" 'clang-22 -O3 -march=novalake -g'; do
    compile_lisp "$compiler"
    agrees 2 ./*.o
    for option in --shuffle-blocks=1 --instrument; do
        expect_status 0 hotcold link $option -- "$new_tools-gcc" ./*.o -o changed
        expect_no_match 'warning|left .* alone' stderr
    done
    "$build_dir/tests/debug_checker" eval.o 1
done

# A switch through the new registers, a field that an immediate follows, and APX's own relocations.
cat >apx.s <<'END'
.globl main
.type main, @function
main: .cfi_startproc
    cmp $2, %edi
    ja 3f
    lea table(%rip), %r16
    mov %edi, %r17d
    movslq (%r16,%r17,4), %r18
    add %r16, %r18, %r31
    jmp *%r31
0:  mov counter@GOTPCREL(%rip), %r20
    call *%r20
1:  {nf} add $1000, counter(%rip), %r21d
    lea helper(%rip), %r22
2:  add counter@GOTPCREL(%rip), %r23, %r24
3:  ret
.cfi_endproc
.size main, . - main
.type helper, @function
helper: .cfi_startproc
    ret
.cfi_endproc
.size helper, . - helper
.section .rodata
table: .long 0b - table, 1b - table, 2b - table
.comm counter, 8
.ident "GCC: (GNU) 16.1.0"
.section .note.GNU-stack, "", @progbits
END
"$new_tools-gcc" -c apx.s
for option in --shuffle-blocks={1,2,3} --instrument; do
    expect_status 0 hotcold link "$option" -- "$new_tools-gcc" apx.o -o changed
    expect_no_match 'warning|left .* alone' stderr
    llvm-objdump-22 -d changed >code
    expect_match 'leaq.*%r22 .*<helper>' code
    expect_match 'addl [$]0x3e8,.*<counter>' <("$new_tools-objdump" -d changed | sed 's/add  */addl /')
done
