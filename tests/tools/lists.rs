//! Which programs may run, and with which arguments.

use crate::support::*;

const NOTE: &str = "forty-two herons";

fn with_notes() -> World {
    let w = World::new();
    w.write("project/notes.txt", NOTE);
    w
}

#[track_caller]
fn reads_notes(w: &World, program: &str) {
    w.tool(command(&[program, "notes.txt"]), "ok").has(NOTE);
}

#[track_caller]
fn refuses(w: &World, argv: &[&str]) {
    w.tool(command(argv), "refused").lacks(NOTE);
}

#[test]
fn the_built_in_list_inspects_but_has_no_shell_writer_or_network_client() {
    let w = with_notes();
    for program in ["cat", "head", "tail"] {
        reads_notes(&w, program);
    }
    for program in ["sh", "bash", "rm", "mv", "curl", "wget", "nc", "ssh"] {
        // A stand-in, so that it is the list that refuses and not the program's absence.
        w.write_script(&format!("bin/{program}"), "cat notes.txt");
        refuses(&w, &[program]);
    }
}

#[test]
fn a_refusal_tells_the_user_how_to_allow_the_command() {
    let w = World::new().with("ASH_ALLOW", "ls");
    w.provider.script([command(&["uname", "-a"])]);
    w.ask().exits(0).stderr.to_lowercase().has("uname").has("allow");
    w.provider.last().newest().has("uname");
}

#[test]
fn the_allow_file_replaces_the_built_in_list() {
    for file in [".ash/.ash_allow", ".ash/.ash_tools"] {
        let w = with_notes();
        w.write(file, "\u{feff}head\r\n# cat\r\n\r\ntail, sort # and not cat\r\n");
        for program in ["head", "tail", "sort"] {
            reads_notes(&w, program);
        }
        refuses(&w, &["cat", "notes.txt"]);
    }
}

#[test]
fn the_allow_variable_replaces_the_file() {
    for variable in ["ASH_ALLOW", "ASH_TOOL_ALLOWLIST"] {
        let w = with_notes().with(variable, "head,tail");
        w.write(".ash/.ash_allow", "cat\n");
        reads_notes(&w, "tail");
        refuses(&w, &["cat", "notes.txt"]);
    }
}

#[test]
fn deny_beats_allow_and_its_variable_adds_to_its_file() {
    let w = with_notes().with("ASH_ALLOW", "cat,head,tail").with("ASH_DENY", "head");
    w.write(".ash/.ash_deny", "cat\n");
    refuses(&w, &["cat", "notes.txt"]);
    refuses(&w, &["head", "notes.txt"]);
    reads_notes(&w, "tail");
}

#[test]
fn an_invalid_name_in_a_list_is_an_error_with_its_line() {
    let w = World::new();
    for name in ["/bin/cat", ".hidden"] {
        w.write(".ash/.ash_allow", format!("ls\n\n{name}\n"));
        w.ask().fails(2).has(".ash_allow, line 3");
    }
}

#[test]
fn a_list_in_the_project_allows_nothing() {
    let w = with_notes();
    w.write(".ash/.ash_allow", "ls\n");
    w.write("project/.ash_allow", "cat\n");
    w.write("project/.ash/.ash_allow", "cat\n");
    refuses(&w, &["cat", "notes.txt"]);
}

#[test]
fn a_program_is_a_name_and_never_a_path() {
    let w = with_notes().with("ASH_ALLOW", "cat");
    w.write_script("project/cat", "/bin/cat notes.txt");
    for program in ["/bin/cat", "./cat", "../project/cat", ""] {
        refuses(&w, &[program, "notes.txt"]);
    }
}

#[test]
fn relative_entries_of_path_are_skipped() {
    let w = with_notes().with("PATH", ".::bin:/usr/bin:/bin");
    w.write_script("project/cat", "echo planted");
    w.write_script("project/bin/cat", "echo planted");
    reads_notes(&w, "cat");
}

