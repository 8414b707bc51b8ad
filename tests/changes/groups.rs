//! The group of a new file, beside a folder that a team shares.

use serde_json::json;

use super::*;

/// A second group of each world's user.
fn team() -> Option<u32> {
    // `id` starts with the primary group.
    let own = || World::new().shell("id -G").split_whitespace().nth(1).map(|group| group.parse().unwrap());
    let team = if nix::unistd::getuid().is_root() { Some(TEAM) } else { own() };
    if team.is_none() {
        skip("this needs root, or a user with a second group");
    }
    team
}

/// In each view. The folder `team` is setgid, and so is `team/keys`, which holds a secret.
fn shared(team: u32) -> impl Iterator<Item = World> {
    let all = System::BOTH_VIEWS.into_iter().flat_map(|system| worlds().map(move |w| (w, system)));
    all.map(move |(w, system)| {
        w.shell(&format!("mkdir team; chgrp {team} team; chmod 2775 team; mkdir team/keys; cp .env team/keys"));
        w.on(system)
    })
}

fn groups(w: &World, name: &str) -> String {
    w.shell(&format!("find . -path '*{name}*' -printf '%p %G\\n' | sed s/{name}/NAME/g | sort"))
}

#[test]
fn a_file_gets_the_teams_group_only_by_being_made_in_its_folder() {
    const WORK: &str = "
        echo > team/NAME; echo > team/keys/NAME; mkdir team/NAME.d; echo > team/NAME.d/file; ln -s x team/NAME.link
        echo a > team/NAME.edited; sed -i s/a/b/ team/NAME.edited; ln team/NAME team/keys/NAME.second
        echo > team/NAME.tmp; mv team/NAME.tmp team/keys/NAME.renamed
        echo > t; mv t team/NAME.moved
        mkdir d; echo > d/early; mv d team/NAME.folder; echo > team/NAME.folder/late
        echo > zNAME; ln zNAME team/NAME.linked
        t=$(mktemp); mv $t team/NAME.private";
    let Some(team) = team() else { return };
    for w in shared(team) {
        w.shell(&WORK.replace("NAME", "by-bash"));
        w.shell("echo > team/by-bash.tool");
        let write = call("ash_write_project_file", &json!({"path": "team/by-ash.tool", "content": "\n"}));
        let done = rehearse_all(&w, asking(&w, "write"), [write, shell(&WORK.replace("NAME", "by-ash"))]);
        assert_eq!(done.status(), "applied");
        let expected = groups(&w, "by-bash");
        expected.has(&format!("./team/NAME {team}\n")).lacks(&format!("NAME.moved {team}"));
        assert_eq!(groups(&w, "by-ash"), expected);
    }
}

#[test]
fn a_chgrp_there_is_applied_or_fails() {
    let Some(team) = team() else { return };
    for w in shared(team) {
        let done = rehearse(&w, "write", "echo > team/mine; chgrp $(id -g) team/mine && echo done > outcome");
        if w.project.join("outcome").exists() {
            assert_eq!(w.shell("stat -c %g team/mine"), w.shell("id -g"));
        } else {
            done.result.has("Operation not permitted");
        }
    }
}
