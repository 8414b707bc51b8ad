//! Links the unwinder into both programs. Loading it as `libgcc_s` costs a twentieth of a whole question, and `ashd` is
//! started again for each tool call.

use std::{env, path::Path, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_native_glibc =
        env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu") && env::var("HOST") == Ok(target));
    if is_native_glibc && let Some(archive) = static_unwinder() {
        println!("cargo::rustc-link-arg-bins=-Wl,--whole-archive,{archive},--no-whole-archive");
    }
    // A debug `ashd` has 250,000 pointers to relocate, and the tests start it thousands of times.
    if is_native_glibc && env::var("PROFILE").as_deref() == Ok("debug") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}

/// `None` with a toolchain that has none, which then links as usual.
fn static_unwinder() -> Option<String> {
    let linker = env::var_os("RUSTC_LINKER").unwrap_or("cc".into());
    let printed = Command::new(linker).arg("-print-file-name=libgcc_eh.a").output().ok()?.stdout;
    let path = String::from_utf8(printed).ok()?.trim().to_owned();
    (Path::new(&path).is_absolute() && !path.contains(',')).then_some(path)
}
