//! Piped and redirected input.

use std::{
    fs::{self, File},
    io::Write,
    process::Stdio,
};

use crate::support::*;

#[test]
fn without_words_it_is_the_question() {
    let w = World::new();
    w.ash(&[]).input("why is the sky blue\n").ok();
    assert_eq!(w.provider.last().newest().trim(), "why is the sky blue");
}

#[test]
fn with_words_it_is_data_whether_piped_or_redirected() {
    let w = World::new();
    let file = File::open(w.write("project/change.diff", "+ added line\n")).unwrap();
    for invocation in [w.ash(&["review this"]).input("+ added line\n"), w.ash(&["review this"]).stdin(file)] {
        invocation.ok();
        w.provider.last().newest().has("review this").has("+ added line");
    }
}

#[test]
fn an_empty_pipe_adds_nothing() {
    let w = World::new();
    w.ask().input("").ok();
    assert_eq!(w.provider.last().newest(), "hello there");
}

#[test]
fn no_stdin_leaves_it_for_the_next_reader() {
    let w = World::new();
    let stdout = w.program("sh", &["-c", "ash -n hello there && cat"]).input("next line\n").ok();
    assert_eq!(stdout, "all done\nnext line\n");
    w.provider.last().text.lacks("next line");
}

#[test]
fn a_silent_pipe_is_mentioned_once_and_still_read() {
    let w = World::new();
    let mut running = w.ask().stdin(Stdio::piped()).start();
    running.await_stderr("--no-stdin");
    running.take_stdin().write_all(b"late data\n").unwrap();
    assert_eq!(running.exits(0).stderr.lines().count(), 1);
    w.provider.last().newest().has("late data");
}

#[test]
fn a_byte_order_mark_chooses_the_encoding() {
    let w = World::new();
    let marked = "\u{feff}naïve café";
    let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [marked.into(), little, big] {
        assert_eq!(w.ask().input(bytes).exits(0).stderr, "");
        w.provider.last().newest().has("naïve café").lacks("\u{feff}");
    }
}

#[test]
fn undecodable_bytes_draw_a_warning() {
    let w = World::new();
    assert_ne!(w.ask().input(b"the menu of the caf\xe9 on the corner\n").exits(0).stderr, "");
    w.provider.last().newest().has("caf\u{fffd} on the corner");
}

#[test]
fn binary_data_is_refused() {
    let w = World::new();
    w.ask().input(fs::read("/bin/true").unwrap()).fails(2).has("binary");
    assert_eq!(w.provider.count(), 0);
}

#[test]
fn large_input_is_sent_as_head_and_tail_and_kept_whole_in_scratch() {
    let w = World::new();
    let input = format!("first line\n{}fatal at the end\n", "fïller téxt\n".repeat(200_000));
    assert_ne!(w.ask().input(input.clone()).exits(0).stderr, "");
    let sent = w.provider.last().newest();
    sent.has("first line").has("fatal at the end").lacks("\u{fffd}");
    assert!(sent.len() < 260 << 10, "{} bytes were sent", sent.len());

    let scratch = w.home.join(".ash/scratch").join(w.conversations()[0]["id"].as_str().unwrap());
    let file = fs::read_dir(scratch).unwrap().next().unwrap().unwrap();
    assert!(fs::read_to_string(file.path()).unwrap() == input);
    sent.has(file.file_name().to_str().unwrap());
}

#[test]
fn large_input_is_cleaned_and_masked_to_its_end() {
    let (w, secret) = (World::new(), format!("ghp_{}", "a1B2".repeat(9)));
    let filler = "fïller téxt, and more of it\n".repeat(45_000);
    let input = format!("\u{feff}{filler}{secret}\r\n\x1b[31mred\x1b[0m\r\n{filler}{secret}");
    w.ask().input(input).exits(0).stderr.has("masked 2 secrets");
    let scratch = w.home.join(".ash/scratch").join(w.conversations()[0]["id"].as_str().unwrap());
    let kept = fs::read_to_string(fs::read_dir(scratch).unwrap().next().unwrap().unwrap().path()).unwrap();
    assert_eq!(kept.replace(&filler, "…"), "…[masked secret]\nred\n…[masked secret]");
}

#[test]
fn the_size_at_which_input_is_shortened_is_a_setting() {
    let w = World::new();
    w.write(".ash/config.toml", "[limits]\nmax_input_bytes = 2000\n");
    let filler = "filler\n".repeat(500);
    w.ask().input(format!("head\n{filler}middle\n{filler}tail\n")).ok();
    w.provider.last().newest().has("head\n").has("tail").lacks("middle\n");
}

#[test]
fn input_past_64_mib_is_refused() {
    let w = World::new();
    w.ask().input(vec![b'x'; (64 << 20) + 1]).fails(4).has("64");
    assert_eq!(w.provider.count(), 0);
}
