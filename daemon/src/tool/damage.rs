//! Refuses a write that would destroy what the model was not shown, as writing back its view of a file does.

use super::file_access::{self, Change};
use crate::{
    domain::{marker::Marker, readable},
    exec::Captured,
    mask::Masker,
    policy::{Action, Area, FileAction, FileOperation},
    view::View,
};

#[derive(Debug, thiserror::Error)]
pub enum Damage {
    #[error("it would write {}", match .0 {
        Marker::Mask => "a mask in place of a secret",
        Marker::Cut => "a cut marker in place of text that was left out",
        Marker::Blocked => "a marker in place of text that was withheld",
    })]
    Marker(Marker),
    #[error("it would leave only about as much of the file as a cut view of it shows")]
    CutView,
    #[error("it would drop control characters that a view of the file does not show")]
    Controls,
}

impl Damage {
    pub fn for_model(&self) -> String {
        let advice = match self {
            Self::Marker(_) => {
                "That marker is only in what you were shown; the file has the real text. Edit around it: use the edit \
                 tool, with an old_text that does not include the marker."
            }
            Self::CutView => {
                "The file is longer than you were shown. Edit around what was left out, with the edit tool."
            }
            Self::Controls => {
                "Edit around them: give the edit tool a few words of the line. To drop them, set exact to true."
            }
        };
        format!("Refused: {self}. {advice}")
    }
}

/// For an action that changes files. `output_max` is the cap on what a tool shows.
pub fn check_damage(action: &Action, view: &View, output_max: usize) -> Result<(), Damage> {
    let within = |text: &str| Marker::added("", text).map(Damage::Marker);
    let found = match action {
        Action::File(action) => {
            file_access::change(action, view).ok().flatten().and_then(|change| in_file(action, &change, output_max))
        }
        Action::Processes(stages) => {
            stages.iter().flat_map(|view| &view.argv).find_map(|argument| within(&argument.to_string_lossy()))
        }
        Action::Shell(shell) => within(&shell.command),
        Action::Offer(offer) => within(&offer.command),
        Action::Mcp(call) => call.arguments.values().find_map(|argument| within(&argument.to_string())),
        _ => None,
    };
    found.map_or(Ok(()), Err)
}

fn in_file(action: &FileAction, Change { before, after }: &Change, output_max: usize) -> Option<Damage> {
    let before = before.as_deref().unwrap_or_default();
    if let Some(marker) = Marker::added(before, after) {
        return Some(Damage::Marker(marker));
    }
    let FileOperation::Write { exact, .. } = action.operation else { return None };
    // A file that speaks of masks may have lost one of its own, and gained one for a secret.
    let secrets = |text| Masker::default().stored(text).count;
    if Marker::Mask.count(after) > 0 && secrets(after) < secrets(before) {
        Some(Damage::Marker(Marker::Mask))
    } else if action.area == Area::Project && is_cut_view(before, after, output_max) {
        Some(Damage::CutView)
    } else {
        (!exact && super::rewrite::loses_controls(before, after)).then_some(Damage::Controls)
    }
}

/// A model may drop the marker. What it writes then has nearly the lines and bytes of the view, and not of the file.
fn is_cut_view(before: &str, after: &str, output_max: usize) -> bool {
    let (view, cut) = Captured::of(before.as_bytes(), output_max).excerpt(readable);
    if cut.is_none() {
        return false;
    }
    let texts = [view, readable(before), readable(after)];
    let is_like_view = |size: fn(&str) -> usize| {
        let [view, before, after] = texts.each_ref().map(|text| size(text));
        after.abs_diff(view) <= view / 10 + 2 && after.abs_diff(view) < after.abs_diff(before)
    };
    is_like_view(str::len) && is_like_view(|text| text.lines().count())
}
