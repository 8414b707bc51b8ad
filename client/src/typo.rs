//! Whether a word is a slip for a command's name.

/// Typos rarely touch the first letter, and demanding it keeps "what" from looking like "chat".
pub fn is_close(word: &str, name: &str) -> bool {
    let word = word.to_lowercase();
    let allowed = if name.len() > 6 { 2 } else { 1 };
    word.len() < 32 && word.chars().next() == name.chars().next() && strsim::osa_distance(&word, name) <= allowed
}
