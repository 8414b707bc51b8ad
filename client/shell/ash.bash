# shellcheck shell=bash
# ash's hook for bash, printed by `ash init bash`.

# Stops a line that is plainly the shell's without starting a process; the router judges the rest.
__ash_is_question() {
    local IFS=$' \t\n' first second kind=missing until rest=${1#"${1%%[![:space:]]*}"}
    first=${rest%%[[:space:]]*}
    [[ -n $first && $1 != *$'\n'* && $first != *[][=/\$\`\(\){}\<\>\|\&\;\\\"*!#~%]* && $first != \'* ]] || return 1
    if builtin type -t -- "$first" >/dev/null; then
        [[ $__ash_ambiguous == *" $first "* && -z ${BASH_ALIASES[$first]-} ]] || return 1
        declare -F -- "$first" >/dev/null && return 1
        rest=${rest#"$first"}
        rest=${rest#"${rest%%[![:space:]]*}"}
        second=${rest%%[[:space:]]*}
        [[ $second != [-.~\$]* && $second != */* && ($rest == *[[:space:]]* || $rest == *\?) ]] || return 1
        kind='command'
    elif [[ -d $first ]] && shopt -q autocd; then
        return 1
    fi
    local snooze=${ASH_HOME:-$HOME/.ash}/snooze
    if [[ -r $snooze ]] && read -r until <"$snooze" && [[ $until != *[!0-9]* ]]; then
        ((10#0$until > ${EPOCHSECONDS:-$(date +%s)})) && return 1
    fi
    [[ -x $__ash_program && $("$__ash_program" route --first=$kind -- "$1" 2>/dev/null </dev/null) == ask ]]
}

__ash_expire() {
    if [[ -z ${__ash_session-} ]] || ((SECONDS - __ash_used >= 1800)); then
        __ash_session=bash-$$-${EPOCHSECONDS-}-$RANDOM$RANDOM __ash_used=$SECONDS
    fi
}

__ash_call() {
    local session=${ASH_SESSION_ID:-$__ash_session}
    if [[ ${1-} == fix && -n ${__ash_failed-} ]]; then
        ASH_SESSION_ID=$session ASH_LAST_COMMAND=$__ash_failed ASH_LAST_STATUS=$__ash_failed_status \
            ASH_LAST_CWD=$__ash_failed_cwd "$__ash_program" "$@"
    else
        ASH_SESSION_ID=$session "$__ash_program" "$@"
    fi
}

# Runs at Enter, before bash parses the line. Only the first line after a prompt can be a question.
__ash_enter() {
    if [[ -z $__ash_at_prompt ]]; then
        __ash_line+=$'\n'$READLINE_LINE
        return 0
    fi
    __ash_at_prompt='' __ash_line=$READLINE_LINE __ash_cwd=$PWD
    __ash_expire
    if __ash_is_question "$READLINE_LINE"; then
        __ash_question=$READLINE_LINE __ash_line=ash READLINE_LINE=__ash_ask READLINE_POINT=0
    fi
}

# Stands in for a question, and puts the question back on the screen and in the history.
__ash_ask() {
    local prompt=${PS1@P}
    prompt=${prompt##*$'\n'}
    [[ ${TERM:-dumb} == dumb ]] || printf '\e[A\r\e[K'
    printf '%s%s\n' "${prompt//[$'\1\2']/}" "$__ash_question"
    [[ -o history ]] && builtin history -s -- "$__ash_question"
    __ash_call ask -- "$__ash_question"
}

# The daemon keeps the newest unread id and the count in this file.
__ash_announce() {
    local marker=${ASH_HOME:-$HOME/.ash}/unread newest count
    [[ -r $marker ]] && IFS=' ' read -r newest count 2>/dev/null <"$marker" || return 0
    [[ $newest != "${__ash_announced-}" && $count != *[!0-9]* ]] || return 0
    __ash_announced=$newest
    printf 'ash: %s unread in the inbox. See: ash inbox\n' "$count" >&2
}

__ash_prompt() {
    local status=$?
    # Seen here and not in the function, which a pipeline runs in a subshell.
    if [[ "|$__ash_line " == *[\|\;\&\(]"ash "* || "$__ash_line " == *[\|\;\&]" ash "* ]]; then
        __ash_used=$SECONDS
    fi
    local last="${__ash_line##*[;&|]} "
    if [[ $last == *[![:space:]]* && ${last# } != "ash "* ]] && ((status != 0 && status != 130)); then
        __ash_failed=$__ash_line __ash_failed_status=$status __ash_failed_cwd=$__ash_cwd
    fi
    __ash_at_prompt=1 __ash_line=''
    __ash_announce
    return "$status"
}

__ash_propose() {
    local proposal
    [[ -n $READLINE_LINE ]] && proposal=$(__ash_call cmd -- "$READLINE_LINE" </dev/null) && [[ -n $proposal ]] || return 0
    READLINE_LINE=$proposal READLINE_POINT=${#proposal}
}

__ash_complete() {
    complete -r ash
    eval "$("$__ash_program" completions bash 2>/dev/null)"
    return 124 # Makes bash try again, with what was just loaded.
}

__ash_bind() {
    local map bound
    bound=$'\n'$(bind -s && bind -X && bind -m emacs -p && bind -m emacs -s && bind -m emacs -X)
    if [[ $bound != *$'\n"\\ee"'* && $bound != *$'\n"\\M-e"'* ]]; then
        bind -m emacs -x '"\ee": __ash_propose'
    elif [[ $bound != *$'\n"\\ej"'* && $bound != *$'\n"\\M-j"'* ]]; then
        bind -m emacs -x '"\ej": __ash_propose'
    fi
    bind -m vi-insert -x '"\C-xe": __ash_propose'
    # A macro or command of the user's on Enter stays.
    [[ $bound == *$'\n"\\C-m": "'* ]] && return
    for map in emacs vi-insert vi-command; do
        # shellcheck disable=SC2016 # Passing $_ along keeps its value for the user's command.
        bind -m $map -x '"\C-x\C-]r": __ash_enter "$_"'
        bind -m $map '"\C-x\C-]a": accept-line'
        bind -m $map '"\C-m": "\C-x\C-]r\C-x\C-]a"'
        bind -m $map '"\C-j": "\C-x\C-]r\C-x\C-]a"'
    done
}

if [[ $- == *i* && -z ${__ash_program-} ]]; then
    __ash_program=@PROGRAM@ __ash_ambiguous=' @AMBIGUOUS@ ' __ash_at_prompt='' __ash_line=''
    __ash_expire

    function ash {
        if ((${#FUNCNAME[@]} == 1)); then __ash_call "$@"; else "$__ash_program" "$@"; fi
    }

    if declare -F command_not_found_handle >/dev/null; then
        eval "__ash_earlier_$(declare -f command_not_found_handle)"
    fi
    # For a question after a pipe, or on a line that the hook at Enter never saw.
    command_not_found_handle() {
        local IFS=' '
        if [[ ${#FUNCNAME[@]} == 1 && (-p /dev/stdin || -n $__ash_at_prompt) ]] && __ash_is_question "$*"; then
            __ash_call ask -- "$*"
        elif declare -F __ash_earlier_command_not_found_handle >/dev/null; then
            IFS=$' \t\n'
            __ash_earlier_command_not_found_handle "$@"
        else
            printf 'bash: %s: command not found\n' "$1" >&2
            return 127
        fi
    }

    if [[ -n ${bash_preexec_imported-}${__bp_imported-} ]]; then
        precmd_functions+=(__ash_prompt)
    else
        # Through a variable, so that a child shell that inherits PROMPT_COMMAND calls nothing that it lacks.
        # shellcheck disable=SC2034
        __ash_hook=__ash_prompt
        PROMPT_COMMAND="\${__ash_hook-}${PROMPT_COMMAND:+$'\n'$PROMPT_COMMAND}"
    fi
    complete -F __ash_complete ash
    if [[ -o emacs || -o vi ]] && ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)); then __ash_bind; fi
fi
