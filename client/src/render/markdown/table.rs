//! Tables: aligned where they fit, else a record for each row.

use super::{
    inline::Inline,
    text::{BOLD, DIM, PLAIN, Style, Text},
};

const GAP: &str = "  ";
/// Wider tables are shown as records whatever the terminal's width, which bounds the padding of a row.
const MAX_WIDTH: usize = 500;

/// Whether this is the `|---|:-:|` line that makes the line above it a header.
pub fn is_delimiter(line: &str) -> bool {
    line.contains('-') && line.chars().all(|c| "|-: \t".contains(c))
}

pub fn render(header: &str, delimiter: &str, body: &[String], columns: usize, out: &mut Text) {
    let mut rows = vec![cells(header, BOLD)];
    rows.extend(body.iter().map(|line| cells(line, PLAIN)));
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in &rows {
        row.iter().zip(&mut widths).for_each(|(cell, width)| *width = cell.width().max(*width));
    }
    if widths.iter().map(|width| width + GAP.len()).sum::<usize>() > columns.min(MAX_WIDTH) + GAP.len() {
        return records(&rows, out);
    }
    let alignments = split(delimiter);
    for (index, row) in rows.iter().enumerate() {
        let mut owed = 0;
        for (column, (cell, width)) in row.iter().zip(&widths).enumerate() {
            let spare = width - cell.width();
            let before = match alignments.get(column).map(|marks| (marks.starts_with(':'), marks.ends_with(':'))) {
                Some((true, true)) => spare / 2,
                Some((false, true)) => spare,
                _ => 0,
            };
            out.add(PLAIN, &" ".repeat(owed + before));
            out.append(cell);
            owed = spare - before + GAP.len();
        }
        out.add(PLAIN, "\n");
        if index == 0 {
            out.add(DIM, &widths.iter().map(|width| "─".repeat(*width)).collect::<Vec<_>>().join(GAP));
            out.add(PLAIN, "\n");
        }
    }
}

fn records(rows: &[Vec<Text>], out: &mut Text) {
    let Some((header, body)) = rows.split_first() else { return };
    // A heading with no cell under it must still be seen.
    let labelled = body.iter().map(Vec::len).max().unwrap_or(0);
    for heading in header.iter().skip(labelled) {
        out.append(heading);
        out.add(PLAIN, "\n");
    }
    for (index, row) in body.iter().enumerate() {
        out.add(PLAIN, if index > 0 { "\n" } else { "" });
        for (column, cell) in row.iter().enumerate() {
            if let Some(heading) = header.get(column).filter(|heading| **heading != Text::default()) {
                out.append(heading);
                out.add(PLAIN, ": ");
            }
            out.append(cell);
            out.add(PLAIN, "\n");
        }
    }
}

fn cells(line: &str, style: Style) -> Vec<Text> {
    let render = |cell: &String| {
        let mut text = Text::default();
        Inline::whole(cell, style, &mut text);
        text
    };
    split(line).iter().map(render).collect()
}

/// Models often leave a pipe in a code span unescaped, so that does not end a cell either.
fn split(line: &str) -> Vec<String> {
    let line = line.trim();
    let (mut cells, mut cell, mut in_code) = (Vec::new(), String::new(), false);
    for c in line.strip_prefix('|').unwrap_or(line).chars() {
        in_code ^= c == '`';
        match c {
            '|' if cell.ends_with('\\') => cell.replace_range(cell.len() - 1.., "|"),
            '|' if !in_code => cells.push(std::mem::take(&mut cell).trim().into()),
            '\t' => cell.push(' '),
            _ => cell.push(c),
        }
    }
    cells.extend((!cell.is_empty()).then(|| cell.trim().into()));
    cells
}