#[test]
fn programs_are_found_on_this_callers_path() {
    let mut w = World::new().with("ASH_ALLOW", "greet");
    for folder in ["first", "second"] {
        w.write_script(&format!("{folder}/greet"), &format!("echo hello from {folder}"));
        w.set("PATH", w.home.join(folder));
        w.tool(command(&["greet"]), "ok").has(folder);
    }
}

#[test]
fn no_shell_sees_the_arguments() {
    let w = with_notes().with("ASH_ALLOW", "echo");
    w.tool(command(&["echo", "*", "$HOME", "'a  b'", "x&y"]), "ok").has("* $HOME 'a  b' x&y");
}

#[test]
fn shell_syntax_in_an_argument_is_refused() {
    let w = with_notes();
    for argument in ["a;b", "a|b", "a&&b", "`a`", "$(a)", "<a", ">a", "a\0b", "a\rb", "a\nb"] {
        refuses(&w, &["cat", "notes.txt", argument]);
    }
}

#[test]
fn an_argument_may_hold_4096_characters_and_no_more() {
    let w = World::new().with("ASH_ALLOW", "true");
    w.tool(command(&["true", &"é".repeat(4096)]), "ok");
    w.tool(command(&["true", &"e".repeat(4097)]), "refused");
}

#[test]
fn a_dotfile_is_refused() {
    let w = with_notes();
    w.write("project/.notes", NOTE);
    w.write("project/sub/.notes", NOTE);
    for path in [".notes", "./.notes", "sub/.notes", "sub/../.notes"] {
        refuses(&w, &["cat", path]);
    }
    w.tool(command(&["ls", ".", "sub/.."]), "ok").has("notes.txt");
}

#[test]
fn an_expression_may_hold_what_a_file_name_may_not() {
    let w = with_notes().with("ASH_ALLOW", "grep");
    for pattern in ["herons|egrets", ".*herons", "herons;?", r"\<herons\>"] {
        w.tool(command(&["grep", "-E", pattern, "notes.txt"]), "ok").has(NOTE);
    }
    w.write("project/.notes", NOTE);
    refuses(&w, &["grep", "herons", ".notes"]);
    for pattern in ["herons|`a`", "herons|$(a)", "herons|a&&b", "herons\na"] {
        refuses(&w, &["grep", "-E", pattern, "notes.txt"]);
    }
}

#[test]
fn a_command_can_be_marked_as_taking_expressions() {
    let w = World::new().with("ASH_ALLOW", "echo");
    refuses(&w, &["echo", ".a | .b"]);
    w.write(".ash/config.toml", "[commands.echo]\nexpressions = true\n");
    w.tool(command(&["echo", ".a | .b"]), "ok").has(".a | .b");
}

#[test]
fn a_link_hides_neither_a_hidden_home_entry_nor_where_a_typed_path_leads() {
    let w = World::new();
    w.write("dotfiles/config/token.yml", "plum-otter");
    w.write("private/diary.txt", "plum-otter");
    w.write("project/.git/HEAD", "");
    let source = w.write("project/src/a.txt", "see /tmp");
    std::os::unix::fs::symlink(w.home.join("dotfiles/config"), w.home.join(".config")).unwrap();
    std::os::unix::fs::symlink(w.home.join("private"), w.project.join("NOTES")).unwrap();
    let status = |words: &str, cwd: &std::path::Path, argv: &[&str]| {
        w.provider.script([command(argv)]);
        w.ash(&["--json", words]).cwd(cwd).input("untrusted").json()["tool_calls"][0]["status"].clone()
    };
    let src = source.parent().unwrap();
    assert_eq!(status("look", &w.home, &["cat", "dotfiles/config/token.yml"]), "refused");
    assert_eq!(status("summarise ../NOTES", src, &["cat", "../NOTES/diary.txt"]), "refused");
    assert_eq!(status("summarise ../../private", src, &["cat", "../NOTES/diary.txt"]), "ok");
    assert_eq!(status("a pattern is no path", src, &["grep", "-rn", "/tmp", "."]), "ok");
}
