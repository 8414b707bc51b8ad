# ash's hook for zsh, printed by `ash init zsh`.

# Takes the arguments of `ash route`.
__ash_route() {
    local ends snooze=${ASH_HOME:-$HOME/.ash}/snooze
    [[ -r $snooze ]] && read -r ends <$snooze && [[ $ends == <-> ]] && (( ends > EPOCHSECONDS )) && return 1
    [[ -x $__ash_program && $($__ash_program route "$@" 2>/dev/null </dev/null) == ask ]]
}

# Stops a line that is plainly the shell's without starting a process; the router judges the rest.
__ash_is_question() {
    local autocd=${options[autocd]} IFS=$' \t\n'
    emulate -L zsh
    local -a parts=(${=1})
    local first=$parts[1] kind=missing
    [[ -n ${first%\!} && $1 != *$'\n'* && ${first%\!} != *[\]\[=/\$\`\(\)\{\}\<\>\|\&\;\\\"\*\!\#\~%]* && $first != \'* ]] || return 1
    if whence -- $first >/dev/null; then
        [[ $__ash_ambiguous${__ash_answered:+$__ash_reply_openers} == *" $first "* ]] || return 1
        (( ! ${+aliases[$first]} && ! ${+functions[$first]} )) || return 1
        [[ $parts[2] != [-.\~\$]* && $parts[2] != */* && ( $#parts -gt 2 || $parts[2] == *\? || -n $__ash_answered ) ]] || return 1
        kind=command
    elif [[ $autocd == on && -d $first ]] || { [[ $first == *.* ]] && (( ${+saliases[${first:e}]} )) }; then
        return 1
    fi
    __ash_route --first=$kind ${__ash_answered:+--after-answer} -- $1
}

__ash_expire() {
    if (( EPOCHSECONDS - __ash_used >= 1800 )); then
        typeset -g __ash_session=zsh-$$-$EPOCHSECONDS-$RANDOM __ash_used=$EPOCHSECONDS __ash_answered=
    fi
}

__ash_call() {
    emulate -L zsh
    local hook=zsh
    [[ -n $__ash_seen ]] || hook+=' displaced'
    ASH_SESSION_ID=${ASH_SESSION_ID:-$__ash_session} ASH_SHELL=${commands[zsh]:-zsh} ASH_HOOK=$hook \
        ASH_LAST_COMMAND=$__ash_failed[1] ASH_LAST_STATUS=$__ash_failed[2] ASH_LAST_CWD=$__ash_failed[3] \
        ASH_LAST_IS_PREVIOUS=$__ash_just_failed $__ash_program "$@"
    local code=$?
    [[ $1 != ask ]] || __ash_ask_status=$code
    return $code
}

# Runs when a line is accepted, by whichever widget, before zsh parses it. Takes the widget that it replaced.
# A plugin's widget may call this one again: only the outermost call acts.
__ash_finish() {
    [[ ${__ash_finishing-} != *" $1 "* ]] || return 0
    local is_inner=${__ash_finishing-}
    local __ash_finishing="${__ash_finishing-} $1 "
    (( ! ${+widgets[$1]} )) || zle "$1" -- "${@:2}"
    [[ -z $is_inner ]] || return 0
    setopt localoptions noallexport nowarnnestedvar
    __ash_seen=1
    __ash_attach_functions
    # Continuation lines and vared have another CONTEXT.
    [[ $CONTEXT == start ]] || return 0
    __ash_line=$BUFFER __ash_cwd=$PWD
    __ash_expire
    __ash_is_question "$BUFFER" || return 0
    # After this zsh draws the line no more, so the screen keeps the question.
    zle -I
    __ash_rewrite
}

# Turns the question into a command that asks it. The history keeps that, since `!!` and `r` run an entry without the hook.
# Plain words are no exception: `sudo !!` would find a program in `reboot the router`.
__ash_rewrite() {
    local correctall=${options[correctall]}
    emulate -L zsh
    local indent=${BUFFER%%[^[:space:]]*} command='ash ask' text special escaped
    text=${BUFFER#$indent}
    (( ! ${+aliases[ash]} )) || command=\\$command
    [[ $correctall == off ]] || command="nocorrect $command"
    [[ $text != -* ]] || command+=' --'
    if [[ $text != *[\"\$\`\\\!\<\>\|\&\;\(\)]* ]]; then
        text=\"$text\"
    else
        # In `echo "!!"` single quotes protect nothing, but a backslash does.
        for special in \' \" \$ \` \!; do
            escaped="'\\$special'"
            text=${text//$special/$escaped}
        done
        text="'$text'"
    fi
    BUFFER="$indent$command $text"
}

# stderr is dropped here and at the prompt to keep the hook out of `set -x`.
__ash_preexec() { { emulate -L zsh; __ash_line="${1:-$3}" __ash_cwd="$PWD" } 2>/dev/null }

# Takes a line that has ended, and its status.
__ash_ended() {
    local line=$1 IFS=$' \t\n'
    local -a last=(${=line##*[;&|]})
    [[ $line == *[^[:space:]]* ]] || return 0
    # A reply may wait for two commands, such as those that the answer gave. Each line takes one mark.
    __ash_answered=${__ash_answered%+} __ash_just_failed=
    # Seen here and not in the function, which a pipeline may run in a subshell.
    [[ "|$line " != *[\|\;\&\(](| )"ash "* ]] || __ash_used=$EPOCHSECONDS
    if [[ $last[1] == ash ]]; then
        [[ $2 != 0 || $__ash_other_commands == *" $last[2] "* ]] || __ash_answered=+++
    elif [[ $line == [[:space:]]#\#* ]]; then
        : # A comment leaves the status as it was.
    elif (( $2 != 0 && $2 != 130 )); then
        # A longer one could keep ash from starting.
        (( $#line <= 8000 )) || line="${line[1,8000]} [the rest is left out]"
        __ash_failed=("$line" $2 "$__ash_cwd") __ash_just_failed=1
    elif [[ $2 == 0 && $line == *\|* && $last[1] == [[:alpha:]]## ]] && ! whence -- $last[1] >/dev/null; then
        __ash_used=$EPOCHSECONDS __ash_answered=+++ # A question after a pipe.
    fi
}

# Takes a line and its status. An apostrophe leaves the shell waiting for more, until Ctrl-C.
__ash_hint() {
    [[ -z $__ash_hinted && $2 != 0 && ( $2 != 130 || $1 == *[[:alpha:]]\'[[:alpha:]]* ) && $1 != ash\ * ]] || return 0
    [[ $1 == [[:alpha:]]*\ *\ [^[:space:]]* && $1 != *[[:cntrl:]=/\$\`\(\)\<\>\|\&\;\\\"\*\!]* && $1 != *\ -* ]] || return 0
    __ash_route --failed -- $1 || return 0
    __ash_hinted=1
    print -r -- "ash: that went to the shell. To ask it: ash ask \"$1\""
}

# The daemon keeps the newest unread id and the count in this file.
__ash_announce() {
    local marker=${ASH_HOME:-$HOME/.ash}/unread newest count
    [[ -r $marker ]] && IFS=' ' read -r newest count <$marker || return 0
    [[ $newest != $__ash_announced && $count == <-> ]] || return 0
    __ash_announced=$newest
    print -r -- "ash: $count unread in the inbox. See: ash inbox"
}

__ash_prompt() {
    {
        local code=$? line=$__ash_line
        emulate -L zsh -o extendedglob
        # However a question was repeated, the line ends with its status.
        [[ $__ash_ask_status != $code ]] || line='ash ask'
        __ash_line= __ash_seen= __ash_ask_status=
        __ash_attach
        __ash_ended "$line" $code
        __ash_hint "$line" $code
        __ash_announce
    } 2>/dev/null
}

__ash_attach_functions() {
    emulate -L zsh
    typeset -ga precmd_functions preexec_functions
    (( ${precmd_functions[(Ie)__ash_prompt]} )) || precmd_functions+=(__ash_prompt)
    (( ${preexec_functions[(Ie)__ash_preexec]} )) || preexec_functions+=(__ash_preexec)
}

# Runs before each prompt, since a plugin that loads later may replace what this sets.
__ash_attach() {
    emulate -L zsh
    __ash_attach_functions
    if [[ $widgets[zle-line-finish] != user:__ash_finish_$__ash_wraps ]]; then
        # Plugins that wrap every widget leave a name that begins with a dot alone.
        local earlier=.ash-earlier-$(( ++__ash_wraps ))
        (( ! ${+widgets[zle-line-finish]} )) || zle -A zle-line-finish $earlier
        functions[__ash_finish_$__ash_wraps]="__ash_finish $earlier \"\$@\""
        zle -N zle-line-finish __ash_finish_$__ash_wraps
    fi
    if [[ $functions[command_not_found_handler] != *__ash_missing* ]]; then
        # Each earlier handler gets a name of its own, as it may call one that was made here.
        local earlier=__ash_earlier_handler_$(( ++__ash_handlers ))
        (( ! ${+functions[command_not_found_handler]} )) || functions[$earlier]=$functions[command_not_found_handler]
        functions[command_not_found_handler]="__ash_missing $earlier \"\$@\""
    fi
    if (( ${+_comps} && ${+functions[compdef]} )) && [[ $_comps[ash] != (__ash_complete|_ash) ]]; then
        compdef __ash_complete ash
    fi
}

# For a question after a pipe, or on a line that the hook at Enter never saw. Takes the handler to fall back on.
__ash_missing() {
    local __ash_earlier=$1
    shift
    if [[ ${funcstack[-1]} == command_not_found_handler && ( -p /dev/stdin || -z $__ash_seen ) ]] &&
        __ash_is_question "${(j: :)@}"; then
        __ash_call ask -- "${(j: :)@}"
    elif (( ${+functions[$__ash_earlier]} )); then
        "$__ash_earlier" "$@"
    else
        print -ru2 -- "zsh: command not found: $1"
        return 127
    fi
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

if [[ -o interactive ]]; then
    typeset -g __ash_program=@PROGRAM@ __ash_ambiguous=' @AMBIGUOUS@ ' __ash_reply_openers=' @REPLY_OPENERS@ '
    typeset -g __ash_other_commands=' @OTHER_COMMANDS@ '
    if [[ -z ${__ash_wraps-} ]]; then
        zmodload -F zsh/datetime p:EPOCHSECONDS
        typeset -g __ash_used=0 __ash_wraps=0 __ash_handlers=0 __ash_session= __ash_ask_status= __ash_line= __ash_cwd=
        typeset -g __ash_seen= __ash_answered= __ash_just_failed= __ash_hinted= __ash_announced=
        typeset -ga __ash_failed
        __ash_expire
        zle -N __ash_propose
        if [[ $(bindkey -M emacs '\ee') == *undefined-key ]]; then
            bindkey -M emacs '\ee' __ash_propose
        elif [[ $(bindkey -M emacs '\ej') == *undefined-key ]]; then
            bindkey -M emacs '\ej' __ash_propose
        fi
        bindkey -M viins '^Xe' __ash_propose
    fi

    function ash {
        if (( ${#funcstack[@]} == 1 )); then __ash_call "$@"; else "$__ash_program" "$@"; fi
    }

    __ash_attach
fi
