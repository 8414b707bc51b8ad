//! Well-known programs, kept as text so that a typo can be traced to them.

/// A line for each program: a letter for what it takes, then its name. `scripts/routing/programs.py` writes them.
#[derive(Clone, Copy)]
pub struct Programs<'a>(pub &'a str);

pub struct Program<'a> {
    pub name: &'a str,
    /// `s` for subcommands, `t` for free text, `o` for other operands, `a` if the name can also begin a sentence.
    /// A capital marks a program that people type, and so mistype, all day.
    pub takes: &'a str,
}

impl<'a> Programs<'a> {
    pub fn contains(self, word: &str) -> bool {
        self.0.lines().any(|line| line.get(1..) == Some(word))
    }

    /// The program of this name, or else those that are one slip of the fingers away.
    pub fn resembling(self, word: &str) -> Vec<Program<'a>> {
        let all = self.0.lines().filter_map(|line| line.split_at_checked(1));
        let mut near: Vec<_> = all
            .filter(|(_, name)| is_within_one_edit(word.as_bytes(), name.as_bytes()))
            .map(|(takes, name)| Program { name, takes })
            .collect();
        if near.iter().any(|program| program.name == word) {
            near.retain(|program| program.name == word);
        }
        near
    }
}

/// An edit adds, drops or changes a letter, or swaps two neighbours.
fn is_within_one_edit(a: &[u8], b: &[u8]) -> bool {
    if a.len().abs_diff(b.len()) > 1 {
        return false;
    }
    let same = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    match (&a[same..], &b[same..]) {
        ([a1, a2, a @ ..], [b1, b2, b @ ..]) if a1 == b2 && a2 == b1 && a == b => true,
        (a @ [_, a_rest @ ..], b @ [_, b_rest @ ..]) => a_rest == b_rest || a_rest == b || a == b_rest,
        _ => true,
    }
}
