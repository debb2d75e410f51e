#!/bin/bash
# A link that fails or is interrupted leaves the old output. One that succeeds makes what it would have made in place.
# shellcheck disable=SC2154 # link.sh sets linkers
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"
need clang-19 setsid

small_objects gcc -ffunction-sections -fPIC
objects=(main.o one.o two.o)
mkdir out lto stalling
(cd lto && gcc -O2 -flto -c ../main.c ../one.c ../two.c)
printf 'absent:10:1\n 1: 10\n' >other.prof
mkfifo started

# These stand for the linkers. Once one has written the file that is to be the output, it cuts that short and does
# $ACTION. With $ONLY, it does so only where its output's path matches that.
for linker in "${linkers[@]}"; do
    cat >"stalling/ld.$linker" <<EOF
#!/bin/bash
"$(command -v "ld.$linker")" "\$@" || exit
EOF
    cat >>"stalling/ld.$linker" <<'EOF'
for word; do
    [[ $word != @* ]] || words+=($(<"${word#@}"))
    words+=("$word")
done
for word in "${words[@]}"; do
    [ "$last" != -o ] || output=$word
    last=$word
done
[[ $output == ${ONLY:-out/*} && -f $output ]] || exit 0
truncate -s 100 "$output"
eval "$ACTION"
EOF
    chmod +x "stalling/ld.$linker"
done
stall='echo $$ >started; exec sleep 600'

make_old() {
    rm -rf out && mkdir out
    echo old >out/app
    chmod 751 out/app
    touch -d @1000000000 out/app
}

# With its time, or make would not try again.
expect_old() {
    expect_equal "$1: $(ls -A out) $(head -c 9 out/app) $(stat -c '%a %Y' out/app)" "$1: app old 751 1000000000"
    expect_no_temporaries
}

# interrupt SIGNAL WHOM COMMAND...: WHOM is - for the process group, as from a terminal, or + for hotcold alone.
interrupt() {
    local linker
    ACTION=$stall setsid env --default-signal "${@:3}" 2>interrupted.log &
    linker=$(timeout 60 cat started) || fail "the linker never ran: ${*:3}: $(cat interrupted.log)"
    kill "-$1" -- "${2#+}$!"
    expect_status $((128 + $(kill -l "$1"))) wait $!
    [ "$2" = - ] || expect_status 1 kill -0 "$linker"
}

# survives COMMAND...: all that hotcold can see coming.
survives() {
    make_old
    ACTION='exit 1' expect_status 1 "$@"
    expect_old "failure: $*"
    interrupt INT - "$@"
    expect_old "SIGINT: $*"
    interrupt TERM + "$@"
    expect_old "SIGTERM: $*"
    rm out/app
    interrupt HUP + "$@"
    expect_empty "$(ls -A out)"
}

survives_all() {
    survives "$@"
    make_old
    interrupt KILL - "$@"
    rm -r out/.hotcold-*.tmp "$TMPDIR"/hotcold-*
    expect_old "SIGKILL: $*"
    ACTION='exit 1' ONLY=none expect_status 0 "$@"
    expect_equal "$(ls -A out)" app
    out/app
}

ordered=(hotcold link -p small.prof --)
for linker in "${linkers[@]}"; do
    link=(gcc -Bstalling -fuse-ld="$linker" -o out/app)
    survives_all "${ordered[@]}" "${link[@]}" "${objects[@]}"
    survives_all hotcold link --blocks -p small.prof -- "${link[@]}" "${objects[@]}"
    survives_all hotcold link --instrument -- "${link[@]}" "${objects[@]}"
    survives_all hotcold link -p other.prof -- "${link[@]}" "${objects[@]}"
    [ "$linker" = lld ] || survives_all "${ordered[@]}" "${link[@]}" -flto lto/*.o
done
link=(gcc -Bstalling -fuse-ld=mold -o out/app)
survives_all "${ordered[@]}" "${link[@]}" -O2 main.c one.c two.c
survives_all hotcold link --allow-missing-profile -p absent.prof -- "${link[@]}" "${objects[@]}"
survives_all env HOTCOLD_OPTIONS='-p small.prof' HOTCOLD_CC=gcc hotcold-cc "${link[@]:1}" "${objects[@]}"

# clang removes the file that its -o names when a linker fails, even one that was to write elsewhere.
survives_all "${ordered[@]}" clang-19 -Bstalling -fuse-ld=bfd "${objects[@]}" -o out/app
make_old
expect_status 1 "${ordered[@]}" clang-19 -fuse-ld=lld -flto -O2 main.c -o out/app
expect_old 'a first link under clang'

# These write in place: a script, which may do more with the output; and a driver that is not understood.
cat >stripping <<'EOF'
#!/bin/sh
gcc "$@" || exit
case $* in *-###* | *--version*) ;; *) strip out/app ;; esac
EOF
printf '#!/bin/sh\ncase $* in *-###*) exit 1 ;; esac\nexec gcc "$@"\n' >mute
chmod +x stripping mute
for driver in stripping mute; do
    survives "${ordered[@]}" env A=b "./$driver" "${link[@]:1}" "${objects[@]}"
done
expect_status 0 "${ordered[@]}" env A=b ./stripping "${objects[@]}" -o out/app
expect_no_match '\.symtab' <(readelf -SW out/app)
expect_status 1 hotcold link --check -p small.prof -- ./mute "${objects[@]}" -o out/app
expect_empty "$(ls -A out)"

# So does a link whose draft would not do.
echo 'V1 { global: *; };' >versions
ONLY=out/app survives "${ordered[@]}" gcc -Bstalling -fuse-ld=lld -shared -Wl,--version-script=versions \
    "${objects[@]}" -o out/app

# same_files COMMAND...: hotcold's plain link leaves in ./out just what the command does, and prints the same.
same_files() {
    make_old
    "$@" >plain.log
    rm -rf plain && mv out plain
    make_old
    expect_status 0 hotcold link -q --allow-missing-profile -p absent.prof -- "$@"
    diff -r plain out || fail "other files: $*"
    diff plain.log stdout || fail "other messages: $*"
    expect_equal "$(stat -c %a out/app)" "$(stat -c %a plain/app)"
}

for linker in "${linkers[@]}"; do
    link=(gcc -fuse-ld="$linker" '-Wl,--build-id' "${objects[@]}")
    same_files "${link[@]}" -o out/app -Wl,-Map=out/map,--dependency-file=out/app.d
    same_files "${link[@]}" -o "$PWD/out/app" -Wl,-M
    same_files "${link[@]}" -o out/app -shared -Wl,--version-script=versions
    same_files "${link[@]}" -o out/app -shared -s -Wl,--version-script=versions,-soname=libapp.so.1
done
expect_status 0 "${ordered[@]}" gcc -fuse-ld=lld "${objects[@]}" -o out/app -shared -Wl,--version-script=<(cat versions)
expect_match 'Name: V1' <(readelf -V out/app)
same_files gcc -fuse-ld=bfd "${objects[@]}" -o out/app -Wl,-Map=%.map
same_files gcc -fuse-ld=bfd "${objects[@]}" -o out/app -Wl,-Map=out
same_files ld.bfd -e main "${objects[@]}" -o out/app --oformat=srec
echo 'OUTPUT(out/app)' >named.ld
same_files ld.bfd -e main "${objects[@]}" named.ld
(cd lto && clang-19 -O2 -g -gsplit-dwarf -flto=thin -c ../main.c ../one.c ../two.c)
same_files clang-19 -fuse-ld=lld -flto=thin -g -gsplit-dwarf lto/*.o -o out/app
[ -d out/app_dwo ] || fail "there is no folder of split DWARF"
same_files clang-19 -fuse-ld=lld -flto=thin lto/*.o -o out/app -Wl,--lto-emit-asm
same_files clang-19 -fuse-ld=lld -flto=thin lto/*.o -o out/app -Wl,--save-temps

# As linkers do, it replaces a symbolic link, leaves other names of the old file alone, and writes to a device.
make_old
ln out/app out/second
ln -s app out/link
wrapped -p small.prof -- gcc "${objects[@]}" -o out/link
wrapped -p small.prof -- gcc "${objects[@]}" -o out/app
expect_equal "$(stat -c %F out/link) $(cat out/second)" 'regular file old'
ln -s /dev/null out/device
expect_status 0 "${ordered[@]}" gcc -fuse-ld=lld "${objects[@]}" -o out/device
expect_equal "$(readlink out/device)" /dev/null
expect_status 1 "${ordered[@]}" gcc "${objects[@]}" -o absent/app
expect_match 'absent/app: No such file' stderr
