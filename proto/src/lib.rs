//! The gRPC API of `ashd`, compiled from `ash/v1/*.proto`. Those files are the interface; these items are internal.

mod check;
mod codec;

#[allow(unused_qualifications, clippy::large_enum_variant, reason = "generated code")]
pub mod v1 {
    tonic::include_proto!("ash.v1");
}

/// The encoded `FileDescriptorSet`, for reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// Request metadata: the client's version. A daemon older than this makes way for a new one.
pub const VERSION_HEADER: &str = "ash-version";

/// Request metadata: the `ashd` that the client would start. A daemon of an earlier build makes way for it.
pub const BUILD_HEADER: &str = "ash-build";

/// Response metadata on a refusal by a daemon that is on its way out. The call was not acted on and may be sent again.
pub const LEAVING_HEADER: &str = "ash-leaving";

/// The largest message that `Ask.Run` takes: piped input, attachments and the environment together.
pub const MAX_RUN_MESSAGE_BYTES: usize = 96 << 20;
