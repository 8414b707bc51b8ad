//! The hook beside other people's, loaded before it and after it. Each must go on doing its job.

use std::{os::unix::fs::symlink, path::Path};

use super::hooks::{in_each_shell, prepare, rc_file};
use crate::support::*;

const ALL: &[&str] = &["bash", "bash 4.4", "zsh", "fish", "fish 4"];
const QUESTION: &str = "what's using port 80?";

struct Plugin {
    shells: &'static [&'static str],
    /// Writes its settings, and returns its lines for a shell's start-up file.
    load: fn(&World, &str) -> String,
    /// Fails unless it works. A question and a failed command have come before.
    works: fn(&World, &Terminal),
}

fn check(plugin: &Plugin) {
    for (version, is_first) in plugin.shells.iter().flat_map(|shell| [(shell, true), (shell, false)]) {
        println!("{version}, with the plugin loaded {}", if is_first { "first" } else { "last" });
        // No plugin may look for updates.
        let w = World::new().with("MISE_OFFLINE", "1");
        let shell = version.split(' ').next().unwrap();
        if shell != *version {
            link(&w, shell);
        }
        let lines = (plugin.load)(&w, shell);
        let (before, after) = if is_first { (&lines[..], "") } else { ("", &lines[..]) };
        prepare(&w, shell, before);
        w.ash(&["install", "--shell", shell]).ok();
        w.write(rc_file(shell), w.read(rc_file(shell)) + after + "\n");
        let terminal = Terminal::start(&w, shell);

        for round in 1..=2 {
            terminal.enter(QUESTION);
            terminal.expect_times(ANSWER, round * 2 - 1);
            assert_eq!(w.provider.last().newest(), QUESTION);
            terminal.enter(&format!("sh -c 'exit 7' round-{round}"));
            terminal.enter("ash fix");
            terminal.expect_times(ANSWER, round * 2);
            w.provider.last().newest().has(&format!("round-{round}")).has("Exit status: 7");
            if round == 1 {
                (plugin.works)(&w, &terminal);
                terminal.enter(&format!("source ~/{}; true", rc_file(shell)));
            }
        }
        terminal.enter("history >~/saved; ash doctor >~/doctor; echo checked'-'up");
        terminal.expect("checked-up").has(QUESTION).lacks("__ash");
        w.read("saved").has(QUESTION).lacks("__ash").lacks(" ash\n");
        w.read("doctor").has("ok    hook");
    }
}

/// Puts conda-forge's build of a program first on `PATH`.
pub fn link(w: &World, program: &str) {
    w.write("bin/.keep", "");
    let folder = if matches!(program, "bash" | "fish") { shells() } else { plugins() };
    symlink(Path::new(folder).join(program), w.home.join("bin").join(program)).unwrap();
}

fn evaluate(command: &str, shell: &str) -> String {
    if shell == "fish" { format!("{command} | source") } else { format!("eval \"$({command})\"") }
}

fn shows_the_status(_: &World, terminal: &Terminal) {
    terminal.enter("sh -c 'exit $((40 + 3))'");
    terminal.expect("43");
}

fn sets_a_variable_in_its_folder(_: &World, terminal: &Terminal) {
    terminal.enter("cd ~/marsh");
    terminal.enter("echo \"seen:$HERON\"; cd ~/project");
    terminal.expect("seen:grey");
}

fn jumps(terminal: &Terminal, command: &str) {
    terminal.enter("mkdir ~/marsh; cd ~/marsh");
    terminal.enter("cd ~/project");
    // autojump learns in the background.
    until("the jump", || {
        terminal.enter(&format!("{command} mars; echo \"$PWD\":; cd ~/project"));
        terminal.screen().contains("/marsh:")
    });
}

macro_rules! plugins {
    ($($name:ident: $shells:expr, $load:expr, $works:expr;)*) => {$(
        #[test]
        #[ignore = "scripts/test --slow runs it"]
        fn $name() {
            check(&Plugin { shells: $shells, load: $load, works: $works });
        }
    )*};
}

