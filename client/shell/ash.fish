# ash's hook for fish, printed by `ash init fish`.

# Stops a line that is plainly the shell's without starting a process; the router judges the rest.
function __ash_is_question
    test (count $argv) = 1; or return 1
    set -l words (string match -ra -- '\S+' $argv[1])
    set -l kind missing
    string match -qr -- '^(?!\')[^][=/$`(){}<>|&;\\\\"*!#~%]+$' "$words[1]"; or return 1
    abbr -q -- $words[1]; and return 1
    if type -q -- $words[1]
        contains -- $words[1] @AMBIGUOUS@; or return 1
        # fish wraps some programs in functions of its own, which are not the user's.
        if functions -q -- $words[1]
            string match -q -- "$__fish_data_dir/*" (functions --details -- $words[1]); or return 1
        end
        string match -qr -- '^[-.~$]|/' "$words[2]"; and return 1
        set -q words[3]; or string match -qr -- '\?$' "$words[2]"; or return 1
        set kind command
    end
    set -l snooze $HOME/.ash/snooze
    test -n "$ASH_HOME"; and set snooze $ASH_HOME/snooze
    if test -r $snooze; and read -l ends <$snooze; and string match -qr '^\d+$' -- $ends
        test $ends -gt (date +%s); and return 1
    end
    test -x $__ash_program; or return 1
    set -l verdict ($__ash_program route --first=$kind -- $argv[1] 2>/dev/null </dev/null)
    test "$verdict" = ask
end

function __ash_call
    set -l now (date +%s)
    if test (math $now - $__ash_used) -ge 1800
        set -g __ash_session fish-$fish_pid-$now-(random)
    end
    set -g __ash_used $now
    set -l session $__ash_session
    test -n "$ASH_SESSION_ID"; and set session $ASH_SESSION_ID
    if test "$argv[1]" = fix; and set -q __ash_failed[1]
        ASH_SESSION_ID=$session ASH_LAST_COMMAND=$__ash_failed[1] ASH_LAST_STATUS=$__ash_failed[2] \
            ASH_LAST_CWD=$__ash_failed[3] $__ash_program $argv
    else
        ASH_SESSION_ID=$session $__ash_program $argv
    end
end

# Runs at Enter, before fish parses the line. The leading space keeps the stand-in out of the history.
function __ash_enter
    set -l lines (commandline)
    if test -n "$__ash_at_prompt"; and not commandline --paging-mode; and __ash_is_question $lines
        set -g __ash_question $lines
        commandline -r ' __ash_ask'
    end
    # As vi mode's own Enter does.
    string match -qr 'vi_|hybrid' -- "$fish_key_bindings"; and set fish_bind_mode insert
    commandline -f execute
end

# Stands in for a question, and puts the question back on the screen and in the history.
function __ash_ask
    set -l prompt (fish_prompt)
    test "$TERM" = dumb; or printf '\e[A\r\e[K'
    printf '%s%s\n' "$prompt[-1]" $__ash_question
    __ash_remember $__ash_question
    __ash_call ask -- $__ash_question
end

function __ash_remember -a line
    set -l name fish
    set -q fish_history; and set name $fish_history
    if test -n "$fish_private_mode" -o -z "$name"; or string match -q -- ' *' $line
        return
    else if string match -q '3.*' $version
        # fish 3 has no command that adds to the history.
        set -l escaped (string replace -a -- \\ \\\\ $line)
        printf '- cmd: %s\n  when: %s\n' $escaped (date +%s) >>$__fish_user_data_dir/{$name}_history
        builtin history merge
    else
        builtin history append -- $line
    end
end

function __ash_propose
    set -l line (commandline | string collect)
    test -n "$line"; or return
    if set -l proposal (__ash_call cmd -- $line </dev/null); and test -n "$proposal"
        commandline -r -- (string join \n -- $proposal | string collect)
    end
    commandline -f repaint
end

function __ash_complete
    complete -e -c ash
    $__ash_program completions fish 2>/dev/null | source
    complete -C (commandline -cp)
end

if status is-interactive; and not set -q __ash_program
    set -g __ash_program @PROGRAM@
    set -g __ash_used 0
    set -g __ash_at_prompt 1

    function ash
        # A call from another function or a sourced file was not typed at the prompt.
        if test (status stack-trace | string match -r '^(?:in function|from sourcing)' | count) -le 1
            __ash_call $argv
        else
            $__ash_program $argv
        end
    end

    function __ash_preexec --on-event fish_preexec
        set -g __ash_cwd $PWD
        set -g __ash_at_prompt ''
    end

    function __ash_postexec --on-event fish_postexec
        set -l code $status
        set -g __ash_at_prompt 1
        if not contains $code 0 130; and not string match -qr -- '(^|[|;&(])\s*(ash|__ash_ask)(\s[^|;&]*)?$' $argv[1]
            set -g __ash_failed $argv[1] $code $__ash_cwd
        end
    end

    # The daemon keeps the newest unread id and the count in this file.
    function __ash_announce --on-event fish_prompt
        set -l marker $HOME/.ash/unread
        test -n "$ASH_HOME"; and set marker $ASH_HOME/unread
        test -r $marker; and read -l newest count <$marker; or return 0
        test "$newest" != "$__ash_announced"; and string match -qr '^\d+$' -- $count; or return 0
        set -g __ash_announced $newest
        echo "ash: $count unread in the inbox. See: ash inbox" >&2
    end

    # fish has its own use for Alt-e. A binding of the user's stays.
    for __ash_mode in default insert
        bind --user -M $__ash_mode \ej &>/dev/null; or bind -M $__ash_mode \ej __ash_propose
    end
    set -e __ash_mode
    if not bind --user \r &>/dev/null
        bind \r __ash_enter
        bind \n __ash_enter
        bind -M insert \r __ash_enter
        bind -M insert \n __ash_enter
    end
    complete -c ash -f -a '(__ash_complete)'
end
