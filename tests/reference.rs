//! The manual, checked against the code.
