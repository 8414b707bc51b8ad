use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=ash");
    let mut files = fs::read_dir("ash/v1")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.sort();
    let descriptors = protox::compile(files, ["."])?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), descriptors.encode_to_vec())?;
    // The client's `--json` prints these messages, so a field has one name in both interfaces.
    tonic_prost_build::configure()
        .build_transport(false)
        .codec_path("crate::codec::SmallBuffers")
        .type_attribute(".", "#[derive(serde::Serialize)]")
        .field_attribute(".ash.v1.Accepted.masked_words", "#[serde(skip)]")
        .compile_fds(descriptors)?;
    Ok(())
}
