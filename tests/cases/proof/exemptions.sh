#!/bin/bash
# A function keeps its old code if the checker objects to the new, or if a rule says so.
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/proof.sh
. "$root/tests/helpers/proof.sh"

cat >main.c <<'EOF'
#include <stdio.h>
#include "branchy.h"
SEPARATE unsigned subject(unsigned x) { unsigned sum = x * 0x5eed5eed; BRANCHY(x, sum); return sum; }
SEPARATE unsigned ordinary(unsigned x) { unsigned sum = x; BRANCHY(x, sum); return sum; }
int main(void)
{
    for (unsigned x = 0; x < INPUTS; x++)
        printf("%u\n", subject(x) + ordinary(x));
}
EOF
gcc -O2 -I"$programs" -c main.c
same_program gcc main.o
expect_rewritten subject ordinary

for options in '--blocks -p counted.prof' --instrument --shuffle-blocks=1; do
    caught constants 'the instruction at offset .* differs' "$options" gcc main.o
    expect_match 'subject is left unchanged' stderr
    expect_match 'such as subject: its new code failed the check' stderr
    cp saved shuffled
    expect_kept subject
done
expect_rewritten ordinary

echo 'keep subj*' >exempt.rules
for options in '--blocks -p counted.prof' --instrument --shuffle-blocks=1; do
    linked="$options, with a rule"
    # shellcheck disable=SC2086 # several options
    expect_status 0 hotcold link $options --rules=exempt.rules -- gcc main.o -o shuffled
    expect_match 'such as subject: a .keep. rule exempts it' stderr
    expect_kept subject
    run_linked shuffled ./shuffled
done
expect_rewritten ordinary
expect_error 'absent.rules' hotcold link --instrument --rules=absent.rules -- gcc main.o -o counting
