# ash's hook for zsh, printed by `ash init zsh`.

# Stops a line that is plainly the shell's without starting a process; the router judges the rest.
__ash_is_question() {
    local autocd=$options[autocd]
    emulate -L zsh
    local -a parts=(${=1})
    local first=$parts[1] kind=missing ends snooze=${ASH_HOME:-$HOME/.ash}/snooze
    [[ -n $first && $1 != *$'\n'* && $first != *[\]\[=/\$\`\(\)\{\}\<\>\|\&\;\\\"\*\!\#\~%]* && $first != \'* ]] || return 1
    if whence -- $first >/dev/null; then
        [[ $__ash_ambiguous == *" $first "* ]] && (( ! ${+aliases[$first]} && ! ${+functions[$first]} )) || return 1
        [[ $parts[2] != [-.\~\$]* && $parts[2] != */* && ( $#parts -gt 2 || $parts[2] == *\? ) ]] || return 1
        kind=command
    elif [[ $autocd == on && -d $first ]]; then
        return 1
    fi
    [[ -r $snooze ]] && read -r ends <$snooze && [[ $ends == <-> ]] && (( ends > EPOCHSECONDS )) && return 1
    [[ -x $__ash_program && $($__ash_program route --first=$kind -- $1 2>/dev/null </dev/null) == ask ]]
}

__ash_expire() {
    if (( EPOCHSECONDS - __ash_used >= 1800 )); then
        __ash_session=zsh-$$-$EPOCHSECONDS-$RANDOM __ash_used=$EPOCHSECONDS
    fi
}

__ash_call() {
    local session=${ASH_SESSION_ID:-$__ash_session}
    if [[ ${1-} == fix && -n $__ash_failed ]]; then
        ASH_SESSION_ID=$session ASH_LAST_COMMAND=$__ash_failed ASH_LAST_STATUS=$__ash_failed_status \
            ASH_LAST_CWD=$__ash_failed_cwd "$__ash_program" "$@"
    else
        ASH_SESSION_ID=$session "$__ash_program" "$@"
    fi
}

# Runs at Enter, before zsh parses the line. Continuation lines and vared have another CONTEXT.
__ash_enter() {
    __ash_seen=1
    __ash_expire
    if [[ $CONTEXT == start ]] && __ash_is_question "$BUFFER"; then
        __ash_question=$BUFFER BUFFER=__ash_ask
    fi
    zle __ash_earlier_accept_line -- "$@"
}

# Stands in for a question, and puts the question back on the screen and in the history.
__ash_ask() {
    local shown=${(%%)PS1}
    [[ ${TERM:-dumb} == dumb ]] || print -n '\e[A\r\e[K'
    print -r -- "${shown##*$'\n'}$__ash_question"
    [[ -o histignorespace && $__ash_question == ' '* ]] || print -sr -- "$__ash_question"
    __ash_call ask -- "$__ash_question"
}

__ash_keep_in_history() { [[ $1 != __ash_ask$'\n' ]] }

__ash_preexec() { __ash_line=${1:-$3} __ash_cwd=$PWD }

# The daemon keeps the newest unread id and the count in this file.
__ash_announce() {
    emulate -L zsh
    local marker=${ASH_HOME:-$HOME/.ash}/unread newest count
    [[ -r $marker ]] && IFS=' ' read -r newest count 2>/dev/null <$marker || return 0
    [[ $newest != "${__ash_announced-}" && $count == <-> ]] || return 0
    typeset -g __ash_announced=$newest
    print -ru2 -- "ash: $count unread in the inbox. See: ash inbox"
}

__ash_prompt() {
    local code=$?
    # Seen here and not in the function, which a pipeline may run in a subshell.
    if [[ $__ash_line == __ash_ask || "|$__ash_line " == *[\|\;\&\(](| )"ash "* ]]; then
        __ash_used=$EPOCHSECONDS
    fi
    local last="${__ash_line##*[;&|]} "
    if [[ -n $__ash_line && $last != (| )(ash|__ash_ask)" "* ]] && (( code != 0 && code != 130 )); then
        __ash_failed=$__ash_line __ash_failed_status=$code __ash_failed_cwd=$__ash_cwd
    fi
    __ash_line= __ash_seen=
    __ash_announce
}

__ash_propose() {
    local proposal
    [[ -n $BUFFER ]] || return 0
    zle -I
    proposal=$(__ash_call cmd -- "$BUFFER" </dev/null) && [[ -n $proposal ]] || return 0
    BUFFER=$proposal
    CURSOR=${#BUFFER}
}

__ash_complete() {
    eval "$("$__ash_program" completions zsh 2>/dev/null)"
    (( ${+functions[_ash]} )) && _ash "$@"
}

if [[ -o interactive && -z ${__ash_program-} ]]; then
    zmodload -F zsh/datetime p:EPOCHSECONDS
    typeset -g __ash_program=@PROGRAM@ __ash_ambiguous=' @AMBIGUOUS@ ' __ash_used=0 __ash_session= __ash_question=
    typeset -g __ash_line= __ash_cwd= __ash_seen= __ash_failed= __ash_failed_status= __ash_failed_cwd=
    __ash_expire

    function ash {
        if (( ${#funcstack[@]} == 1 )); then __ash_call "$@"; else "$__ash_program" "$@"; fi
    }

    if (( ${+functions[command_not_found_handler]} )); then
        functions[__ash_earlier_handler]=${functions[command_not_found_handler]}
    fi
    # For a question after a pipe, or on a line that the hook at Enter never saw.
    command_not_found_handler() {
        if [[ ${#funcstack[@]} == 1 && ( -p /dev/stdin || -z $__ash_seen ) ]] && __ash_is_question "${(j: :)@}"; then
            __ash_call ask -- "${(j: :)@}"
        elif (( ${+functions[__ash_earlier_handler]} )); then
            __ash_earlier_handler "$@"
        else
            print -ru2 -- "zsh: command not found: $1"
            return 127
        fi
    }

    preexec_functions+=(__ash_preexec)
    precmd_functions+=(__ash_prompt)
    zshaddhistory_functions+=(__ash_keep_in_history)
    zle -A accept-line __ash_earlier_accept_line
    zle -N accept-line __ash_enter
    zle -N __ash_propose
    if [[ $(bindkey -M emacs '\ee') == *undefined-key ]]; then
        bindkey -M emacs '\ee' __ash_propose
    elif [[ $(bindkey -M emacs '\ej') == *undefined-key ]]; then
        bindkey -M emacs '\ej' __ash_propose
    fi
    bindkey -M viins '^Xe' __ash_propose
    if (( ${+functions[compdef]} )); then compdef __ash_complete ash; fi
fi
