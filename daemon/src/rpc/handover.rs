//! Whether this daemon makes way for the one that a client would start.

use ash_shared::build::Build;

/// An `ashd`: the one that runs, or the one beside a client.
#[derive(Clone)]
pub struct Program {
    pub version: String,
    /// `None` if its file cannot be found.
    pub build: Option<Build>,
}

#[derive(Clone)]
pub struct Handover {
    pub running: Program,
    /// Whether a service manager holds the socket. It starts the program that its unit names, whichever client calls.
    pub is_activated: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Serve,
    Leave,
    /// The client is of a later version, and this same daemon would come back if it left.
    Outdated,
}

impl Handover {
    /// Builds at two paths are ranked by version and then by time. Both clients agree on that order, so neither takes
    /// the daemon back from the other.
    pub fn decide(&self, offered: &Program) -> Verdict {
        let own_version = release(&self.running.version);
        let offered_version = release(&offered.version);
        let staying = if offered_version > own_version { Verdict::Outdated } else { Verdict::Serve };
        let (Some(own), Some(offered)) = (&self.running.build, &offered.build) else {
            return if offered_version > own_version { Verdict::Leave } else { Verdict::Serve };
        };
        if own.path == offered.path {
            // What was installed over this program is what the user wants, even if it is older.
            return if own == offered { staying } else { Verdict::Leave };
        }
        let is_later = (offered_version, offered.modified) > (own_version, own.modified);
        if is_later && !self.is_activated { Verdict::Leave } else { staying }
    }
}

fn release(version: &str) -> Vec<u64> {
    version.split(['.', '-', '+']).take(3).map_while(|number| number.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::{Verdict::*, *};

    fn program(version: &str, path: &str, seconds: i64) -> Program {
        Program { version: version.into(), build: Some(Build { path: path.into(), modified: (seconds, 0), size: 1 }) }
    }

    #[test]
    fn a_daemon_leaves_only_if_a_better_one_will_follow() {
        let unknown = |version: &str| Program { version: version.into(), build: None };
        for (case, offered, on_demand, activated) in [
            ("itself", program("0.3.0", "/a", 5), Serve, Serve),
            ("rebuilt", program("0.3.0", "/a", 6), Leave, Leave),
            ("an older one installed over it", program("0.2.0", "/a", 4), Leave, Leave),
            ("only the client was upgraded", program("0.4.0", "/a", 5), Outdated, Outdated),
            ("a later build elsewhere", program("0.3.0", "/b", 6), Leave, Serve),
            ("an earlier build elsewhere", program("0.3.0", "/b", 4), Serve, Serve),
            ("a copy of the same age", program("0.3.0", "/b", 5), Serve, Serve),
            ("a later version, built earlier", program("0.10.0", "/b", 4), Leave, Outdated),
            ("an earlier version, built later", program("0.2.0", "/b", 6), Serve, Serve),
            ("the same version of no known build", unknown("0.3.0"), Serve, Serve),
            ("a later version of no known build", unknown("0.4.0"), Leave, Leave),
        ] {
            let decide = |is_activated| Handover { running: program("0.3.0", "/a", 5), is_activated }.decide(&offered);
            assert_eq!([decide(false), decide(true)], [on_demand, activated], "{case}");
        }
    }
}
