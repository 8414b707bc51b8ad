//! A piece of a reply, as it is passed on.

/// Text is not kept back beyond this. A call's arguments may be half as long.
pub const MAX_HELD_BYTES: usize = 2 << 20;

#[derive(Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    /// It may be reasoning or a call, so it shows only as progress. If it is neither, it comes again as text.
    Unsettled(&'a str),
    /// All the text so far, passed on or not, is taken for reasoning. The user must be told.
    Retraction,
}
