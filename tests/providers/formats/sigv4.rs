//! Bedrock's request signature, checked as AWS would check it.

use sha2::{Digest, Sha256};

use super::world;
use crate::support::{wire::Format, *};

const SECRET: &str = "not/a+real/secret";

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// For keys of up to one block.
fn hmac(key: &[u8], message: &str) -> Vec<u8> {
    let pad = |mask: u8| (0..64).map(|index| key.get(index).unwrap_or(&0) ^ mask).collect::<Vec<_>>();
    let inner = Sha256::new().chain_update(pad(0x36)).chain_update(message).finalize();
    Sha256::new().chain_update(pad(0x5c)).chain_update(inner).finalize().to_vec()
}

#[test]
fn the_standard_aws_variables_sign_the_request() {
    let w = world(Format::Bedrock)
        .with("AI_MODEL", "us.amazon.nova-pro-v1:0")
        .with("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE")
        .with("AWS_SECRET_ACCESS_KEY", SECRET)
        .with("AWS_SESSION_TOKEN", "session-token")
        .with("AWS_REGION", "eu-west-3");
    w.ask().unset("AI_AUTH_TOKEN").ok();
    let request = w.provider.last();
    assert_eq!(request.path, "/model/us.amazon.nova-pro-v1%3A0/converse-stream");
    assert_eq!(request.headers["x-amz-security-token"], "session-token");
    format!("{request:?}").lacks(SECRET);

    let fields = request.headers["authorization"].strip_prefix("AWS4-HMAC-SHA256 ").unwrap();
    let field = |name| fields.split(',').find_map(|field| field.trim().strip_prefix(name)).unwrap();
    let (time, signed) = (&request.headers["x-amz-date"], field("SignedHeaders="));
    let scope = format!("{}/eu-west-3/bedrock/aws4_request", &time[..8]);
    assert_eq!(field("Credential="), format!("AKIDEXAMPLE/{scope}"));
    assert!(signed.has("host").has("x-amz-date").split(';').is_sorted());

    let headers: String = signed.split(';').map(|name| format!("{name}:{}\n", request.headers[name])).collect();
    // Every service but S3 encodes the path a second time.
    let (path, body) = (request.path.replace('%', "%25"), hex(&Sha256::digest(&request.text)));
    let canonical = format!("POST\n{path}\n\n{headers}\n{signed}\n{body}");
    let text = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", hex(&Sha256::digest(canonical)));
    let key = scope.split('/').fold(format!("AWS4{SECRET}").into_bytes(), |key, part| hmac(&key, part));
    assert_eq!(field("Signature="), hex(&hmac(&key, &text)));
}
