/// Assertions that show the whole text when they fail.
pub trait Text {
    fn has(&self, part: &str) -> &Self;
    fn lacks(&self, part: &str) -> &Self;
}

impl Text for str {
    #[track_caller]
    fn has(&self, part: &str) -> &Self {
        assert!(self.contains(part), "expected {part:?} in:\n{self:.4000}");
        self
    }

    #[track_caller]
    fn lacks(&self, part: &str) -> &Self {
        assert!(!self.contains(part), "did not expect {part:?} in:\n{self:.4000}");
        self
    }
}
