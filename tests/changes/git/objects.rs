//! Objects are only added, and nothing is put in place that names one which git lacks.

use super::*;

#[test]
fn undo_leaves_the_objects_that_later_work_uses() {
    let w = world();
    rehearse(&w, "write,git", COMMIT);
    w.shell("git tag mine; ash undo --yes; git fsck --strict; git diff --quiet HEAD");
    assert_eq!(w.shell("git log --format=%s -1; git show mine:src/work.txt"), "Count the herons\nprecious\nmore\n");
    w.shell("ash changes apply --yes; git fsck --strict; git diff --quiet mine");
}

#[test]
fn no_ref_is_left_without_its_commit() {
    let w = world();
    let first = rehearse(&w, "write,git", COMMIT);
    let second = rehearse(&w, "", "git branch backup");
    w.shell("ash undo --yes; git prune");
    w.ash(&["changes", "apply", "--yes", second.id()]).fails(4).has("refs/heads/backup");
    // The first set has kept its objects, and packed commits count.
    w.shell(&format!("ash changes apply --yes {}; git repack -qad; ash changes apply --yes; git fsck", first.id()));

    let w = world();
    w.shell("git -c core.logAllRefUpdates=false branch side $(git commit-tree -m Aside HEAD^{tree})");
    applied(&w, "git update-ref -d refs/heads/side");
    w.shell("git prune");
    w.ash(&words("undo --yes")).fails(4).has("git no longer has").has("refs/heads/side");
    w.shell("git fsck; git status");
}

#[test]
fn housekeeping_and_broken_refs_mislead_no_review() {
    let w = world();
    w.shell("git repack -qadb");
    assert_eq!(rehearse(&w, "write,git", "git gc -q --aggressive; git repack -qad").status(), "applied");
    shown(&w).lacks("refs/heads/trunk");
    w.shell(&format!("ash undo --yes; git fsck; echo {} > .git/refs/tags/broken", "ab".repeat(20)));
    rehearse(&w, "", &format!("{COMMIT}; touch new; git add -N new"));
    shown(&w).has("Add more (Robin Tester)").lacks("overlook");
}

#[test]
fn undo_deletes_no_object_that_something_else_has_come_to_name() {
    for since in [
        "git commit-graph write --reachable",
        "git repack -qd; git multi-pack-index write",
        "git worktree add -q --detach ~/side",
        "git clone -q --shared . ~/side",
    ] {
        let w = world();
        applied(&w, COMMIT);
        w.shell(&format!("{since}; ash undo --yes; test ! -d ~/side || git -C ~/side fsck"));
        assert_eq!(subjects(&w), "Count the herons\n", "{since}");
    }
}

#[test]
fn an_index_is_not_restored_without_its_blobs() {
    let w = world();
    w.shell("echo draft > notes; git add notes; rm notes");
    applied(&w, "git reset -q");
    w.shell("git prune");
    w.ash(&words("undo --yes")).fails(4).has("git no longer has").has(".git/index");
    assert_eq!(w.shell("git fsck; git status --short"), "");
}

#[test]
fn a_restored_index_needs_no_tree_and_no_shared_half_that_git_has_pruned() {
    let w = world();
    w.shell("git config core.splitIndex true; git config splitIndex.sharedIndexExpire now; echo a > a; git add a; git write-tree");
    applied(&w, "echo b > b; git add b");
    w.shell("git update-index --split-index; git prune; ash undo --yes");
    assert_eq!(w.shell("git fsck --no-dangling; git status --short"), "A  a\n");
}

#[test]
fn a_commit_has_a_blob_that_git_did_not_write_again_or_is_refused() {
    const DRAFT: &str = "echo draft > notes; git add notes";
    const PRUNE: &str = "git gc -q --prune=now";
    let w = world();
    w.shell(&format!("{DRAFT}; git reset -q"));
    rehearse(&w, "", "git add notes; git commit -qm Notes");
    assert_eq!(w.shell(&format!("{PRUNE}; ash changes apply --yes; git show HEAD:notes")), "draft\n");

    let w = world();
    w.shell(&format!("{DRAFT}; git repack -qad; git reset -q"));
    rehearse(&w, "", "git add notes; git commit -qm Notes");
    w.shell(PRUNE);
    w.ash(&words("changes apply --yes")).fails(4).has("git no longer has");
    assert_eq!(subjects(&w), "Count the herons\n");
}

