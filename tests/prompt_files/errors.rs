//! Mistakes are located and explained, and runaway input meets a limit.

use super::*;

#[test]
fn a_mistake_is_located_and_shown_before_anything_runs() {
    let w = World::new();
    for (line, column, advice) in
        [("é <%= a ? b : c %>", 3, "<% if"), ("<%= include 'absent.md' %>", 1, "cannot read absent.md")]
    {
        refusal(&w, format!("$(touch ran)\n{line}"), "").has(&format!("p.md:2:{column}: ")).has(line).has(advice);
    }
    assert!(!ran(&w));
}

#[test]
fn bad_front_matter_values_and_commands_name_their_line() {
    let w = World::new();
    for (text, line, problem) in
        [("---\nmodel: &x a\nsystem: *x\n---\n", 3, "aliases"), ("\n$(echo oops | tr o O >&2; exit 3)", 2, "OOps")]
    {
        refusal(&w, text, "").has(&format!("p.md:{line}:")).has(problem);
    }
    refusal(&w, b"\x89PNG\0\xff", "").has("not text");
    prompts(&w, "render absent").fails(2).has("absent").has("ash prompts list");
}

#[test]
fn missing_parameters_are_reported_together_before_anything_runs() {
    let w = World::new();
    save(&w, "part", "---\nparameters:\n  gamma:\n---\n");
    let text = "---\nparameters:\n  alpha:\n  beta:\n  given:\n---\n$(touch ran)<%= include 'part.md' %>";
    refusal(&w, text, "--set given=1").has("alpha").has("beta").has("gamma").lacks("given");
    assert!(!ran(&w));
}

#[test]
fn an_error_in_an_include_shows_the_chain() {
    let w = World::new();
    save(&w, "middle", "\n<%= include 'last.md' %>");
    for (last, problem) in [("<%= nope %>", "unknown"), ("<%= include 'p.md' %>", "cycle")] {
        save(&w, "last", last);
        let message = refusal(&w, "a <%= include 'middle.md' %>", "");
        let [first, shown, inner, outer] = message.lines().collect::<Vec<_>>().try_into().unwrap();
        first.has("last.md:1:1: ").has(problem);
        shown.has(last);
        inner.has("included from").has("middle.md:2:1");
        outer.has("included from").has("p.md:1:3");
    }
}

#[test]
fn include_depth_is_a_setting() {
    let w = World::new();
    save(&w, "one", "<%= include 'two.md' %>");
    save(&w, "two", "deep");
    w.write(".ash/config.toml", "[prompts]\nmax_include_depth = 2\n");
    assert_renders(&w, "", &[("<%= include 'one.md' %>", "deep")]);
    w.write(".ash/config.toml", "[prompts]\nmax_include_depth = 1\n");
    refusal(&w, "<%= include 'one.md' %>", "").has("max_include_depth");
}

#[test]
fn runaway_input_is_refused_at_its_limit() {
    let w = World::new();
    save(&w, "leaf", "x");
    save(&w, "fan", "<%= include 'leaf.md' %>".repeat(20));
    save(&w, "huge", "x".repeat((1 << 20) + 1));
    let looped = |depth, body: &str| {
        format!("{}{body}{}", "<% [0,1,2,3,4,5,6,7,8,9].each do |n| %>".repeat(depth), "<% end %>".repeat(depth))
    };
    for (text, limit) in [
        ("x".repeat((1 << 20) + 1), "1 MiB"),
        ("<%= insert 'huge.md' %>".into(), "1 MiB"),
        ("<%= include 'fan.md' %>".repeat(20), "256 files"),
        (looped(33, ""), "32 deep"),
        (format!("<%= {}1{} %>", "(".repeat(40), ")".repeat(40)), "32 deep"),
        (looped(12, ""), "2000000 steps"),
        (looped(3, "$(true)"), "100 commands"),
        (looped(3, &"x".repeat(10_000)), "8 MiB"),
        ("$(head -c 1048577 /dev/zero)".into(), "the command gave no result"),
    ] {
        refusal(&w, text, "").has(limit);
    }
}

#[test]
fn a_command_that_hangs_is_ended() {
    let w = World::new().with("ASH_TOOL_TIMEOUT", "500ms");
    refusal(&w, "$(echo $$ >pid; exec sleep 60)", "").has("p.md:1:1: ");
    let pid = w.read("project/pid").trim().parse().unwrap();
    until("the command is gone", || !alive(pid));
}
