//! A prompt file's text and values come out as they were written, or the user is told.

use super::*;

#[test]
fn a_default_is_printed_as_it_was_written() {
    let w = World::new();
    for value in ["3.10", "0755", "0x1F", "1e3", "+1", "1_000", "no", "On", "[1.50, 007]"] {
        assert_renders(&w, "", &[(&format!("---\nparameters:\n  v: {value} # why\n---\n<%= v %>"), value)]);
    }
    let front = "---\nparameters:\n  all: [3.9, 3.10]\n  pin: {py: 3.10}\n  quiet: no\n---\n";
    assert_renders(
        &w,
        "",
        &[(
            &format!("{front}<%= all.join('/') %> <%= pin['py'] %> <%= 2.50 %> <%= !quiet %> $(echo $ASH_PARAM_QUIET)"),
            "3.9/3.10 3.10 2.50 true false",
        )],
    );
}

#[test]
fn a_set_value_is_printed_as_it_was_typed_and_still_compares() {
    let w = World::new();
    let text = "---\nparameters:\n  python: 3.9\n  mode: 0755\n  pin: {}\n---\n\
                <%= python %> <%= mode %> <%= python < 4 %> <%= pin %> $(echo $ASH_PARAM_PYTHON)";
    let flags = r#"--set python=3.10 --set mode=0640 --set pin={"a":1.10}"#;
    assert_renders(&w, flags, &[(text, r#"3.10 0640 true {"a":1.10} 3.10"#)]);
    refusal(&w, text, "--set python=3.10.2").has("a number").has("in quotes");
    assert_renders(&w, "--set v=3.10.2", &[("---\nparameters:\n  v: '3.9'\n---\n<%= v %>", "3.10.2")]);
}

#[test]
fn a_comment_in_code_is_kept() {
    let fenced = "```html\n<!-- licence -->\n<!-- never closed\n```";
    assert_renders(
        &World::new(),
        "",
        &[
            (&format!("<!-- gone -->{fenced}").replace("-->```", "-->A\n```"), &format!("A\n{fenced}")),
            ("Write `<!-- $(echo x) -->` or `<!--`<!-- gone -->.", "Write `<!-- $(echo x) -->` or `<!--`."),
            ("- ```\n  <!-- a -->\n  ```\n<!-- gone -->.", "- ```\n  <!-- a -->\n  ```\n."),
            ("> ```\n> <!-- a -->\n> ```\n<!-- gone -->.", "> ```\n> <!-- a -->\n> ```\n."),
            ("A ` mark<!-- gone\n```\n--> <!-- too -->.", "A ` mark ."),
        ],
    );
}

#[test]
fn a_variable_that_becomes_nothing_is_named() {
    let w = World::new().with("EMPTY", "").with("MY_TOKEN", "t0p");
    let shown = render(&w, "$LINK$ $X $X $EMPTY$MY_TOKEN.", "").exits(0);
    assert_eq!(shown.stdout, "$   .\n");
    shown.stderr.has("$LINK, $X are not set").has("$MY_TOKEN is named like a key").lacks("EMPTY");
    w.ash(&["-p", "p"]).exits(0).stderr.has("$LINK, $X are not set");
    let advised = render(&w, "\\$LINK$", "").exits(0);
    assert_eq!([advised.stdout, advised.stderr], ["$LINK$\n", ""]);

    w.write(".ash/.ash_system", "Fees are $X.");
    w.ask().exits(0).stderr.has("in .ash_system, $X is not set");
}

#[test]
fn a_key_that_ash_ignores_cannot_fail_the_file() {
    let w = World::new();
    for other in [
        "argument-hint: [file] [focus]",
        "allowed-tools: Bash(git add:*), Bash(git: status)",
        "a: &x 1\nb: *x",
        "tags:\n- @one\n  - !two",
        "a: 'never closed",
        "argument hint: [a] [b]",
        "a: !!int 3",
        "a: 1\na: 2",
    ] {
        assert_renders(&w, "", &[(&format!("---\n{other}\nParameters:\n  v: 1.0\n---\n<%= v %>"), "1.0")]);
    }
    refusal(&w, "---\nhint: [a] [b]\nshell: [false] [x]\n---\n", "").has("p.md:3:");
    refusal(&w, "---\nhint: [a] [b]\ntemperature: warm\n---\n", "").has("p.md:3:1:");
    refusal(&w, "---\nhint: [a] [b]\nshell false\n---\n", "").has("front matter");
}
