//! Giving memory and watches back. glibc keeps what a burst of runs has freed, and the daemon would sit on it for days.

use std::time::Duration;

use crate::{paths, shutdown::Shutdown};

const REST: Duration = Duration::from_secs(5);

/// Sets no timer until the next run begins.
pub async fn return_after_runs(shutdown: Shutdown) {
    loop {
        shutdown.admitted().await;
        tokio::time::sleep(REST).await;
        while shutdown.runs() > 0 {
            tokio::time::sleep(REST).await;
        }
        // Not one of the runtime's threads, which would linger and wake the idle daemon once more.
        let _ = std::thread::Builder::new().spawn(|| {
            paths::rest();
            trim();
            #[cfg(target_os = "linux")]
            release_code();
        });
    }
}

#[allow(unsafe_code, reason = "no crate wraps malloc_trim")]
fn trim() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and locks each arena that it looks at.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// The pages stay in the kernel's cache, and the next question maps them again. But the kernel protects code that is
/// mapped, so when memory is short it would drop the files of the programs that are in use first.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "madvise has no safe form")]
fn release_code() {
    let mappings = std::fs::read("/proc/self/maps").unwrap_or_default();
    let Some(code) = code_around(release_code as fn() as usize, &String::from_utf8_lossy(&mappings)) else { return };
    // SAFETY: nothing writes to this mapping of the program's file, so each page comes back as it was.
    unsafe { libc::madvise(code.start as *mut libc::c_void, code.len(), libc::MADV_DONTNEED) };
}

/// `None` unless the address is in a file that is mapped only to be run.
#[cfg(target_os = "linux")]
fn code_around(address: usize, mappings: &str) -> Option<std::ops::Range<usize>> {
    let mut code = mappings.lines().filter_map(|line| {
        let [range, "r-xp", _, _, inode, ..] = Vec::from_iter(line.split(' '))[..] else { return None };
        let (start, end) = range.split_once('-').filter(|_| inode != "0")?;
        Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
    });
    code.find(|range| range.contains(&address))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn only_code_that_its_file_can_bring_back_is_released() {
        let mappings = "1000-2000 r--p 00000000 fe:00 71 /bin/ashd\n\
                        2000-5000 r-xp 00001000 fe:00 71 /bin/ashd\n\
                        5000-6000 rwxp 00004000 fe:00 71 /bin/ashd\n\
                        6000-7000 r-xp 00000000 00:00 0 \n";
        let found = [0x1000, 0x2000, 0x4fff, 0x5000, 0x6000].map(|address| code_around(address, mappings));
        assert_eq!(found, [None, Some(0x2000..0x5000), Some(0x2000..0x5000), None, None]);
    }
}
