//! Recognises a sentence in a script that is written without spaces, which looks like one word to a shell.

/// Whether the text is longer than a word, and unlike a password or a file's name.
pub fn is_sentence(text: &str) -> bool {
    let has_symbols = text.contains(|c: char| c.is_ascii_punctuation() && !".,:?!-_'".contains(c));
    // `解释main.py` speaks of a file, but `安装脚本.sh` is one.
    let is_file = text.rsplit_once('.').is_some_and(|(stem, extension)| {
        !stem.ends_with(|c: char| c.is_ascii()) && !extension.is_empty() && extension.is_ascii()
    });
    let is_like_a_password =
        text.contains(|c: char| c.is_ascii_digit() || c == '!') && !text.ends_with(['?', '？', '。']);
    if has_symbols || is_file || is_like_a_password {
        return false;
    }
    let native: usize = text.chars().map(thirds_of_a_syllable).sum();
    // A borrowed word, in Latin letters or katakana, counts once however long it is.
    let has_loanword = text.contains(|c| matches!(c, 'a'..='z' | 'A'..='Z' | '\u{30a0}'..='\u{30ff}'));
    native >= 9 || (native >= 6 && (has_loanword || text.ends_with(['?', '？', '。'])))
}

fn thirds_of_a_syllable(c: char) -> usize {
    match c {
        // Hiragana and Han.
        '\u{3040}'..='\u{309f}' | '\u{3400}'..='\u{9fff}' => 3,
        // Thai, Lao, Tibetan, Burmese and Khmer.
        '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => 1,
        _ => 0,
    }
}
