#!/bin/bash
# Whatever the plain program survives, the counting one does; and what it cannot count is reported.
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/recording.sh
. "$root/tests/helpers/recording.sh"
need unshare setpriv setcap
ulimit -c 0

crowd=$root/tests/programs/crowd.c
gcc -O2 -c "$crowd"
gcc crowd.o -pthread -o plain
hotcold link -q --instrument -- gcc crowd.o -pthread -o counting

# A missing folder is made. One that cannot be costs only the counts.
HOTCOLD_COUNTS=new/deep/folder ./counting threads 2 8
expect_equal "$(stat -c %a new/deep/folder new/deep/folder/* | xargs)" '700 600'
HOTCOLD_COUNTS=/proc/nowhere ./counting threads,workers 2 8

# It starts in a sandbox that it has inherited.
expect_status 0 hotcold record --with=counters -o run.prof -- ./plain sandbox 0 0 ./counting threads,workers 3 8
expect_equal "$(entries_of other_stride run.prof)" 14

# Limits on files and on addresses.
(ulimit -f 16 && HOTCOLD_COUNTS=limited ./counting threads 2 8)
expect_error 'none of its counts can be read' hotcold record --from=limited -o none.prof
expect_match 'warning: .*limit on the size of files' stderr
(ulimit -v 30000 && HOTCOLD_COUNTS=small ./counting threads 4 8)
hotcold record -q --from=small -o run.prof
expect_equal "$(entries_of other_stride run.prof)" 8

# Libraries: one with much thread-local data, hundreds at once, and one that is loaded again and again.
gcc -O2 -DLIBRARY -DBIG_TLS -fPIC -c "$crowd" -o plugin.o
hotcold link -q --instrument -- gcc -shared -nostartfiles plugin.o -o plugin0.so
for i in $(seq 299); do cp plugin0.so "plugin$i.so"; done
cat >host.c <<'END'
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    for (int i = 0; i < 300; i++) {
        char name[32];
        sprintf(name, "./plugin%d.so", argc > 1 ? 0 : i);
        void *plugin = dlopen(name, RTLD_NOW);
        ((long (*)(long))dlsym(plugin ? plugin : (abort(), NULL), "run_steps"))(4);
        if (argc > 1)
            dlclose(plugin);
    }
    int status = 0;
    if (!fork())
        _exit(0);
    wait(&status);
    return status || (argc > 1 && system("test $(grep -c '[.]counts' /proc/$PPID/maps) = 1"));
}
END
gcc host.c -o host
for way in '' again; do
    # shellcheck disable=SC2086 # no argument, or one
    expect_status 0 hotcold record --with=counters -o run.prof -- ./host $way
    expect_equal "$(entries_of other_stride run.prof)" 300
done

# A program that uses %gs keeps it, and code that keeps %r11 across a call keeps that.
cat >segment.c <<'END'
#include <asm/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
static long words[1];
long leaf(long);
__attribute__((noinline)) long across(long x)
{
    long kept;
    __asm__ volatile("sub $128, %%rsp; mov $77, %%r11d; call leaf; .rept 99; nop; .endr; mov %%r11, %0; add $128, %%rsp"
                     : "=b"(kept), "+D"(x) : : "rax", "r11", "memory");
    return kept;
}
int main(void)
{
    syscall(SYS_arch_prctl, ARCH_SET_GS, words);
    __asm__ volatile("movq $5, %%gs:0" : : : "memory");
    return words[0] != 5 || across(3) != 77;
}
END
echo 'long leaf(long x) { while (x > 1) { __asm__ volatile(""); x -= 2; } return x; }' >leaf.c
if [ "$(uname -m)" = x86_64 ]; then
    gcc -O2 -c segment.c leaf.c
    hotcold link -q --instrument -- gcc segment.o leaf.o -o segment
    expect_status 0 hotcold record -o run.prof -- ./segment
    expect_equal "$(entries_of leaf run.prof)" 1
fi

{ [ "$(id -u)" = 0 ] && unshare -m true 2>/dev/null; } || skip 'the rest needs root, for a small disk and other users'
chmod 755 .
as_user() {
    setpriv --reuid="$1" --regid="$1" --groups=4242 "${@:2}"
}

# The disk is full at the start, or fills later.
seq 20000 | awk '{ print "__attribute__((noipa)) int f" $1 "(int x) { return x + 1; }"; calls = calls "x = f" $1 "(x);" }
    END { print "int system(const char *); int main(int x, char **v) { system(v[1]); x = 0;" calls "return x != 20000; }" }' >big.c
gcc -O0 -c big.c
for option in '' --spare-gs; do
    hotcold link -q --instrument $option -- gcc big.o -o big
    for when in 'cat /dev/zero >disk/log; ./big true' './big "cat /dev/zero >disk/log"'; do
        mkdir -p disk
        HOTCOLD_COUNTS=disk unshare -m sh -c "mount -t tmpfs -o size=600k none disk; $when; echo status \$?
            hotcold record --from=disk -o full.prof" >stdout 2>stderr || true
        expect_match '^status 0' stdout
        expect_match 'warning: .*the disk was full' stderr
    done
done

# Each user has a file. Only a folder that is set up for a group lets others read them.
mkdir -m 1777 public
mkdir -m 2770 team
chgrp 4242 team
for user in 4001 4002; do
    HOTCOLD_COUNTS=public as_user $user ./counting threads 1 8
    HOTCOLD_COUNTS=team as_user $user ./counting threads 1 8
done
expect_equal "$(stat -c %a public/* team/* | xargs)" '600 600 640 640'
cp "$build_dir/hotcold" reader
as_user 4001 ./reader record -q --from=team -o team/run.prof
expect_equal "$(entries_of other_stride team/run.prof)" 4
expect_status 0 as_user 4001 ./reader record --from=public -o public/run.prof
expect_match 'warning: .*left out: cannot read: Permission denied' stderr

# In secure mode it writes nothing.
hotcold link -q --instrument -- gcc -static crowd.o -pthread -o static
for program in counting static; do
    setcap cap_net_bind_service=ep $program
    HOTCOLD_COUNTS=public/secure as_user 4001 ./$program threads 1 8
done
[ ! -e public/secure ]
