//! What must hold of any text as a prompt file. Commands are parsed and never run, and no file can be read.

use std::collections::BTreeMap;

use futures_util::FutureExt;

use super::{PromptFile, error::Source, front_matter};
use crate::{
    config::fuzz::SETTINGS,
    template::{
        scan::{Features, scan},
        tree::Tree,
    },
};

pub fn check(input: &[u8]) {
    let source = Source { name: "f".into(), text: String::from_utf8_lossy(input).into(), chain: String::new() };
    let tokens = front_matter::split(&source.text)
        .and_then(|(_, start)| scan(&source.text, start, Features { shell: true, erb: true }));
    if let Err(fault) = tokens.and_then(Tree::build) {
        assert!(fault.at <= source.text.len() && source.locate(fault).to_string().starts_with("f:"));
    }
    let Ok(file) = PromptFile::from_source(source, None, &SETTINGS) else { return };
    let set = BTreeMap::from([("given".into(), "<%= 1 %>, $(true), é".into())]);
    if file.check_parameters(&set).is_ok() && file.schema().is_ok() {
        let mut admit = |_: &str, text: &str| text.into();
        assert!(
            file.render(&set, &SETTINGS, &mut admit, &mut Vec::new()).now_or_never().is_some(),
            "it waited for something"
        );
    }
}

#[test]
fn each_seed_holds() {
    crate::seeds::of("prompt").iter().for_each(|seed| check(seed));
}
