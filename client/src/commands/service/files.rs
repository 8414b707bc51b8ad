//! The files in `systemd/` and `launchd/`, with this installation's paths put in.

use std::path::Path;

use ash_shared::home::Home;

use crate::error::ServiceError;

pub const SERVICE: &str = "ashd.service";
pub const SOCKET: &str = "ashd.socket";
pub const PLIST: &str = "ash.ashd.plist";

pub fn service(program: &Path, home: &Home) -> Result<String, ServiceError> {
    // systemd refuses these in a program's path, however they are quoted.
    if text(program)?.contains(['"', '\'', '\\']) {
        return Err(ServiceError::Path(program.into()));
    }
    // The colon turns off the expansion of $NAME.
    let start = format!("ExecStart=\":{}\"", without_specifiers(program)?);
    Ok(with_settings(include_str!("../../../../systemd/ashd.service"), &[start, home_setting(home)?]))
}

pub fn socket(home: &Home) -> Result<String, ServiceError> {
    let listen = format!("ListenStream={}", without_specifiers(&home.socket())?);
    Ok(with_settings(include_str!("../../../../systemd/ashd.socket"), &[listen]))
}

pub fn plist(program: &Path, home: &Home) -> Result<String, ServiceError> {
    Ok(include_str!("../../../../launchd/ash.ashd.plist")
        .replace("<string>@ASHD@</string>", &xml_string(program)?)
        .replace("<string>@ASH_HOME@</string>", &xml_string(home.root())?))
}

/// Whether a service file or plist is the one for this home.
pub fn names_home(content: &str, home: &Home) -> bool {
    [home_setting(home), xml_string(home.root())].iter().flatten().any(|mark| content.contains(mark))
}

fn home_setting(home: &Home) -> Result<String, ServiceError> {
    let root = without_specifiers(home.root())?.replace('\\', "\\\\").replace('"', "\\\"");
    Ok(format!("Environment=\"ASH_HOME={root}\""))
}

fn with_settings(unit: &str, settings: &[String]) -> String {
    let setting_for = |line: &str| settings.iter().find(|setting| setting.split('=').next() == line.split('=').next());
    unit.lines().flat_map(|line| [setting_for(line).map_or(line, String::as_str), "\n"]).collect()
}

fn without_specifiers(path: &Path) -> Result<String, ServiceError> {
    Ok(text(path)?.replace('%', "%%"))
}

fn xml_string(path: &Path) -> Result<String, ServiceError> {
    Ok(format!("<string>{}</string>", text(path)?.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")))
}

/// Neither format can hold control characters, or bytes that are not UTF-8.
fn text(path: &Path) -> Result<&str, ServiceError> {
    path.to_str().filter(|text| !text.contains(char::is_control)).ok_or_else(|| ServiceError::Path(path.into()))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_plist_parser_reads_awkward_paths_back() {
        let (program, root) = ("/no where/<string>@ASH_HOME@</string>/ashd", "/no where/R&D \"é\" ]]>");
        let home = Home::at(Path::new(root)).unwrap();
        let plist = plist(Path::new(program), &home).unwrap();
        let script = "import os, plistlib, sys\n\
                      agent = plistlib.loads(os.fsencode(sys.argv[1]))\n\
                      print(*agent['ProgramArguments'], agent['EnvironmentVariables']['ASH_HOME'], agent['RunAtLoad'])";
        let parsed = Command::new("python3").args(["-X", "utf8", "-c", script, &plist]).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&parsed.stdout), format!("{program} {root} True\n"));
        assert!(names_home(&plist, &home));
        assert!(!names_home(&plist, &Home::at(Path::new("/no where")).unwrap()));
    }
}
