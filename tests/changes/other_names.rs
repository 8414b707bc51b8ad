//! Real files with several names. The view has a file for each name, and what is applied must be what bash would leave.

use serde_json::json;

use super::{continuing::turn, *};

/// A file of so many lines is copied when it is moved, and one of so many is not.
const SMALL: u32 = 10;
const LARGE: u32 = 100_000;

/// Each file's mode, content and names.
const STATE: &str = "find * -type f | sort | while read -r name; do
    echo $name $(stat -c %a $name) $(wc -l < $name) $(tail -1 $name) $(find * -samefile $name | sort); done";

/// Works in a folder that has `d/a` and `d/b`, which are one file, as has `~/plain`.
fn begin(w: &World, lines: u32) {
    let make = format!("mkdir d; seq {lines} > d/a; ln d/a d/b; echo other > other; touch -d 2001-02-03 d/a other");
    w.shell(&format!("rm -rf * ~/plain; {make}; cp -a . ~/plain"));
}

fn by_bash(w: &World, work: &str) -> String {
    w.shell(&format!("cd ~/plain; set +e; {{ {work}; }} 2>/dev/null; {STATE}"))
}

#[test]
fn each_name_ends_as_bash_would_leave_it() {
    let w = world();
    for work in [
        "mv d/a c; echo more >> c",
        "mv d/a c | echo more >> c",
        "echo more >> d/a; mv d/a c",
        "mv d e; echo more >> e/a",
        "mv d/a c; echo more >> d/b",
        "mv d/a c; echo more >> c; mv c d/a",
        "mv d/a c; sed -i s/10/own/ c",
        "mv d/a c; cp -p c own; mv own c; echo own >> c",
        "mv d/a c; echo own > d/a",
        "mkdir e; cp -p d/b e; rm d/b; echo more >> d/a",
        "mv d/b c; sed -i s/1/1/ c; echo more >> d/a",
        "cp -p d/b t; mv t d/b; mv d/b c; echo more >> d/a",
        "cp -p d/b t; mv t d/b; echo more >> d/a",
        "mv d/a c; cp -p c d/a; echo more >> d/b",
        "mv d f; cp -p f/a t; mv t f/a; mv f e; echo own >> e/a",
        "echo new > d/new; echo more > d/a",
        "cp -p other d/a",
        "tar cf d/a other; echo more > d/a",
        "touch d/a; echo more >> d/a",
        "touch d/a; touch d/b",
        "touch d/b; chmod 600 d/a d/b; echo more >> d/a",
        "rm d/a; cp -p d/b d/a; echo own >> d/a",
        "cp -p d/a t; mv t d/a",
        "cp -p d/a c; rm d/a",
        "ln d/a c; rm d/a; echo more >> c",
        "ln d/a c; rm d/a; echo more >> d/b",
        "ln d/a c; echo more >> d/b",
        "mv d/a c; ln c d/a; echo more >> c",
        "mv d/a c; ln d/b d/a",
    ] {
        for lines in [SMALL, LARGE].into_iter().filter(|&lines| lines == SMALL || work.contains("mv d")) {
            begin(&w, lines);
            let before = w.shell(STATE);
            let done = rehearse_all(&w, asking(&w, "write"), work.split(" | ").map(shell));
            if work.contains("more") {
                done.result.has("other hard links");
            }
            assert_eq!(w.shell(STATE), by_bash(&w, &work.replace(" | ", ";")), "{lines}: {work}\n{}", done.stderr);
            assert_eq!(w.shell(&format!("ash undo --yes; {STATE}")), before, "{lines}: {work}");
        }
    }
}

#[test]
fn and_so_after_a_move_or_a_link_in_an_earlier_turn() {
    for (lines, first, second) in [
        (SMALL, "mv d e", "echo more >> e/a"),
        (LARGE, "mv d e", "echo more >> e/a"),
        (LARGE, "mv d/a c", "echo more >> c"),
        (SMALL, "ln d/a c", "echo more >> c"),
        (SMALL, "ln d/a c", "echo more >> d/b"),
        (SMALL, "chmod 600 d/a", "echo more >> d/a"),
        (SMALL, "cp -p d/a t; mv t d/a", "echo more >> d/b"),
    ] {
        let w = world();
        begin(&w, lines);
        turn(&w, "", [shell(first)]);
        turn(&w, "", [shell(second)]).result.has("other hard links");
        let applied = w.shell(&format!("ash changes apply --yes; {STATE}"));
        assert_eq!(applied, by_bash(&w, &format!("{first}; {second}")), "{first}; {second}");
    }
}

