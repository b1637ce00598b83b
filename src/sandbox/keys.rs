//! The keys and tokens of one sandbox. They are made for it, and are worth nothing anywhere else.

use anyhow::{Context, Result};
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
    authority: Authority,
    /// etcd has an authority of its own, since an operator may be given the key of the other.
    pub etcd_authority: String,
    /// For etcd and for its clients.
    pub etcd: Pair,
    pub admin_token: String,
    /// Every service account's token begins with this.
    account_token: String,
    /// The user that the control plane runs as. An operator with the same user could read the control plane's files.
    pub user: u16,
}

type Authority = CertifiedIssuer<'static, KeyPair>;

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

/// A key from [`new_key`] in the older form `EC PRIVATE KEY`, which is the only one that some operators read.
/// <https://www.rfc-editor.org/rfc/rfc5915#section-3>
pub(super) fn in_older_form(key: &str) -> Result<String> {
    const BEFORE_SECRET: &[u8] = b"\x02\x01\x01\x04\x20";
    const CURVE: &[u8] = b"\xa0\x0a\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07";
    const SECRET_LENGTH: usize = 32;
    // The newer form wraps the older one, and names the curve outside it.
    let wrapped = pem::parse(key)?.into_contents();
    let start = wrapped
        .windows(BEFORE_SECRET.len())
        .position(|part| part == BEFORE_SECRET);
    let inner = &wrapped[start.context("the key is not on P-256")?..];
    let (secret, public) = inner.split_at(BEFORE_SECRET.len() + SECRET_LENGTH);
    let fields = [secret, CURVE, public].concat();
    let sequence = [&[0x30, u8::try_from(fields.len())?], fields.as_slice()].concat();
    Ok(pem::encode(&pem::Pem::new("EC PRIVATE KEY", sequence)))
}

fn new_authority() -> Result<Authority> {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.key_usages = vec![rcgen::KeyUsagePurpose::KeyCertSign];
    authority
        .distinguished_name
        .push(DnType::CommonName, "kubectl-drift sandbox");
    Ok(CertifiedIssuer::self_signed(authority, new_key()?)?)
}

fn issue(names: Vec<String>, authority: &Authority) -> Result<Pair> {
    let key = new_key()?;
    let mut request = CertificateParams::new(names)?;
    // Python refuses a certificate without this, from version 3.13 on.
    request.use_authority_key_identifier_extension = true;
    Ok(Pair {
        certificate: request.signed_by(&key, authority)?.pem(),
        key: key.serialize_pem(),
        public_key: key.public_key_pem(),
    })
}

impl Keys {
    pub(crate) fn generate() -> Result<Self> {
        let etcd_authority = new_authority()?;
        Ok(Self {
            authority: new_authority()?,
            etcd: issue(vec!["127.0.0.1".into()], &etcd_authority)?,
            etcd_authority: etcd_authority.pem(),
            admin_token: random::<16>()?,
            account_token: random::<16>()?,
            user: 20_000 + u16::try_from(getrandom::u32()? % 40_000)?,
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
        issue(names, &self.authority)
    }

    pub(crate) fn token_of(&self, account: &Account) -> String {
        format!("{}.{}.{}", self.account_token, account.namespace, account.name)
    }
}
