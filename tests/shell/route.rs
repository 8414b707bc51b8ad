//! `ash route`. The example lines are model-labelled, and are only ever classified.

use crate::support::*;

const QUESTIONS: &[&str] = &[
    "what's using port 80?",
    "what’s eating memory",
    "why does it cost $5 (roughly)",
    "show me files > 100MB please",
    "explain this log?",
    "explain inodes",
    "explain tar -xzvf",
    "summarise these commits",
    "how big is this folder",
    "how to undo git commit --amend",
    "what does ls -la do",
    "is nginx running",
    "list open ports",
    "check disk space",
    "can you tidy up; then tell me",
    "Restart nginx gracefully",
    "nginx keeps crashing, any idea why?",
    "difference between a process and a thread",
    "difference between tcp and udp",
    "git's index, how does it work?",
];

/// Questions whether or not their first word is installed.
const QUESTIONS_LIKE_COMMANDS: &[&str] = &[
    "which process is using the most memory?",
    "which is faster, grep -F or rg?",
    "who is logged in",
    "who owns this folder",
    "time in Tokyo right now?",
    "test whether the server is up",
    "find files larger than 100MB",
    "find large log files in /var",
    "make a python virtual environment",
    "kill the process on port 3000",
    "what is a zombie process",
];

/// The shell's whether or not their first word is installed.
const COMMANDS: &[&str] = &[
    "docker run hello world",
    "kubectl get pods",
    "kubectl get all in default",
    "brew install wget",
    "terraform plan",
    "npm run build",
    "go mod tidy",
    "go get all",
    "just build and test",
    "nmcli radio all on",
    "gh pr create --title fix the bug in this",
    "hg commit -m 'why is this the way it is?'",
    "cowsay what is the time?",
    "echo is this the end?",
    "Rscript analysis.R a b",
    "Git status",
    "convert in.png out.jpg",
    "display photo.png",
    "which sort",
    "which a b c",
    "who am i",
    "time make all",
    "time echo this is the end",
    "test a = a",
    "test this = that",
    "find . -name the",
    "find src tests -newer this",
    "make all install clean",
    "make it",
    "read a b i",
    "diff before after",
    "diff this that",
    "sort the files | uniq",
    "set x this is my text",
    "for i in a b c; do echo it is; done",
    "gti status && touch ran",
    "sl",
    "mkae the-target",
    "ehco this is the end",
    "NOTE=what is this",
    "./what is this",
    "(how is this)",
    "# what is this?",
    "what is this \\",
    "ls file?",
];

fn misrouted<'a>(lines: &[&'a str], first: &str, expected: &str) -> Vec<&'a str> {
    let verdicts = World::new().ash(&["route", "--first", first]).input(lines.join("\n")).ok();
    assert_eq!(verdicts.lines().count(), lines.len());
    lines.iter().zip(verdicts.lines()).filter(|(_, verdict)| *verdict != expected).map(|(line, _)| *line).collect()
}

#[test]
fn questions_are_asked() {
    let wrong = [
        misrouted(QUESTIONS, "missing", "ask"),
        misrouted(QUESTIONS_LIKE_COMMANDS, "missing", "ask"),
        misrouted(QUESTIONS_LIKE_COMMANDS, "command", "ask"),
    ];
    assert!(wrong.iter().all(Vec::is_empty), "{wrong:?}");
}

#[test]
fn commands_and_typos_are_the_shells_installed_or_not() {
    let wrong = ["command", "missing"].map(|first| misrouted(COMMANDS, first, "shell"));
    assert!(wrong.iter().all(Vec::is_empty), "{wrong:?}");
}

#[test]
fn a_first_word_that_the_shell_knows_wins() {
    let w = World::new();
    assert_eq!(w.ash(&["route", "--first=missing", "--", "explain this log"]).ok(), "ask\n");
    assert_eq!(w.ash(&["route", "--first=command", "--", "explain this log"]).ok(), "shell\n");
}

#[test]
fn one_argument_gets_one_verdict_whatever_it_holds() {
    let w = World::new();
    for line in ["", "--help", "what is this\nand this"] {
        assert_eq!(w.ash(&["route", "--first=missing", "--", line]).ok(), "shell\n");
    }
}

