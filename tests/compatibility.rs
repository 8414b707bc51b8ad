//! What a release stored, and its API, stay usable.
