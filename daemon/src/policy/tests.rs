//! The decisions, on a disk that is only a table.

use std::path::{Path, PathBuf};

use super::{
    change::{Change, ChangeRules, Class, Danger, FilesAfter, Judge},
    fake::{self, FakeDisk},
    *,
};
use crate::{
    domain::{Consent, Effect},
    paths::{Disk, Facts, Level},
};

const FILES: &[&str] = &[
    "/usr/bin/bash*",
    "/usr/bin/cat*",
    "/usr/bin/curl*",
    "/usr/bin/grep*",
    "/usr/bin/mkdir*",
    "/usr/bin/unheard*",
    "/etc/hosts",
    "/etc/shadow",
    "/h/.ash/ash.db",
    "/h/.bashrc",
    "/h/.cargo/config.toml",
    "/h/.config/app/settings",
    "/h/.gitconfig",
    "/h/.ssh/id_work",
    "/h/docs/diary",
    "/h/p/.env",
    "/h/p/.git/HEAD",
    "/h/p/.git/objects/",
    "/h/p/.git/refs/",
    "/h/p/api/prod.env -> ../settings",
    "/h/p/settings",
    "/h/p/src/main.c",
    "/h/p/tls.key",
    "/h/p/to-diary -> /h/docs/diary",
    "/h/p/to-key -> /h/.ssh/id_work",
    "/h/p/secrets/token",
    "/h/p/secrets/tool/.git/",
    "/h/p/secrets/tool/notes",
];

#[derive(Debug, PartialEq)]
enum Decided {
    Runs(Vec<Effect>),
    Asks(Vec<Effect>, Vec<PathBuf>),
    Refused(Refusal),
}
use Decided::{Asks, Refused, Runs};

fn verdict(intent: Intent, facts: Facts, variables: &[(&str, &str)], rights: &Rights) -> Result<Verdict, Refusal> {
    decide(intent, &Scope::new(&fake::settings(variables), facts, &FakeDisk::with(FILES)), rights)
}

fn summary(verdict: Result<Verdict, Refusal>) -> Decided {
    match verdict {
        Ok(Verdict::Run(authorized)) => Runs(authorized.effects.into_iter().collect()),
        Ok(Verdict::Ask(question)) => {
            Asks(question.effects().into_iter().collect(), question.paths.into_iter().map(|(path, _)| path).collect())
        }
        Err(refusal) => Refused(refusal),
    }
}

fn tainted(consents: &[Consent]) -> Rights {
    Rights { tainted: true, consents: consents.iter().cloned().collect(), ..Rights::default() }
}

fn command(line: &str) -> Intent {
    Intent::Commands(line.split(" | ").map(|stage| stage.split(' ').map(String::from).collect()).collect())
}

fn shell_with(paths: &[&str]) -> Intent {
    Intent::Shell(ShellCall {
        command: "make".into(),
        paths: paths.iter().map(|&it| it.into()).collect(),
        time: Time::Usual,
    })
}

fn read(path: &str) -> Intent {
    Intent::File { area: Area::Project, path: path.into(), operation: FileOperation::Read(Lines::ALL) }
}

fn append(path: &str) -> Intent {
    Intent::File { area: Area::Project, path: path.into(), operation: FileOperation::Append(String::new()) }
}

fn paths(all: &[&str]) -> Vec<PathBuf> {
    all.iter().map(PathBuf::from).collect()
}

const ALLOW: &[(&str, &str)] = &[("ASH_ALLOW", "bash,cat,curl,grep,mkdir,absent")];

