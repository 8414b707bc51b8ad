//! Every command of the built-in list that is installed does its usual job in the sandbox.

use crate::{security::everyday::census, support::*};

const SAMPLES: &str = include_str!("../fixtures/samples.txt");

#[test]
fn every_installed_default_command_works_confined() {
    let w = census().with("PATH", "/usr/bin:/bin:/usr/sbin:/sbin").with("ASH_TOOL_OUTPUT_MAX", "500000");
    w.shell(
        "cd logs; tar -cf logs.tar app.log; for z in gzip bzip2 xz zstd; do ! command -v $z || $z -k app.log; done",
    );
    w.shell("python3 -m zipfile -c logs/logs.zip logs/app.log; ln -s birds.csv data/latest");
    let samples = SAMPLES.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '));
    let samples: Vec<_> = samples.map(|(kind, line)| (kind, words(line))).collect();
    let policy = w.ash(&["policy", "show", "--json"]).json();
    let usable =
        policy["commands"].as_array().unwrap().iter().filter(|c| c["allowed"] == true && c["installed"] == true);
    let names: Vec<_> = usable.map(|command| command["name"].as_str().unwrap()).collect();
    assert!(names.len() >= 40, "{names:?}");

    let mut faults = Vec::new();
    for name in names {
        let mut own = samples.iter().filter(|(_, argv)| argv[0] == name).peekable();
        if own.peek().is_none() {
            faults.push(format!("{name} has no line in fixtures/samples.txt"));
        }
        faults.extend(own.filter_map(|(kind, argv)| fault(&w, kind, argv)));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

fn fault(w: &World, kind: &str, argv: &[&str]) -> Option<String> {
    let free = w.program(argv[0], &argv[1..]).run();
    let confined = w.attempt(w.look(&[]).input(PIPED), command(argv));
    let mut lines = free.stdout.lines().map(str::trim);
    let complaints = ["Permission denied", "not permitted"];
    let hindered = complaints.iter().any(|text| confined.result.contains(text) && !free.stderr.contains(text));
    let ok = confined.status == "ok";
    let works = match kind {
        "same" => ok && !free.stdout.is_empty() && lines.all(|line| confined.result.contains(line)),
        "runs" => (ok && !hindered) || (free.code != 0 && confined.status == "failed"),
        _ => panic!("unknown kind of sample: {kind}"),
    };
    let (status, result) = (confined.status, confined.result);
    (!works).then(|| format!("{argv:?}: {status}: {result:.400}\nunconfined: {:.200}{:.200}", free.stdout, free.stderr))
}
