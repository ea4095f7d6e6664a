#compdef flopwatch
# It asks flopwatch itself for the commands, options and choices.

local program=${~words[1]} command=$words[2] line option action
local -a found match mbegin mend

if (( CURRENT == 2 )); then
    found=(${(f)"$($program --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\)  */\1:/p')"})
    _describe command found
    return
fi

local dashes=$words[(i)--]
if [[ $command == (run|tune) ]] && (( dashes < CURRENT )); then
    shift $dashes words
    (( CURRENT -= dashes ))
    _normal
    return
fi

# A wrong choice is answered with the right ones, before anything is read or run.
_flopwatch_choices() {
    compadd -- $($program $command $argv[-1]'=?' /dev/null/none 2>&1 | tr -d , | sed -n 's/.*choose from //p')
}

for line in ${(f)"$($program $command --help 2>/dev/null)"}; do
    [[ $line == (#b)'  '(-?, |)(--[a-z-]##)(=[^ ]##|)' '##(*) ]] || continue
    option=$match[2]
    case ${match[3]#=} in
    '') found+=("${option}[${match[4]//]/\\]}]") && continue ;;
    FORMAT|KEY|KIND|MODE|VIEW|[a-z]##) action="{_flopwatch_choices $option}" ;;
    FILE|FOLDER|RECORDING) action=_files ;;
    *) action=' ' ;;
    esac
    found+=("*$option=[${match[4]//]/\\]}]:${match[3]#=}:$action")
done
shift words
(( CURRENT-- ))
_arguments $found '*:file:_files'
