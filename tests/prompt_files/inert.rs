//! Data never becomes code.

use super::*;

/// Split at `¦`.
const PIECES: &str = "$(touch ran)¦`touch ran`¦; touch ran;¦$HOME¦${HOME}¦\\$¦$(¦)¦<%= 6*7 %>¦<%= include 'p.md' %>¦<% end %>¦\
    <%¦<%%¦-%>¦{{ 6*7 }}¦{% raw %}¦#{x}¦<!--¦-->¦\n---\n¦\n```\n¦#!¦'¦\"¦\\¦\\n¦%s¦*¦,¦=¦\n¦\n\n¦\t¦ ¦é¦日本語¦🦀¦e\u{301}";

const ROUTES: [&str; 8] = [
    "$(cat data.txt; echo)",
    "$DATA",
    "<%= ENV['DATA'] %>",
    "<%= data %>",
    "$(printf '%s\\n' \"$ASH_PARAM_DATA\")",
    "<%= insert 'data.txt' %>",
    "<%= include 'part.md' %>",
    "<% [data].each do |item| %><%= item %><% end %>",
];

#[test]
fn any_data_comes_out_verbatim_and_runs_nothing() {
    let (w, mut random) = (World::new(), fastrand::Rng::with_seed(7));
    let pieces: Vec<_> = PIECES.split('¦').collect();
    save(&w, "part", "<%= data %>");
    save(&w, "p", ROUTES.map(|route| format!("[{route}]")).concat());
    let mixtures = (0..40).map(|_| (0..random.usize(0..12)).map(|_| *random.choice(&pieces).unwrap()).collect());
    for data in mixtures.chain([pieces.concat()]) {
        w.write("project/data.txt", &data);
        w.write(".ash/prompts/data.txt", &data);
        let rendered = w.ash(&["prompts", "render", "p", "--set", &format!("data={data}")]).env("DATA", &data).ok();
        assert_eq!(rendered, format!("[{data}]").repeat(ROUTES.len()) + "\n");
        assert!(!ran(&w), "{data:?}");
    }
}

#[test]
fn untrusted_text_loses_its_control_characters() {
    assert_renders(&World::new(), "", &[("$(printf 'a\\033[31mb\\007c\\rd')", "abc\nd")]);
}

#[test]
fn words_piped_text_and_answers_are_not_templates() {
    let (w, data) = (World::new(), "$(touch ran) <%= 6*7 %> $HOME");
    save(&w, "p", "Look.");
    w.provider.script([say(data)]);
    w.ash(&["-s", "talk", "-p", "p", &format!("typed {data}")]).input(format!("piped {data}")).ok().has(data);
    w.provider.last().newest().has("Look.").has(&format!("typed {data}")).has(&format!("piped {data}"));
    w.ash(&["-s", "talk", "-p", "p"]).ok();
    assert_eq!(w.provider.last().texts("assistant"), [data]);
    assert!(!ran(&w));
}
