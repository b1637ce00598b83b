//! Writes straight to the sandbox's etcd, through its JSON gateway. etcd asks for no login, so no port of this machine
//! leads to it.

use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};

use super::containers::Tunnel;
use crate::object::Id;
use crate::object::kinds::Catalog;
use crate::sandbox::storage;

pub(super) struct Etcd(SendRequest<Full<Bytes>>);

impl Etcd {
    pub(super) async fn over(tunnel: Tunnel) -> Result<Self> {
        let (sender, connection) = http1::handshake(TokioIo::new(tunnel)).await?;
        tokio::spawn(connection);
        Ok(Self(sender))
    }

    /// Each object must come only once.
    pub(super) async fn put(&mut self, objects: impl IntoIterator<Item = &Value>, catalog: &Catalog) -> Result<()> {
        let put = |object: &Value| {
            let key = BASE64_STANDARD.encode(storage::key_of(&Id::of(object), catalog));
            json!({"requestPut": {"key": key, "value": BASE64_STANDARD.encode(storage::encode(object))}})
        };
        self.transact(objects.into_iter().map(put).collect()).await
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
