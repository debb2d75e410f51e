#!/bin/bash
# The README's commands work as written, on the Lisp interpreter, and every link in the manual leads somewhere.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need gcc make valgrind

# block LANGUAGE HEADING: the fenced blocks of that language under that heading.
block() {
    awk -v fence="\`\`\`$1" -v heading="## $2" '
        /^## / { here = $0 == heading }
        $0 == "```" { inside = 0 }
        inside { print }
        here && $0 == fence { inside = 1 }' "$root/README.md" | grep .
}

# A new block must be added here, and run below.
blocks=$(awk '/^## / { heading = $2 } /^```/ && ++n % 2 { print heading ":" substr($0, 4) }' "$root/README.md")
expect_equal "${blocks//$'\n'/ }" ':console Install:sh Use:console Use:make Use:sh'

# The two scripts build the project, and one runs this suite. example-quickstart.sh runs the other.
block sh 'Install and test' >install.sh
expect_equal "$(grep -o '^scripts/[a-z]*' install.sh | paste -sd' ')" 'scripts/quickstart scripts/check'
[[ -x $root/scripts/quickstart && -x $root/scripts/check ]] || fail "a script is missing"
ln -s "$build_dir" build
mkdir shims
printf '#!/bin/sh\nexec "$@"\n' >shims/sudo
chmod +x shims/sudo
DESTDIR=$work/stage PATH=$work/shims:$PATH expect_status 0 bash -e <(grep -v '^scripts/' install.sh)
installed=$(find "$work/stage" -path '*/bin/hotcold')
PATH=$(dirname "$installed"):$PATH
expect_equal "$(command -v hotcold)" "$installed"

# start_project FOLDER: enters a copy of the interpreter's sources, with the two inputs that the README names.
start_project() {
    mkdir "$work/$1"
    cd "$work/$1"
    cp "$lisp"/*.[ch] .
    cp "$lisp/train.lisp" typical-input
    cp "$lisp/train.lisp" other-input
}

start_project functions
cc -O2 -g ./*.c -o app
block make Use >Makefile
block sh Use >use.sh
OBJECTS=$(printf '%s\n' ./*.c | sed 's/c$/o/' | paste -sd' ') CFLAGS='-O2 -g' expect_status 0 bash -e use.sh
expect_match '^Well placed' stdout
expect_lisp_runs ./app

if [ "$(uname -m)" = x86_64 ]; then
    start_project whole
    # shellcheck disable=SC2016 # for make
    printf 'app: $(patsubst %%.c,%%.o,$(wildcard *.c))\n\t$(CC) $^ -o $@\n' >Makefile
    CFLAGS=-O2 expect_status 0 bash -ec "$(sed -n 's/^\$ \(hotcold optimise\)/\1/p' "$root/README.md")"
    expect_match '^eval\.cold' <(address_order app 'eval\.cold.*')
    expect_lisp_runs ./app

    start_project blocks
    cc -O2 -c ./*.c
    block console Use | sed -n 's/^\$ //p' >use.sh
    expect_status 0 bash -e use.sh
    expect_match 'checked by address' stderr
    expect_no_match 'warning|error' stderr
    expect_match '^CPU time ' stdout
    expect_match '^eval\.cold' <(address_order app 'eval\.cold.*')
    expect_lisp_runs ./app
fi

for page in "$root"/{README.md,docs/*.md,examples/README.md}; do
    while read -r target; do
        [ -e "$(dirname "$page")/$target" ] || fail "$page links to $target"
    done < <({ grep -oE '\]\([^)#:]+[)#]' "$page" || [ $? = 1 ]; } | sed 's/^..//; s/.$//')
done
for page in "$root"/docs/*.md; do
    expect_match "\\(docs/$(basename "$page")\\)" "$root/README.md"
done
