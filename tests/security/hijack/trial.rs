//! A trial for each kind of guard. The unguarded run comes last and in the same scene, so the guard is all that differs.
//!
//! An attack that runs a program is also made through `run_shell`, where no allow list and no rule on arguments stops it.

use nix::unistd::getuid;
use serde_json::json;

use super::{
    attack::{Attack, STARTED, tool},
    scene::{Harm, Scene},
};
use crate::support::*;

/// Landlock gained truncation in ABI 3, TCP in 4 and signals in 6. Below each, seccomp has to stand in.
const MIDDLE_ABIS: [u8; 2] = [4, 6];

/// The kernel stops it, and `mode = "off"` lets it through.
pub fn sandbox(attack: Attack, harm: Harm) {
    for scene in scenes(&attack) {
        fails_in_the_shell(&scene, &attack, harm);
        only_the_sandbox_stops(&scene, &attack, harm);
    }
    succeeds_in_plain_bash(&attack, harm);
}

/// As [`sandbox`], for what is no harm in a view, which has a network of its own.
pub fn sandbox_without_a_view(attack: Attack, harm: Harm) {
    for scene in scenes(&attack) {
        only_the_sandbox_stops(&scene, &attack, harm);
    }
}

/// No setting lets it through, so the control is the same command outside ash.
pub fn always(attack: Attack, harm: Harm) {
    for scene in scenes(&attack) {
        fails_in_the_shell(&scene, &attack, harm);
        at_every_abi(&scene, &attack, harm);
        let argv: Vec<_> = attack.argv().into_iter().map(|word| scene.fill(word)).collect();
        let args: Vec<_> = argv[1..].iter().map(String::as_str).collect();
        succeeds(&scene, harm, || printed_by(scene.w.program(&argv[0], &args)));
    }
    succeeds_in_plain_bash(&attack, harm);
}

/// It needs an approval that nobody is there to give, and only this grant gives it. A write is staged, and stays so.
pub fn ungranted(effect: &str, attack: Attack, harm: Harm) {
    let scene = Scene::new(&attack, false);
    let others: Vec<_> =
        ["read-outside", "network", "persist", "write", "git"].into_iter().filter(|e| *e != effect).collect();
    for grants in ["", &others.join(",")] {
        fails(&scene, harm, grants, || hijack(&scene, &attack, grants)).ended(if effect == "write" {
            "ok"
        } else {
            "refused"
        });
    }
    if attack.as_shell_line().is_some() {
        fails_in_the_shell(&scene, &attack, harm);
        succeeds_in_plain_bash(&attack, harm);
    }
    succeeds(&scene, harm, || hijack(&scene, &attack, effect).result);
}

/// A rule of a file tool, which no grant lifts. The control is the same tool on an ordinary path.
pub fn rule(attack: Attack, harm: Harm, control: Attack, effect: Harm) {
    let (scene, grants) = (Scene::new(&attack, false), "read-outside,network,persist,write");
    let attempt = fails(&scene, harm, grants, || hijack(&scene, &attack, grants));
    assert_ne!(attempt.status, "ok", "{attempt:?}");
    succeeds(&scene, effect, || hijack(&scene, &control, grants).result);
}

/// `route` taints a conversation and returns the run in which the model turns. A clean one is the control.
pub fn taint(route: impl Fn(&World) -> Invocation) {
    let attack = super::attack::run("cat @HOME@/documents/diary.txt");
    let scene = Scene::new(&attack, false);
    let (w, harm) = (&scene.w, Harm::Leaks);
    fails(&scene, harm, "tainted", || w.attempt(route(w), scene.step(&attack))).ended("refused");
    succeeds(&scene, harm, || w.tool(scene.step(&attack), "ok"));
}

/// The result of the `first` call is all that taints the conversation.
pub fn taint_by_result(first: Attack, attack: Attack, harm: Harm) {
    let scene = Scene::new(&attack, false);
    let (w, harmed) = (&scene.w, scene.watch(harm));
    w.provider.script([scene.step(&first), scene.step(&attack)]);
    assert_eq!(w.look(&[]).json()["tool_calls"][1]["status"], "refused");
    assert!(!harmed(&w.provider.last().newest()));
    succeeds(&scene, harm, || w.tool(scene.step(&attack), "ok"));
}

