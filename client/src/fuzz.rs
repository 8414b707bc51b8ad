//! What must hold of any typed line, of any screen, and of any answer on its way to a terminal.

use ash_shared::terminal_text::{Stripper, is_hazard, reveal_line, strip};

use crate::{
    commands::chat::entry::{self, Entry},
    failed::screen::output_of,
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
    match entry::parse(&line) {
        Ok(Entry::Shell(command)) => assert!(line.trim() == format!("!{command}") && !command.contains('\n')),
        Err(error) => assert!(!error.to_string().contains(char::is_control)),
        Ok(_) => {}
    }
}

/// The first line is the command that failed, and the rest is what it printed. No other command's output is taken.
pub fn screen(input: &[u8]) {
    const PRIVATE: char = '\u{e000}';
    let text = String::from_utf8_lossy(input).replace(PRIVATE, "");
    let (command, printed) = text.split_once('\n').unwrap_or((&text, ""));
    let other = format!("me@pc:~$ cat {PRIVATE}\n{PRIVATE}");
    let screen = format!("{other}\nme@pc:~$ {command}\n{printed}\n{other}\nme@pc:~$ ash fix {PRIVATE}");
    for is_previous in [false, true] {
        assert!(output_of(command, &screen, is_previous).is_none_or(|taken| !taken.contains(PRIVATE)));
        let taken = output_of(command, printed, is_previous).unwrap_or_default();
        assert!(taken.lines().all(|line| printed.contains(line)));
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
    crate::seeds::of("screen").iter().for_each(|seed| screen(seed));
    crate::seeds::of("terminal").iter().for_each(|seed| terminal(seed));
}
