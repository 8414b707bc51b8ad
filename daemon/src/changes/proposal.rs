//! Surveys a view, and words the review.

use std::io;

use tokio::task::block_in_place;

use super::{
    Obstacles, Sets, Survey,
    review::{self, Dropped, Report},
};
use crate::{
    files::progress::{Progress, with_progress},
    view::Snapshot,
};

pub enum Proposed {
    /// With what the user should know all the same.
    Nothing(Vec<String>),
    Changes(Box<Proposal>),
}

/// A survey that is not empty, with all that the user may be shown of it.
pub struct Proposal {
    pub survey: Survey,
    pub report: Report,
    pub headline: String,
    /// What is known to stand in its way.
    pub obstacles: Option<Obstacles>,
}

/// `tell` gets words that follow "waiting for".
pub async fn propose<F: Future<Output = ()>>(
    snapshot: Snapshot,
    dropped: Dropped,
    max_bytes: u64,
    tell: impl Fn(String) -> F + Copy,
) -> io::Result<Proposed> {
    let mut survey = with_progress(move |progress| Survey::of(&snapshot, progress), tell).await?;
    survey.also_dropped = dropped;
    block_in_place(|| Sets::compare_with_start(&mut survey));
    if survey.is_empty() {
        let mut remarks = review::remarks(&survey);
        if let Some(id) = block_in_place(|| Sets::retire_start(&survey)) {
            remarks.push(format!("nothing is left of the pending set {id}, so it is gone"));
        }
        return Ok(Proposed::Nothing(remarks));
    }
    let word = move |progress: &Progress| {
        let report = review::write(&mut survey, max_bytes, progress);
        Proposal { headline: review::headline(&survey), obstacles: survey.obstacles(progress), survey, report }
    };
    Ok(Proposed::Changes(with_progress(word, tell).await.into()))
}
