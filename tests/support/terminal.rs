//! An interactive shell on a real terminal, in a tmux server of its own.

use std::{fs::File, os::unix::fs::OpenOptionsExt, sync::OnceLock};

use nix::sys::termios::{LocalFlags, tcgetattr};

use super::{
    Invocation, World,
    process::sleeps_in_the_foreground,
    wait::{PATIENCE, within},
};

pub struct Terminal<'a> {
    world: &'a World,
    socket: String,
    pane: OnceLock<Pane>,
}

struct Pane {
    device: String,
    shell_pid: u32,
}

impl<'a> Terminal<'a> {
    /// Starts `shell`, which reads the start-up files in the world's home, and waits for its prompt.
    #[track_caller]
    pub fn start(world: &'a World, shell: &str) -> Self {
        Self::sized(world, shell, 200, 50)
    }

    #[track_caller]
    pub fn sized(world: &'a World, shell: &str, columns: u16, rows: u16) -> Self {
        let [columns, rows] = [columns, rows].map(|count| count.to_string());
        let socket = format!("{}/tmux-{}", world.home.display(), fastrand::u32(..));
        let terminal = Self { world, socket, pane: OnceLock::new() };
        // With a flag after it, tmux runs the shell itself and not through `sh -c`.
        terminal.tmux(&["-f", "/dev/null", "new-session", "-d", "-x", &columns, "-y", &rows, shell, "-i"]).ok();
        assert!(within(PATIENCE, || !terminal.screen().trim().is_empty()), "{shell} shows no prompt");
        terminal
    }

    /// Types the text, then Enter.
    #[track_caller]
    pub fn type_line(&self, text: &str) {
        // As bytes, since tmux gives a closing `;` a meaning even in literal text.
        let bytes: Vec<_> = text.bytes().chain(*b"\r").map(|byte| format!("{byte:x}")).collect();
        self.keys(&["-H"].into_iter().chain(bytes.iter().map(String::as_str)).collect::<Vec<_>>());
    }

    /// Types a line at a prompt, and waits for the next prompt, whatever that looks like.
    #[track_caller]
    pub fn enter(&self, text: &str) {
        self.await_prompt(None);
        let row = self.cursor().0;
        self.type_line(text);
        self.await_prompt(Some(row));
    }

    /// The shell is editing a line when it has the terminal, has turned its echo off, and has printed something.
    #[track_caller]
    fn await_prompt(&self, below: Option<u32>) {
        let pane = self.pane();
        let is_reading = || {
            let device = File::options().read(true).custom_flags(nix::libc::O_NOCTTY).open(&pane.device).unwrap();
            let is_raw = !tcgetattr(&device).unwrap().local_flags.contains(LocalFlags::ICANON);
            is_raw && sleeps_in_the_foreground(pane.shell_pid)
        };
        let has_prompt = || {
            let (row, column) = self.cursor();
            column > 0 && Some(row) > below
        };
        // The first look only saves running tmux. The one that counts comes after the prompt was seen.
        let is_editing = within(PATIENCE, || is_reading() && has_prompt() && is_reading());
        assert!(is_editing, "no prompt on:\n{}", self.screen().trim_end());
    }

    fn pane(&self) -> &Pane {
        self.pane.get_or_init(|| {
            let shown = self.show("#{pane_tty} #{pane_pid}");
            let (device, pid) = shown.split_once(' ').unwrap();
            Pane { device: device.into(), shell_pid: pid.parse().unwrap() }
        })
    }

    /// Its row counts those that have scrolled off.
    fn cursor(&self) -> (u32, u32) {
        let numbers = self.show("#{history_size} #{cursor_y} #{cursor_x}");
        let numbers: Vec<u32> = numbers.split(' ').map(|number| number.parse().unwrap()).collect();
        (numbers[0] + numbers[1], numbers[2])
    }

    pub fn title(&self) -> String {
        self.show("#{pane_title}")
    }

    fn show(&self, format: &str) -> String {
        self.tmux(&["display-message", "-p", format]).ok().trim_end().into()
    }

    /// With the escape sequences of its colours.
    pub fn styled_screen(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-e"]).ok()
    }

    /// Presses keys by their tmux names, such as `C-c` or `Up`.
    #[track_caller]
    pub fn keys(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat()).ok();
    }

    /// The screen and what has scrolled off it, with wrapped lines joined.
    #[track_caller]
    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-J", "-S", "-"]).ok()
    }

    /// Only what is on the screen now.
    #[track_caller]
    pub fn visible(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-J"]).ok()
    }

    /// Waits for this text, and returns the screen.
    #[track_caller]
    pub fn expect(&self, part: &str) -> String {
        self.expect_times(part, 1)
    }

    #[track_caller]
    pub fn expect_times(&self, part: &str, times: usize) -> String {
        let seen = within(PATIENCE, || self.screen().matches(part).count() >= times);
        let screen = self.screen();
        assert!(seen, "expected {part:?} {times} time(s) on:\n{}", screen.trim_end());
        screen
    }

    fn tmux(&self, args: &[&str]) -> Invocation {
        self.world.program("tmux", &[&["-u", "-S", &self.socket], args].concat())
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]).start().ended();
    }
}
