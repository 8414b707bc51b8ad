//! The hooks, in real shells on a terminal, and the commands that install them.

use crate::support::*;

pub fn rc_file(shell: &str) -> &'static str {
    match shell {
        "bash" => ".bashrc",
        "zsh" => ".zshrc",
        _ => ".config/fish/config.fish",
    }
}

/// Writes a start-up file with a prompt of two lines, a handler for missing commands, and then `extra`.
pub fn prepare(w: &World, shell: &str, extra: &str) {
    let start = match shell {
        "bash" => "PS1='top\\n> '\ncommand_not_found_handle() { echo \"no $1\"; return 127; }",
        "zsh" => "PS1=$'top\\n> '\ncommand_not_found_handler() { echo \"no $1\"; return 127; }",
        _ => "function fish_prompt; printf 'top\\n> '; end\nfunction fish_command_not_found; echo no $argv[1]; end",
    };
    // Without these folders, fish starts a background job that reads every man page.
    w.write(".local/share/fish/generated_completions/none", "");
    w.write(".cache/fish/generated_completions/none", "");
    w.write(rc_file(shell), format!("{start}\n{extra}\n"));
}

pub fn hooked<'a>(w: &'a World, shell: &str, extra: &str) -> Terminal<'a> {
    prepare(w, shell, extra);
    w.ash(&["install", "--shell", shell]).ok();
    let terminal = Terminal::start(w, shell);
    settle(&terminal);
    terminal
}

pub fn settle(terminal: &Terminal) {
    let stamp = fastrand::u32(..);
    terminal.type_line(&format!("echo ready'-'{stamp}"));
    terminal.expect(&format!("ready-{stamp}\ntop"));
}

fn questions_arrive_as_typed_in_one_conversation(shell: &str) {
    let w = World::new();
    let terminal = hooked(&w, shell, "");
    let lines = ["what's using port 80?", "show me files > 100MB please", "which process is using the most memory?"];
    for (index, line) in lines.iter().enumerate() {
        terminal.type_line(line);
        terminal.expect_times(&format!("{ANSWER}\ntop"), index + 1);
        assert_eq!(w.provider.last().newest(), *line);
    }
    assert_eq!(w.provider.last().texts("user"), lines);
    assert!(!w.project.join("100MB").exists());
    let screen = terminal.expect(&format!("top\n> {}", lines[0]));
    assert!(!screen.contains("__ash"), "{screen}");
    terminal.type_line("history >saved; sh -c 'ash ask hello there'");
    terminal.expect_times(ANSWER, 4);
    assert_eq!(w.provider.last().texts("user"), ["hello there"]);
    let history = w.read("project/saved");
    assert!(history.contains(lines[0]) && !history.contains("__ash"), "{history}");
}

fn commands_typos_and_snoozed_lines_stay_in_the_shell(shell: &str) {
    let w = World::new();
    let terminal = hooked(&w, shell, "alias who='echo aliased'");
    terminal.type_line("gti status && touch ran");
    terminal.expect("no gti");
    terminal.type_line(if shell == "fish" { "echo code $status" } else { "echo code $?" });
    terminal.expect("code 127");
    terminal.type_line("who is using the most memory");
    terminal.expect("aliased is using");
    terminal.type_line("echo 'one");
    terminal.type_line("how big is this folder");
    terminal.type_line("' >kept");
    settle(&terminal);
    assert_eq!(w.read("project/kept"), "one\nhow big is this folder\n\n");
    w.ash(&["snooze"]).ok();
    terminal.type_line("how big is this folder");
    terminal.expect("no how");
    assert!(w.provider.count() == 0 && !w.project.join("ran").exists());
    w.ash(&["snooze", "off"]).ok();
    terminal.type_line("how big is this folder");
    terminal.expect(ANSWER);
}

fn vi_mode_routes_too(shell: &str) {
    let w = World::new();
    let terminal = hooked(
        &w,
        shell,
        if shell == "fish" { "fish_vi_key_bindings; function fish_mode_prompt; end" } else { "set -o vi" },
    );
    terminal.type_line("what's using port 80?");
    terminal.expect(ANSWER);
}