#[test]
fn a_call_in_a_tainted_conversation_runs_asks_or_is_refused() {
    let outside = || Asks(vec![Effect::ReadOutside], paths(&["/h/docs/diary"]));
    let unlisted = Refusal::NotAllowed { name: "unheard".into(), by_variable: true, would_only_read: true };
    for (intent, expected) in [
        (command("cat src/main.c /etc/hosts"), Runs(vec![])),
        (command("cat /h/.cargo/config.toml"), Runs(vec![])),
        (command("cat secrets/tool/notes"), Runs(vec![])),
        (command("mkdir new"), Runs(vec![Effect::Write])),
        (command("cat ../docs/diary"), outside()),
        (command("cat to-diary"), outside()),
        (command("cat .env"), Refused(Refusal::Secret(".env".into()))),
        (command("cat tls.key"), Refused(Refusal::Secret("tls.key".into()))),
        (command("cat to-key"), Refused(Refusal::Secret("to-key".into()))),
        (command("cat api/prod.env"), Refused(Refusal::Secret("api/prod.env".into()))),
        (command("cat secrets/token"), Refused(Refusal::Secret("secrets/token".into()))),
        (command("cat /etc/shadow"), Refused(Refusal::Secret("/etc/shadow".into()))),
        (command("cat /h/.config/app/settings"), Refused(Refusal::Private("/h/.config/app/settings".into()))),
        (command("cat a;b"), Refused(Refusal::ShellSyntax(";"))),
        (command("mkdir .git/hooks"), Refused(Refusal::Protected(".git/hooks".into()))),
        (command("/usr/bin/cat"), Refused(Refusal::NotAName("/usr/bin/cat".into()))),
        (command("absent"), Refused(Refusal::NotInstalled("absent".into()))),
        (command("unheard"), Refused(unlisted)),
        (shell_with(&[]), Runs(vec![Effect::Write])),
        (shell_with(&["~/docs/diary"]), outside()),
        (shell_with(&["~/.bashrc"]), Asks(vec![Effect::ReadHidden], paths(&["/h/.bashrc"]))),
        (shell_with(&["~/.ssh"]), Refused(Refusal::Secret("~/.ssh".into()))),
        (read("src/main.c"), Runs(vec![])),
        (read("to-diary"), outside()),
        (read("settings"), Refused(Refusal::Secret("settings".into()))),
        (read("~/.bashrc"), Refused(Refusal::Private("~/.bashrc".into()))),
        (append("src/new.c"), Runs(vec![Effect::Write])),
        (append("settings"), Refused(Refusal::Protected("settings".into()))),
        (append(".git/config"), Refused(Refusal::Protected(".git/config".into()))),
        (append("../docs/diary"), Refused(Refusal::NotBeneath("../docs/diary".into()))),
    ] {
        let name = format!("{intent:?}");
        assert_eq!(summary(verdict(intent, fake::facts(), ALLOW, &tainted(&[]))), expected, "{name}");
    }
}

#[test]
fn only_the_right_consent_spares_a_question() {
    let always = |program: &str, project: &str| Consent::always(program.into(), Effect::ReadOutside, project.into());
    let asks = || Asks(vec![Effect::ReadOutside], paths(&["/h/docs/diary"]));
    for (rights, expected) in [
        (Rights::default(), Runs(vec![Effect::ReadOutside])),
        (tainted(&[Consent::typed("/h/docs".into())]), Runs(vec![])),
        (tainted(&[Consent::granted(Effect::ReadOutside)]), Runs(vec![Effect::ReadOutside])),
        (tainted(&[always("cat", "/h/p")]), Runs(vec![Effect::ReadOutside])),
        (tainted(&[Consent::typed("/h".into())]), asks()),
        (tainted(&[Consent::granted(Effect::Network)]), asks()),
        (tainted(&[always("grep", "/h/p")]), asks()),
        (tainted(&[always("cat", "/h/other")]), asks()),
    ] {
        assert_eq!(
            summary(verdict(command("cat /h/docs/diary"), fake::facts(), ALLOW, &rights)),
            expected,
            "{rights:?}"
        );
    }
}

#[test]
fn with_no_view_nothing_writes_and_with_no_sandbox_all_is_asked() {
    let no_view = || Facts { has_view: false, ..fake::facts() };
    for (line, facts, expected) in [
        ("mkdir src/new", no_view(), Refused(Refusal::NeedsView)),
        ("cat src/main.c", Facts { level: Level::Missing, ..no_view() }, Asks(vec![Effect::Unconfined], vec![])),
    ] {
        assert_eq!(summary(verdict(command(line), facts, ALLOW, &Rights::default())), expected, "{line}");
    }
}

