//! A shell's conversation ends after 30 minutes without a call to ash.

use super::hooks::{hooked, in_each_shell};
use crate::support::*;

/// Asks, and returns how many questions the conversation then holds.
#[track_caller]
fn questions(w: &World, terminal: &Terminal) -> usize {
    let before = w.provider.count();
    terminal.enter("what's using port 80?");
    assert_eq!(w.provider.count(), before + 1, "{}", terminal.screen().trim_end());
    w.provider.last().texts("user").len()
}

fn a_conversation_and_its_replies_last_30_minutes_from_the_last_call(shell: &str) {
    let w = World::new();
    w.write_script("bin/go", "echo \"went $*\"");
    let terminal = hooked(&w, shell, "");
    let pass = |minutes: u32| {
        terminal.enter(&match shell {
            "fish" => format!("set __ash_used (math $__ash_used - {minutes} x 60)"),
            _ => format!("__ash_used=$((__ash_used - {minutes} * 60))"),
        });
    };
    assert_eq!(questions(&w, &terminal), 1);
    for count in [2, 3] {
        pass(29);
        assert_eq!(questions(&w, &terminal), count);
    }
    pass(30);
    terminal.enter("go ahead");
    terminal.expect("went ahead");
    assert_eq!(questions(&w, &terminal), 1);
    if shell != "fish" {
        terminal.enter("SECONDS=9000");
    }
    assert_eq!(questions(&w, &terminal), 2);
}

in_each_shell!(a_conversation_and_its_replies_last_30_minutes_from_the_last_call);

/// fish reads the time from `date`, which here jumps by an hour once the model has been asked.
#[test]
fn in_fish_the_time_counts_from_the_end_of_a_long_call() {
    let w = World::new();
    w.write_script("bin/date", "if [ -e ~/later ]; then echo 2000003600; else echo 2000000000; fi");
    let later = w.home.join("later");
    w.provider.otherwise(decide(move |_| {
        std::fs::write(&later, "").unwrap();
        say(ANSWER)
    }));
    let terminal = hooked(&w, "fish", "");
    assert_eq!([questions(&w, &terminal), questions(&w, &terminal)], [1, 2]);
}
