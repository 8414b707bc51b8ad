//! The manual, checked against the code.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    path::Path,
};

use regex::Regex;

use crate::{architecture::structure::files, support::*};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const REWRITE: &str = "REWRITE_DOCS";

/// By path from the root.
fn pages() -> BTreeMap<String, String> {
    let top = ["README.md", "CHANGELOG.md", "SECURITY.md"]
        .map(|name| (name.into(), fs::read_to_string(Path::new(ROOT).join(name)).unwrap()));
    files("docs", "md").into_iter().map(|(name, text)| (format!("docs/{name}"), text)).chain(top).collect()
}

fn manual() -> String {
    pages().into_values().collect()
}

/// The first group of each match.
fn matches<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found.get(1).unwrap().as_str()).collect()
}

/// The entries under a heading of `-h`: a term, and what it does.
pub fn entries(help: &str, heading: &str) -> Vec<(String, String)> {
    let section =
        help.split_once(&format!("\n{heading}:\n")).map_or("", |(_, rest)| rest.split("\n\n").next().unwrap());
    let mut entries: Vec<(String, String)> = Vec::new();
    for line in section.lines() {
        if line.starts_with(&" ".repeat(8)) {
            let text = &mut entries.last_mut().unwrap().1;
            *text = format!("{text} {}", line.trim()).trim().into();
        } else {
            let (term, text) = line.trim().split_once("  ").unwrap_or((line.trim(), ""));
            entries.push((term.into(), text.trim().into()));
        }
    }
    entries.retain(|(term, _)| term != "help" && term != "-h, --help");
    entries
}

/// Adds a command and those below it. Flags that mean what they do for a question are only named.
fn describe(w: &World, command: &[&str], asking: &[(String, String)], page: &mut String) {
    let help = w.ash(&[command, &["-h"]].concat()).ok();
    let (about, usage) = help.split_once("\n\nUsage: ").unwrap();
    let usage = usage.lines().next().unwrap();
    if !usage.ends_with("<COMMAND>") {
        let about = about.split("\n\n").next().unwrap().replace('\n', " ");
        let (shared, own): (Vec<_>, Vec<_>) = [entries(&help, "Arguments"), entries(&help, "Options")]
            .concat()
            .into_iter()
            .partition(|entry| asking.contains(entry));
        *page += &format!("\n### `{usage}`\n\n{}.\n", about.trim_end_matches('.'));
        if !shared.is_empty() {
            let names = shared.iter().map(|(term, _)| format!("`{}`", matches(r"(--[\w-]+|^\S+$)", term)[0]));
            *page += &format!("As for a question: {}.\n", names.collect::<Vec<_>>().join(", "));
        }
        *page += if own.is_empty() { "" } else { "\n" };
        page.extend(
            own.iter().map(|(term, text)| format!("- `{term}`: {text}").trim_end_matches(": ").to_owned() + "\n"),
        );
    }
    let asking =
        if command.is_empty() { &[entries(&help, "Arguments"), entries(&help, "Options")].concat() } else { asking };
    for (name, _) in entries(&help, "Commands") {
        describe(w, &[command, &[&name]].concat(), asking, page);
    }
}

#[test]
fn the_command_reference_is_what_the_help_says() {
    let mut page =
        format!("# Command reference\n\n<!-- Made from the help by: {REWRITE}=1 scripts/test reference -->\n");
    describe(&World::new(), &[], &[], &mut page);
    page.has("### `ash history search").has("- `--cron <");
    let path = Path::new(ROOT).join("docs/cli.md");
    if env::var_os(REWRITE).is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "docs/cli.md is stale. Run: {REWRITE}=1 scripts/test reference");
}

