//! Writes straight to the sandbox's etcd, through its JSON gateway.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use serde_json::{Value, json};
use tokio_rustls::TlsConnector;

use super::containers::Tunnel;
use crate::object::Id;
use crate::object::kinds::Catalog;
use crate::sandbox::keys::Keys;
use crate::sandbox::storage;

pub(super) struct Etcd(SendRequest<Full<Bytes>>);

impl Etcd {
    /// This waits until etcd listens.
    pub(super) async fn over(tunnel: Tunnel, keys: &Keys) -> Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(keys.etcd_authority.as_bytes())?)?;
        let certificate = CertificateDer::from_pem_slice(keys.etcd.certificate.as_bytes())?;
        let provider = CryptoProvider::get_default().context("no cluster has been connected to")?;
        let config = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_client_auth_cert(
                vec![certificate],
                PrivateKeyDer::from_pem_slice(keys.etcd.key.as_bytes())?,
            )?;
        let stream = TlsConnector::from(Arc::new(config))
            .connect("127.0.0.1".try_into()?, tunnel)
            .await;
        let (sender, connection) =
            http1::handshake(TokioIo::new(stream.context("cannot reach the sandbox's etcd")?)).await?;
        tokio::spawn(connection);
        Ok(Self(sender))
    }

    pub(super) async fn put(&mut self, objects: impl IntoIterator<Item = &Value>, catalog: &Catalog) -> Result<()> {
        // One transaction may write a key only once.
        let keyed = objects
            .into_iter()
            .map(|object| (storage::key_of(&Id::of(object), catalog), object));
        let put = |(key, object): (String, &Value)| {
            let [key, value] = [key, storage::encode(object)].map(|text| BASE64_STANDARD.encode(text));
            json!({"requestPut": {"key": key, "value": value}})
        };
        self.transact(BTreeMap::from_iter(keyed).into_iter().map(put).collect())
            .await
    }

    /// A key that ends in a slash stands for all keys below it.
    pub(super) async fn delete(&mut self, keys: &[String]) -> Result<()> {
        let delete = |key: &String| {
            let end = key
                .strip_suffix('/')
                .map(|folder| format!("{folder}0"))
                .unwrap_or_default();
            json!({"requestDeleteRange": {"key": BASE64_STANDARD.encode(key), "rangeEnd": BASE64_STANDARD.encode(end)}})
        };
        self.transact(keys.iter().map(delete).collect()).await
    }

    async fn transact(&mut self, operations: Value) -> Result<()> {
        let body = Full::from(json!({"success": operations}).to_string());
        let request = http::Request::post("/v3/kv/txn")
            .header("host", "127.0.0.1")
            .body(body)?;
        let exchange = async {
            self.0.ready().await?;
            let (head, body) = self.0.send_request(request).await?.into_parts();
            hyper::Result::Ok((head.status, body.collect().await?.to_bytes()))
        };
        let (status, answer) = exchange.await.context("cannot reach the sandbox's etcd")?;
        ensure!(
            status.is_success(),
            "the sandbox's etcd refused a write: {}",
            String::from_utf8_lossy(&answer)
        );
        Ok(())
    }
}
