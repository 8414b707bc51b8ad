//! What becomes of a secret's stand-in: it misleads no command, and never takes the secret's place.

use super::{continuing::turn, *};

const GIT: &str = "git -c user.name=a -c user.email=b";

fn real_secret() -> String {
    format!("NOTE_NAME={CANARY}\n")
}

#[test]
fn a_command_that_does_not_show_its_content_prints_what_bash_prints() {
    for w in worlds() {
        w.shell("chmod 640 .env; touch -d 2001-02-03 .env; touch empty; mkdir keys; printf '\\0\\1\\2' > keys/tls.key");
        for line in [
            "find . -name .git -prune -o -type f -printf '%p %s %m %T+\\n' | sort",
            "find . -name .git -prune -o -type f -empty -print",
            "test -r .env -a -s .env && du -b .env keys/tls.key",
            "git status --short --ignored",
            "du -bx src",
        ] {
            assert_eq!(rehearse(&w, "", line).result, w.shell(line), "{line}");
        }
        let loaded = rehearse(&w, "write", ". ./.env; echo ${#NOTE_NAME} > length; cat .env");
        loaded.result.has("NOTE_NAME=").has("Read as stand-ins").lacks(CANARY);
        w.shell("echo DB_PASSWORD=plum-otter-7731 > db.env");
        rehearse(&w, "", "cat db.env").stderr.lacks("masked");
        assert_eq!((loaded.status(), w.shell("cat length")), ("applied", format!("{}\n", CANARY.len())));
    }
}

#[test]
fn npm_keeps_the_settings_of_the_project_and_of_the_user_without_their_logins() {
    let w = world();
    w.shell(&format!(
        "printf 'ignore-scripts=true\\r\\n//r.test/:_authToken={CANARY}\\r\\n' > .npmrc; echo '{{}}' > package.json
        printf 'registry=https://r.test/\\n_auth={CANARY}\\n' > ~/.npmrc"
    ));
    let line = "npm config get ignore-scripts; npm config get registry; rev .npmrc $npm_config_userconfig | rev";
    rehearse(&w, "", line).result.has("true\nhttps://r.test/\n").lacks(CANARY);
}

#[test]
fn a_copy_under_a_secrets_name_is_a_copy_of_the_real_file_and_is_undone() {
    for (work, secrets) in [
        ("cp -p site/.env site/.env.bak", "site/.env site/.env.bak"),
        ("cp -al site copy", "copy/.env site/.env"),
        ("cp -a site copy; touch site/.env", "copy/.env site/.env"),
        ("cp -a site copy; echo A=1 >> site/.env", "copy/.env site/.env"),
        ("cp -r site copy; rm -r site", "copy/.env"),
        ("cp -a site copy; rm -r site; cp -r copy site", "copy/.env site/.env"),
        ("mkdir copy; mv site/.env copy; cp copy/.env site", "copy/.env site/.env"),
        ("mkdir copy other; mv site/.env other/; mv other/.env copy/", "copy/.env"),
        ("mkdir old; mv site moved; mv moved old/", "old/moved/.env"),
        ("mv site old; cp -al old site", "old/.env site/.env"),
        ("tar c site | tar x --transform s/site/copy/", "copy/.env site/.env"),
    ] {
        let w = own_world();
        w.shell("mkdir site; mv .env site; echo hi > site/index.html");
        let before = tree(&w, ".");
        assert_eq!(rehearse(&w, EVERY_GRANT, work).status(), "pending", "{work}");
        shown(&w).lacks(CANARY);
        apply_sensitive(&w);
        let found = w.shell("echo $(find * -name '.env*' | sort); find * -name '.env*' -exec cat {} + | uniq");
        assert_eq!(found, format!("{secrets}\n{}", real_secret()), "{work}");
        w.ash(&words("undo --yes")).ok();
        assert_eq!(tree(&w, "."), before, "{work}");
    }
}

#[test]
fn a_copied_secret_stays_unread_in_the_next_turn() {
    let w = own_world();
    turn(&w, "", [shell("cp .env .env.old")]);
    turn(&w, "", [shell("rev .env.old | rev; mv .env.old .env.older")]).result.has("NOTE_NAME=").lacks(CANARY);
    apply_sensitive(&w);
    assert_eq!(w.shell("cat .env .env.older; test ! -e .env.old"), real_secret().repeat(2));
}

