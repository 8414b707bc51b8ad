//! Which servers' certificates are trusted.

use std::{path::PathBuf, sync::Arc};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};

use super::NetError;
use crate::config::Settings;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Roots {
    file: Option<PathBuf>,
    folder: Option<PathBuf>,
}

impl Roots {
    pub fn of(settings: &Settings) -> Self {
        let path = |name| settings.variables.get(name).map(|setting| settings.caller.cwd.join(&setting.value));
        Self { file: path("SSL_CERT_FILE"), folder: path("SSL_CERT_DIR") }
    }
}

/// Without roots, it trusts nothing.
pub fn tls(roots: Option<&Roots>) -> Result<ClientConfig, NetError> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(|error| NetError::Setup(error.to_string()))?;
    let mut store = RootCertStore::empty();
    let builder = match roots {
        None => builder.with_root_certificates(store),
        Some(Roots { file: None, folder: None }) => {
            let (usable, _) = store.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            builder.with_root_certificates(Some(store).filter(|_| usable > 0).ok_or(NetError::NoRoots)?)
        }
        Some(Roots { file, folder }) => {
            let listed = rustls_native_certs::load_certs_from_paths(file.as_deref(), folder.as_deref()).certs;
            store.add_parsable_certificates(listed.iter().cloned());
            let usual = WebPkiServerVerifier::builder_with_provider(store.into(), provider).build();
            let verifier = Listed {
                usual: usual.map_err(|_| NetError::NoneListed(file.clone().or(folder.clone()).unwrap_or_default()))?,
                listed,
            };
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
        }
    };
    let mut config = builder.with_no_client_auth();
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(config)
}

/// What to do about a connection's [`super::cause`], if that is a certificate.
pub fn certificate_advice(cause: &str) -> Option<&'static str> {
    let fault = cause.split_once("invalid peer certificate")?.1;
    Some(if ["UnknownIssuer", "CaUsedAsEndEntity", "BadSignature"].iter().any(|sign| fault.contains(sign)) {
        "If you trust the server, set SSL_CERT_FILE to a file with its CA's certificate, or its own if it is self-signed. That file replaces the system's"
    } else if fault.contains("UnsupportedCertVersion") {
        "Its certificate is of version 1. Make another with: openssl req -x509"
    } else {
        "Check the host's name and this machine's clock, or have the server's certificate renewed"
    })
}

/// The usual checks, but a server may present a listed certificate itself. `openssl req -x509` marks what it makes as a
/// CA's, which the usual checks refuse from a server, and names the host only in the subject unless told otherwise.
#[derive(Debug)]
struct Listed {
    usual: Arc<WebPkiServerVerifier>,
    listed: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Listed {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let verdict = self.usual.verify_server_cert(own, intermediates, name, ocsp, now);
        // Its dates are checked before this fault is reported.
        let is_a_ca = matches!(&verdict, Err(Error::InvalidCertificate(CertificateError::Other(fault)))
            if fault.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity));
        // The name is checked last.
        let is_misnamed =
            matches!(&verdict, Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext { .. })));
        if !((is_a_ca || is_misnamed) && self.listed.contains(own)) {
            return verdict;
        }
        match rustls::client::verify_server_name(&ParsedCertificate::try_from(own)?, name) {
            Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext { presented, .. }))
                if presented.is_empty() && has_common_name(own, &name.to_str()) => {}
            checked => checked?,
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}

fn has_common_name(certificate: &CertificateDer, host: &str) -> bool {
    /// In DER. A string's tag and its length follow.
    const COMMON_NAME: [u8; 5] = [0x06, 0x03, 0x55, 0x04, 0x03];
    let Ok(parsed) = webpki::EndEntityCert::try_from(certificate) else { return false };
    parsed.subject().windows(COMMON_NAME.len() + 2 + host.len()).any(|field| {
        matches!(field.strip_prefix(&COMMON_NAME), Some([_, length, name @ ..])
            if usize::from(*length) == host.len() && name.eq_ignore_ascii_case(host.as_bytes()))
    })
}
