#!/bin/bash
# The README's Makefile rule and commands work as written, and every link in the manual leads somewhere.
. "$(dirname "$0")/../harness.sh"
. "$root/tests/layout.sh"
need gcc make valgrind

# block LANGUAGE HEADING: the fenced blocks of that language under that heading.
block() {
    awk -v fence="\`\`\`$1" -v heading="## $2" '
        /^## / { here = $0 == heading }
        $0 == "```" { inside = 0 }
        inside { print }
        here && $0 == fence { inside = 1 }' "$root/README.md" | grep .
}

cp "$lisp"/*.[ch] "$lisp/train.lisp" .
cc -O2 -g ./*.c -o app
cp train.lisp typical-input
block make Use >Makefile
block sh Use >use.sh
OBJECTS=$(printf '%s\n' ./*.c | sed 's/c$/o/' | paste -sd' ') CFLAGS='-O2 -g' expect_status 0 bash -e use.sh
expect_match '^Well placed' stdout
expect_lisp_runs ./app

# The commands that install and test are this suite's own callers, so here they only have to exist.
for script in $(block sh 'Install and test' | grep -o '^scripts/[a-z]*'); do
    [ -x "$root/$script" ] || fail "$script is missing"
done

for page in "$root"/{README.md,docs/*.md,examples/README.md}; do
    while read -r target; do
        [ -e "$(dirname "$page")/$target" ] || fail "$page links to $target"
    done < <({ grep -oE '\]\([^)#:]+[)#]' "$page" || [ $? = 1 ]; } | sed 's/^..//; s/.$//')
done
for page in "$root"/docs/*.md; do
    expect_match "\\(docs/$(basename "$page")\\)" "$root/README.md"
done