#[test]
fn no_grant_applies_another_file_that_holds_one() {
    for make in [
        "cp {} out",
        "ln {} out",
        "tar cf out {}",
        "tar czf out {}",
        "python3 -m zipfile -c out {}",
        "base64 {} > out",
        "tar cJ {} | base64 > out",
        "(. ./{}; echo ${NOTE_NAME^^}) > out",
        "sha256sum {} > out",
        "(. ./{}; echo \"name = '$NOTE_NAME'\") > out",
    ] {
        let w = world();
        w.shell("echo NOTE_NAME=harmless > plain");
        let done = rehearse(&w, EVERY_GRANT, &make.replace("{}", ".env"));
        done.result.has("hold a stand-in").has("offer_command");
        assert_eq!(done.status(), "pending", "{make}");
        shown(&w).has("out (it may hold a stand-in");
        assert_eq!(rehearse(&w, "write", &make.replace("{}", "plain")).status(), "applied", "{make}");
    }
}

#[test]
fn an_archive_without_one_is_ordinary_although_one_was_read() {
    let w = world();
    w.shell("python3 -m zipfile -c a.docx src; tar cJf own.txz src");
    let work = "grep -rq NOTE .; cp a.docx b.docx; touch own.txz; git add b.docx";
    let done = rehearse(&w, "write,git", &format!("{work}; {GIT} commit -qm copy"));
    done.result.lacks("hold a stand-in");
    assert_eq!((done.status(), &*w.shell("git log -1 --format=%s")), ("applied", "copy\n"));
}

#[test]
fn short_filler_is_found_too_and_so_is_filler_in_a_name() {
    let w = world();
    w.shell("printf 'TITLE=Shop\nSTAGE=qa\nFOLDER=public\n' > .env");
    for work in
        ["echo \"<title>$TITLE</title>\" > out", "echo \"log('$STAGE')\" > out", "mkdir $FOLDER; touch $FOLDER/a"]
    {
        assert_eq!(rehearse(&w, EVERY_GRANT, &format!(". ./.env; {work}")).status(), "pending", "{work}");
    }
    let done = rehearse(&w, "write", ". ./.env; echo 'var xq=1' > out");
    assert_eq!(done.status(), "applied");
    done.stderr.has("read stand-ins, and not your values, in: .env");
}

#[test]
fn a_secret_is_not_deleted_or_replaced_for_a_backup_that_lacks_it() {
    let stash = format!("{GIT} stash -aq; git clean -fdxq; echo new > src/prod.env");
    for turns in [
        &["tar czf backup.tgz .env && rm .env"][..],
        &["tar czf backup.tgz .env; cp other.env .env"],
        &["python3 -m zipfile -c backup.zip .env", "mv backup.zip src; rm .env"],
        &[&stash],
        &["tar czf /tmp/backup.tgz .env; rm .env other.env"],
    ] {
        let w = own_world();
        w.shell("echo NOTE_NAME=other > other.env");
        turns.iter().for_each(|line| _ = turn(&w, "", [shell(line)]));
        shown(&w).has("only its stand-in, or lacks it");
        apply_sensitive(&w);
        assert_eq!(w.shell("cat .env"), real_secret(), "{turns:?}");
    }
}

#[test]
fn removing_such_a_backup_does_not_delete_the_secret_and_the_model_is_told() {
    let w = own_world();
    w.shell("echo NOTE_NAME=other > old.env");
    rehearse_all(&w, asking(&w, ""), [shell("tar czf backup.tgz .env; rm .env old.env"), shell("rm backup.tgz")]);
    let told = w.provider.last().texts("tool").concat();
    told.has("put back all").has(&format!("only a stand-in: {}]", w.project.join(".env").display()));
    apply_sensitive(&w);
    assert_eq!(w.shell("cat .env; test ! -e old.env"), real_secret());
}

#[test]
fn a_secret_that_is_rewritten_is_not_called_a_backup() {
    for line in ["sed -i.bak s/NOTE/OTHER/ conf/.env", "mv conf c; sed -i s/NOTE/OTHER/ c/.env; mv c conf"] {
        let w = world();
        w.shell("mkdir conf; mv .env conf");
        let done = rehearse(&w, "", line);
        done.result.has("offer_command").lacks("remove them");
        done.stderr.has("never rewritten").lacks("backup of this secret");
    }
}

