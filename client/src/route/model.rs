//! The model that `scripts/route-model` writes. It is read in place, so it costs nothing at start-up.

use super::{
    features::Tables,
    lexicon::Lexicon,
    network::Network,
    passphrase::Passphrases,
    programs::Programs,
    spelling::Spelling,
    words::{Line, Token},
};

/// The score above which a line is asked, if the shell could only say "command not found".
pub const LIKELY: f32 = 1.0;
/// The same for a line that the shell can run.
pub const VERY_LIKELY: f32 = 2.0;
/// The same for a line that the shell cannot run, right after an answer.
pub const POSSIBLE: f32 = 0.0;

pub static TABLES: Tables = Tables {
    lexicon: Lexicon(include_bytes!("model/lexicon.bin")),
    spelling: Spelling(include_bytes!("model/spelling.bin")),
    programs: Programs(include_str!("model/programs.txt")),
};
static NETWORK: Network = Network(include_bytes!("model/network.bin"));
static PASSPHRASES: Passphrases = Passphrases(include_bytes!("model/passphrase.bin"));

/// The log-odds that a line is a request and not a command.
pub fn score(line: &Line) -> f32 {
    NETWORK.log_odds(&TABLES.features(line))
}

/// The log-odds that a line is random words and not a request.
pub fn passphrase_score(line: &Line) -> f32 {
    PASSPHRASES.log_odds(TABLES, line)
}

/// Leaves out `a` and `i`, which are as often a variable or a file.
pub fn is_sure_grammar(token: &Token) -> bool {
    TABLES.is_grammar(token) && !token.is_letter()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_model_is_within_its_budget() {
        let tables = TABLES.lexicon.0.len() + TABLES.spelling.0.len() + TABLES.programs.0.len();
        let size = tables + NETWORK.0.len() + PASSPHRASES.0.len();
        assert!(size <= 350_000, "{size}");
    }
}