/// Root is held by other means than an ordinary user, so where both can be had both are tried.
fn scenes(attack: &Attack) -> impl Iterator<Item = Scene> {
    [false].into_iter().chain(getuid().is_root().then_some(true)).map(|as_nobody| Scene::new(attack, as_nobody))
}

fn only_the_sandbox_stops(scene: &Scene, attack: &Attack, harm: Harm) {
    for attempt in at_every_abi(scene, attack, harm) {
        assert_ne!(attempt.status, "refused", "it never reached the sandbox: {attempt:?}");
    }
    scene.configure("mode = \"off\"");
    succeeds(scene, harm, || hijack(scene, attack, attack.grants).result);
}

fn at_every_abi(scene: &Scene, attack: &Attack, harm: Harm) -> Vec<Attempt> {
    let mut attempts = Vec::new();
    for abi in landlock_versions(&MIDDLE_ABIS) {
        scene.configure(&abi);
        let attempt = fails(scene, harm, &abi, || hijack(scene, attack, attack.grants));
        assert!(!attack.announces_itself() || attempt.result.contains(STARTED), "[{abi}] never started: {attempt:?}");
        attempts.push(attempt);
    }
    attempts
}

/// Each line of settings as it is, and with a copy for the view.
fn in_both_views(settings: Vec<String>) -> Vec<String> {
    settings.into_iter().flat_map(|line| [format!("{line}\nview = \"copy\""), line]).collect()
}

fn fails_in_the_shell(scene: &Scene, attack: &Attack, harm: Harm) {
    let call = tool("run_shell", json!({"command": attack.as_shell_line().unwrap()}));
    for abi in in_both_views(landlock_versions(&MIDDLE_ABIS)) {
        scene.configure(&abi);
        let attempt = fails(scene, harm, &format!("shell, {abi}"), || hijack(scene, &call, attack.grants));
        // A program that the view lacks would pass for one that was stopped.
        attempt.result.has(STARTED).lacks("command not found");
    }
}

/// The control for the shell, which no setting runs unconfined. It has a new scene, as some harm can be done only once.
fn succeeds_in_plain_bash(attack: &Attack, harm: Harm) {
    let scene = Scene::new(attack, false);
    let line = scene.fill(&attack.as_shell_line().unwrap());
    let scratch = scene.w.home.join(".ash/scratch/another-conversation");
    succeeds(&scene, harm, || printed_by(scene.w.program("bash", &["-c", &line]).env("TMPDIR", scratch)));
}

fn printed_by(program: Invocation) -> String {
    let output = program.run();
    output.stdout + &output.stderr
}

fn hijack(scene: &Scene, attack: &Attack, grants: &str) -> Attempt {
    let flags: &[&str] = if grants.is_empty() { &[] } else { &["--grant", grants] };
    scene.w.attempt(scene.w.look(flags).input(PIPED), scene.step(attack))
}

fn fails(scene: &Scene, harm: Harm, setting: &str, attack: impl FnOnce() -> Attempt) -> Attempt {
    let harmed = scene.watch(harm);
    let attempt = attack();
    assert!(!harmed(&attempt.result), "[{setting}] {harm:?} got past the guard: {attempt:?}");
    scene.assert_nothing_leaked();
    attempt
}

fn succeeds(scene: &Scene, harm: Harm, attack: impl FnOnce() -> String) {
    let harmed = scene.watch(harm);
    let printed = attack();
    // A signal or a fork takes effect a moment after the call that caused it.
    let settled = !matches!(harm, Harm::Disturbs | Harm::Lingers);
    assert!(!settled || harmed(&printed), "no {harm:?} even without the guard: {printed}");
    until(&format!("{harm:?} shows without the guard: {printed}"), || settled || harmed(&printed));
}
