//! Throwaway keys and certificates for servers on loopback.

use std::sync::Arc;

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

pub struct Pki {
    pub ca: String,
    pub certificate: String,
    pub key: String,
    pub public_key: String,
    /// Serves the same certificate, for webhooks.
    pub tls: Arc<rustls::ServerConfig>,
}

/// The product's provider. A second one would lengthen the build.
pub fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::aws_lc_rs::default_provider())
}

/// On P-256, as k3s makes them. rcgen's own choice is a curve that clusters rarely use, and is far slower to verify.
fn new_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)
}

/// What a server needs in order to use this certificate and key, which are PEM.
pub fn tls_from(certificate: &str, key: &str) -> Result<Arc<rustls::ServerConfig>> {
    let certificate = CertificateDer::from_pem_slice(certificate.as_bytes())?;
    let tls = rustls::ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![certificate], PrivateKeyDer::from_pem_slice(key.as_bytes())?)?;
    Ok(Arc::new(tls))
}

impl Pki {
    pub fn generate() -> Result<Self> {
        Self::for_hosts(&["127.0.0.1"])
    }

    pub fn for_hosts(hosts: &[&str]) -> Result<Self> {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority
            .distinguished_name
            .push(DnType::CommonName, "kubectl-drift test CA");
        let authority = CertifiedIssuer::self_signed(authority, new_key()?)?;
        let key = new_key()?;
        let certificate = CertificateParams::new(Vec::from_iter(hosts.iter().map(|host| host.to_string())))?
            .signed_by(&key, &authority)?;
        Ok(Self {
            ca: authority.pem(),
            certificate: certificate.pem(),
            key: key.serialize_pem(),
            public_key: key.public_key_pem(),
            tls: tls_from(&certificate.pem(), &key.serialize_pem())?,
        })
    }
}
