//! Both programs add to the findings of `ash doctor`.

use crate::v1::Check;

impl Check {
    pub fn ok(name: &str, detail: impl ToString) -> Self {
        Self { name: name.into(), status: "ok".into(), detail: detail.to_string(), fix: String::new() }
    }

    pub fn warn(name: &str, detail: impl ToString, fix: impl ToString) -> Self {
        Self { status: "warn".into(), fix: fix.to_string(), ..Self::ok(name, detail) }
    }

    pub fn fail(name: &str, detail: impl ToString, fix: impl ToString) -> Self {
        Self { status: "fail".into(), ..Self::warn(name, detail, fix) }
    }

    pub fn failed(&self) -> bool {
        self.status == "fail"
    }
}