#[test]
fn no_grant_applies_two_changes_that_were_meant_for_one_file() {
    let w = world();
    for work in [
        "echo 1 >> d/a; echo 2 >> d/b",
        "chmod u+x d/a; chmod g+x d/b",
        "echo new > d/a; seq 10 > d/b",
        "chmod 777 d/a; chmod 644 d/b",
        "echo new > d/a; touch -d 1999-01-01 d/b",
        "touch -d 1999-01-01 d/a; touch -d 1998-01-01 d/b",
        "touch -d 1999-01-01 d/a; touch d/b",
        "touch d/b; chmod 777 d/a; chmod 644 d/b",
        "mv d e; chmod 777 e/*; chmod 644 e/b; mv e d",
        "cp -p d/a bak; echo more >> d/a; cp -p bak d/b",
        "cp -p d/a bak; chmod 600 d/a; cp -p bak d/b",
        "touch -d 1999-01-01 d/a; touch -d 2001-02-03 d/b",
        "echo 1 >> d/a; echo 1 >> d/b",
    ] {
        begin(&w, SMALL);
        let done = rehearse(&w, "write", work);
        done.stderr.has("only what was done under its name: d/a, d/b");
        assert_eq!(done.status(), "pending", "{work}");
    }
    // The last work has left both names alike, so they stay one file.
    w.shell("ash changes apply --yes; test d/a -ef d/b");
}

#[test]
fn the_user_hears_of_names_that_no_write_is_applied_to() {
    const REMARK: &str = "keep the old content: d/a";
    let w = world();
    for (link, work) in [
        ("~/outside", "echo more >> d/a"),
        ("~/outside", "echo more >> d/a; rm d/a d/b"),
        (".git/hooks/pre-commit", "echo more >> d/a"),
    ] {
        begin(&w, SMALL);
        w.shell(&format!("mkdir -p .git/hooks; ln -f d/a {link}"));
        rehearse(&w, "write", work).stderr.has(REMARK);
    }
    begin(&w, SMALL);
    assert!(!rehearse(&w, "write", "echo more >> d/a").stderr.contains(REMARK));
}

#[test]
fn no_grant_applies_a_mode_that_was_set_back_under_a_new_name() {
    let w = world();
    for lines in [SMALL, LARGE] {
        for work in ["chmod 600 d/a; mv d/b c; chmod 644 c", "chmod 600 d/a; chmod 644 d/b; ln d/b c"] {
            begin(&w, lines);
            assert_eq!(rehearse(&w, "write", work).status(), "pending", "{lines}: {work}");
        }
    }
}

#[test]
fn no_grant_applies_what_may_be_made_of_a_name_that_lacked_a_change() {
    let w = world();
    for work in [
        "echo more >> d/a; cp d/b c",
        "echo more >> d/a; cp d/b c; rm -r d",
        "echo more >> d/a; cat d/b >> other",
        "echo more >> d/a; sed -i s/1/one/ d/b",
        "echo more >> d/a; cp -p d/b t; mv t d/b",
        "echo more >> d/a; grep -q more d/b || rm other",
        "echo more >> d/a; grep -q more d/b || mv other gone",
        "chmod +x d/*; echo more >> d/a; cp d/b c",
        "chmod 600 d/a; cp d/b c",
        "chmod 600 d/a; sed -i s/1/one/ d/b",
    ] {
        begin(&w, SMALL);
        let done = rehearse(&w, "write", work);
        done.stderr.has("written later may be out of date: d/b");
        assert_eq!(done.status(), "pending", "{work}");
    }
    for work in [
        "echo more >> d/a; git status; cat d/b",
        "echo more >> d/a; chmod +x other",
        "echo more >> d/a; chmod -R u+w d other",
        "chmod -R u+w d; echo new > new; echo more >> d/a",
        "chmod +x d/a; echo more >> other",
    ] {
        begin(&w, SMALL);
        assert_eq!(rehearse(&w, "write", work).status(), "applied", "{work}");
    }
    // No other name is in the project.
    begin(&w, SMALL);
    w.shell("mv d/b ~/outside");
    assert_eq!(rehearse(&w, "write", "echo more >> d/a; cp d/a c").status(), "applied");
}

#[test]
fn no_grant_applies_a_set_that_lacks_a_write_made_through_a_by_product() {
    let w = world();
    begin(&w, SMALL);
    w.shell("mkdir __pycache__; ln d/a __pycache__/x; echo old > __pycache__/y; ln __pycache__/y __pycache__/z");
    assert_eq!(rehearse(&w, "write", "echo more >> __pycache__/y; echo 1 > first").status(), "applied");
    let done = rehearse(&w, "write", "echo more >> __pycache__/x; echo 2 > second");
    done.stderr.has("under another name: d/a, d/b");
    assert_eq!(done.status(), "pending");
}

#[test]
fn a_link_that_the_user_breaks_is_not_made_again() {
    let break_link = |w: &World, name: &str| w.shell(&format!("cp -p {name} t; mv t {name}; {STATE}"));
    for (work, names_afterwards) in [
        ("echo more >> d/a", ["d/a", "d/b"]),
        ("mv d e; echo more >> e/a", ["e/a", "e/b"]),
        ("echo more >> d/a; mv d/b c", ["d/a", "c"]),
    ] {
        for (name, name_afterwards) in ["d/a", "d/b"].into_iter().zip(names_afterwards) {
            let w = world();
            for (grants, name, verb) in [("", name, "changes apply --yes"), ("write", name_afterwards, "undo --yes")] {
                begin(&w, SMALL);
                rehearse(&w, grants, work);
                let broken = break_link(&w, name);
                assert_eq!((w.ash(&words(verb)).run().code, w.shell(STATE)), (4, broken), "{work}, {name}: {verb}");
            }
        }
    }
}