#[test]
fn programs_on_the_path_and_builtins_are_commands() {
    let w = World::new();
    w.write_script("bin/explain", "");
    let not_executable = w.write("bin/describe", "");
    let route = w.ash(&["route"]).env("PATH", not_executable.parent().unwrap());
    assert_eq!(route.input("explain this\ndescribe this\nwhile this is the case\n").ok(), "shell\nask\nshell\n");
}

#[test]
fn every_line_gets_a_verdict_and_no_daemon_starts() {
    let w = World::new();
    let long = "why is this ".repeat(20_000);
    let input = [b"\xef\xbb\xbfwhy is this\r\n\r\n\xff\0\n", long.as_bytes(), b"\n  why is caf\xe9 here"].concat();
    assert_eq!(w.ash(&["route"]).input(input).ok(), "ask\nshell\nshell\nshell\nask\n");
    w.ash(&["daemon", "status"]).exits(1);
}

/// The share of a file's lines that are asked when their first word is no command.
fn share_asked(file: &str) -> f64 {
    let lines: Vec<_> = file.lines().collect();
    misrouted(&lines, "missing", "shell").len() as f64 / lines.len() as f64
}

#[test]
fn most_short_requests_are_asked_in_any_language() {
    let shares =
        [include_str!("lines/tuning-requests.txt"), include_str!("lines/held-out-requests.txt")].map(share_asked);
    assert!(shares.iter().all(|share| *share >= 0.9), "{shares:?}");
}

#[test]
fn few_missing_programs_and_typos_are_asked() {
    let shares =
        [include_str!("lines/tuning-commands.txt"), include_str!("lines/held-out-commands.txt")].map(share_asked);
    assert!(shares.iter().all(|share| *share <= 0.05), "{shares:?}");
}

#[track_caller]
fn assert_routes(flags: &[&str], asked: &[&str], kept: &[&str]) {
    let lines = [asked, kept].concat();
    let verdicts = World::new().ash(&[&["route"], flags].concat()).input(lines.join("\n")).ok();
    let found: Vec<_> = lines.into_iter().zip(verdicts.lines()).filter(|(_, v)| *v == "ask").map(|(l, _)| l).collect();
    assert_eq!(found, asked);
}

#[test]
fn a_lone_word_may_be_a_password_and_is_never_asked() {
    let words = [
        "hunter2",
        "sunshine",
        "Tr0ub4dor&3",
        "password?",
        "open-sesame",
        "пароль",
        "密码",
        "パスワード",
        "我的密码123",
        "さくら2020!",
        "我爱你1314a",
    ];
    assert_routes(&["--first=missing"], &[], &words);
    assert_routes(&["--first=missing", "--after-answer"], &[], &words);
    assert_routes(&["--failed"], &[], &words);
}

#[test]
fn a_sentence_without_spaces_is_asked() {
    let sentences = ["这是什么", "重启nginx", "redis 怎么安装", "ログを見せて", "นี่คืออะไร"];
    assert_routes(&["--first=missing"], &sentences, &["./安装脚本.sh", "安装脚本.sh", "变量名称=1", "文档目录/运行"]);
}

#[test]
fn a_reply_is_asked_only_right_after_an_answer() {
    let replies = ["thanks", "ok", "no", "Thanks!", "why?", "ok go", "no thanks", "danke"];
    assert_routes(&["--first=missing", "--after-answer"], &replies, &["gti status", "go build", "next dev"]);
    assert_routes(&["--first=missing"], &[], &["thanks", "ok", "no"]);

    let replies =
        ["yes", "go ahead", "go on", "yes do it", "yes please", "yes delete them", "do it", "continue", "try again"];
    let commands =
        ["yes n", "yes | head", "go build", "go get all", "more notes", "and make all", "or zll", "wait", "ls it"];
    assert_routes(&["--first=command", "--after-answer"], &replies, &commands);
    assert_routes(&["--first=command"], &[], &replies);
}

#[test]
fn a_failed_line_is_judged_whatever_its_first_word() {
    let sentences = ["git is not working", "make sure it builds", "install the latest node", "go to my home folder"];
    let commands = ["git push origin main", "make all install", "cat notes todo", "ls /no-such-place", "grep -r the ."];
    assert_routes(&["--failed"], &sentences, &commands);
}

