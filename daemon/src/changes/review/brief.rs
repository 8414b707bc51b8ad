//! The review as it first appears. What is taken away, and what is sensitive, must be in sight at the question.

use std::cmp::Reverse;

use ash_shared::screen;

use super::rows::Row;

/// The question takes one, and the reason for a review in the middle of a turn another.
const SCREEN_ROWS: usize = screen::ROWS - 2;
/// However crowded the screen is, so many rows of each kind are on it.
const FEW_ROWS: usize = 4;
const MAX_CLOSING_ROWS: usize = 8;

pub struct Brief {
    /// The check's, if there is one. It comes first, and on the last screen too.
    pub verdict: String,
    /// The sensitive changes, with their diffs.
    pub opening: String,
    pub summary: String,
    /// Every row with its diff, if those are short.
    pub detailed: Option<String>,
    pub sensitive: Vec<Row>,
    pub removals: Vec<Row>,
    pub others: Vec<Row>,
    pub closing: String,
}

impl Brief {
    pub fn render(self) -> String {
        let Self { verdict, mut opening, summary, detailed, sensitive, removals, others, mut closing } = self;
        let listed = joined(&removals) + &joined(&others);
        let whole = format!("{verdict}{opening}{summary}{}{closing}", detailed.as_ref().unwrap_or(&listed));
        if height(&whole) <= SCREEN_ROWS {
            return whole;
        }
        let summary = format!("{verdict}{summary}");
        if height(&closing) > MAX_CLOSING_ROWS {
            opening += &std::mem::replace(&mut closing, "Read the remarks above. d shows more.\n".into());
        }
        let [sensitive, mut removals, others] = [sensitive, removals, others].map(clipped);
        let room = SCREEN_ROWS.saturating_sub(height(&summary) + height(&closing));
        let sensitive = first_rows(&sensitive, (room / 2).max(FEW_ROWS));
        let room = room.saturating_sub(height(&sensitive)).max(FEW_ROWS);
        // The largest first, as a crowd of small ones must not hide it.
        removals.sort_by_key(|row| Reverse(row.removes));
        let largest = first_rows(&removals, room);
        // With no opening, the summary may be what comes first.
        let start = if opening.is_empty() { String::new() } else { format!("{verdict}{opening}") };
        let ending = |rows: &str| format!("{summary}{sensitive}{rows}{closing}");

        if let Some(detailed) = detailed.as_ref().filter(|detailed| detailed.contains('│')) {
            let has_room = height(&largest) + FEW_ROWS <= room;
            let names = if has_room { first_rows(&others, FEW_ROWS) } else { String::new() };
            return format!("{verdict}{opening}{detailed}\n{}", ending(&(largest + &names)));
        }
        let room_for_others = room.saturating_sub(height(&joined(&removals))).max(FEW_ROWS);
        let others = if detailed.is_some() { joined(&others) } else { first_rows(&others, room_for_others) };
        if height(&joined(&removals)) + height(&others) <= room {
            return format!("{start}{}", ending(&(largest + &others)));
        }
        // Every removal is listed, the largest next to the question.
        removals.reverse();
        let rows = others + &joined(&removals);
        format!("{start}{summary}{rows}{sensitive}{summary}{closing}")
    }
}

pub fn joined(rows: &[Row]) -> String {
    rows.iter().map(|row| row.text.as_str()).collect()
}

/// So that no long name takes the room of the others.
fn clipped(rows: Vec<Row>) -> Vec<Row> {
    let clip = |row: Row| Row { text: screen::clip(row.text.trim_end(), 2 * screen::COLUMNS - 2) + "\n", ..row };
    rows.into_iter().map(clip).collect()
}

fn height(text: &str) -> usize {
    screen::rows(text, screen::COLUMNS)
}

/// Those that fit in so many rows of a screen, with a line that counts the rest.
fn first_rows(rows: &[Row], room: usize) -> String {
    if height(&joined(rows)) <= room {
        return joined(rows);
    }
    let mut used = 1;
    let fitting = rows.iter().take_while(|row| {
        used += height(&row.text);
        used <= room
    });
    let count = fitting.count();
    format!("{}  … and {} more\n", joined(&rows[..count]), rows.len() - count)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(kind: &str, count: u64) -> Vec<Row> {
        (0..count)
            .map(|at| Row { text: format!("{kind} {at}.\n"), removes: (kind == "deleted").then_some(at) })
            .collect()
    }

    #[test]
    fn the_last_screen_has_the_summary_the_largest_removal_and_what_is_sensitive() {
        for counts in (0..64).map(|number| [number % 4, number / 4 % 4, number / 16].map(|at| [0, 1, 18, 70][at])) {
            for (diff, remarks) in [(None, 0), (Some("│\n".repeat(40)), 0), (None, 30)] {
                let [sensitive, removals, others] = counts;
                let brief = Brief {
                    verdict: "verdict\n".into(),
                    opening: joined(&rows("sensitive", sensitive)),
                    summary: "summary\n".into(),
                    detailed: diff,
                    sensitive: rows("sensitive", sensitive),
                    removals: rows("deleted", removals),
                    others: rows("added", others),
                    closing: "remark\n".repeat(remarks),
                };
                let has_diff = brief.detailed.is_some();
                let text = brief.render();
                let screen: Vec<_> = text.lines().rev().take(SCREEN_ROWS).collect();
                assert!(text.starts_with("verdict\n") && screen.contains(&"verdict"), "{text}");
                assert!(screen.contains(&"summary"), "{text}");
                assert!(sensitive == 0 || screen.contains(&"sensitive 0."), "{text}");
                assert!(removals == 0 || screen.contains(&&*format!("deleted {}.", removals - 1)), "{text}");
                assert!(has_diff || text.matches("deleted").count() as u64 == removals, "{text}");
            }
        }
    }
}
