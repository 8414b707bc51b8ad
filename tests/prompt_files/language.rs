//! What each part of the format renders to. The tables that need no daemon are in `daemon/src/prompt/tests.rs`.

use super::*;

const PARAMETERS: &str =
    "---\nparameters:\n  name: ada LOVELACE\n  count: 3\n  loud: false\n  items: [a, b]\n  blank: ''\n---\n";

#[test]
fn comments_variables_commands_and_fences() {
    let w = World::new().with("WHO", "ops").with("lower", "no");
    assert_renders(
        &w,
        "",
        &[
            ("#!/usr/bin/env ash\na<!-- $(touch ran)\n<%= nope %> -->b", "ab"),
            ("---\nauthor: me\ncreated: 2024-01-02\n---\ntext", "text"),
            ("$WHO ${WHO}x [$UNSET] $5 $lower \\$WHO $", "ops opsx [] $5 $lower $WHO $"),
            ("[$AI_AUTH_TOKEN] [<%= ENV['AI_AUTH_TOKEN'] %>] [$(echo $AI_AUTH_TOKEN)]", "[] [] []"),
            ("$(echo \"a ) b\") $(echo $(echo $WHO)) $(basename \"$PWD\")", "a ) b ops project"),
            ("[$(printf 'a\\n\\n')]", "[a\n]"),
            ("<% if false %>$(touch ran)<% end %>ok", "ok"),
            ("```sh\n$WHO $(touch ran) <%= 1 %>\n```\n$WHO", "```sh\n$WHO $(touch ran) 1\n```\nops"),
            ("~~~~\n~~~\n```\n$WHO\n~~~~\n$WHO", "~~~~\n~~~\n```\n$WHO\n~~~~\nops"),
            ("{{ 6*7 }} {% if x %} <%%= x %><%# gone %>", "{{ 6*7 }} {% if x %} <%= x %>"),
        ],
    );
    assert!(!ran(&w));
    assert_eq!(w.provider.count(), 0);
}

#[test]
fn the_erb_subset() {
    let w = World::new().with("WHO", "ops");
    for (body, expected) in [
        ("<%= name.upcase %> <%= ENV[\"WHO\"] %>", "ADA LOVELACE ops"),
        ("<%= Date.today.length %> <%= Time.now.strftime('%z') %>", "10 +0000"),
    ] {
        assert_renders(&w, "", &[(&format!("{PARAMETERS}{body}"), expected)]);
    }
}

#[test]
fn a_set_value_takes_the_type_of_its_default() {
    let w = World::new();
    for (flags, body, expected) in [
        ("--set count=10", "<%= count > 9 %>", "true"),
        ("--set extra=a=b", "<%= extra %>", "a=b"),
        ("--set name=Bo", "$(echo \"$ASH_PARAM_NAME $ASH_PARAM_COUNT\")", "Bo 3"),
    ] {
        assert_renders(&w, flags, &[(&format!("{PARAMETERS}{body}"), expected)]);
    }
    refusal(&w, PARAMETERS, "--set count=many").has("count").has("number");
    refusal(&w, PARAMETERS, "--set loud=very").has("loud").has("true or false");
}

#[test]
fn includes_are_relative_and_inherit_values_and_a_shell_ban() {
    let w = World::new();
    save(&w, "parts/tone", "---\nshell: true\nparameters:\n  tone: kind\n---\n<%= tone %> <%= include 'last.md' %>");
    save(&w, "parts/last", "$(echo hi)");
    assert_renders(
        &w,
        "",
        &[
            ("<%= include 'parts/tone.md' %>, <%= include 'parts/last.md' %>", "kind hi, hi"),
            ("---\nparameters:\n  tone: blunt\n---\n<%= include 'parts/tone.md' %>", "blunt hi"),
            ("---\nshell: false\n---\n<%= include 'parts/tone.md' %>", "kind $(echo hi)"),
            ("<%= insert 'parts/last.md' %> <%= read(path || 'parts/last.md') %>", "$(echo hi) $(echo hi)"),
        ],
    );
}

#[test]
fn a_file_overrides_the_settings_unless_they_are_locked() {
    let w = World::new();
    for (settings, front, expected) in [
        ("shell = false", "", "$(echo a) 1"),
        ("erb = false", "", "a <%= 1 %>"),
        ("", "erb: false", "a <%= 1 %>"),
        ("shell = false\nerb = false", "shell: true\nerb: true", "a 1"),
        ("shell = false\nerb = false\nlocked = true", "shell: true\nerb: true", "$(echo a) <%= 1 %>"),
    ] {
        w.write(".ash/config.toml", format!("[prompts]\n{settings}\n"));
        assert_renders(&w, "", &[(&format!("---\n{front}\n---\n$(echo a) <%= 1 %>"), expected)]);
    }
}

#[test]
fn files_saved_on_other_systems_behave_like_clean_ones() {
    let w = World::new();
    let clean = "--- \nparameters:\n  a: é\n---\n<% if a -%>\n<%= a %>\n<% end -%>\n```\n$(x)\n```\n$(echo b\n)\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [clean.as_bytes(), windows.as_bytes(), &utf16, clean.replace('\n', "\r").as_bytes()] {
        let rendered = "é\n```\n$(x)\n```\nb\n";
        assert_eq!(render(&w, bytes, "").ok(), rendered);
        std::fs::write(w.home.join(".ash/prompts/part.md"), bytes).unwrap();
        assert_eq!(render(&w, b"<%= include 'part.md' %>", "").ok(), rendered);
    }
}