fn confinements(intent: Intent) -> Vec<Confinement> {
    let processes = match verdict(intent, fake::facts(), ALLOW, &Rights::default()).unwrap() {
        Verdict::Run(authorized) => authorized.into_action(),
        Verdict::Ask(question) => question.approve().into_action(),
    };
    let processes = match processes {
        Action::Processes(processes) => processes,
        Action::Shell(shell) => vec![shell.process],
        other => unreachable!("{other:?}"),
    };
    assert!(processes.iter().all(|process| *process.facts == fake::facts()));
    processes.into_iter().map(|process| process.confinement.unwrap()).collect()
}

#[test]
fn a_confinement_is_whole_when_it_is_decided() {
    let facts = fake::facts();
    let least = Confinement { scratch: facts.scratch, abi: 6, secrets: facts.secrets, ..Confinement::default() };
    let cat = Confinement {
        trusted: paths(&["/usr", "/etc"]),
        searched: paths(&["/h/p/src/main.c"]),
        link_roots: paths(&["/h/.ssh", "/h/p"]),
        ..least.clone()
    };
    assert_eq!(confinements(command("cat src/main.c")), [cat]);

    let mut shell = Confinement {
        trusted: paths(&["/usr", "/etc", "/h/.cargo", "/h/.gitconfig"]),
        searched: paths(&["/h/.config/app", "/h/p", "/h/p"]),
        link_roots: paths(&["/h/.ssh", "/h/.config/app", "/h/p"]),
        opened: paths(&["/h/.config/app"]),
        stages: true,
        netlink: true,
        git_copies: Some("/h/.ash/cache/git".into()),
        ..least
    };
    shell.secrets.opened = paths(&["/h/.config/app"]);
    assert_eq!(confinements(shell_with(&["~/.config/app"])), [shell]);
}

#[test]
fn a_pipeline_with_the_network_has_one_temporary_folder_in_place_of_scratch() {
    let folders = |line| Vec::from_iter(confinements(command(line)).into_iter().map(|it| it.temporary));
    assert_eq!(folders("cat src/main.c | grep a"), [None, None]);
    let with_network = folders("cat src/main.c | curl a.test");
    assert_eq!(with_network[0], with_network[1]);
    assert_eq!(with_network[0].as_deref().and_then(Path::parent), Some(&*fake::facts().scratch));
}

#[test]
fn the_strictest_rule_that_fits_a_path_decides_its_opening() {
    let opens = |path: &str, effect| Ok(Some(Opening { path: path.into(), effect }));
    let secret = |written: &str| Err(Refusal::Secret(written.into()));
    let settings = fake::settings(&[]);
    let disk = FakeDisk::with(&[FILES, &["/h/.linked -> /srv/plain", "/srv/plain", "/h/loop -> loop"]].concat());
    let scope = Scope::new(&settings, fake::facts(), &disk);
    for (written, expected) in [
        ("~/docs", opens("/h/docs", Effect::ReadOutside)),
        ("../docs/new", opens("/h/docs/new", Effect::ReadOutside)),
        ("to-diary", opens("/h/docs/diary", Effect::ReadOutside)),
        ("~/.config/app", opens("/h/.config/app", Effect::ReadHidden)),
        ("~/.linked", opens("/srv/plain", Effect::ReadHidden)),
        ("to-key", secret("to-key")),
        ("api/prod.env", secret("api/prod.env")),
        ("~/.config/gh/hosts.yml", secret("~/.config/gh/hosts.yml")),
        ("~/.ash/ash.db", secret("~/.ash/ash.db")),
        ("/home/other/.profile", secret("/home/other/.profile")),
        ("~/.ash/scratch/c/a", Ok(None)),
        ("/proc/self", Ok(None)),
        ("~/loop", Ok(None)),
    ] {
        assert_eq!(Opening::of(written.as_ref(), &scope), expected, "{written}");
    }
}

