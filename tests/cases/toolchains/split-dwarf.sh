#!/bin/bash
# With split DWARF, gdb and llvm-symbolizer see a shuffled program as they see the plain one: from the new .dwo files,
# from a package of them, and after the build folder has moved. No input changes.
# shellcheck disable=SC2086,SC2154 # options are several words, and the helpers share variables
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/toolchains.sh
. "$root/tests/helpers/toolchains.sh"
need gdb dwp llvm-dwp-22 llvm-symbolizer-22 llvm-objdump-22 cargo

cat >session.gdb <<END
break allocate
run $lisp/train.lisp >/dev/null
continue 500
set \$turn = 0
while \$turn++ < 10
  continue 17
  backtrace full 6
end
END

debugged() {
    cp "$1" program
    rm -f program.dwp
    [ ! -e "$1.dwp" ] || cp "$1.dwp" program.dwp
    gdb "${gdb_options[@]}" -ex 'set width 0' -x "$work/session.gdb" ./program 2>&1 |
        sed -E 's/0x[0-9a-f]+ in //; s/0x[0-9a-f]+( <[^>]*>)?/X/g; s/[0-9]{8,}/N/g; s/"[^"]*"//; s/^(Breakpoint [0-9]+)(\.[0-9]+| at X.*)/\1/'
}

# Each direct call's target, with its stack of inlined calls.
calls() {
    llvm-objdump-22 -d --no-show-raw-insn "$1" | awk '$2 ~ /^(callq|bl)$/ && $4 ~ /^<[a-z]/ && $4 !~ /plt|tm_clones|\+/ { print "0x" $1, $4 }' | tr -d : >sites
    cut -d' ' -f1 sites | llvm-symbolizer-22 -a --functions=short --obj "$1" |
        awk 'NR == FNR { callee[$1] = $2; next } /^0x/ { printf "\n%s", callee[$0]; next } { printf " %s", $0 }' sites - |
        sed -E 's/ +$//' | sort
}

expect_same_views() {
    expect_same plain.calls <(calls shuffled)
    # gdb 13 crashes on any package of DWARF 5.
    [[ $compiler == *aarch64* || (-e shuffled.dwp && $compiler != *dwarf-4*) ]] || expect_same plain.log <(debugged shuffled)
}

