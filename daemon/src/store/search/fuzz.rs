//! What must hold of any search. The input's first line is the query, and the rest is the text.

use super::{excerpt::around, query::Query};

pub fn check(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let (words, text) = input.split_once('\n').unwrap_or((&input, ""));
    let Some(query) = Query::parse(words) else { return };
    assert!(around(&input, &query).is_some(), "the query does not find itself");
    let found = around(text, &query);
    assert_eq!(found.is_some(), query.matches(text));
    assert!(found.is_none_or(|found| (1..=200).contains(&found.chars().count()) && !found.contains('\n')));
}

#[test]
fn each_seed_holds() {
    crate::seeds::of("search").iter().for_each(|seed| check(seed));
}