#[test]
fn where_tracing_is_forbidden_no_grant_applies_a_write_to_one_name() {
    let w = world().on(System::NoTracing);
    begin(&w, SMALL);
    let done = rehearse(&w, "write", "echo more >> d/a");
    done.stderr.has("under another name: d/b");
    assert_eq!(done.status(), "pending");
}

#[test]
fn the_objects_that_a_local_clone_shares_need_no_note() {
    let w = world();
    w.shell("git clone -q . ~/clone");
    let done = rehearse(&w, "write,git", "git hash-object -w src/work.txt; git gc -q");
    assert!(!done.result.contains("hard links"), "{}", done.result);
}

#[test]
fn a_change_that_goes_with_its_name_is_told_and_waits_for_the_user() {
    let w = world();
    let rewrite = call("ash_write_project_file", &json!({"path": "d/a", "content": "own\n"}));
    for (lines, change, removal) in [
        (SMALL, "echo more >> d/a", shell("rm d/a")),
        (SMALL, "echo more > d/a", shell("sed -i s/more/own/ d/a")),
        (SMALL, "chmod 600 d/a", shell("mv other d/a")),
        (LARGE, "mv d/a c; echo more >> c", shell("rm c")),
        (SMALL, "touch -d 1999-01-01 d/a; ln d/a n", shell("rm d/a")),
        (SMALL, "echo more >> d/a", rewrite),
        (SMALL, "touch d/a; ln d/a n", shell("rm d/a")),
        (SMALL, "chmod 600 d/b; chmod 644 d/a", shell("rm d/a")),
    ] {
        begin(&w, lines);
        let done = rehearse_all(&w, asking(&w, "write"), [shell(change), removal, shell("touch other")]);
        done.stderr.has("may lack a change that was made to their file under another name: d/b");
        assert_eq!(done.status(), "pending", "{change}");
    }
    begin(&w, SMALL);
    rehearse(&w, "", "echo more >> d/a; rm d/a").result.has("do not get that change");
    assert_eq!(rehearse(&w, "write", "echo more >> d/a; rm d/a d/b").status(), "applied");
}

fn random_step(random: &mut fastrand::Rng, number: usize) -> String {
    let mut names = ["d/a", "d/a", "d/b", "d/b", "c", "n"];
    random.shuffle(&mut names);
    let [one, two, ..] = names;
    let step = match random.u8(..15) {
        0 | 1 => format!("echo {number} >> {one}"),
        2 => format!("echo {number} > {one}"),
        3 | 4 => format!("mv {one} {two}"),
        5 | 6 => format!("ln {one} {two}"),
        7 => format!("rm {one}"),
        // These read the file, and a name that `ln` has made cannot be followed once it is replaced.
        8 | 9 if one == "n" => format!("rm {one}"),
        8 => format!("sed -i '$a{number}' {one}"),
        9 => format!("cp -p {one} t; mv t {one}"),
        10 => format!("chmod 70{number} {one}"),
        11 => format!("chmod 644 {one}"),
        12 => format!("seq 10 > {one}; touch -d 2001-02-03 {one}"),
        13 if one != "n" => format!("cp {one} copy{number}"),
        _ => "mv d e; mv e d".into(),
    };
    // What `mv` does with two names of one file depends on what `stat` shows.
    let is_free = if step.starts_with(&format!("mv {one}")) { format!("! -e {two}") } else { "-d d".into() };
    format!("if [ -e {one} -a {is_free} ]; then {step}; fi")
}

/// Set `PROPERTY_CASES` to try more.
#[test]
fn whatever_is_applied_unasked_is_what_bash_would_leave() {
    let w = world();
    let mut applied = 0;
    let cases = std::env::var("PROPERTY_CASES").map_or(12, |cases| cases.parse().unwrap());
    for seed in 0..cases {
        let mut random = fastrand::Rng::with_seed(seed);
        let lines = if random.bool() { SMALL } else { LARGE };
        let work = Vec::from_iter((0..random.usize(2..7)).map(|number| random_step(&mut random, number))).join("; ");
        begin(&w, lines);
        let done = rehearse(&w, "write", &work);
        if done.status() == "pending" {
            let is_told =
                ["under its name", "under another name", "out of date"].iter().any(|words| done.stderr.contains(words));
            assert!(is_told, "seed {seed}: {}", done.stderr);
            w.shell(&format!("ash changes discard {}", done.id()));
        } else {
            applied += 1;
            assert_eq!(w.shell(STATE), by_bash(&w, &work), "seed {seed}, {lines} lines: {work}");
        }
    }
    assert!(applied * 2 > cases, "only {applied} were applied");
}
