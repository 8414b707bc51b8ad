//! `ash snooze`: writes when the pause ends, in Unix seconds, to a file that the hooks read.

use std::{fs, io, time::Duration};

use ash_shared::{home::Home, private};
use jiff::Timestamp;

use crate::{error::Error, output};

const LONGEST: Duration = Duration::from_secs(366 * 86_400);

/// `off` is a pause of no length.
pub fn parse(text: &str) -> Result<Duration, &'static str> {
    match text.trim().to_lowercase().as_str() {
        "off" => Ok(Duration::ZERO),
        text => ash_shared::duration(text)
            .filter(|pause| *pause <= LONGEST)
            .ok_or("give 'off', or a duration of up to a year with its unit, such as 90s or 1h30m"),
    }
}

pub fn execute(pause: Duration) -> Result<(), Error> {
    let home = Home::locate()?;
    let path = home.join("snooze");
    if pause.is_zero() {
        return match fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::file("remove", path)(error)),
            _ => output::line("Questions typed at the prompt go to ash"),
        };
    }
    home.prepare()?;
    let end = Timestamp::now().as_second().saturating_add_unsigned(pause.as_secs().max(1));
    private::replace(&path, format!("{end}\n").as_bytes()).map_err(Error::file("write", path))?;
    let length = humantime::format_duration(pause);
    output::line(&format!("Every line goes to the shell for {length}. To end that sooner: ash snooze off"))
}