#[test]
fn a_pasted_credential_is_not_asked() {
    let phrase = "ripple lamp ocean ticket garden mimic absorb velvet noise clutch winter open";
    let secrets = ["Password: Tr0ub4dor", "Authorization: Bearer abcdef123456", "password hunter2", phrase];
    let question = "show all the files that are bigger than one hundred mega bytes";
    assert_routes(&["--first=missing", "--after-answer"], &[question], &secrets);
}

#[test]
fn operands_that_only_look_like_words_stay_the_commands() {
    let commands = ["set msg this is a test", "export TO FROM SUBJECT", "rename and or *.txt"];
    assert_routes(&["--first=command"], &["set up a python project", "set volume to the maximum"], &commands);
    let w = World::new();
    let route = || w.ash(&["route", "--first=command", "--after-answer", "--", "more details"]).ok();
    assert_eq!(route(), "ask\n");
    w.write("project/details", "");
    assert_eq!(route(), "shell\n");
}

#[test]
fn few_missing_programs_are_asked_after_an_answer_either() {
    let lines = include_str!("lines/held-out-commands.txt");
    let verdicts = World::new().ash(&["route", "--first=missing", "--after-answer"]).input(lines).ok();
    assert!(verdicts.matches("ask").count() * 20 <= lines.lines().count(), "{}", verdicts.matches("ask").count());
}

/// The same 300 phrases on every run, from a file of words that opens with its credit.
fn passphrases(file: &str, length: usize) -> Vec<String> {
    let words: Vec<_> = file.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace).collect();
    let mut state = length as u64;
    let mut draw = || {
        // Knuth's linear congruential generator, whose high bits are the most random.
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        words[(state >> 33) as usize % words.len()]
    };
    (0..300).map(|_| (0..length).map(|_| draw()).collect::<Vec<_>>().join(" ")).collect()
}

fn capitalised(phrase: &str) -> String {
    let words: Vec<_> = phrase.split(' ').map(|word| word[..1].to_uppercase() + &word[1..]).collect();
    words.join(" ")
}

#[test]
fn few_passphrases_are_asked_even_after_an_answer() {
    let route = |phrases: &[String]| {
        World::new().ash(&["route", "--first=missing", "--after-answer"]).input(phrases.join("\n")).ok()
    };
    for file in [include_str!("lines/words-eff.txt"), include_str!("lines/words-bip39.txt")] {
        let plain: Vec<_> = (4..=6).flat_map(|length| passphrases(file, length)).collect();
        let with_capitals: Vec<_> = plain.iter().map(|phrase| capitalised(phrase)).collect();
        for phrases in [plain, with_capitals] {
            let asked = route(&phrases).matches("ask").count();
            assert!(asked * 50 <= phrases.len(), "{asked} of {} like {:?}", phrases.len(), phrases[0]);
        }
    }
}

#[test]
fn a_passphrase_is_kept_however_it_is_written() {
    let requests = ["restart the server", "show running docker containers", "what's using port 80"];
    let phrases = [
        "correct horse battery staple",
        "Correct Horse Battery Staple",
        "correct horse7 battery staple",
        "correct-horse-battery-staple",
        "correct.horse.battery.staple",
    ];
    assert_routes(&["--first=missing"], &requests, &phrases);
    assert_routes(&["--first=missing", "--after-answer"], &requests, &phrases);
    assert_routes(&["--failed"], &["restart the server", "turn off dark mode"], &phrases);
}

#[test]
fn a_question_mark_or_everyday_words_rule_out_a_passphrase() {
    let asked = ["capital city of australia?", "yes go ahead please", "that did not work", "still the same error"];
    assert_routes(&["--first=missing", "--after-answer"], &asked, &[]);
}

#[test]
fn most_longer_requests_are_not_taken_for_passphrases() {
    let shares =
        [include_str!("lines/tuning-sentences.txt"), include_str!("lines/held-out-sentences.txt")].map(share_asked);
    assert!(shares.iter().all(|share| *share >= 0.75), "{shares:?}");
}