/// Points the hook at a script, to see exactly what it starts and with what.
fn the_hook_starts_and_passes_only_what_it_must(shell: &str) {
    let w = World::new();
    let log = r#"echo "$*|$ASH_LAST_COMMAND|$ASH_LAST_STATUS|$ASH_LAST_CWD" >>~/calls"#;
    w.write_script("bin/spy", &format!("{log}\n[ $1 = cmd ] && echo touch proposed"));
    let terminal = hooked(&w, shell, "");
    terminal.type_line(if shell == "fish" { "set __ash_program ~/bin/spy" } else { "__ash_program=~/bin/spy" });
    for line in ["find . -name x", "which sort", "sh -c 'exit 7'", "ash other", "cd ..", "ash fix"] {
        terminal.type_line(line);
        settle(&terminal);
    }
    terminal.keys(&["a file", if shell == "fish" { "M-j" } else { "M-e" }]);
    terminal.expect("> touch proposed");
    let failure = format!("sh -c 'exit 7'|7|{}", w.project.display());
    let expected = format!("other|{failure}\nfix|{failure}\ncmd -- a file|{failure}\n");
    assert_eq!(w.read("calls"), expected);
    assert!(!w.home.join("proposed").exists());
    std::fs::remove_file(w.home.join("bin/spy")).unwrap();
    terminal.keys(&["C-u"]);
    terminal.type_line("how big is this folder");
    terminal.expect("no how");
}

fn completions_load_at_the_first_tab(shell: &str) {
    let w = World::new();
    let terminal = hooked(&w, shell, if shell == "zsh" { "autoload compinit; compinit -u" } else { "" });
    terminal.keys(&["ash snoo", "Tab"]);
    terminal.expect("ash snooze");
    terminal.keys(&["C-u", "ash daemon resta", "Tab"]);
    terminal.expect("ash daemon restart");
}

macro_rules! in_each_shell {
    ($($test:ident),*) => {$(
        mod $test {
            #[test]
            fn bash() { super::$test("bash") }
            #[test]
            fn zsh() { super::$test("zsh") }
            #[test]
            fn fish() { super::$test("fish") }
        }
    )*};
}
pub(super) use in_each_shell;

in_each_shell!(
    questions_arrive_as_typed_in_one_conversation,
    commands_typos_and_snoozed_lines_stay_in_the_shell,
    vi_mode_routes_too,
    completions_load_at_the_first_tab,
    the_hook_starts_and_passes_only_what_it_must
);

#[test]
fn a_question_can_follow_a_pipe() {
    for shell in ["bash", "zsh"] {
        let w = World::new();
        let terminal = hooked(&w, shell, "");
        terminal.type_line("echo herons | summarise these commits");
        terminal.expect(ANSWER);
        w.provider.last().newest().has("herons").has("summarise these commits");
    }
}

#[test]
fn install_keeps_a_symlink_and_is_idempotent_and_reversible() {
    let w = World::new().with("SHELL", "/bin/bash");
    let original = "alias ll='ls -l'\r\n";
    std::os::unix::fs::symlink(w.write("dotfiles/rc", original), w.home.join(".bashrc")).unwrap();
    w.ash(&["install", "--dry-run"]).ok().has("init bash");
    assert_eq!(w.read(".bashrc"), original);
    w.ash(&["install"]).ok();
    w.ash(&["install"]).ok().has("already");
    assert_eq!(w.read("dotfiles/rc").matches("init bash").count(), 1);
    w.ash(&["uninstall"]).ok();
    assert_eq!(w.read("dotfiles/rc"), original);
}

#[test]
fn bad_input_names_its_fix_and_changes_nothing() {
    let w = World::new();
    let damaged = "# >>> ash >>>\nalias mine=ls\n";
    w.write(".bashrc", damaged);
    w.ash(&["uninstall"]).fails(2).has("do not pair up");
    assert_eq!(w.read(".bashrc"), damaged);
    w.ash(&["install"]).fails(2).has("--shell");
    w.ash(&["snooze", "10"]).exits(2).stderr.has("1h30m");
}

#[test]
fn fix_knows_a_failure_that_followed_a_call_of_ash() {
    for shell in ["bash", "zsh", "fish"] {
        let w = World::new();
        let terminal = hooked(&w, shell, "");
        terminal.type_line("ash --version; ls /gone");
        settle(&terminal);
        terminal.type_line("ash fix");
        terminal.expect("about: ash --version; ls /gone (exit 2)");
    }
}
