//! Sets rustls up to accept the certificates that kubectl accepts, and no others.

use std::sync::Arc;

use kube::config::Cluster;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, InconsistentKeys, RootCertStore,
    SignatureScheme,
};

use super::credentials::{self, Identity};

const WAY_ROUND: &str = "`kubectl proxy` can make the connection instead";

pub fn config(cluster: &Cluster, identity: Option<&Identity>) -> Result<ClientConfig, String> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, and kube links it anyway")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(|cause| cause.to_string())?;
    let builder =
        builder.dangerous().with_custom_certificate_verifier(verifier(cluster, &provider)?);
    Ok(match identity {
        Some(identity) => {
            let certified = SingleCertAndKey::from(certified(identity, &provider)?);
            builder.with_client_cert_resolver(Arc::new(certified))
        }
        None => builder.with_no_client_auth(),
    })
}

/// What a failed handshake means for the kubeconfig.
pub fn explain(error: &Error) -> String {
    let hint = match error {
        Error::InvalidCertificate(problem) if is_authority(problem) => format!(
            "the server presents a CA's certificate that is not the kubeconfig's certificate-authority; give that one, or {WAY_ROUND}"
        ),
        Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
            "the kubeconfig's certificate-authority, or else the system's, did not sign it".into()
        }
        Error::InvalidCertificate(CertificateError::NotValidForNameContext { .. }) => {
            "tls-server-name in the kubeconfig sets the name to expect".into()
        }
        Error::AlertReceived(_) | Error::PeerIncompatible(_) => {
            format!("the server refused the handshake; if kubectl connects, {WAY_ROUND}")
        }
        _ => return error.to_string(),
    };
    format!("{error}; {hint}")
}

fn certified(identity: &Identity, provider: &CryptoProvider) -> Result<CertifiedKey, String> {
    let chain = certificates(&identity.certificate, "the client certificate")?;
    let key = PrivateKeyDer::from_pem_slice(&identity.key)
        .map_err(|_| "the client key is not an unencrypted private key in PEM")?;
    let key = provider.key_provider.load_private_key(key).map_err(|_| {
        format!("the client key is none of RSA with 2048 to 4096 bits, P-256, P-384 and Ed25519; {WAY_ROUND}")
    })?;
    let certified = CertifiedKey::new(chain, key);
    // Any other error means that rustls cannot read the certificate, as with X.509 version 1. Only the server needs to.
    if certified.keys_match() == Err(Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) {
        return Err("the client key does not belong to the client certificate".to_owned());
    }
    Ok(certified)
}

fn certificates(pem: &[u8], what: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(pem).map_while(Result::ok).collect();
    if found.is_empty() {
        return Err(format!("{what} holds no certificate in PEM"));
    }
    Ok(found)
}

fn verifier(
    cluster: &Cluster,
    provider: &Arc<CryptoProvider>,
) -> Result<Arc<dyn ServerCertVerifier>, String> {
    if cluster.insecure_skip_tls_verify == Some(true) {
        return Ok(Arc::new(Unverified(provider.clone())));
    }
    let Some(pem) = credentials::authority(cluster)? else {
        let system = rustls_platform_verifier::Verifier::new(provider.clone())
            .map_err(|cause| format!("the kubeconfig has no certificate-authority, and the system's cannot be used: {cause}"))?;
        return Ok(Arc::new(system));
    };
    let trusted = certificates(&pem, "the certificate-authority")?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    let chains = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider.clone())
        .build()
        .map_err(|_| "the certificate-authority holds no certificate that can be read")?;
    Ok(Arc::new(Authorities { chains, trusted }))
}

fn is_authority(problem: &CertificateError) -> bool {
    let CertificateError::Other(other) = problem else { return false };
    matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
}

/// The kubeconfig's certificate-authority. As in Go, the server may present one of these very certificates.
#[derive(Debug)]
struct Authorities {
    chains: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Authorities {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let outcome = self.chains.verify_server_cert(presented, intermediates, name, ocsp, now);
        // Both are found only once the dates have passed, which leaves the name to check.
        if let Err(Error::InvalidCertificate(problem)) = &outcome
            && (is_authority(problem) || *problem == CertificateError::UnknownIssuer)
            && self.trusted.iter().any(|trusted| trusted[..] == presented[..])
        {
            verify_server_name(&ParsedCertificate::try_from(presented)?, name)?;
            return Ok(ServerCertVerified::assertion());
        }
        outcome
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

/// For `insecure-skip-tls-verify` and `--configz-insecure`.
#[derive(Debug)]
struct Unverified(Arc<CryptoProvider>);

impl ServerCertVerifier for Unverified {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.signature_verification_algorithms.supported_schemes()
    }
}
