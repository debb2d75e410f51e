#!/bin/bash
# Random scripts and link lines: through hotcold, each gives the program that the plain link gives, in another order.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/link.sh"
. "$root/tests/helpers/same_program.sh"

cat >start.s <<'END'
.text
.globl _start
.type _start, @function
_start: call run
    mov %eax, %edi
    mov $60, %eax
    syscall
.size _start, . - _start
.section .note.GNU-stack, "", @progbits
END
calls=
for file in app flash util lib1 lib2; do
    for i in 1 2 3 4; do
        attribute=noipa
        [ $i != 4 ] || attribute+=,cold
        echo "__attribute__(($attribute)) int ${file}_$i(int x) { return x * $((RANDOM % 7 + 2)) + $i; }"
        calls+="int ${file}_$i(int); x = ${file}_$i(x) % 251;"
    done >$file.c
done
echo "int run(void) { int x = 1; $calls return x; }" >run.c
flags=(-O2 -fno-pie -fno-asynchronous-unwind-tables -c)
gcc "${flags[@]}" -ffunction-sections start.s run.c app.c flash.c lib1.c
gcc "${flags[@]}" util.c lib2.c
mkdir obj libs ld board
mv flash.o obj
ar rcs libs/libboth.a lib1.o lib2.o
echo 'INPUT(util.o)' >more.ld

# These set $choice, since a subshell would not advance RANDOM.
pick() {
    choice=${*:RANDOM % $# + 1:1}
}

maybe() {
    choice=
    ((RANDOM % 2)) || choice=$1
}

write_script() {
    local code='' exclusion
    pick '' '' 'EXCLUDE_FILE(*flash.o)' 'EXCLUDE_FILE(*libboth.a)' 'EXCLUDE_FILE(obj/flash.o *util.o)'
    exclusion=$choice
    maybe '*(.text.unlikely .text.unlikely.*)' && code+=" $choice"
    pick '' 'KEEP(*start.o(.text))' 'start.o(.text)' && code+=" $choice"
    pick '' '' 'mark_a = .; *(.text.app_1 .text.lib1_[12]) mark_b = .;' 'KEEP(*(.text.app_2))' \
        '*(SORT_BY_NAME(.text.lib1_*))' '*app.o(.text.*)' 'mark_a = .;' && code+=" $choice"
    pick "*($exclusion .text $exclusion .text.*)" "*($exclusion .text) *($exclusion .text*)" \
        "$exclusion *(.text .text.*)" "*($exclusion .text) mark_c = .; *($exclusion .text.*)" && code+=" $choice"
    maybe 'mark_d = .;' && code+=" $choice"
    maybe include
    if [ -n "$choice" ]; then
        # The linker looks along -L, and not beside the script.
        echo "$code" >board/code.ld
        echo '*(.text .text.*)' >ld/code.ld
        code='INCLUDE code.ld'
    fi
    echo "ENTRY(_start) SECTIONS { .text 0x400000 : { $code
        } .ram 0x800000 : { mark_ram = .; *(.text .text.*) } /DISCARD/ : { *(.comment .note*) } }" >ld/link.ld
}

status_of() {
    "$1" && echo 0 || echo $?
}

tried=0
for ((seed = ${FIRST_SEED:-1}; seed <= ${LAST_SEED:-25}; seed++)); do
    RANDOM=$seed
    write_script
    pick util.o more.ld && line=(start.o run.o app.o obj/flash.o "$choice")
    pick libs/libboth.a '-Llibs -lboth' '-Llibs -l:libboth.a' '--whole-archive libs/libboth.a' && read -ra more <<<"$choice"
    pick '' --gc-sections -s && line+=("${more[@]}" ${choice:+"$choice"})
    pick '' --blocks --shuffle-blocks=$seed && options=(-p profile ${choice:+"$choice"})
    {
        echo "run 5000"
        for name in {app,flash,util,lib1,lib2}_{1,2,3}; do ((RANDOM % 2)) || echo "$name $((RANDOM + 1000))"; done
    } >profile
    for linker in ld.bfd ld.gold ld.lld-19; do
        command=("$linker" -Lboard -T ld/link.ld "${line[@]}")
        "${command[@]}" -o plain 2>/dev/null || continue
        echo "seed $seed: ${options[*]} ${command[*]}" >&2
        link_twice "${options[@]}" -- "${command[@]}"
        expect_equal "$(status_of ./ordered)" "$(status_of ./plain)"
        tried=$((tried + 1))
        [[ ${line[*]} != *' -s' ]] || continue
        expect_same <(places plain) <(places ordered | grep -v '\.cold ')
        [ "$(address_of plain _start)" != $((0x400000)) ] || expect_equal "$(address_of ordered _start)" $((0x400000))
    done
done
((tried >= 2 * (seed - ${FIRST_SEED:-1}))) || fail "the linkers accepted only $tried of the commands"