plugins! {
    starship: ALL, |w, shell| {
        link(w, "starship");
        w.write(".config/starship.toml", "format = '$status$character'\n[status]\ndisabled = false\n");
        evaluate(&format!("starship init {shell}"), shell) + if shell == "fish" { "\nenable_transience" } else { "" }
    }, shows_the_status;

    oh_my_posh: &["bash", "zsh", "fish 4"], |w, shell| {
        link(w, "oh-my-posh");
        let theme = r#"{"version": 3, "transient_prompt": {"template": "% "}, "blocks": [
            {"type": "prompt", "alignment": "left", "segments": [
            {"type": "status", "style": "plain", "template": "{{ .Code }}> ", "properties": {"always_enabled": true}}]}]}"#;
        w.write("theme.json", theme);
        evaluate(&format!("oh-my-posh init {shell} --config ~/theme.json"), shell)
    }, shows_the_status;

    liquidprompt: &["bash", "zsh"], |_, _| "source /usr/share/liquidprompt/liquidprompt".into(), shows_the_status;

    powerlevel9k: &["zsh"], |_, _| "source /usr/share/powerlevel9k/powerlevel9k.zsh-theme".into(), shows_the_status;

    powerline: &["bash"], |_, _| "source /usr/share/powerline/bindings/bash/powerline.sh".into(), shows_the_status;

    zoxide: ALL, |w, shell| {
        link(w, "zoxide");
        evaluate(&format!("zoxide init {shell}"), shell)
    }, |_, terminal| jumps(terminal, "z");

    autojump: &["bash", "zsh", "fish"], |_, shell| format!("source /usr/share/autojump/autojump.{shell}"),
        |_, terminal| jumps(terminal, "j");

    direnv: &["bash", "zsh", "fish"], |w, shell| {
        w.write("marsh/.envrc", "export HERON=grey\n");
        w.shell("direnv allow ~/marsh");
        evaluate(&format!("direnv hook {shell}"), shell)
    }, sets_a_variable_in_its_folder;

    mise: &["bash", "zsh", "fish 4"], |w, shell| {
        link(w, "mise");
        w.write("marsh/mise.toml", "[env]\nHERON = 'grey'\n");
        w.shell("mise trust ~/marsh");
        evaluate(&format!("mise activate {shell}"), shell)
    }, sets_a_variable_in_its_folder;

    fzf: &["bash", "zsh", "fish 4"], |w, shell| {
        link(w, "fzf");
        evaluate(&format!("fzf --{shell}"), shell)
    }, |_, terminal| {
        // fzf asks a new fish, which does not list the lines of the second in which it starts.
        terminal.enter("sleep 1");
        terminal.keys(&["C-r"]);
        terminal.expect("+S");
        terminal.keys(&["port 80"]);
        terminal.expect(" 1/");
        terminal.keys(&["Enter"]);
        until("the search ends", || !terminal.screen().contains(" 1/"));
        terminal.expect_times(QUESTION, 2);
        terminal.keys(&["C-u"]);
    };

    hstr: &["bash"], |_, _| "eval \"$(hstr --show-configuration)\"".into(), |w, _| {
        w.program("hstr", &["--non-interactive", "port"]).ok().has(QUESTION);
    };

    bash_completion: &["bash"], |_, _| "source /usr/share/bash-completion/bash_completion".into(), |_, terminal| {
        terminal.keys(&["tar --extra", "Tab"]);
        terminal.expect("tar --extract");
        terminal.keys(&["C-u"]);
    };

    undistract_me: &["bash"], |w, _| {
        w.write("recorded", "");
        "source /usr/share/undistract-me/preexec.bash\nprecmd() { :; }\n\
         preexec() { echo \"$1\" >>~/recorded; }\npreexec_install".into()
    }, |w, _| {
        w.read("recorded").has(QUESTION).has("exit 7").lacks("__ash");
    };

    kitty: &["bash", "zsh", "fish"], |_, shell| {
        let file = match shell {
            "bash" => "bash/kitty.bash",
            "zsh" => "zsh/kitty.zsh",
            _ => "fish/vendor_conf.d/kitty-shell-integration.fish",
        };
        format!("export KITTY_SHELL_INTEGRATION=enabled\nsource /usr/lib/kitty/shell-integration/{file}")
    }, |_, terminal| {
        terminal.enter("cd /usr/share");
        until("the title has the folder", || terminal.title().contains("share"));
        terminal.enter("cd ~/project");
    };

    zsh_syntax_highlighting: &["zsh"], |_, _| {
        "source /usr/share/zsh-syntax-highlighting/zsh-syntax-highlighting.zsh".into()
    }, |_, terminal| {
        terminal.keys(&["uname"]);
        until("it is green", || terminal.styled_screen().contains("\x1b[32muname"));
        terminal.keys(&["C-u"]);
    };

    zsh_autosuggestions: &["zsh"], |_, _| "source /usr/share/zsh-autosuggestions/zsh-autosuggestions.zsh".into(),
        |_, terminal| {
            terminal.keys(&["ash ask"]);
            terminal.expect_times(QUESTION, 2);
            terminal.keys(&["C-u"]);
        };
}

/// As atuin, mcfly and the like hear of each line.
fn recorders_hear_of_a_question_as_a_command_that_asks_it(shell: &str) {
    let recorder = match shell {
        "bash" => "PS0='$(HISTTIMEFORMAT= history 1 | cut -c8- >>~/recorded)'",
        "zsh" => "record() { print -r -- $1 >>~/recorded }; preexec_functions+=(record)",
        _ => "function record --on-event fish_preexec; string match -q ' *' $argv; or echo $argv >>~/recorded; end",
    };
    let w = World::new();
    prepare(&w, shell, "");
    w.ash(&["install", "--shell", shell]).ok();
    w.write(rc_file(shell), w.read(rc_file(shell)) + recorder + "\n");
    let terminal = Terminal::start(&w, shell);
    for line in ["true", QUESTION, "false"] {
        terminal.enter(line);
    }
    assert_eq!(w.read("recorded"), format!("true\nash ask \"{QUESTION}\"\nfalse\n"));
}

in_each_shell!(recorders_hear_of_a_question_as_a_command_that_asks_it);
