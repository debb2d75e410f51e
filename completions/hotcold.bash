# shellcheck shell=bash
# Bash completion for hotcold. It works with or without the bash-completion package.

_hotcold_options() {
    local profile='-p --profile= -MF --depfile=' output='-o --output='
    local thresholds='--hot-cutoff= --cold-cutoff= --hot-count= --cold-count='
    local analysis="$profile $thresholds --rules= --precedence= --accurate --ignore-attributes --min-match=
        --budget= --reserve="
    case $1 in
    link) echo "$analysis --sort= -n --dry-run --save-temps= --align=" ;;
    record) echo "$output --with= --binary= -F --frequency= --max-depth= --to=" ;;
    audit) echo "$analysis $output --check --max-spread= --expect-section= --baseline= --debug-file= --format= --top=" ;;
    order) echo "$analysis $output --sort= --linker=" ;;
    script) echo "$analysis $output --sort= --linker= --fragment --ranked --align=" ;;
    rename) echo "$analysis $output --sort= --output-dir= --in-place --ranked --undo" ;;
    classify) echo "$analysis $output --format=" ;;
    explain) echo "$analysis $output --function=" ;;
    show) echo "$profile $thresholds $output --format= --top= --cutoffs" ;;
    convert) echo "$profile $output --to= --compress --md5 --names-from= --weighted-input= --max-depth= --min-count=
        --drop-checksums" ;;
    esac
    echo '-q --quiet -j --jobs= --color= --time-report -h --help --version'
}

_hotcold_choices() {
    case "$1 $2" in
    'order --linker') echo lld gold bfd ;;
    'script --linker') echo bfd lld ;;
    'audit --format') echo table tsv json html ;;
    'classify --format') echo table tsv json ;;
    'show --format') echo table json ;;
    *' --to') echo text extbinary ;;
    *' --with') echo perf callgrind ;;
    *' --sort') echo calls input ;;
    *' --precedence') echo llvm gcc ;;
    *' --color') echo auto always never ;;
    esac
}

# An empty COMPREPLY falls back to file names.
_hotcold() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]} words i
    COMPREPLY=()
    for ((i = 2; i < COMP_CWORD; i++)); do
        [ "${COMP_WORDS[i]}" = -- ] || continue
        if [[ $command == link || $command == record ]] && declare -F _command_offset >/dev/null; then
            _command_offset $((i + 1))
        fi
        return
    done

    # Bash splits --option=value into three words.
    if [ "$word" = = ]; then
        word=
    elif [ "$previous" = = ]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    if [ "$COMP_CWORD" = 1 ]; then
        words='link record audit order script rename classify explain show convert --help --version'
    elif [[ $word == -* ]]; then
        words=$(_hotcold_options "$command")
    else
        words=$(_hotcold_choices "$command" "$previous")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word" || true)
    [[ ${COMPREPLY[0]:-} != *= ]] || compopt -o nospace 2>/dev/null || true
}

complete -o default -F _hotcold hotcold
