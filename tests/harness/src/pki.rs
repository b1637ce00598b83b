//! Throwaway keys and certificates for 127.0.0.1.

use std::sync::Arc;

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;

pub struct Pki {
    pub ca: String,
    pub certificate: String,
    pub key: String,
    pub public_key: String,
    /// Serves the same certificate, for webhooks.
    pub tls: Arc<rustls::ServerConfig>,
}

#[expect(
    deprecated,
    reason = "it is the product's provider, and a second one would double the build"
)]
pub fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// On P-256, as k3s makes them. rcgen's own choice is a curve that clusters rarely use, and is far slower to verify.
fn new_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)
}

impl Pki {
    pub fn generate() -> Result<Self> {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority
            .distinguished_name
            .push(DnType::CommonName, "kubectl-drift test CA");
        let authority = CertifiedIssuer::self_signed(authority, new_key()?)?;
        let key = new_key()?;
        let certificate = CertificateParams::new(["127.0.0.1".to_owned()])?.signed_by(&key, &authority)?;
        let tls = rustls::ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(
                vec![certificate.der().clone()],
                PrivateKeyDer::Pkcs8(key.serialize_der().into()),
            )?;
        Ok(Self {
            ca: authority.pem(),
            certificate: certificate.pem(),
            key: key.serialize_pem(),
            public_key: key.public_key_pem(),
            tls: Arc::new(tls),
        })
    }
}
