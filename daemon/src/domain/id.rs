//! Identifiers. None is a secret.

/// No look-alikes, since people retype these.
const EASY: &[u8] = b"abcdefghjkmnpqrstuvwxyz23456789";

fn easy(length: usize) -> String {
    (0..length).map(|_| char::from(EASY[fastrand::usize(..EASY.len())])).collect()
}

pub fn conversation_id() -> String {
    easy(10)
}

/// Two runs that start the same named conversation at once must agree on its id.
pub fn id_for_name(name: &str) -> String {
    ash_shared::sha256(name)[..10].into()
}

pub fn run_id() -> String {
    easy(8)
}

/// It starts with a digit, so that `ash undo ID` cannot be taken for a question.
pub fn set_id() -> String {
    format!("{}{}", fastrand::u8(2..10), easy(7))
}

/// Nine letters or digits: the one shape that every provider accepts.
pub fn call_id() -> String {
    (0..9).map(|_| fastrand::alphanumeric()).collect()
}