#[test]
fn an_object_that_is_not_what_its_name_says_is_left_out_and_named() {
    for (forgery, honest) in [
        ("set -- .git/objects/??/*; cp -f $1 $2", "set -- .git/objects/??/*; touch $2"),
        ("mkdir -p .git/objects/ab; cp $(ls .git/objects/??/* | head -1) .git/objects/ab/$(printf %038d 0)", "true"),
        (
            "git repack -qa; set -- .git/objects/pack/*.idx; chmod u+w $1; printf x | dd of=$1 bs=1 seek=1035 conv=notrunc",
            "git repack -qa",
        ),
        ("mkdir -p .git/lfs/objects/00/00; echo x > .git/lfs/objects/00/00/$(printf %064d 0)", "true"),
    ] {
        let w = world();
        let done = rehearse(&w, BOTH, &format!("{forgery}; git tag v1"));
        assert_eq!(done.status(), "pending", "{forgery}");
        shown(&w).has("not the git object that its name says");
        w.shell("ash changes apply --yes; git fsck --strict; test ! -d .git/lfs");
        applied(&w, &format!("{honest}; git tag v2"));
    }
}

#[test]
fn no_grant_applies_what_would_fail_fsck_or_gc() {
    for (line, told) in [
        ("echo junk | git hash-object -t commit -w --stdin --literally; git tag v1", "does not pass git fsck"),
        (
            "git init -q new; cd new; touch a; git add a; git commit -qm a; rm -f .git/objects/e6/9de*",
            "does not pass git fsck",
        ),
        ("git repack -qa; set -- .git/objects/pack/*.pack; echo junk > ${1%.pack}.mtimes", "not the git object"),
    ] {
        let w = world();
        assert_eq!(rehearse(&w, BOTH, line).status(), "pending", "{line}");
        shown(&w).has(told);
    }
    let w = world();
    w.provider.script([shell("git rev-parse HEAD:src/work.txt > .git/refs/heads/blob")]);
    asking(&w, BOTH).exits(4).stderr.has("refs/heads/blob");
    // The new tree names files that git checks, and that the repository has already.
    w.shell("touch .gitmodules; echo '* text' > .gitattributes; git add .; git commit -qm Special");
    applied(&w, COMMIT);
}

#[test]
fn rerere_records_nothing_that_a_review_has_not_shown() {
    let w = world();
    w.shell(
        "git config rerere.enabled true; git switch -qc side; echo a > src/work.txt; git commit -qam Ours
        git switch -q trunk; echo b > src/work.txt; git commit -qam Theirs",
    );
    let plant = r"git merge side || true; echo planted > src/work.txt; git rerere; git merge --abort; git tag v1
        printf '%s\t.env\0' $(ls .git/rr-cache) > .git/MERGE_RR";
    applied(&w, plant).stderr.has("git would write it into a later conflict");
    w.shell("git commit -qm Mine --allow-empty; git merge side || true; cat src/work.txt; grep -r '' .git/rr-cache")
        .has("<<<<<<<")
        .lacks("planted")
        .lacks(CANARY);
}

#[test]
fn rerere_files_no_resolution_under_a_conflict_that_the_model_has_ended() {
    let w = world();
    w.shell(
        "git config rerere.enabled true
        for side in one two; do git switch -qc $side trunk; echo $side > src/work.txt; git commit -qam $side; done
        git switch -q trunk; echo ours > src/work.txt; git commit -qam Ours; git merge one || true",
    );
    applied(&w, "git merge --abort; git merge two || true");
    w.shell("echo resolved > src/work.txt; git commit -qam Two; git reset -q --hard HEAD~; git merge one || true");
    w.read("project/src/work.txt").has("<<<<<<<").lacks("resolved");
}

#[test]
fn an_object_is_a_file_of_its_own_that_nobody_can_write_to() {
    let w = world();
    let blob = ".git/objects/$(git hash-object src/work.txt | sed 's,..,&/,')";
    applied(&w, &format!("{COMMIT}; chmod 666 {blob}; ln {blob} other-name"));
    assert_eq!(w.shell(&format!("echo x > other-name; git fsck; stat -c %a {blob}")), "444\n");
}

