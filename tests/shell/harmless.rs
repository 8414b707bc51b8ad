//! One session of ordinary commands, without the hook and with it. Nothing that the user sees may differ.

use super::{
    hooks::{hooked, in_each_shell, prepare},
    plugins::link,
};
use crate::support::*;

const ANY_SHELL: &[&str] = &[
    "echo hello",
    "false",
    "",
    "false | true",
    "true | sh -c 'exit 3' | true",
    "gti status",
    "which sort",
    "test 1 = 2",
    "find . -name 'reply*'",
    "ls /gone; echo after",
    "cd /usr",
    "cd -",
    " echo hidden by a space",
    "echo hello",
    "echo hello",
    "echo 'a line that is so long that it wraps' | tr a-z A-Z | sed 's/ / and /g' | tr A-Z a-z | sed 's/and/as well as/g' | \
     tr -s a-z | sed 's/$/ 日本語/' | cat | cat | cat | cat | cat | cat | cat | cat | cat | cat | cat",
    "echo 'one",
    "how big is this folder'",
    "yes | head -2",
    "time sleep 0 2>/dev/null >/dev/null --version | true >/dev/null",
    "sh -c 'kill -INT $$'",
    "env | grep -ic ash_",
];

const BASH_AND_ZSH: &[&str] = &[
    "mkdir -p made",
    "echo $_ $?",
    "echo !!",
    "^echo^printf '%s\\n'",
    "cat <<EOF",
    "what is in this folder",
    "EOF",
    "for word in a b; do",
    "echo $word; done",
    "echo \"a $(echo b",
    "echo c) d",
    "e\" f \\",
    "g |",
    "cat &&",
    "[[ -n one &&",
    "-n two ]] && list=(x",
    "y) && case z in",
    "z) echo $((1 +",
    "2)) ${list[*]} ;;",
    "esac",
    "twice()",
    "{ echo `echo",
    "echo twice`",
    "}",
    "if twice",
    "then echo so",
    "fi",
    "# why is this a comment",
    "IFS=:; false",
    "set -u",
    "no-such-program --version",
    "echo $?",
    "set +u; unset IFS",
    "set -a",
    "set +a; env | grep -ic ash_",
    "set -e",
    "false && true",
    "set +e",
    "set -x",
    "echo traced",
    "set +x",
    "(exit 4)",
    "echo ${PIPESTATUS[*]}${pipestatus[*]}",
];

const BASH: &[&str] = &[
    "echo $HISTIGNORE ${COMP_LINE-unset} ${REPLY-unset} $BASH_REMATCH",
    "fc -l -3",
    "read -e -p 'Note! ' note",
    "delete the old logs",
    "echo $note",
];

/// Each has a prompt that shows the statuses.
fn settings(shell: &str) -> &'static str {
    match shell {
        "bash" => {
            "show() { PS1=\"top\\n<$? ${PIPESTATUS[*]} \\!> \"; }; PROMPT_COMMAND=show\n\
             HISTCONTROL=ignoreboth HISTIGNORE=ls HISTFILE=/dev/null TIMEFORMAT=timed"
        }
        "zsh" => {
            "setopt warnnestedvar promptsubst histignorespace interactivecomments; PS1=$'top\\n<%? $pipestatus %!> ' TIMEFMT=timed"
        }
        _ => {
            "function fish_prompt; printf 'top\\n<%s> ' \"$status $pipestatus\"; end; set fish_autosuggestion_enabled 0"
        }
    }
}

fn session(w: &World, shell: &str) -> String {
    let terminal = Terminal::start(w, shell);
    let own: &[&[&str]] = match shell {
        "bash" => &[ANY_SHELL, BASH_AND_ZSH, BASH],
        "zsh" => &[ANY_SHELL, BASH_AND_ZSH],
        _ => &[ANY_SHELL],
    };
    // fish's `time` prints how long it took.
    for line in own.concat().into_iter().filter(|line| shell != "fish" || !line.starts_with("time")) {
        terminal.enter(line);
    }
    terminal.keys(&["echo dropped"]);
    terminal.expect("echo dropped");
    terminal.keys(&["C-u", "echo kept", "Left", "Left"]);
    terminal.enter("");
    terminal.keys(&["Up", "Up"]);
    terminal.enter("");
    terminal.enter(if shell == "zsh" { "history 1" } else { "history | cat" });
    let screen = terminal.screen();
    screen.lines().map(|line| line.trim_end().to_owned() + "\n").collect()
}

fn an_ordinary_session_is_the_same(shell: &str) {
    for is_from_conda in [false, true].into_iter().filter(|it| !it || shell != "zsh") {
        let w = World::new();
        if is_from_conda {
            link(&w, shell);
        }
        w.write("project/reply.json", "{}");
        prepare(&w, shell, settings(shell));
        let without = session(&w, shell);
        w.shell("rm -rf made ~/.local/share/fish/fish_history");
        w.ash(&["install", "--shell", shell]).ok();
        let with = session(&w, shell);
        without.has("0 3 0").has("no gti");
        let difference = without.lines().zip(with.lines()).find(|(left, right)| left != right);
        assert!(without == with, "{difference:?}\nwithout the hook:\n{without}\nwith it:\n{with}");
        assert_eq!(w.provider.count(), 0);
    }
}

fn output_without_a_last_newline_stays(shell: &str) {
    let w = World::new();
    let terminal = hooked(&w, shell, if shell == "fish" { "" } else { "PS1='top> '; echo top" });
    for line in ["printf 47%s 11", "true", "printf 47%s 12", "what is in this folder"] {
        terminal.enter(line);
    }
    terminal.expect(ANSWER).has("4711").has("4712");
}

in_each_shell!(an_ordinary_session_is_the_same, output_without_a_last_newline_stays);