# try 'CC FLAG...' LINKER [PACKAGER]
try() {
    compiler="$1 -w -fdebug-prefix-map=$work/build=."
    mkdir build
    cd build
    $compiler -c "$lisp"/*.c
    cksum ./* >../inputs
    link_both $compiler -fuse-ld="$2" ./*.o
    expect_no_match 'left .* alone' stderr
    expect_same ../inputs <(cut -d' ' -f3 ../inputs | xargs cksum)
    calls plain >plain.calls
    expect_match '\.c:[0-9]+:[0-9]+ [a-z_]+ .*\.c:[0-9]+' plain.calls
    [[ $compiler == *aarch64* ]] || { debugged plain >plain.log && expect_match '^#4 .*=.* at .*\.[ch]:[0-9]+$' plain.log; }
    mv ../build ../moved
    cd ../moved
    rm -f ./*.o ./*.dwo
    expect_same_views
    if [ -n "${3:-}" ]; then
        timeout 20 "$3" -e shuffled -o shuffled.dwp
        rm -r shuffled.hotcold-dwo
        expect_same_views
    fi
    cd ..
    rm -r moved
}

# Neither packager can read gcc's DWARF 5.
try 'gcc -O2 -g -gsplit-dwarf' bfd
try 'gcc -O2 -gdwarf-4 -gsplit-dwarf -gz' gold dwp
try 'gcc -O1 -gdwarf-4 -gsplit-dwarf -ffunction-sections -fdebug-types-section' mold dwp
try 'clang-19 -O2 -g -gsplit-dwarf -ffunction-sections' lld llvm-dwp-22
try 'clang-19 -O2 -gdwarf-4 -gsplit-dwarf=single -fsplit-dwarf-inlining' lld llvm-dwp-22
try 'clang-19 -O1 -gdwarf-4 -gsplit-dwarf -ffunction-sections' bfd llvm-dwp-22
try "$arm_gcc -O2 -gdwarf-4 -gsplit-dwarf" bfd llvm-dwp-22

# Objects from another folder. The folder of .dwo files follows the output, and holds only what that names.
mkdir objects out
(cd objects && gcc -O2 -g -gsplit-dwarf -c "$lisp"/*.c && ar rc lisp.a ./*.o)
gcc objects/lisp.a -o plain
calls plain >plain.calls
for seed in 1 2; do
    hotcold link -q --shuffle-blocks=$seed -- gcc objects/lisp.a -o out/app
    expect_same plain.calls <(calls out/app)
    expect_equal "$(find out/app.hotcold-dwo -type f | wc -l)" 10
done
cksum out/app out/*/* >before
expect_status 1 hotcold link --shuffle-blocks=3 -- gcc objects/lisp.a -Wl,--require-defined=absent -o out/app
expect_same before <(cksum out/app out/*/*)
hotcold link -q --shuffle-blocks=2 -j1 -- gcc objects/lisp.a -o out/app
expect_same before <(cksum out/app out/*/*)
hotcold link -q -p "$lisp/lisp.prof" -- gcc objects/lisp.a -o out/app
expect_equal "$(ls out)" app

cp objects/heap.dwo objects/eval.dwo
expect_status 0 hotcold link --shuffle-blocks=1 -- gcc objects/lisp.a -o shuffled
expect_match 'alone.*\.dwo file .* is missing, or of another build; -Wl,-S' stderr
expect_status 0 hotcold link --shuffle-blocks=1 -- gcc -Wl,-S objects/lisp.a -o shuffled
expect_no_match 'left .* alone' stderr

# With LTO, the link itself makes the .dwo files.
for compiler in 'gcc -flto' 'clang-22 -flto=thin -fuse-ld=lld'; do
    $compiler -O2 -g -gsplit-dwarf -c "$lisp"/*.c
    link_both $compiler -O2 -g -gsplit-dwarf ./*.o
    expect_rewritten eval
    calls plain >plain.calls
    expect_same plain.calls <(calls shuffled)
done

# cargo leaves them beside its objects, or packs them into its libraries and at last into a package.
mkdir -p crate/src
cd crate
printf '[package]\nname = "split"\nversion = "0.1.0"\nedition = "2021"\n[profile.release]\ndebug = true\n' >Cargo.toml
cat >src/lib.rs <<'END'
#[inline(always)]
fn rare(x: u64) -> u64 { println!("rare {}", x); x / 3 }
#[no_mangle]
#[inline(never)]
pub fn step(x: u64) -> u64 { if x == 77 << 40 { rare(x) } else if x % 2 == 0 { x / 2 } else { 3 * x + 1 } }
END
echo 'fn main() { println!("{}", (1..9999).map(split::step).sum::<u64>()); }' >src/main.rs
for kind in unpacked packed; do
    rm -rf target
    CARGO_PROFILE_RELEASE_SPLIT_DEBUGINFO=$kind expect_status 0 \
        hotcold optimise --train=target/release/split -- cargo build -q --release --offline
    expect_no_match 'warning|\.dwo file' stderr
    read -r at size _ < <(nm -S target/release/split | grep ' step\.cold')
    seq $((0x$at)) $((0x$at + 0x$size)) | llvm-symbolizer-22 --obj target/release/split >names
    expect_match 'rare' names
    expect_match 'hotcold-dwo/split-[0-9a-f]*-[0-9a-f]*.dwo' <(llvm-dwarfdump-22 --debug-info target/release/split | grep -m1 dwo_name)
done
cd ..

# Counts by line need the inlined calls, which the .dwo files hold.
for compiler in {gcc,clang-19}' -O2 -gdwarf-'{4,5}; do
    for split in '' -gsplit-dwarf; do
        $compiler $split -c "$lisp"/*.c
        [[ $split || $compiler == *5 ]] || { gcc ./*.o -o plain && hotcold record -q --with=callgrind -o lines.prof -- ./plain "$lisp/train.lisp" >/dev/null; }
        hotcold link -q --blocks -p lines.prof -- gcc ./*.o -o fast
        code_of fast >"code$split"
    done
    expect_match '^eval.cold ' code
    expect_same code code-gsplit-dwarf
done