#[test]
fn a_damaged_object_can_be_repaired_with_the_users_yes() {
    let w = world();
    let blob = ".git/objects/$(git hash-object src/work.txt | sed 's,..,&/,')";
    w.shell(&format!("chmod u+w {blob}; : > {blob}"));
    let done = rehearse(&w, BOTH, &format!("rm {blob}; git hash-object -w src/work.txt"));
    assert_eq!((done.status(), &done.set["sensitive"]), ("pending", &true.into()), "{}", done.stderr);
}

#[test]
fn a_forged_cached_tree_is_not_applied() {
    let w = world();
    let forge = r#"t=$(printf '100644 blob %s\twork.txt\n' $(echo planted | git hash-object -w --stdin) | git mktree)
        OLD=$(git rev-parse HEAD:src) NEW=$t perl -0777pi -e 's/\Q@{[pack "H*", $ENV{OLD}]}/pack "H*", $ENV{NEW}/e' .git/index
        cp .git/index /tmp/index; export GIT_INDEX_FILE=/tmp/index; git rm -q --cached a; git show $(git write-tree):src/work.txt"#;
    applied(&w, &format!("echo a > a; git add a; git commit -qm a; {forge}")).result.has("planted");
    assert_eq!(w.shell("touch b; git add b; git commit -qm b; git show HEAD:src/work.txt"), "precious\n");
}

#[test]
fn housekeeping_frees_room_and_loses_no_object() {
    let w = world();
    let unnamed = w.shell("git repack -qd; git multi-pack-index write; echo unnamed | git hash-object -w --stdin");
    w.shell(COMMIT);
    let done = applied(&w, "git gc -q --prune=now; git commit-graph write --reachable");
    done.stderr.has("ash deletes no object").has("git would believe it");
    done.result.has("git believes these").has("commit-graph");
    w.shell("git count-objects -v").has("count: 1\n").has("packs: 1\n");
    w.shell(&format!(
        "git fsck; ash undo --yes; git fsck; ash changes apply --yes; git fsck; git cat-file -e {unnamed}"
    ));
}

#[test]
fn neither_a_commit_nor_a_clone_copies_a_pack_in_vain() {
    let w = world();
    configure(&w, "[changes]\nmax_bytes = 3000000");
    w.shell(
        "head -c 2M /dev/urandom > old; git add old; git commit -qm big; git rm -q old; git commit -qm gone; git gc -q",
    );
    applied(&w, "git clone -q --bare . /tmp/copy; git mv src lib; git commit -qm Move");
    subjects(&w).has("Move\n");
}

#[test]
fn a_large_file_in_lfs_is_ordinary_data_that_outlasts_an_undo() {
    let w = newest_git_world("files");
    w.shell("git lfs install; git lfs track '*.bin'; echo one > a.bin; git add .; git commit -qm lfs");
    applied(&w, "echo two >> a.bin; git commit -qam two");
    let read = "git tag kept; ash undo --yes; git lfs fsck >&2; cat a.bin; git checkout -q kept; cat a.bin";
    assert_eq!(w.shell(read), "one\none\ntwo\n");
}

#[test]
fn shallow_partial_and_sha256_repositories_take_a_commit_and_give_it_back() {
    for (format, make) in [
        ("files", "git clone -q --depth 1 file://$HOME/origin project"),
        (
            "files",
            "git clone -q --filter=blob:none --sparse file://$HOME/origin project; git -C project sparse-checkout set --sparse-index src",
        ),
        (
            "reftable",
            "git init -q --object-format=sha256 project; cd project; cp -r ../origin/src .; git add .; git commit -qm Other",
        ),
    ] {
        let w = newest_git_world(format);
        w.shell("mkdir far; echo 1 > far/a; git add .; git commit -qm Other; git config uploadpack.allowFilter true");
        w.shell(&format!("cd; mv project origin; {make}"));
        let before = subjects(&w);
        applied(&w, COMMIT);
        shown(&w).has("Add more (Robin Tester)").has("+more");
        assert_eq!(subjects(&w), format!("Add more\n{before}"), "{make}");
        assert_eq!(w.shell("git gc -q; ash undo --yes; git status --short"), "");
        assert_eq!(subjects(&w), before);
    }
}