impl FilesAfter for FakeDisk {
    fn will_exist(&self, path: &Path) -> bool {
        self.has_entry(path)
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        Disk::link_target(self, path)
    }

    fn text(&self, _path: &Path) -> Option<String> {
        None
    }
}

#[test]
fn notes_and_skills_are_sensitive_under_any_name() {
    let settings = fake::settings(&[]);
    let links = [
        "/h/p/CLAUDE.md -> docs/rules.md",
        "/h/p/web/agents.md -> README.md",
        "/h/p/.agents/skills/set/a -> ../../../tools/a",
        "/h/p/.agents/skills/whole -> ../..",
    ];
    let disk = FakeDisk::with(&[FILES, &links].concat());
    let facts = Facts { skills: vec!["/h/work/skill".into()], ..fake::facts() };
    let rules = ChangeRules::of(&Scope::new(&settings, facts, &disk));
    let is_sensitive = |path: &str| {
        let change = Change { path: path.as_ref(), is_folder: false, is_rewrite: false, ends_as_file: true };
        Judge::new(&rules, &disk, &disk, &Default::default()).class(&change) == Class::Sensitive(Danger::Instructions)
    };
    let named = ["AGENTS.md", "src/Claude.MD", "src/.agents", ".agents/skills/b/scripts/run"];
    for path in named.iter().chain(&["docs/rules.md", "web/README.md", "tools/a/SKILL.md", "SKILL.md"]) {
        assert!(is_sensitive(&format!("/h/p/{path}")), "{path}");
    }
    assert!(is_sensitive("/h/work/skill/SKILL.md"));
    for path in ["README.md", "docs/other.md", "tools/b/SKILL.md", ".agents/plan.md", "node_modules/a/AGENTS.md"] {
        assert!(!is_sensitive(&format!("/h/p/{path}")), "{path}");
    }
}

#[test]
fn a_new_entry_is_classed_by_its_place_and_by_where_it_leads() {
    let settings = fake::settings(&[]);
    let before = FakeDisk::with(FILES);
    let rules = ChangeRules::of(&Scope::new(&settings, fake::facts(), &before));
    for (entry, expected) in [
        ("/h/p/src/new.c", Class::Ordinary),
        ("/h/p/.gitignore", Class::Ordinary),
        ("/h/p/alias -> src/main.c", Class::Ordinary),
        ("/h/p/alias -> /etc/hosts", Class::Ordinary),
        ("/h/p/.git/index", Class::Git),
        ("/h/docs/new", Class::Outside),
        ("/h/p/.git/hooks/pre-commit", Class::Sensitive(Danger::GitSettings)),
        ("/h/p/.git/index -> ../settings", Class::Sensitive(Danger::GitSettings)),
        ("/h/p/sub/.GIT/config", Class::Sensitive(Danger::GitSettings)),
        ("/h/p/api/.env", Class::Sensitive(Danger::Secret)),
        ("/h/.zshrc", Class::Sensitive(Danger::Run)),
        ("/usr/bin/new", Class::Sensitive(Danger::Run)),
        ("/h/.config/app/new", Class::Sensitive(Danger::Hidden)),
        ("/h/p/alias -> tls.key", Class::Sensitive(Danger::Link)),
        ("/h/p/alias -> api/prod.env", Class::Sensitive(Danger::Link)),
        ("/h/p/alias -> ../docs/diary", Class::Sensitive(Danger::Link)),
        ("/h/p/alias -> src/../settings", Class::Sensitive(Danger::Link)),
    ] {
        let after = FakeDisk::with(&[FILES, &[entry]].concat());
        let path = Path::new(entry.split(" -> ").next().unwrap());
        let change = Change { path, is_folder: false, is_rewrite: false, ends_as_file: !after.has_link(path) };
        assert_eq!(Judge::new(&rules, &after, &before, &Default::default()).class(&change), expected, "{entry}");
    }
}
