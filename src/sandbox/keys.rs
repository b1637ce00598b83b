//! The keys and tokens of one sandbox. They are made for it, and are worth nothing anywhere else.

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::object::text::hex;
use crate::operator::rights::Account;

/// A certificate and its key, as PEM.
pub(crate) struct Pair {
    pub certificate: String,
    pub key: String,
    pub public_key: String,
}

pub(crate) struct Keys {
    authority: CertifiedIssuer<'static, KeyPair>,
    pub admin_token: String,
    /// Every service account's token begins with this.
    account_token: String,
}

/// A random text of twice as many hexadecimal digits as `BYTES`.
pub(crate) fn random<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)?;
    Ok(hex(&bytes))
}

/// Every client library can read a key on this curve.
fn new_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)
}

impl Keys {
    pub(crate) fn generate() -> Result<Self> {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.key_usages = vec![rcgen::KeyUsagePurpose::KeyCertSign];
        authority
            .distinguished_name
            .push(DnType::CommonName, "kubectl-drift sandbox");
        Ok(Self {
            authority: CertifiedIssuer::self_signed(authority, new_key()?)?,
            admin_token: random::<16>()?,
            account_token: random::<16>()?,
        })
    }

    pub(crate) fn authority_certificate(&self) -> String {
        self.authority.pem()
    }

    pub(crate) fn authority_key(&self) -> String {
        self.authority.key().serialize_pem()
    }

    /// A server's certificate for these host names and addresses.
    pub(crate) fn issue(&self, names: Vec<String>) -> Result<Pair> {
        let key = new_key()?;
        let mut request = CertificateParams::new(names)?;
        // Python refuses a certificate without this, from version 3.13 on.
        request.use_authority_key_identifier_extension = true;
        Ok(Pair {
            certificate: request.signed_by(&key, &self.authority)?.pem(),
            key: key.serialize_pem(),
            public_key: key.public_key_pem(),
        })
    }

    pub(crate) fn token_of(&self, account: &Account) -> String {
        format!("{}.{}.{}", self.account_token, account.namespace, account.name)
    }
}
