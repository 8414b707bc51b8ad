//! The layout of the source, checked.