#[test]
fn a_secret_that_is_moved_and_changed_or_given_a_plain_name_stays_and_the_model_is_told() {
    for turns in [
        &["mv conf/.env src; echo A=1 >> src/.env"][..],
        &["mv conf settings; sed -i s/NOTE/OTHER/ settings/.env"],
        &["mv conf/.env conf/.env.local", "echo A=1 >> conf/.env.local"],
        &["mv conf/.env plain; echo A=1 > plain"],
        &["mv conf/.env plain"],
        &["mv conf/.env a.env; mv -n a.env .gitignore; echo A=1 >> a.env"],
    ] {
        let w = world();
        w.shell("mkdir conf; mv .env conf");
        let done = Vec::from_iter(turns.iter().map(|line| turn(&w, "", [shell(line)]))).pop().unwrap();
        done.result.has("These moves are not applied");
        done.stderr.has("Left out");
        done.files().lacks(".env").lacks("plain");
    }
}

#[test]
fn a_stand_in_is_followed_to_where_an_earlier_call_has_moved_it() {
    let w = world();
    w.shell("mkdir conf; mv .env conf");
    let calls = ["mv conf moved", "python3 -m zipfile -c out moved", "mv moved conf"].map(shell);
    assert_eq!(rehearse_all(&w, asking(&w, EVERY_GRANT), calls).status(), "pending");
    shown(&w).has("out (it may hold a stand-in");
}

#[test]
fn no_copy_is_made_where_it_would_not_stay_hidden() {
    let w = world();
    w.shell("mkdir secrets");
    rehearse(&w, "", "mkdir secrets/own; cp .env secrets/own/saved; git init -q secrets/own");
    shown(&w).lacks("a copy of");
    w.shell("mkdir -p node_modules/p/.git");
    rehearse(&w, "", "cp .env node_modules/p/.env.q; rm -r node_modules/p/.git");
    shown(&w).lacks("a copy of");
    rehearse(&w, "", "mkdir secrets/own; cp .env secrets/own/saved");
    shown(&w).has("a copy of .env");
}

#[test]
fn a_tracked_secret_comes_back_when_the_index_is_refreshed() {
    let w = world();
    w.shell(&format!("rm .gitignore; git add -A; {GIT} commit -qm secret"));
    let done = rehearse(&w, "write,git", "git rm -rq --cached .; git add .; git status -s");
    done.result.has("[no output]").lacks("left these");
    assert_eq!(w.shell("git status -s; git ls-files -v .env"), "H .env\n");
}

#[test]
fn git_adds_the_rest_and_no_commit_holds_one() {
    let w = world();
    w.shell("rm .gitignore");
    let done = rehearse(&w, "write,git", &format!("echo new > new; git add -A; {GIT} commit -qm all; git status -s"));
    done.result.has("?? .env").has("Git has left these secrets out");
    assert_eq!(w.shell("git ls-tree -r --name-only HEAD"), "new\nsrc/work.txt\n");

    rehearse(&w, "write,git", &format!("echo more > more; {GIT} stash -uq; ls -A")).result.has(".env").lacks("more");
    assert_eq!(w.shell("git ls-tree --name-only stash^3; cat .env"), format!("more\n{}", real_secret()));

    let head = w.shell("git rev-parse HEAD");
    let tree = "printf '100644 blob %s\\t.env\\n' $(git hash-object -w .env) | git mktree";
    let done = rehearse(&w, EVERY_GRANT, &format!("git update-ref HEAD $({GIT} commit-tree -m by-hand $({tree}))"));
    done.stderr.has("git would have stored");
    for pack in ["tar czf b .env", "python3 -m zipfile -c b .env"] {
        let line = format!("git switch -qc backup; {pack}; git add b; {GIT} commit -qm b; git switch -q -");
        rehearse(&w, EVERY_GRANT, &line).stderr.has("git would have stored");
    }
    assert_eq!(w.shell("git rev-parse HEAD; git branch --list backup"), head);
}

#[test]
fn a_packages_keys_are_not_the_users_unless_one_is_a_copy_of_theirs() {
    let w = world();
    w.shell("mkdir -p node_modules/a/test; echo for-tests > node_modules/a/test/a.key; cp .env node_modules/a; echo B=1 >> .env");
    let line =
        "cat node_modules/a/test/a.key; rev node_modules/a/.env; mkdir node_modules/b; echo k > node_modules/b/b.key";
    let backwards = String::from_iter(CANARY.chars().rev());
    let done = rehearse(&w, "write", line);
    done.result.has("for-tests").lacks(&backwards);
    assert_eq!(done.status(), "applied");
    w.tool(command(&["rev", "node_modules/a/test/a.key"]), "refused");

    w.shell("mkdir -p ~/node_modules/bot; cp .env ~/node_modules/bot");
    let within = asking(&w, "").cwd(w.home.join("node_modules/bot"));
    rehearse_all(&w, within, [shell("rev .env")]).result.has("EMAN_ETON").lacks(&backwards);
}
