//! The language's tables. What needs a command, a variable or a file is in `tests/prompt_files`.

use std::collections::BTreeMap;

use ash_shared::home::Home;
use futures_util::FutureExt;

use super::{PromptError, PromptFile, error::Source};
use crate::config::{Caller, Settings};

const PARAMETERS: &str =
    "---\nparameters:\n  name: ada LOVELACE\n  count: 3\n  loud: false\n  items: [a, b]\n  blank: ''\n---\n";

fn settings() -> Settings {
    let caller = Caller { cwd: "/".into(), time_zone: "UTC".into(), ..Caller::default() };
    Settings::load(&Home::at("/nonexistent".as_ref()).unwrap(), caller).unwrap()
}

fn load(text: &str) -> Result<PromptFile, PromptError> {
    let source = Source { name: "p.md".into(), text: text.into(), chain: String::new() };
    PromptFile::from_source(source, None, &settings())
}

fn render(text: &str, set: &[(&str, &str)]) -> Result<String, PromptError> {
    let set: BTreeMap<_, _> = set.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let file = load(text)?;
    file.check_parameters(&set)?;
    let mut admit = |_: &str, text: &str| text.into();
    file.render(&set, &settings(), &mut admit, &mut Vec::new()).now_or_never().unwrap()
}

#[test]
fn the_erb_subset() {
    for (body, expected) in [
        ("<%= name.upcase %>|<%= name.downcase %>|<%= name.capitalize %>", "ADA LOVELACE|ada lovelace|Ada lovelace"),
        ("<%= ' é '.strip.length %> <%= items.size %> <%= items.first %><%= items.last %>", "1 2 ab"),
        ("<%= name.split.join('-') %> <%= 'a,b'.split(',').last %>", "ada-LOVELACE b"),
        ("<%= blank.empty? %> <%= nope.nil? %> <%= !loud %>", "true true true"),
        ("<%= nope || 'else' %> <%= count && 'and' %> [<%= nil %>]", "else and []"),
        ("<% if blank %>a<% end %><% if 0 %>b<% end %><% if loud %>c<% end %><% if nil %>d<% end %>", "ab"),
        ("<% if count > 3 %>a<% elsif count >= 3 %>b<% else %>c<% end %>", "b"),
        ("<% unless count != 3 %>a<% else %>b<% end %>", "a"),
        ("<% case count %>\n<% when 1 %>a<% when 2, 3 %>b<% else %>c<% end %>", "b"),
        ("<% items.each do |item| -%>\n- <%= item %>\n  <%- end -%>\nend", "- a\n- b\nend"),
    ] {
        assert_eq!(render(&format!("{PARAMETERS}{body}"), &[]).unwrap(), expected, "from {body:?}");
    }
}

#[test]
fn a_set_value_takes_the_type_of_its_default() {
    for (set, body, expected) in [
        (("count", "10"), "<%= count > 9 %>", "true"),
        (("loud", "false"), "<% if loud %>a<% else %>b<% end %>", "b"),
        (("items", "x,y,z"), "<%= items.join('+') %>", "x+y+z"),
    ] {
        assert_eq!(render(&format!("{PARAMETERS}{body}"), &[set]).unwrap(), expected, "with {set:?}");
    }
}

/// Loading runs nothing, so whatever it refuses is refused before any command.
#[test]
fn a_mistake_is_located_and_shown_on_loading() {
    for (line, column, advice) in [
        ("é <%= a ? b : c %>", 3, "<% if"),
        ("<%= \"#{a}\" %>", 1, "outside the tag"),
        ("<%= File.read('x') %>", 1, "insert"),
        ("<% while true %><% end %>", 1, "each"),
        ("<%= a.reverse %>", 1, "upcase"),
        ("<% if a %>", 1, "end"),
        ("<% end %>", 1, "closes nothing"),
        ("ab <%= a", 4, "%>"),
        ("ab $(echo", 4, "never closed"),
        ("ab <!-- c", 4, "-->"),
        ("$(echo <%= a %>)", 8, "ASH_PARAM_"),
        ("<%= include a %>", 1, "in quotes"),
    ] {
        let message = load(&format!("first\n{line}")).err().unwrap().to_string();
        let (problem, shown) = message.rsplit_once('\n').unwrap();
        assert!(problem.starts_with(&format!("p.md:2:{column}: ")) && problem.contains(advice), "{message}");
        assert_eq!(shown, format!("  {line}"));
    }
}

#[test]
fn bad_front_matter_and_unknown_names_give_their_line() {
    for (text, line, problem) in [
        ("---\nmodel: &x a\nsystem: *x\n---\n", 3, "aliases"),
        ("---\nmodel: !ruby/object:Foo {}\n---\n", 2, "tags"),
        ("---\n- a\n---\n", 2, "mapping"),
        ("---\na: 1\ntemperature: warm\n---\n", 3, "temperature"),
        ("---\na: 1\n", 1, "never closed"),
        ("---\na: 1\n---\n<%= tpyo %>", 4, "tpyo is unknown"),
    ] {
        let message = render(text, &[]).unwrap_err().to_string();
        assert!(message.starts_with(&format!("p.md:{line}:")) && message.contains(problem), "{message}");
    }
}
