//! Whether a call must wait for the whole search of git's history, which in a large repository takes many seconds.
//!
//! It goes by the call's words, and errs toward yes.

use std::path::PathBuf;

use crate::{config::Caller, paths::secrets::canonical};

const MAX_PATHS: usize = 200;
const BLIND_SUBCOMMANDS: &str = "add branch commit fetch ls-files pull push remote rev-parse status tag";
/// With these alone, `git log` prints no file's content.
const LOG_FLAGS: &str = "--all --author --date --decorate --format --graph --max-count --name-only --name-status \
    --no-merges --oneline --pretty --reverse --since --stat --until -n";

pub fn may_print_history(call: &str) -> bool {
    call.split([';', '|', '&', '\n']).any(|command| {
        let is_git = |word: &str| word.split(|c: char| !c.is_alphanumeric()).any(|part| part == "git");
        let words: Vec<_> =
            command.split_whitespace().skip_while(|word| !is_git(word) || word.contains(".git")).collect();
        match words[..] {
            [] => false,
            ["git", subcommand, ref rest @ ..] if !command.contains(['$', '`']) => !is_blind(subcommand, rest),
            _ => true,
        }
    })
}

fn is_blind(subcommand: &str, arguments: &[&str]) -> bool {
    let mut arguments = arguments.iter().take_while(|argument| **argument != "--");
    let is_log_flag = |flag: &str| {
        let name = flag.split('=').next().unwrap_or(flag);
        flag[1..].parse::<u32>().is_ok() || LOG_FLAGS.split_whitespace().any(|known| known == name)
    };
    match subcommand {
        "log" => arguments.all(|argument| !argument.starts_with('-') || is_log_flag(argument)),
        // The search begins with the index and the newest commit.
        "diff" => arguments.all(|argument| argument.starts_with('-') || *argument == "HEAD"),
        _ => BLIND_SUBCOMMANDS.split(' ').any(|blind| blind == subcommand),
    }
}

/// Those of its words that name something, and so may name another repository. It blocks.
pub fn paths_in(call: &str, caller: &Caller) -> Vec<PathBuf> {
    let words = call.split(|c: char| c.is_whitespace() || "\"';|&()=,".contains(c)).filter(|word| !word.is_empty());
    canonical(words.take(MAX_PATHS).map(|word| caller.cwd.join(caller.expand_home(word.replace("$HOME", "~")))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_git_that_prints_no_old_file_goes_without_the_history() {
        for call in [
            "git show a:b",
            "git -C a grep b",
            "git status; /bin/git blame a",
            "mcp_git_show {}",
            "git log -p | grep A",
            "git log -L1,2:a",
            "git diff v1 HEAD -- .env | tail",
            "git commit -m \"$(git show a:b)\"",
        ] {
            assert!(may_print_history(call), "{call}");
        }
        for call in ["ls", "git status && git log --oneline -5 main", "git diff --cached -- a", "cat .gitignore"] {
            assert!(!may_print_history(call), "{call}");
        }
    }
}
