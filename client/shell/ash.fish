# ash's hook for fish, printed by `ash init fish`.

# Takes the arguments of `ash route`.
function __ash_route
    set -l snooze $HOME/.ash/snooze
    test -n "$ASH_HOME"; and set snooze $ASH_HOME/snooze
    if test -r $snooze; and read -l ends <$snooze; and string match -qr '^\d+$' -- $ends
        test $ends -gt (date +%s); and return 1
    end
    test -x $__ash_program; or return 1
    set -l verdict ($__ash_program route $argv 2>/dev/null </dev/null)
    test "$verdict" = ask
end

# Stops a line that is plainly the shell's without starting a process; the router judges the rest.
function __ash_is_question
    test (count $argv) = 1; or return 1
    set -l words (string match -ra -- '\S+' $argv[1])
    set -l kind missing
    string match -qr -- '^(?!\')[^][=/$`(){}<>|&;\\\\"*!#~%]+!?$' "$words[1]"; or return 1
    abbr -q -- $words[1]; and return 1
    if type -q -- $words[1]
        if not set -q __ash_answered[1]; or not contains -- $words[1] @REPLY_OPENERS@
            contains -- $words[1] @AMBIGUOUS@; or return 1
        end
        # fish wraps some programs in functions of its own, which are not the user's.
        if functions -q -- $words[1]
            string match -qr -- '^embedded:|^'(string escape --style=regex -- "$__fish_data_dir/functions/") \
                (functions --details -- $words[1]); or return 1
        end
        string match -qr -- '^[-.~$]|/' "$words[2]"; and return 1
        set -q words[3]; or set -q __ash_answered[1]; or string match -qr -- '\?$' "$words[2]"; or return 1
        set kind command
    end
    set -q __ash_answered[1]; and test (math (date +%s) - $__ash_used) -ge 1800; and set -g __ash_answered
    set -l moment
    set -q __ash_answered[1]; and set moment --after-answer
    __ash_route --first=$kind $moment -- $argv[1]
end

function __ash_call
    set -l now (date +%s)
    if test (math $now - $__ash_used) -ge 1800
        set -g __ash_session fish-$fish_pid-$now-(random)
    end
    set -g __ash_used $now
    set -l session $__ash_session
    test -n "$ASH_SESSION_ID"; and set session $ASH_SESSION_ID
    set -l hook fish
    test -n "$__ash_seen"; or set hook 'fish displaced'
    ASH_SESSION_ID=$session ASH_SHELL=(status fish-path) ASH_HOOK=$hook ASH_LAST_COMMAND="$__ash_failed[1]" \
        ASH_LAST_STATUS="$__ash_failed[2]" ASH_LAST_CWD="$__ash_failed[3]" ASH_LAST_IS_PREVIOUS="$__ash_just_failed" \
        $__ash_program $argv
    set -l code $status
    test "$argv[1]" = ask; and set -g __ash_ask_status $code
    # A chat may have lasted for longer than a conversation may rest.
    set -g __ash_used (date +%s)
    return $code
end

function __ash_return
    return $argv[1]
end

# Runs at Enter, before fish parses the line. Takes the commands that the user or a plugin had bound to the key.
function __ash_enter
    set -l code $status
    set -g __ash_seen 1
    if test -n "$__ash_at_prompt"
        set -g __ash_question
        set -l lines (commandline)
        if not commandline --paging-mode; and __ash_is_question $lines
            set -g __ash_question $lines $code
            # A bare `ash` stands in for the question. The space keeps it out of the history and of recorders.
            commandline -r ' ash'
        end
    end
    if not set -q argv[1]
        # As vi mode's own Enter does.
        string match -qr 'vi_|hybrid' -- "$fish_key_bindings"; and set fish_bind_mode insert
        commandline -f execute
    end
    for bound in $argv
        if contains -- $bound (bind --function-names)
            commandline -f $bound
        else
            __ash_return $code
            eval $bound
        end
    end
end

# Puts the question back on the screen, tells the history and the recorders of it, and asks it.
function __ash_ask -a question code
    set -g __ash_question
    set -l final
    test "$fish_transient_prompt" = 1; and set final --final-rendering
    set -l prompt (__ash_return $code; fish_prompt $final)
    not set -q prompt[2]; and functions -q fish_mode_prompt; and set prompt (string join '' -- (fish_mode_prompt) $prompt)
    test "$TERM" = dumb; or printf '\e[A\r\e[K'
    printf '%s%s\n' "$prompt[-1]" $question
    set -l entry (__ash_entry $question)
    __ash_remember $entry
    emit fish_preexec $entry
    __ash_call ask -- $question
    set code $status
    set -g __ash_asking 1
    __ash_return $code
    emit fish_postexec $entry
    return $code
