#!/bin/bash
# The man page, --help and both completions offer the same commands, options and choices.
. "$(dirname "$0")/../../helpers/harness.sh"
need groff zsh

groff -man -ww -z "$root/man/hotcold.1" 2>warnings
expect_no_match . warnings

# Each of these prints one command's options: a line for each spelling, and for each choice as in --to=text.
spell_out() {
    awk '{ for (i = 1; i <= NF; i++) if ($i ~ /^-/) {
        n = split($i, part, /[=|]/)
        print part[1]
        if ($i ~ /=[a-z]+\|/) for (k = 2; k <= n; k++) print part[1] "=" part[k] } }' | sort -u
}

in_help() {
    hotcold "$1" --help | sed -nE 's/^ +((-[A-Za-z]+), )?(--[^ ]+).*/\2 \3/p' | spell_out
}

# A subsection is a command's own, or starts by saying which commands it is for.
in_man() {
    awk -v command="$1" '
        /^\.S[HS] / { applies = $2 == command; heading = NR }
        NR == heading + 1 && /^For / { applies = $0 ~ " " command "[ ,.]" || /every command/ }
        applies && previous == ".TP" { print }
        { previous = $0 }' "$root/man/hotcold.1" | sed -E 's/\\-/-/g; s/= /=/; s/[",]/ /g' | spell_out
}

complete_in_bash() {
    COMP_WORDS=(hotcold "$@") COMP_CWORD=$#
    _hotcold
    printf '%s\n' "${COMPREPLY[@]}"
}

in_bash() {
    local option
    for option in $(complete_in_bash "$1" -); do
        printf '%s\n' "${option%=}"
        complete_in_bash "$1" "${option%=}" = | sed -n "s/./$option&/p"
    done | sort -u
}

complete_in_zsh() {
    # shellcheck disable=SC2016 # for zsh
    zsh -fc '_arguments() { print -rl -- "${@:2}"; }; _describe() { print -rl -- ${subcommands%%:*}; }
        words=(hotcold "$@"); CURRENT=$#words; . $0' "$root/completions/_hotcold" "$@"
}

in_zsh() {
    complete_in_zsh "$1" - | sed -nE '/^\*?-/ { s/^\*//; s/[-+=]*\[.*\((.*)\)$/=\1/; s/[-+=]*\[.*//; s/ /|/g; p }' |
        spell_out
}

. "$root/completions/hotcold"
commands=$(hotcold --help | awk '/^  hotcold / { print $2 }')
expect_equal "$(wc -l <<<"$commands")" 12
expect_equal "$(sed -n '/^\.SH COMMANDS/,/^\.SH OPTIONS/s/^\.SS //p' "$root/man/hotcold.1")" "$commands"
expect_equal "$(complete_in_bash '' | grep -v '^-')" "$commands"
expect_equal "$(complete_in_zsh '')" "$commands"

for command in $commands; do
    in_help "$command" >help
    expect_match '^--color=never$' help
    for place in man bash zsh; do
        "in_$place" "$command" | diff help - || fail "for $command, $place (>) and --help (<) differ"
    done
done
