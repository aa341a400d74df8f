# Completion for bash. `backtrail complete` knows the commands and their options.
# shellcheck shell=bash

_backtrail() {
    local answer line current=${COMP_WORDS[COMP_CWORD]}
    mapfile -t answer < <("$1" complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    COMPREPLY=()
    case ${answer[0]:-} in
    words)
        compopt -o filenames 2>/dev/null # quotes what needs it
        for line in "${answer[@]:1}"; do
            COMPREPLY+=("${line%%$'\t'*}")
        done
        ;;
    program*)
        if declare -F _command_offset >/dev/null; then
            _command_offset "${answer[0]#program }"
        elif [ "${answer[0]#program }" -eq "$COMP_CWORD" ]; then
            mapfile -t COMPREPLY < <(compgen -c -- "$current")
        else
            compopt -o default 2>/dev/null
        fi
        ;;
    files) compopt -o default 2>/dev/null ;;
    esac
    return 0
}

complete -F _backtrail backtrail
