use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use super::*;

fn render(chunks: &[&str]) -> Text {
    let (mut markdown, mut text) = (Markdown::default(), Text::default());
    chunks.iter().for_each(|chunk| text.append(&markdown.push(chunk, 30)));
    text.append(&markdown.finish());
    text
}

#[test]
fn blocks_are_laid_out() {
    for (source, shown) in [
        ("# A\n- **b *c***\n  2. `d`\n> e\n", "A\n• b c\n  2. d\n│ e\n"),
        ("[a](http://b/c_(d))", "a (http://b/c_(d))\n"),
        ("1. a\n   ```\n   if *b*:\n     c\n   ```\nd", "1. a\nif *b*:\n  c\nd\n"),
        ("|a|b|\n|-|-:|\n|日本|123|\n", "a       b\n────  ───\n日本  123\n"),
        ("|a|b|\n|-|-|\n|a cell that is wide|and another too|", "a: a cell that is wide\nb: and another too\n"),
    ] {
        assert_eq!(render(&[source]).paint(false), shown);
    }
}

#[test]
fn what_only_looks_like_markup_survives() {
    let line = "<file> snake_case_name __init__ 2 * 3 * 4, 2*3*4 *.rs src/**/*.c a[0](x) C:\\dir *open\n";
    assert_eq!(render(&[line]).paint(true), line);
}

#[test]
fn code_is_coloured() {
    let shown = render(&["```py\nif 1: 'a' # b"]).paint(true).replace('\x1b', "");
    assert_eq!(shown, "[2mpy[0m\n[35mif[0m [36m1[0m: [32m'a'[0m [2m# b[0m\n");
}

#[test]
fn an_endless_line_is_never_held_whole() {
    for start in ["", "*", "`", "[", "|", "```", "```\n", "> - "] {
        let shown = Markdown::default().push(&format!("{start}{}", "x ".repeat(3000)), 80).paint(false);
        assert!(shown.matches('x').count() == 3000, "{start}");
    }
}

#[test]
fn unclosed_marks_are_soon_given_up_and_a_span_among_them_still_counts() {
    for unclosed in ["*a ", "_a ", "***a "] {
        let line = format!("x {}**b** ", unclosed.repeat(40));
        let shown = Markdown::default().push(&line, 80).paint(false);
        assert!(shown.starts_with(&format!("x {}", unclosed.repeat(20))), "{shown}");
        assert_eq!(render(&[&line]).paint(true), line.replace("**b**", "\x1b[1mb\x1b[0m") + "\n");
    }
}

const PIECES: &[&str] = &[
    "\n",
    "\n",
    "\n",
    " ",
    "    ",
    "\t",
    "*",
    "**",
    "_",
    "`",
    "```",
    "~~~",
    "sh",
    "#",
    "- ",
    "1. ",
    "> ",
    "|",
    "\n|-|-|\n|",
    "[",
    "](",
    ")",
    "\\",
    "'",
    "é",
    "日本",
    "word",
    "7",
    "---",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn chunking_changes_nothing_and_no_text_is_lost(chunks in prop::collection::vec(select(PIECES), 0..60)) {
        let source = chunks.concat();
        let whole = render(&[&source]);
        prop_assert_eq!(&whole, &render(&chunks));
        prop_assert_eq!(&whole, &render(&source.split_inclusive(|_| true).collect::<Vec<_>>()));
        let shown = whole.paint(false);
        for c in source.chars().filter(|c| c.is_alphanumeric()) {
            prop_assert!(shown.matches(c).count() >= source.matches(c).count(), "{c} in {shown:?}");
        }
    }
}