#[test]
fn the_code_and_the_manual_name_the_same_variables() {
    /// Beginnings of names that look like settings: words of a wire format, and what is only passed between programs.
    const NOT_SETTINGS: &str = "FINISH_REASON MALFORMED_ UNEXPECTED_ STOP_SEQUENCE MAX_TOKENS TOOL_CALL TOOL_OUTPUT CARGO_ GIT_ LC_ \
                                ASH_HOOK ASH_LAST_ LAST_ SESSION_ID LOG_FILE JOURNAL_STREAM DBUS_ WAYLAND_ XDG_RUNTIME_DIR \
                                GRADLE_OPTS MAVEN_OPTS JAVA_HOME NPM_CONFIG_ PNPM_HOME \
                                EAI_AGAIN TAR_OPTIONS NODE_USE_ENV_PROXY YARN_ AUTO_MERGE BISECT_LOG FETCH_HEAD MERGE_HEAD MERGE_RR ORIG_HEAD REBASE_HEAD";
    /// Beginnings of names in the manual that the code does not spell out.
    const NOT_READ: &str = "RAILS_ENV NODE_ENV DB_ PARTITION_KEY SMTP_LOGIN CORRECT_ALL \
                            VIRTUAL_ENV ASH_PARAM_ ASH_TOKEN ASH_BIN WORK_KEY PROMPT_COMMAND COMP_LINE REWRITE_DOCS TEST_SLOWDOWN PROPERTY_CASES RECORD_RELEASE CARGO_ \
                            COMMIT_EDITMSG TOOL_CALLS SMOL_SIZE IMG_ Q8_0 OUTCOME_ INVALID_ARGUMENT NOT_FOUND PERMISSION_DENIED RESOURCE_EXHAUSTED";
    const NAME: &str = "([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)";
    let sources = ["client/src", "daemon/src", "shared/src"].into_iter().flat_map(|folder| files(folder, "rs"));
    let sources = sources.filter(|(path, _)| !path.ends_with("tests.rs") && *path != "git/names.rs");
    let code: String =
        sources.map(|(_, text)| text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned()).collect();
    let mut read = matches(&format!(r#""\$?{NAME}""#), &code);
    read.extend(matches(r#"\b(?:var|var_os|variable|folder|variables\s*\.\w+)\(\s*"([A-Z]+)""#, &code));
    let manual = manual();
    let (named, words) = (matches(&format!(r"\b{NAME}\b"), &manual), matches(r"[`$]([A-Z]+)\b", &manual));
    let only_in = |these: &[&str], those: &[&str], but: &str| {
        let missing = these.iter().filter(|name| !those.contains(name));
        BTreeSet::from_iter(
            missing.filter(|name| !but.split(' ').any(|start| name.starts_with(start))).map(|name| name.to_string()),
        )
    };
    assert!(read.contains(&"AI_ENDPOINT") && read.contains(&"PATH"));
    let (undocumented, unread) =
        (only_in(&read, &[&named[..], &words].concat(), NOT_SETTINGS), only_in(&named, &read, NOT_READ));
    assert!(
        undocumented.is_empty() && unread.is_empty(),
        "only in the code: {undocumented:?}\nonly in the manual: {unread:?}"
    );
}

/// The keys of a table, as the daemon lists them when it refuses another.
fn keys(w: &World, prefix: &str) -> Vec<String> {
    w.write(".ash/config.toml", format!("{prefix}no_such_key = 1\n"));
    let error = w.ash(&["policy", "show"]).fails(2);
    let listed = error.split_once("`no_such_key`, expected").map_or("", |(_, listed)| listed);
    matches(r"`(\w+)`", listed).into_iter().map(String::from).collect()
}

#[test]
fn the_code_and_the_manual_name_the_same_config_keys() {
    let (w, pages, manual) = (World::new(), pages(), manual());
    let keys_of = |table: &str| [keys(&w, &format!("{table}.")), keys(&w, &format!("{table}.any."))].concat();
    let tables: BTreeMap<_, _> = keys(&w, "").into_iter().map(|table| (table.clone(), keys_of(&table))).collect();
    assert!(tables["providers"].contains(&"endpoint".into()) && tables["limits"].contains(&"max_wait".into()));

    let mut faults = Vec::new();
    for (table, keys) in &tables {
        let about =
            pages.values().filter(|page| page.contains(&format!("[{table}")) || page.contains(&format!("{table} = ")));
        let about: String = about.cloned().collect();
        let named = matches(r"(?m)(?:`|^)(?:\w+\.)*(\w+)(?:`| = )", &about);
        let wanted = if keys.is_empty() { std::slice::from_ref(table) } else { keys };
        faults.extend(
            wanted
                .iter()
                .filter(|key| !named.contains(&key.as_str()))
                .map(|key| format!("only in the code: {table}.{key}")),
        );
        let dotted = matches(&format!(r"`{table}\.(?:NAME\.)?([a-z_]+)[` ]"), &manual);
        faults.extend(
            dotted
                .iter()
                .filter(|key| !keys.contains(&key.to_string()))
                .map(|key| format!("only in the manual: {table}.{key}")),
        );
    }
    for rows in matches(r"(?m)^\| (?:Key|`\[[\w.]+\]`) \|.*\n((?:\|.*\n)+)", &manual) {
        let listed = matches(r"(?m)^\|([^|]*)", rows).into_iter().flat_map(|cell| matches(r"`([a-z_]+)`", cell));
        let unknown = listed.filter(|key| !tables.values().flatten().any(|known| known == key));
        faults.extend(unknown.map(|key| format!("only in the manual: {key}")));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn every_toml_example_loads() {
    let (w, manual) = (World::new(), manual());
    let examples = matches(r"(?s)```toml\n(.*?)```", &manual);
    assert!(!examples.is_empty());
    for example in examples {
        w.write(".ash/config.toml", example);
        let loaded = w.ash(&["policy", "show"]).run();
        assert!(loaded.code == 0, "{}\n{example}", loaded.stderr);
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let prose = |page: &str| page.split("```").step_by(2).collect::<String>();
    let anchor = |heading: &str| {
        heading.to_lowercase().replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "").replace(' ', "-")
    };
    let (mut broken, mut count) = (Vec::new(), 0);
    for (name, page) in pages() {
        for link in matches(r"\]\(([^):\s]+)\)", &prose(&page)) {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let own = Path::new(ROOT).join(&name);
            let path = if file.is_empty() { own } else { own.parent().unwrap().join(file) };
            let has_heading = |text: String| {
                matches(r"(?m)^#+ (.*)", &prose(&text)).iter().any(|heading| anchor(heading) == fragment)
            };
            if !path.exists() || !(fragment.is_empty() || fs::read_to_string(path).is_ok_and(has_heading)) {
                broken.push(format!("{name}: {link}"));
            }
            count += 1;
        }
    }
    assert!(count > 0 && broken.is_empty(), "{broken:#?}");
}