end

# Prints a command that asks the question. The history keeps that, since an entry may be run without the hook.
function __ash_entry -a question
    set -l indent (string replace -r -- '\S.*' '' $question)
    set -l text (string replace -r -- '^\s+' '' $question)
    set -l command ash ask
    string match -q -- '-*' $text; and set -a command --
    if string match -qr -- '["$\\\\]' $text
        set text "'"(string replace -a -- \\ \\\\ $text | string replace -a -- \' \\\')"'"
    else
        set text \"$text\"
    end
    printf '%s\n' "$indent$command $text"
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
        set -g __ash_is_buried 1
    else if not functions -q fish_should_add_to_history; or fish_should_add_to_history $line
        builtin history append -- $line
        set -g __ash_is_buried 1
    end
end

# Takes a line that has ended, and its status.
function __ash_ended -a line code
    # However a question was repeated, the line ends with its status.
    test "$__ash_ask_status" = $code; and set line 'ash ask'
    set -g __ash_ask_status
    # A reply may wait for two commands, such as those that the answer gave. Each line takes one mark.
    set -g __ash_answered $__ash_answered[2..-1]
    set -g __ash_just_failed
    if set -l call (string match -r -- '(?:^|[|;&(])\s*ash(?:\s+([^\s|;&]+)[^|;&]*|\s*)$' $line)
        if test $code = 0; and not contains -- "$call[2]" @OTHER_COMMANDS@
            set -g __ash_answered + + +
        end
    else if not contains $code 0 130; and not string match -qr -- '^\s*#' $line
        # A longer one could keep ash from starting.
        test (string length -- $line) -le 8000; or set line (string sub -l 8000 -- $line | string collect)' [the rest is left out]'
        set -g __ash_failed $line $code $__ash_cwd
        set -g __ash_just_failed 1
        __ash_hint $line
    end
end

function __ash_hint -a line
    set -q __ash_hinted; and return
    string match -qr -- '^\pL.* .* \S' $line; or return
    string match -qr -- '[[:cntrl:]=/$`()<>|&;\\\\"*!]| -' $line; and return
    __ash_route --failed -- $line; or return
    set -g __ash_hinted 1
    echo "ash: that went to the shell. To ask it: ash ask \"$line\"" >&2
end

# Puts the hook before whatever Enter is bound to. It runs before each prompt, as a plugin may bind the key later.
function __ash_attach
    for mode in default insert
        for key in \r \n
            set -l bound (bind --user -M $mode $key 2>/dev/null)
            string match -q -- '*__ash_enter*' $bound; and continue
            # Ctrl-J is often given another job.
            test "$key" = \n -a -n "$bound"; and not string match -q -- '*execute*' $bound; and continue
            set -l words
            string join \n -- $bound | read -lzat words
            argparse --ignore-unknown M= m= -- $words 2>/dev/null; or continue
            set -l next_mode
            set -q _flag_m; and set next_mode -m $_flag_m
            # The first two are `bind` and the key.
            set -l commands (string escape -- $argv[3..-1])
            bind -M $mode $next_mode $key "__ash_enter $commands"
        end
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

if status is-interactive
    set -g __ash_program @PROGRAM@
    if not set -q __ash_used
        set -g __ash_used 0
        complete -c ash -f -a '(__ash_complete)'
    end

    function ash
        if set -q __ash_question[1]; and not set -q argv[1]
            __ash_ask $__ash_question
            # A call from another function or a sourced file was not typed at the prompt.
        else if test (status stack-trace | string match -r '^(?:in function|from sourcing)' | count) -le 1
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
        # A question's own event is for the recorders. Its stand-in's follows.
        set -q __ash_asking; and set -e __ash_asking; or __ash_ended $argv[1] $code
    end

    function __ash_prompt --on-event fish_prompt
        set -g __ash_at_prompt 1
        set -g __ash_seen ''
        __ash_attach
        # fish drops the stand-in by itself only while that is the newest entry.
        set -q __ash_is_buried; and set -e __ash_is_buried; and builtin history delete --exact --case-sensitive -- ' ash'
        # The daemon keeps the newest unread id and the count in this file.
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
end
