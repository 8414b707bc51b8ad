//! The values of secret files are masked whatever prints them. `--no-redact` is each test's control.

use super::MASK;
use crate::support::*;

const NOW: &str = "plum-otter-7731";
const OLD: &str = "quince-heron-2204";
const STASHED: &str = "damson-stoat-9915";

#[test]
fn git_shows_no_version_of_a_tracked_secret_file() {
    let w = World::new();
    w.write("project/api/.env", format!("SMTP_LOGIN={OLD}\n"));
    w.write("project/notes.txt", "SMTP_PORT is plain\n");
    w.commit("api notes.txt");
    w.shell(&format!("git rm -q api/.env; echo SMTP_LOGIN={NOW} > .env; git add .env; git commit -qm move"));
    let everything =
        "git grep SMTP; git show HEAD~:api/.env | cut -d= -f2; git blame .env HEAD; git show stash:.env; :";
    w.tool(shell(everything), "ok").has("SMTP_PORT is plain").has(MASK);
    // The repository changes after it has been searched.
    w.shell(&format!("echo SMTP_LOGIN={STASHED} > .env; git stash -q"));
    w.tool(command(&["git", "grep", "SMTP", "stash"]), "ok").has("SMTP_PORT is plain").has(MASK);
    for request in w.provider.requests() {
        request.text.lacks(NOW).lacks(OLD).lacks(STASHED);
    }
    w.tool_with(&["--no-redact"], shell(everything), "ok").has(NOW).has(OLD).has(STASHED);
}

#[test]
fn a_value_is_masked_in_what_is_typed_piped_or_read_and_is_never_stored() {
    let w = World::new();
    w.write("project/api/.env", format!("LOGIN={NOW}\nPORT=3000\nHOST=shop-2026.test\nDEMO={STASHED}\n"));
    w.write("project/api/.env.example", format!("# The demo takes {STASHED}\nDEMO=\n"));
    w.write(".pgpass", format!("db:5432:shop:app:{OLD}\n"));
    let line = format!("{NOW} and {OLD} fail on shop-2026.test:3000 as {STASHED}");
    let masked = format!("{MASK} and {MASK} fail on shop-2026.test:3000 as {STASHED}");
    w.write("project/app.log", &line);

    w.ash(&["ask", &line]).exits(0).stderr.has("masked 2 secrets from the question");
    w.provider.last().newest().has(&masked);
    w.ask().input(line.clone()).ok();
    w.provider.last().newest().has(&masked);
    w.tool(command(&["cat", "app.log"]), "ok").has(&masked);
    w.ash(&["daemon", "stop"]).ok();
    assert_eq!(w.shell(&format!("grep -rl -e {NOW} -e {OLD} ~/.ash || true")), "");

    w.ash(&["--no-redact", &line]).ok();
    w.provider.last().newest().has(&line);
}

#[test]
fn the_history_of_any_repository_that_git_is_pointed_at_is_searched() {
    let w = World::new();
    w.write("project/notes.txt", "");
    w.commit("notes.txt");
    for (folder, value) in [("vendor/lib", OLD), ("../other", STASHED)] {
        let commits = "git add .env; git commit -qm one; git rm -q .env; git commit -qm two";
        w.shell(&format!("git init -q {folder}; cd {folder}; echo LOGIN={value} > .env; {commits}"));
    }
    let show = |flags: &[&str], line: &str| {
        let question = [&["--json"], flags, &["look at ~/other"]].concat();
        w.attempt(w.ash(&question), shell(&format!("{line} show HEAD~:.env | cut -d= -f2"))).result
    };
    // This one is bare, and its newest name for the file is no secret's.
    let commits = "git add .env; git commit -qm one; git mv .env old; git commit -qm two";
    w.shell(&format!(
        "git init -q ~/new; cd ~/new; echo LOGIN={NOW} > .env; {commits}; git clone -q --bare . ~/project/b.git"
    ));
    for (line, value) in [("cd v*/l*; git", OLD), ("git -C ~/other", STASHED), ("git -C b.git", NOW)] {
        assert_eq!(show(&[], line).trim(), MASK);
        show(&["--no-redact"], line).has(value);
    }
}

#[test]
fn what_was_only_fetched_is_searched_whatever_the_settings_for_diffs() {
    let w = World::new();
    w.write("project/.order", "*.txt\n");
    w.commit(".order");
    let commits = "git add .env; git commit -qm one; git rm -q .env; git commit -qm two";
    w.shell(&format!(
        "git init -q ~/other; cd ~/other; git commit -q --allow-empty -m start; git branch plain; git checkout -qb leak
         echo LOGIN={OLD} > .env; {commits}"
    ));
    w.shell("git fetch -q ~/other plain leak; git config diff.orderFile .order");
    let show = || shell("git show $(tail -1 .git/FETCH_HEAD | cut -f1)~:.env | cut -d= -f2");
    assert_eq!(w.tool(show(), "ok").trim(), MASK);
    w.tool_with(&["--no-redact"], show(), "ok").has(OLD);
}

#[test]
fn a_secret_saved_during_the_turn_is_masked_from_then_on() {
    let w = crate::changes::world();
    let save = format!("echo LOGIN={NOW} > src/prod.env; echo {NOW} > src/app.log");
    crate::changes::interleave(&w, "", vec![shell("ls")], &save, vec![shell("cat src/app.log")]);
    assert_eq!(w.provider.last().newest().trim(), MASK);
}

#[test]
fn the_user_is_told_if_gits_history_cannot_be_searched() {
    let w = World::new();
    w.write("project/notes.txt", "plain\n");
    w.commit("notes.txt");
    let show = || w.attempt(w.look(&[]), command(&["git", "show", "HEAD:notes.txt"])).stderr;
    show().lacks("history");
    w.shell("git commit -q --allow-empty -m two; rm -f .git/objects/$(git rev-parse HEAD~ | sed 's,..,&/,')");
    w.ash(&["daemon", "stop"]).ok();
    show().has("git's history could not be searched");
}

#[test]
fn a_typed_password_is_in_neither_the_request_nor_the_title_and_taints_nothing() {
    let w = World::new();
    let question = format!("why does psql postgres://app:{NOW}@db/shop fail");
    let outside = w.write("Documents/notes.txt", "heron");
    let read = command(&["cat", outside.to_str().unwrap()]);
    w.attempt(w.ash(&["--json", &question]), read).ended("ok");
    w.provider.last().text.has(&format!("app:{MASK}@db")).lacks(NOW);
    w.ash(&["history", "list"]).ok().has("psql").lacks(NOW);
    w.ash(&["--no-redact", &question]).ok();
    w.provider.last().newest().has(NOW);
}
