//! Writes that no review applies: when the user is told, and which offers are refused.

use super::{offers::offer, *};

#[test]
fn the_user_is_told_of_a_dropped_write_only_when_it_may_matter() {
    let w = own_world();
    w.write(".cargo/bin/old", "old");
    let told = |line: &str, answer: &str| rehearse_all(&w, asking(&w, "write"), [shell(line), say(answer)]).stderr;
    let litter =
        "echo a > /tmp/probe.py; cd ~/.cargo; mkdir -p registry/a; echo a | tee registry/a/b .global-cache; cd -";
    told(litter, "Done.").lacks("Not kept").lacks("Not applied");
    told(&format!("{litter}; echo more >> src/work.txt"), "Done.").lacks("Not kept").lacks("Not applied");

    told("echo a > /tmp/report.txt", "It is in report.txt.").has("shell's own /tmp: /tmp/report.txt");
    told("echo a > ~/.cargo/bin/new; rm ~/.cargo/bin/old", "Done.")
        .has("that path): ~/.cargo/bin/new, ~/.cargo/bin/old");
    told("mkdir /tmp/safe; tar czf /tmp/safe/src.tgz src; rm -r src", "Done.").has("shell's own /tmp: /tmp/safe");
}

#[test]
fn an_offer_is_refused_only_if_it_needs_what_is_dropped() {
    let mut w = own_world();
    w.set("PATH", format!("{}/.cargo/bin:{}", w.home.display(), w.shell("echo $PATH").trim()));
    w.write(".cargo/bin/other", "");
    w.shell("mkdir target; touch target/CACHEDIR.TAG; echo old | tee target/app target/same target/untouched");
    let build = shell("echo new | tee target/app ~/.cargo/bin/tool; rm target/same; echo old > target/same");
    let needy = ["install target/app ~/app", "cp -r target ~", "cd target; cp a* ~", "tool --version"];
    let free = ["cp target/same target/untouched ~", "make app; install target/app ~/app", "rm -r target"];
    // After the first offer the view has started afresh, and the last must still be refused.
    let offers = needy.into_iter().chain(free).chain(["install ./target/app ~/app"]).map(offer);
    w.provider.script([build].into_iter().chain(offers));
    converse(&w, "", &[("[y/N/e]", "n"); 3])
        .has("is not kept")
        .has("Unless it makes target/app anew")
        .has("Not applied, as it is a cache: target");
    let expected = [&["allowed"][..], &["refused"; 4], &["declined"; 3], &["refused"]].concat();
    assert_eq!(w.decisions(), expected);
    sent(&w).has("What was built in these is not in the real files");
}
