# Completion for flopwatch. It asks flopwatch itself for the commands, options and choices.

_flopwatch() {
    local program=${1/#~\//$HOME/} word=$2 option=$3 command=${COMP_WORDS[1]} words= i
    COMPREPLY=()
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -- && ($command == run || $command == tune) ]] || continue
        if declare -F _command_offset >/dev/null; then
            _command_offset $((i + 1))
        elif ((COMP_CWORD == i + 1)); then
            mapfile -t COMPREPLY < <(compgen -c -- "$word")
        fi
        return
    done

    # bash makes three words of --view=tree.
    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}
    if ((COMP_CWORD == 1)); then
        words="--help --version $("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')"
    elif [[ $word == -* ]]; then
        words=$("$program" "$command" --help 2>/dev/null | sed -n 's/^  \(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p')
    elif [[ $option == --* ]] && "$program" "$command" --help 2>/dev/null |
        grep -qE -e "$option=(FORMAT|KEY|KIND|MODE|VIEW|[a-z]+) "; then
        # A wrong choice is answered with the right ones, before anything is read or run.
        words=$("$program" "$command" "$option=?" /dev/null/none 2>&1 | tr -d , | sed -n 's/.*choose from //p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _flopwatch flopwatch
