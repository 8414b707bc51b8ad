//! The gRPC API and the command line, each as a list of facts. A fact that no longer holds stays in its list, so that the
//! changelog must name it, and its number is never used again.

use std::{collections::BTreeSet, fs};

use prost::Message;
use prost_types::{DescriptorProto, EnumDescriptorProto, FileDescriptorSet};

use super::{FIXTURES, RECORD, is_recording};
use crate::{reference::entries, support::*};

const CHANGELOG: &str = include_str!("../../CHANGELOG.md");

type Facts = BTreeSet<String>;

/// The recorded facts that no longer hold. Fails if a fact is not recorded. Each version records what it adds in a file of
/// its own, such as `api-0.3.0.txt`, so that no release's record is ever rewritten.
#[track_caller]
fn removed_from(list: &str, now: &Facts) -> Vec<String> {
    let own = format!("{list}-{}.txt", env!("CARGO_PKG_VERSION"));
    let recorded_but_in = |skipped: &str| {
        let mut facts = Facts::new();
        for file in fs::read_dir(FIXTURES).unwrap().map(Result::unwrap) {
            let name = file.file_name().into_string().unwrap();
            if name.starts_with(list) && name != skipped {
                facts.extend(fs::read_to_string(file.path()).unwrap().lines().map(String::from));
            }
        }
        facts
    };
    if is_recording() {
        let added: String = now.difference(&recorded_but_in(&own)).flat_map(|fact| [fact, "\n"]).collect();
        fs::write(format!("{FIXTURES}/{own}"), added).unwrap();
    }
    let recorded = recorded_but_in("");
    let added: Vec<_> = now.difference(&recorded).collect();
    assert!(added.is_empty(), "new: {added:#?}\nTo record these too, run: {RECORD}=1 scripts/test compatibility");
    recorded.difference(now).cloned().collect()
}

/// Whether a row under "What breaks" has this name in its first cell, and a step in its second.
fn has_upgrade_step(changelog: &str, name: &str) -> bool {
    let sections = changelog.split("\n#").filter(|section| section.starts_with("## What breaks"));
    sections.flat_map(str::lines).any(|line| {
        let cells = line.strip_prefix("| ").and_then(|row| row.split_once(" |"));
        cells.is_some_and(|(what, step)| what.contains(&format!("`{name}`")) && step.contains(char::is_alphabetic))
    })
}

#[track_caller]
fn assert_in_changelog(name: &str) {
    assert!(has_upgrade_step(CHANGELOG, name), "`{name}` is gone or changed. Give its upgrade step in CHANGELOG.md");
}

#[derive(Default)]
struct Api {
    facts: Facts,
    /// The full name of each message and enum.
    types: BTreeSet<String>,
    /// Each reserved number, with its type.
    reserved: BTreeSet<(String, i32)>,
}

impl Api {
    fn of_this_build() -> Self {
        let mut api = Self::default();
        for file in FileDescriptorSet::decode(ash_proto::DESCRIPTORS).unwrap().file {
            api.add_types(file.package(), &file.message_type, &file.enum_type);
            for service in &file.service {
                api.facts.extend(service.method.iter().map(|method| {
                    let side = |streams, name| format!("({}{name})", if streams { "stream " } else { "" });
                    let input = side(method.client_streaming(), method.input_type());
                    let output = side(method.server_streaming(), method.output_type());
                    format!("{}.{}/{} {input} {output}", file.package(), service.name(), method.name())
                }));
            }
        }
        api
    }

    fn add_types(&mut self, scope: &str, messages: &[DescriptorProto], enums: &[EnumDescriptorProto]) {
        for each in enums {
            let name = format!("{scope}.{}", each.name());
            self.facts.extend(each.value.iter().map(|value| format!("{name}.{} = {}", value.name(), value.number())));
            // An enum's range includes its end, and a message's does not.
            let reserved = each.reserved_range.iter().flat_map(|range| range.start()..=range.end());
            self.reserved.extend(reserved.map(|number| (name.clone(), number)));
            self.types.insert(name);
        }
        for message in messages {
            let name = format!("{scope}.{}", message.name());
            for field in &message.field {
                let kind = field.type_name.as_deref().unwrap_or(field.r#type().as_str_name());
                let group = field.oneof_index.map(|index| format!(" in {}", message.oneof_decl[index as usize].name()));
                let place = format!("{name}.{} = {}", field.name(), field.number());
                self.facts.insert(format!("{place} {:?} {kind}{}", field.label(), group.unwrap_or_default()));
            }
            let reserved = message.reserved_range.iter().flat_map(|range| range.start()..range.end());
            self.reserved.extend(reserved.map(|number| (name.clone(), number)));
            self.add_types(&name, &message.nested_type, &message.enum_type);
            self.types.insert(name);
        }
    }

    /// Whether this fact of a field or an enum's value has left its number open to another meaning.
    fn leaves_number_free(&self, removed: &str) -> bool {
        let Some((item, rest)) = removed.split_once(" = ") else { return false };
        let (owner, _) = item.rsplit_once('.').unwrap();
        let number = rest.split(' ').next().unwrap().parse().unwrap();
        self.types.contains(owner) && !self.reserved.contains(&(owner.into(), number))
    }
}

#[test]
fn what_the_api_loses_is_in_the_changelog_and_its_number_is_reserved() {
    let api = Api::of_this_build();
    for fact in removed_from("api", &api.facts) {
        let item = fact.split(' ').next().unwrap();
        let name = item.trim_start_matches("ash.v1.").replace('/', ".");
        assert_in_changelog(&name);
        let is_renamed = CHANGELOG.contains(&format!("`{name}` is now named"));
        assert!(is_renamed || !api.leaves_number_free(&fact), "reserve the number of {fact}");
    }
}

#[test]
fn a_removal_passes_only_with_a_step_and_a_reserved_number() {
    let changelog =
        "# Log\n### What breaks\n| `a.b` | Use `a.c` |\n| `a.d` | |\n`a.e`\n### What is new\n| `a.f` | Use it |";
    let named = ["a.b", "a.c", "a.d", "a.e", "a.f", "a"].map(|name| has_upgrade_step(changelog, name));
    assert_eq!(named, [true, false, false, false, false, false]);

    let api = Api::of_this_build();
    let removed = ["Start.a = 13 Optional TYPE_BOOL", "Start.a = 21", "Start.a = 99", "Outcome.A = 99", "Gone.a = 1"];
    assert_eq!(removed.map(|fact| api.leaves_number_free(&format!("ash.v1.{fact}"))), [false, true, true, true, false]);
}

fn add_command(w: &World, command: &[&str], facts: &mut Facts) {
    let (help, name) = (w.ash(&[command, &["-h"]].concat()).ok(), [&["ash"], command].concat().join(" "));
    for (term, _) in entries(&help, "Options") {
        let flags = term.split([',', ' ']).filter(|word| word.starts_with('-'));
        facts.extend(flags.map(|flag| format!("{name} {flag}{}", if term.contains('<') { " VALUE" } else { "" })));
    }
    facts.insert(name);
    for (below, _) in entries(&help, "Commands") {
        add_command(w, &[command, &[&below]].concat(), facts);
    }
}

#[test]
fn what_the_command_line_loses_is_in_the_changelog() {
    let mut facts = Facts::new();
    add_command(&World::new(), &[], &mut facts);
    for fact in removed_from("commands", &facts) {
        assert_in_changelog(fact.trim_end_matches(" VALUE"));
    }
}
