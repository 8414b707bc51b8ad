//! The gRPC API and the command line only grow. Each is a list of facts, from which none is ever taken.

use std::{collections::BTreeSet, fs};

use prost::Message;
use prost_types::{DescriptorProto, EnumDescriptorProto, FileDescriptorSet};

use super::{FIXTURES, RECORD, is_recording};
use crate::{reference::entries, support::*};

type Facts = BTreeSet<String>;

#[track_caller]
fn assert_only_grew(list: &str, now: &Facts) {
    let path = format!("{FIXTURES}/{list}");
    let promised: Facts = fs::read_to_string(&path).unwrap().lines().map(String::from).collect();
    assert!(promised.is_subset(now), "removed or changed: {:#?}", promised.difference(now).collect::<Vec<_>>());
    if is_recording() {
        return fs::write(path, now.iter().flat_map(|fact| [fact, "\n"]).collect::<String>()).unwrap();
    }
    let added: Vec<_> = now.difference(&promised).collect();
    assert!(added.is_empty(), "new: {added:#?}\nTo promise these too, run: {RECORD}=1 scripts/test compatibility");
}

fn add_types(scope: &str, messages: &[DescriptorProto], enums: &[EnumDescriptorProto], facts: &mut Facts) {
    for each in enums {
        facts.extend(each.value.iter().map(|it| format!("{scope}.{}.{} = {}", each.name(), it.name(), it.number())));
    }
    for message in messages {
        let name = format!("{scope}.{}", message.name());
        for field in &message.field {
            let kind = field.type_name.as_deref().unwrap_or(field.r#type().as_str_name());
            let group = field.oneof_index.map(|index| format!(" in {}", message.oneof_decl[index as usize].name()));
            let (number, label) = (field.number(), field.label());
            facts.insert(format!("{name}.{} = {number} {label:?} {kind}{}", field.name(), group.unwrap_or_default()));
        }
        add_types(&name, &message.nested_type, &message.enum_type, facts);
    }
}

#[test]
fn the_api_only_grows() {
    let mut facts = Facts::new();
    for file in FileDescriptorSet::decode(ash_proto::DESCRIPTORS).unwrap().file {
        add_types(file.package(), &file.message_type, &file.enum_type, &mut facts);
        for service in &file.service {
            facts.extend(service.method.iter().map(|method| {
                let side = |streams, name| format!("({}{name})", if streams { "stream " } else { "" });
                let input = side(method.client_streaming(), method.input_type());
                let output = side(method.server_streaming(), method.output_type());
                format!("{}.{}/{} {input} {output}", file.package(), service.name(), method.name())
            }));
        }
    }
    assert_only_grew("api.txt", &facts);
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
fn the_command_line_only_grows() {
    let mut facts = Facts::new();
    add_command(&World::new(), &[], &mut facts);
    assert_only_grew("commands.txt", &facts);
}
