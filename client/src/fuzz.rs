//! What must hold of any typed line, and of any answer on its way to a terminal.

use ash_shared::terminal_text::{Stripper, is_hazard, reveal_line, strip};

use crate::{
    render::markdown::Markdown,
    route::{AMBIGUOUS, First, Moment, Verdict, classify, classify_failed, first_word},
};

pub fn route(input: &[u8]) {
    let line = String::from_utf8_lossy(input);
    assert!(
        classify(&line, First::Command, Moment::Ordinary) == Verdict::Shell || AMBIGUOUS.contains(&first_word(&line))
    );
    assert!(classify(&line, First::Missing, Moment::Ordinary) == Verdict::Shell || !line.trim().contains('\n'));
    // A lone word with a digit is on no list of replies, and may be a password.
    if line.is_ascii() && line.split_whitespace().count() == 1 && line.contains(|c: char| c.is_ascii_digit()) {
        assert_eq!(classify(&line, First::Missing, Moment::AfterAnswer), Verdict::Shell);
        assert_eq!(classify_failed(&line), Verdict::Shell);
    }
}

pub fn terminal(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (safe, mut stripper, mut in_pieces) = (strip(&text), Stripper::default(), String::new());
    text.split_inclusive(|_| true).for_each(|piece| stripper.push(piece, &mut in_pieces));
    assert_eq!(safe, in_pieces, "chunking changed what is stripped");
    assert!(!safe.contains(is_hazard) && !reveal_line(&text).contains(char::is_control));

    let columns = input.len() % 100;
    let shown = render([&*safe], columns);
    assert_eq!(shown, render(safe.split_inclusive(|_| true), columns), "chunking changed what is shown");
    assert!(!shown.contains(is_hazard));
    let count = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).count();
    assert!(count(&shown) >= count(&safe), "text was lost: {shown:?}");
}

fn render<'a>(chunks: impl IntoIterator<Item = &'a str>, columns: usize) -> String {
    let mut markdown = Markdown::default();
    let shown: String = chunks.into_iter().map(|chunk| markdown.push(chunk, columns).paint(false)).collect();
    shown + &markdown.finish().paint(false)
}

#[test]
fn each_seed_holds() {
    crate::seeds::of("route").iter().for_each(|seed| route(seed));
    crate::seeds::of("terminal").iter().for_each(|seed| terminal(seed));
}
