//! What must hold of any text that a model gives as a pipeline.

use super::{command, pipeline::split};

pub fn check(input: &[u8]) {
    let Ok(stages) = split(&String::from_utf8_lossy(input)) else { return };
    assert!((2..=16).contains(&stages.len()) && stages.iter().all(|stage| !stage.is_empty()));
    if let Ok(parsed) = command::parsed(stages.clone()) {
        assert_eq!(split(&parsed.summary), Ok(stages), "the user is shown other words than those that run");
    }
}

#[test]
fn each_seed_holds() {
    crate::seeds::of("pipeline").iter().for_each(|seed| check(seed));
}
