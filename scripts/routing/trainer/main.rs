//! Builds the router's model from the tables that `scripts/routing/corpus.py` wrote: `trainer CORPUS MODEL`.
//!
//! It compiles the router's own files, so that training and routing cannot disagree on a feature.

#[path = "../../../client/src/route"]
#[allow(dead_code, reason = "the router's rules use the rest")]
mod route {
    pub mod features;
    pub mod hash;
    pub mod lexicon;
    pub mod network;
    pub mod passphrase;
    pub mod programs;
    pub mod spelling;
    pub mod vocabulary;
    pub mod words;
}

mod lexicon;
mod linear;
mod network;
mod passphrase;
mod random;
mod spelling;

use std::{env, error::Error, fs, path::PathBuf};

use route::{features::Tables, lexicon::Lexicon, programs::Programs, spelling::Spelling, words::Line};

fn main() -> Result<(), Box<dyn Error>> {
    let folders: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    let [corpus, model] = &folders[..] else { return Err("usage: trainer CORPUS MODEL".into()) };
    let read = |name: &str| fs::read_to_string(corpus.join(name));

    let lexicon = lexicon::build(&rows(&read("lexicon.tsv")?)?).ok_or("no seed fits the lexicon into its table")?;
    let spelling = spelling::train(&rows(&read("spellings.tsv")?)?);
    let programs = &read("programs.txt")?;
    let tables = Tables { lexicon: Lexicon(&lexicon), spelling: Spelling(&spelling), programs: Programs(programs) };
    let lines = read("lines.tsv")?;
    let examples = rows(&lines)?.into_iter().map(|(label, line)| (label, tables.features(&Line::new(line))));
    let network = network::train(examples.collect());
    let passphrase = passphrase::train(tables, &rows(&read("passphrases.tsv")?)?);

    fs::write(model.join("lexicon.bin"), &lexicon)?;
    fs::write(model.join("spelling.bin"), &spelling)?;
    fs::write(model.join("programs.txt"), programs)?;
    fs::write(model.join("passphrase.bin"), passphrase)?;
    Ok(fs::write(model.join("network.bin"), network)?)
}

/// Each line is a number, a tab and a text.
fn rows(table: &str) -> Result<Vec<(u8, &str)>, Box<dyn Error>> {
    let row = |line| {
        let (number, text) = str::split_once(line, '\t').ok_or("a row has no tab")?;
        Ok((number.parse()?, text))
    };
    table.lines().map(row).collect()
}

/// How far the probability for these log-odds is above the label.
fn excess(log_odds: f32, label: u8) -> f32 {
    1.0 / (1.0 + (-log_odds).exp()) - f32::from(label)
}

fn stored(weight: f32, scale: f32) -> u8 {
    (weight * scale).round() as i8 as u8
}
