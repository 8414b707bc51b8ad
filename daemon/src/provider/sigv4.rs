//! AWS Signature Version 4.

use ash_shared::sha256;
use aws_lc_rs::hmac;
use jiff::Timestamp;
use url::{Position, Url};

use super::wire::escape;
use crate::config::AwsCredentials;

/// The headers that sign a POST of the body, or a GET if there is none.
pub fn sign(
    aws: &AwsCredentials,
    service: &str,
    url: &Url,
    body: Option<&str>,
    now: Timestamp,
) -> Vec<(&'static str, String)> {
    let time = now.strftime("%Y%m%dT%H%M%SZ").to_string();
    let scope = format!("{}/{}/{service}/aws4_request", now.strftime("%Y%m%d"), aws.region);
    let mut headers =
        vec![("host", url[Position::BeforeHost..Position::AfterPort].to_owned()), ("x-amz-date", time.clone())];
    headers.extend(aws.session_token.iter().map(|token| ("x-amz-security-token", token.expose().into())));
    let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
    let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();

    // The path is escaped a second time, as for every service but S3.
    let path = url.path().split('/').map(escape).collect::<Vec<_>>().join("/");
    let mut query: Vec<_> = url.query_pairs().map(|(name, value)| (escape(&name), escape(&value))).collect();
    query.sort();
    let query = query.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("&");
    let method = if body.is_some() { "POST" } else { "GET" };
    let canonical = format!("{method}\n{path}\n{query}\n{lines}\n{names}\n{}", sha256(body.unwrap_or_default()));

    let statement = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", sha256(canonical.as_str()));
    let secret = format!("AWS4{}", aws.secret_key.expose()).into_bytes();
    let signature = scope.split('/').chain([statement.as_str()]).fold(secret, |key, part| {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes()).as_ref().to_vec()
    });
    let signature: String = signature.iter().map(|byte| format!("{byte:02x}")).collect();
    let id = &aws.access_key_id;
    // The HTTP client sends the host itself.
    headers[0] = (
        "authorization",
        format!("AWS4-HMAC-SHA256 Credential={id}/{scope}, SignedHeaders={names}, Signature={signature}"),
    );
    headers
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Secret;

    /// `get-vanilla` and `get-vanilla-query-order-key-case` of AWS's test suite.
    #[test]
    fn signatures_match_the_published_vectors() {
        let aws = AwsCredentials {
            access_key_id: "AKIDEXAMPLE".into(),
            secret_key: Secret::new("wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY"),
            session_token: None,
            region: "us-east-1".into(),
        };
        for (query, signature) in [
            ("", "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31"),
            ("?Param2=value2&Param1=value1", "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500"),
        ] {
            let url = format!("https://example.amazonaws.com/{query}").parse().unwrap();
            let headers = sign(&aws, "service", &url, None, "2015-08-30T12:36:00Z".parse().unwrap());
            let credential = "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20150830/us-east-1/service/aws4_request";
            assert_eq!(headers[0].1, format!("{credential}, SignedHeaders=host;x-amz-date, Signature={signature}"));
        }
    }
}
