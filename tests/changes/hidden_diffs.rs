//! No crowd of files and no odd byte keeps the user's own changes out of the review.

use super::*;

const INSTALL: &str = "for n in $(seq 12); do seq 100000 > $folder/$n.js; done";

#[test]
fn what_git_ignores_is_one_row_after_the_users_own_files() {
    let w = world();
    w.shell("echo '{}' > package.json; mkdir deps; echo one > deps/tracked; git add .; mkdir .git/info; printf '/deps/\\nnode_modules\\n' >> .git/info/exclude");
    let line = format!(
        "folder=deps; {INSTALL}; folder=node_modules; mkdir $folder; {INSTALL}
        echo two > deps/tracked; echo '{{\"ms\": 2}}' > package.json"
    );
    rehearse(&w, "", &line);
    assert_eq!(
        shown(&w).splitn(4, '\n').last().unwrap(),
        "2 files changed, 24 added in ~/project
  changed  deps/tracked  +1 -1
│ @@ -1 +1 @@
│ -one
│ +two
  changed  package.json  +1 -1
│ @@ -1 +1 @@
│ -{}
│ +{\"ms\": 2}
  added    in deps/ (12 files, 6.7 MiB, ignored by git, so not shown)
  added    node_modules/ (12 files, 6.7 MiB, ignored by git, so not shown)
"
    );
}

#[test]
fn a_turn_cannot_hide_a_file_by_ignoring_it_or_by_filling_the_review() {
    let w = world();
    w.shell("echo '*.local' >> .gitignore");
    let line = format!(
        "folder=lib; mkdir -p lib/bin; touch lib/pyvenv.cfg lib/bin/python; echo '*' > lib/.gitignore; {INSTALL}; echo planted > lib/z.js; echo planted > z.local"
    );
    rehearse(&w, "", &line);
    let review = shown(&w);
    assert_eq!(review.lacks("ignored").matches("+planted").count(), 2);
    review.has("not shown, as the diffs before it are too long");
}

#[test]
fn an_ignored_file_that_is_emptied_is_never_folded() {
    let w = world();
    w.shell("mkdir data; echo data >> .gitignore; for n in $(seq 60) thesis; do seq 999 > data/$n; done");
    rehearse(&w, "", "for file in data/*; do echo >> $file; done; echo > data/thesis");
    shown(&w).has("changed  data/thesis (3.8 KiB → 1 B)").has("changed  in data/ (60 files");
}

#[test]
fn text_that_turns_binary_is_sensitive_and_keeps_its_diff() {
    let w = world();
    w.shell("echo '#!/bin/bash' > build; seq 5000 >> build; printf 'a\\0b\\1' > image; touch empty.js");
    for (line, is_sensitive, shows) in [
        (r"printf '# \0\necho planted\n' >> build", true, "+echo planted"),
        (r"(echo 'echo planted'; head -c 9000 /dev/zero) >> build", true, "+echo planted"),
        (r"printf '# \0\necho planted\n' > new.sh", true, "+echo planted"),
        ("yes '#' | head -c 3000000 >> build", true, "NOT SHOWN"),
        (r"printf '# \0\nplanted\n' > notes", false, "+planted"),
        (r"(printf 'echo planted #\1\n'; head -c 900 /dev/zero) > run; chmod +x run", true, "+echo planted"),
        (r"(echo 'echo planted'; head -c 900 /dev/zero) > run.cgi; chmod +x run.cgi", true, "+echo planted"),
        (r"printf 'planted()\0' > empty.js", true, "+planted()"),
        (r"(echo %PDF-1.4; head -c 900 /dev/zero) > scan.pdf; chmod +x scan.pdf", false, "scan.pdf"),
        (r"printf 'c\0' >> image; cp /bin/true other", false, "(binary: 6 B)"),
    ] {
        w.provider.script([shell(line)]);
        let set = asking(&w, "write").json()["changes"].take();
        assert_eq!(set["status"], if is_sensitive { "pending" } else { "applied" }, "{line}");
        w.ash(&["changes", "show", set["id"].as_str().unwrap()]).ok().has(shows);
    }
}
