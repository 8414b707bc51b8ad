//! Two builds of one version, and which of them the daemon is.

use crate::support::*;

/// Copies both programs into this folder of the home, as a build of this age.
fn install(w: &World, folder: &str, year: u32) {
    let programs = format!("'{}' '{}'", env!("CARGO_BIN_EXE_ash"), env!("CARGO_BIN_EXE_ashd"));
    w.shell(&format!(
        "mkdir -p ~/{folder}; cd ~/{folder}; rm -f ash ashd; cp {programs} .; touch -t {year}01010000 ashd"
    ));
}

/// The daemon that answers the client in this folder.
fn daemon_after_asking(w: &World, folder: &str) -> u32 {
    let ash = w.home.join(folder).join("ash");
    assert_eq!(w.program(ash.to_str().unwrap(), &["hello", "there"]).ok().trim(), ANSWER);
    w.daemon_pid()
}

#[test]
fn the_later_of_two_builds_takes_over_once_and_so_does_whatever_is_installed_over_it() {
    let w = World::new();
    install(&w, "early", 2001);
    install(&w, "late", 2003);
    let early = daemon_after_asking(&w, "early");
    assert_eq!(daemon_after_asking(&w, "early"), early);

    let late = daemon_after_asking(&w, "late");
    assert_ne!(late, early);
    assert_eq!(["early", "late", "early"].map(|folder| daemon_after_asking(&w, folder)), [late; 3]);

    install(&w, "late", 2002);
    let reinstalled = daemon_after_asking(&w, "late");
    assert_ne!(reinstalled, late);
    assert_eq!(["early", "late"].map(|folder| daemon_after_asking(&w, folder)), [reinstalled; 2]);
}
