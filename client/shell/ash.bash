# shellcheck shell=bash
# ash's hook for bash, printed by `ash init bash`.

# Takes the arguments of `ash route`.
__ash_route() {
    local ends snooze=${ASH_HOME:-$HOME/.ash}/snooze
    if [[ -r $snooze ]] && IFS=' ' read -r ends <"$snooze" && [[ $ends != *[!0-9]* ]]; then
        ((10#0$ends > ${EPOCHSECONDS:-$(date +%s)})) && return 1
    fi
    [[ -x $__ash_program && $("$__ash_program" route "$@" 2>/dev/null </dev/null) == ask ]]
}

# Stops a line that is plainly the shell's without starting a process; the router judges the rest.
__ash_is_question() {
    local IFS=$' \t\n' first second kind=missing rest=${1#"${1%%[![:space:]]*}"}
    first=${rest%%[[:space:]]*}
    [[ -n ${first%!} && $1 != *$'\n'* && ${first%!} != *[][=/\$\`\(\){}\<\>\|\&\;\\\"*!#~%]* && $first != \'* ]] || return 1
    if builtin type -t -- "$first" >/dev/null; then
        [[ $__ash_ambiguous${__ash_answered:+$__ash_reply_openers} == *" $first "* && -z ${BASH_ALIASES[$first]-} ]] || return 1
        declare -F -- "$first" >/dev/null && return 1
        rest=${rest#"$first"}
        rest=${rest#"${rest%%[![:space:]]*}"}
        second=${rest%%[[:space:]]*}
        [[ $second != [-.~\$]* && $second != */* && ($rest == *[[:space:]]* || $rest == *\? || -n $__ash_answered) ]] || return 1
        kind='command'
    elif [[ -d $first ]] && shopt -q autocd; then
        return 1
    fi
    __ash_route "--first=$kind" ${__ash_answered:+"--after-answer"} -- "$1"
}

__ash_expire() {
    # People set SECONDS to time things, so it serves only where bash has no other clock.
    local now=${EPOCHSECONDS:-$SECONDS}
    if [[ -z ${__ash_session-} ]] || ((now - __ash_used >= 1800)); then
        __ash_session=bash-$$-${EPOCHSECONDS-}-$RANDOM$RANDOM __ash_used=$now __ash_answered=''
    fi
}

__ash_call() {
    local hook=bash status
    [[ -z $__ash_at_prompt && ${PROMPT_COMMAND[*]-} == *__ash_prompt* ]] || hook+=' displaced'
    ASH_SESSION_ID=${ASH_SESSION_ID:-$__ash_session} ASH_SHELL=$BASH ASH_HOOK=$hook \
        ASH_LAST_COMMAND=${__ash_failed[0]-} ASH_LAST_STATUS=${__ash_failed[1]-} ASH_LAST_CWD=${__ash_failed[2]-} \
        ASH_LAST_IS_PREVIOUS=$__ash_just_failed "$__ash_program" "$@"
    status=$?
    [[ ${1-} != ask ]] || __ash_ask_status=$status
    return "$status"
}

# Runs at Enter, before bash parses the line. Only the first line after a prompt can be a question.
# It fails if the prompt's hook must be attached.
__ash_enter() {
    local status=$? is_attached='' count='\#'
    __ash_last_word=$1
    unset COMP_LINE COMP_POINT
    __ash_unhide
    # `read -e` in a function or a start-up file.
    ((${#FUNCNAME[@]} == 1)) || return 0
    [[ ${PROMPT_COMMAND[*]-} != *__ash_prompt* ]] || is_attached=1
    # After a history expansion that failed, bash prompts again without running PROMPT_COMMAND.
    # No command has begun since, or their count would have grown.
    if [[ -z $__ash_at_prompt && ($__ash_line == *!* || $__ash_line == ^*) && $__ash_count == "${count@P}" ]]; then
        __ash_at_prompt=1 __ash_line=''
    fi
    # Only a command can have taken the hook away, so this is then the first line after it.
    [[ -n $__ash_at_prompt || -z $is_attached ]] || return 0
    [[ -n $is_attached ]] || __ash_can_attach || return 0
    __ash_ended "$status"
    __ash_at_prompt='' __ash_line=$READLINE_LINE __ash_cwd=$PWD __ash_count=${count@P}
    __ash_expire
    if __ash_is_question "$READLINE_LINE"; then
        __ash_question=$READLINE_LINE __ash_line='ash ask' READLINE_LINE=__ash_ask READLINE_POINT=0
        # readline may crash if the history grows while a recalled line has edits, so they are reverted first.
        __ash_in_each_map '"\C-x\C-]a": "\C-x\C-]u\C-x\C-]q\C-x\C-]A"'
    elif [[ -n ${BLE_VERSION-} ]]; then
        __ash_keep_ble_keys
    elif __ash_may_continue "$READLINE_LINE"; then
        # A key's command upsets bash's parser in the middle of a command, so Enter is plain until the next prompt.
        # After other lines it stays armed, to mend a PROMPT_COMMAND that they replace.
        __ash_is_disarmed=1
        __ash_in_each_map '"\C-x\C-]r": ""'
    fi
    [[ $- != *a* ]] || export -n "${!__ash_@}"
    [[ -n $is_attached ]]
}

# Adds a question to the history as a command that asks it, since `!!`, `fc` and Ctrl-O run an entry without the hook.
# Plain words are no exception: `sudo !!` would find a program in `reboot the router`.
__ash_remember() {
    local indent=${1%%[![:space:]]*} command='ash ask' text special escaped
    text=${1#"$indent"}
    [[ -z ${BASH_ALIASES[ash]-} ]] || command=\\$command
    [[ $text != -* ]] || command+=' --'
    if [[ $text != *[\"\$\`\\!\<\>\|\&\;\(\)]* ]]; then
        text=\"$text\"
    else
        # In `echo "!!"` single quotes protect nothing, but a backslash does.
        for special in \' \" \$ \` !; do
            escaped="'\\$special'"
            text=${text//"$special"/"$escaped"}
        done
        text="'$text'"
    fi
    builtin history -s -- "$indent$command $text"
}

# Recorders read the newest entry of the history as a command starts, so it must be the question's and not its stand-in.
__ash_hide() {
    unset COMP_LINE COMP_POINT
    __ash_in_each_map '"\C-x\C-]a": accept-line'
    [[ ! -o history ]] || __ash_remember "$__ash_question"
    __ash_ignored=(${HISTIGNORE+"$HISTIGNORE"})
    builtin printf -v HISTIGNORE %s "__ash_ask${HISTIGNORE:+:$HISTIGNORE}" || :
    READLINE_LINE=__ash_ask READLINE_POINT=0
}

__ash_unhide() {
    [[ ${HISTIGNORE-} == __ash_ask* ]] || return 0
    if ((${#__ash_ignored[@]})); then HISTIGNORE=${__ash_ignored[0]}; else unset HISTIGNORE; fi
}

# Stands in for a question, and puts the question back on the screen.
__ash_ask() {
    local prompt=${PS1@P}
    prompt=${prompt##*$'\n'}
    __ash_unhide
    printf '\e[A\r\e[K%s%s\n' "${prompt//[$'\1\2']/}" "$__ash_question" >&2
    __ash_call ask -- "$__ash_question"
}

# Takes the status of the line that has ended.
__ash_ended() {
    local line=$__ash_line last first second whole
    # However a question was repeated, the line ends with its status.
    [[ ${__ash_ask_status-} != "$1" ]] || line='ash ask'
    __ash_line='' __ash_ask_status=''
    [[ $line == *[![:space:]]* ]] || return 0
    # A reply may wait for two commands, such as those that the answer gave. Each line takes one mark.
    __ash_answered=${__ash_answered%+} __ash_just_failed=''
    # Seen here and not in the function, which a pipeline runs in a subshell.
    [[ "|$line " != *[\|\;\&\(]"ash "* && "$line " != *[\|\;\&]" ash "* ]] || __ash_used=$__ash_prompted
    last=${line##*[;&|]}
    last=${last#"${last%%[![:space:]]*}"}
    first=${last%%[[:space:]]*} second=${last#*[[:space:]]}
    if [[ $first == ash ]]; then
        [[ $1 != 0 || $__ash_other_commands == *" ${second%%[[:space:]]*} "* ]] || __ash_answered=+++
    elif (($1 != 0 && $1 != 130)); then
        __ash_hint "$line" "$1"
        # Enter saw only a command's first line, and that before history expansion.
        if [[ -o history && $line != '! '* ]] && { [[ $line == *!* || $line == ^* ]] || __ash_may_continue "$line"; }; then
            whole=$(HISTTIMEFORMAT='' builtin history 1) whole=${whole#*[0-9][ *] }
            [[ -z $whole || $whole != "${line%%[\!^\\]*}"* ]] || line=$whole
        fi
        # A longer one could keep ash from starting.
        ((${#line} <= 8000)) || line="${line:0:8000} [the rest is left out]"
        __ash_failed=("$line" "$1" "$__ash_cwd") __ash_just_failed=1
    elif (($1 == 130)); then
        __ash_hint "$line" "$1"
    elif [[ $1 == 0 && $line == *\|* && $first == [[:alpha:]]* && $first != *[![:alpha:]]* ]] && ! builtin type -t -- "$first" >/dev/null; then
        __ash_used=$__ash_prompted __ash_answered=+++ # A question after a pipe.
    fi
}

# Takes a line and its status. An apostrophe leaves the shell waiting for more, until Ctrl-C.
__ash_hint() {
    [[ -z $__ash_hinted && ($2 != 130 || $1 == *[[:alpha:]]\'[[:alpha:]]*) ]] || return 0
    [[ $1 == [[:alpha:]]*\ *\ [![:space:]]* && $1 != *[[:cntrl:]=/\$\`\(\)\<\>\|\&\;\\\"*!]* && $1 != *\ -* ]] || return 0
    __ash_route --failed -- "$1" || return 0
    __ash_hinted=1
    printf 'ash: that went to the shell. To ask it: ash ask "%s"\n' "$1"
}

# The daemon keeps the newest unread id and the count in this file.
__ash_announce() {
    local marker=${ASH_HOME:-$HOME/.ash}/unread newest count
    [[ -r $marker ]] && IFS=' ' read -r newest count 2>/dev/null <"$marker" || return 0
    [[ $newest != "${__ash_announced-}" && $count != *[!0-9]* ]] || return 0
    __ash_announced=$newest
    printf 'ash: %s unread in the inbox. See: ash inbox\n' "$count"
}

__ash_prompt() {
    local status=$? element
    __ash_at_prompt=1 __ash_prompted=${EPOCHSECONDS:-$SECONDS}
    unset COMP_LINE COMP_POINT
    __ash_unhide
    [[ -z $__ash_is_disarmed ]] || __ash_arm
    # bash clears the cursor's row before it runs a key's command, as at Enter. These spaces wrap to a new row
    # if output has left this one unfinished, and otherwise leave nothing.
    [[ -z $__ash_has_enter || ${COLUMNS:-0} != [1-9]* || $COLUMNS == *[!0-9]* || ! -t 1 ]] || printf '%*s\r\e[K' "$COLUMNS" ''
    # After another's command the status may be that one's. The next Enter then takes it.
    for element in "${PROMPT_COMMAND[@]}"; do
        [[ $element != '{ __ash_prompt '* ]] || __ash_ended "$status"
    done
    __ash_announce
    [[ $- != *a* ]] || export -n "${!__ash_@}"
    [[ ${PROMPT_COMMAND-} != *__ash_prompt* ]] || return "$status"
}

# Audit set-ups make the variable read-only.
__ash_can_attach() { builtin printf -v PROMPT_COMMAND %s "${PROMPT_COMMAND-}" 2>/dev/null; }

# Takes 1 if there is a DEBUG trap. From bash 5.1 each element of PROMPT_COMMAND sees the command's own $? and
# PIPESTATUS, and an assignment replaces only the first.
__ash_attach() {
    local call="{ __ash_prompt >&3 && :; } $__ash_quietly" is_early=$1 others
    unset COMP_LINE COMP_POINT
    # Such a trap takes whatever follows its own prompt command for the user's next command.
    [[ -z ${bash_preexec_imported-}${__bp_imported-} ]] || is_early=0
    if ((__ash_version >= 501)); then
        others=("${PROMPT_COMMAND[@]-}")
        PROMPT_COMMAND=("${others[@]:0:${#others[@]}-is_early}" "$call")
        ((!is_early)) || PROMPT_COMMAND+=("${others[@]: -1}")
    else
        # shellcheck disable=SC2128,SC2178
        if ((is_early)); then
            PROMPT_COMMAND=$call$'\n'${PROMPT_COMMAND-}
        else
            PROMPT_COMMAND=${PROMPT_COMMAND:+$PROMPT_COMMAND$'\n'}$call
        fi
        export -n PROMPT_COMMAND # A child shell may lack the function.
    fi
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

__ash_in_each_map() { bind -m emacs "$@" && bind -m vi-insert "$@" && bind -m vi-command "$@"; }

# Passing $_ along keeps its value for the user's command. A function cannot see the DEBUG trap, and printing it to a
# closed descriptor fails only if there is one.
__ash_arm() {
    # shellcheck disable=SC2016
    local enter='__ash_enter "$_"' attach='trap -p DEBUG >&- && :; __ash_attach $? "$__ash_last_word"'
    __ash_in_each_map -x "\"\\C-x\\C-]r\": { $enter; } $__ash_quietly || { $attach; } $__ash_quietly"
    __ash_is_disarmed=''
}

# Whether bash might ask for more of this line. In doubt, it might.
__ash_may_continue() {
    local line=${1//\\?/_} pair opened closed before quote
    ((${#line} < 1000)) || return 0
    for pair in '()' '{}' '[]'; do
        opened=${line//"${pair:0:1}"/} closed=${line//"${pair:1}"/}
        ((${#opened} == ${#closed})) || return 0
    done
    while [[ $line == *[\'\"]* ]]; do
        before=${line%%[\'\"]*}
        quote=${line:${#before}:1} line=${line:${#before}+1}
        [[ $line == *"$quote"* ]] || return 0
        line=${before}_${line#*"$quote"}
    done
    [[ $1 != *\`* && $line != *'<<'* && $line != *\#* && $line != *\(\)* ]] || return 0
    line=" ${line//[[:space:];&|(\{]/ } "
    for before in if for while until case select function coproc; do
        [[ $line != *" $before "* ]] || return 0
    done
    [[ ${1%"${1##*[![:space:]]}"} == *[\|\&\\] ]]
}

# ble.sh takes over readline's bindings. There Enter adds a line to an unfinished command, and Ctrl-J runs it.
__ash_keep_ble_keys() {
    local map=emacs
    [[ -o emacs ]] || map=vi_imap
    ble-bind -m $map -f 'C-x C-] a' accept-single-line-or-newline
    ble-bind -m $map -f C-j accept-line
}

# Takes only the keys that nobody else has bound.
__ash_bind() {
    local map key bound
    bound=$'\n'$(
        for map in emacs vi-insert vi-command; do printf '%s: ' $map && bind -m $map -q accept-line; done
        bind -m emacs -p && bind -m emacs -s && bind -m emacs -X
    )$'\n'
    if [[ $bound == *__ash_propose* ]]; then
        :
    elif [[ $bound != *$'\n"\\ee"'* && $bound != *$'\n"\\M-e"'* ]]; then
        bind -m emacs -x '"\ee": __ash_propose'
    elif [[ $bound != *$'\n"\\ej"'* && $bound != *$'\n"\\M-j"'* ]]; then
        bind -m emacs -x '"\ej": __ash_propose'
    fi
    bind -m vi-insert -x '"\C-xe": __ash_propose'
    # Where bash cannot clear a row, it would print each line twice.
    [[ ${TERM:-dumb} != dumb ]] || return 0
    __ash_arm
    __ash_in_each_map -x "\"\\C-x\\C-]q\": { __ash_hide; } $__ash_quietly"
    __ash_in_each_map '"\C-x\C-]u": revert-line'
    __ash_in_each_map '"\C-x\C-]A": accept-line'
    __ash_in_each_map '"\C-x\C-]a": accept-line'
    for map in emacs vi-insert vi-command; do
        local accepting=${bound#*$'\n'"$map: "}
        for key in '"\C-m"' '"\C-j"'; do
            [[ ${accepting%%$'\n'*} == *"$key"* ]] || continue
            bind -m $map "$key"': "\C-x\C-]r\C-x\C-]a"'
            [[ $map$key != 'emacs"\C-m"' ]] || __ash_has_enter=1
        done
    done
}

# For a question after a pipe, or on a line that the hook at Enter never saw. Takes the handler to fall back on.
__ash_missing() {
    local earlier=$1 IFS=' '
    shift
    if [[ ${FUNCNAME[${#FUNCNAME[@]} - 1]} == command_not_found_handle && (-p /dev/stdin || -n $__ash_at_prompt) ]] &&
        __ash_is_question "$*"; then
        __ash_call ask -- "$*"
    elif declare -F "$earlier" >/dev/null; then
        IFS=$' \t\n'
        "$earlier" "$@"
    else
        printf 'bash: %s: command not found\n' "$1" >&2
        return 127
    fi
}

# Each earlier handler gets a name of its own, as it may call one that an earlier load of this file made.
__ash_wrap_handler() {
    local text=''
    if declare -F command_not_found_handle >/dev/null; then text=$(declare -f command_not_found_handle); fi
    [[ $text != *__ash_missing* ]] || return 0
    __ash_handlers=$((__ash_handlers + 1))
    [[ -z $text ]] || eval "__ash_${__ash_handlers}_$text"
    eval "command_not_found_handle() { __ash_missing __ash_${__ash_handlers}_command_not_found_handle \"\$@\"; }"
}

if [[ $- == *i* ]]; then
    if [[ -z ${__ash_handlers-} ]]; then
        __ash_at_prompt=1 __ash_line='' __ash_just_failed='' __ash_hinted='' __ash_has_enter='' __ash_handlers=0
        __ash_is_disarmed='' __ash_count=''
        __ash_failed=() __ash_ignored=() __ash_prompted=${EPOCHSECONDS:-$SECONDS}
        __ash_expire
    fi
    __ash_program=@PROGRAM@ __ash_ambiguous=' @AMBIGUOUS@ ' __ash_reply_openers=' @REPLY_OPENERS@ '
    __ash_other_commands=' @OTHER_COMMANDS@ '
    __ash_version=$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1]))
    # Keeps the hook out of `set -x`, and out of preexec tools, which ignore what runs while COMP_LINE or COMP_POINT is set.
    # shellcheck disable=SC2016
    __ash_quietly='3>&$((COMP_LINE=COMP_POINT=2)) 2>/dev/null'

    function ash {
        if ((${#FUNCNAME[@]} == 1)); then __ash_call "$@"; else "$__ash_program" "$@"; fi
    }

    __ash_wrap_handler
    complete -F __ash_complete ash
    if [[ -o emacs || -o vi ]] && ((__ash_version >= 404)); then __ash_bind; fi
    # Otherwise the first Enter attaches it, when the start-up file has had its last word.
    if [[ -z $__ash_has_enter && ${PROMPT_COMMAND[*]-} != *__ash_prompt* ]] && __ash_can_attach; then __ash_attach 0; fi
    __ash_announce >&2
fi
