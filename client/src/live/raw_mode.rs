//! The terminal while ash reads single keys from it. It is put back on every way out that a process can see.

use std::{
    fs::File,
    io::{self, Read},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use nix::sys::termios::{LocalFlags, SetArg, SpecialCharacterIndices, Termios, tcgetattr, tcsetattr};
use signal_hook::{
    consts::{SIGHUP, SIGQUIT, SIGTERM, SIGTSTP},
    flag, low_level,
};

use crate::{render::screen, terminal};

/// Signals that wait until the terminal has been put back. Ctrl-C has a handler of its own.
struct Deferred {
    acts_at_once: Arc<AtomicBool>,
    /// Its number, or zero.
    waiting: Arc<AtomicUsize>,
}

pub struct RawMode {
    terminal: File,
    before: Termios,
    deferred: &'static Deferred,
}

impl RawMode {
    /// `None` if the terminal is another program's: ash is in the background, or something else is reading keys.
    pub fn enter() -> Option<Self> {
        let terminal = terminal::device().ok().filter(|_| screen::in_foreground())?;
        let before = tcgetattr(&terminal).ok().filter(|modes| modes.local_flags.contains(LocalFlags::ICANON))?;
        let mut raw = before.clone();
        raw.local_flags.remove(LocalFlags::ICANON | LocalFlags::ECHO);
        raw.control_chars[SpecialCharacterIndices::VMIN as usize] = 0;
        raw.control_chars[SpecialCharacterIndices::VTIME as usize] = 0;
        let mode = Self { terminal, before, deferred: deferred()? };
        mode.deferred.acts_at_once.store(false, SeqCst);
        tcsetattr(&mode.terminal, SetArg::TCSANOW, &raw).ok().map(|()| mode)
    }

    /// What has been typed. It does not wait.
    pub fn read(&mut self) -> Vec<u8> {
        let mut typed = Vec::new();
        if screen::in_foreground() {
            let _ = self.terminal.read_to_end(&mut typed);
        }
        typed
    }

    /// Whether a signal waits for it to be dropped.
    pub fn is_signalled(&self) -> bool {
        self.deferred.waiting.load(SeqCst) != 0
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        // In the background, the shell has set the modes that it wants.
        if screen::in_foreground() {
            let _ = tcsetattr(&self.terminal, SetArg::TCSANOW, &self.before);
        }
        self.deferred.acts_at_once.store(true, SeqCst);
        match self.deferred.waiting.swap(0, SeqCst) {
            0 => {}
            signal => _ = low_level::emulate_default_handler(signal as i32),
        }
    }
}

fn deferred() -> Option<&'static Deferred> {
    static DEFERRED: OnceLock<io::Result<Deferred>> = OnceLock::new();
    let register = || {
        let deferred = Deferred { acts_at_once: Arc::new(true.into()), waiting: Arc::default() };
        for signal in [SIGHUP, SIGQUIT, SIGTERM, SIGTSTP] {
            flag::register_conditional_default(signal, deferred.acts_at_once.clone())?;
            flag::register_usize(signal, deferred.waiting.clone(), signal as usize)?;
        }
        Ok(deferred)
    };
    let deferred = DEFERRED.get_or_init(register).as_ref().ok()?;
    // A Ctrl-Z that has acted at once has left its number.
    deferred.waiting.store(0, SeqCst);
    Some(deferred)
}
