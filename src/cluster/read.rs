//! GETs and paged LISTs.

use std::sync::Arc;
use std::time::Duration;

use hyper::body::Bytes;
use serde_json::Value;
use tokio::sync::oneshot;

use super::connect::Cluster;
use super::failure::Failure;
use super::request::{Request, api_root};
use crate::object::cursor::Cursor;
use crate::object::kinds::{Kind, schema_in};
use crate::object::raw::{Parts, RawObject};
use crate::object::selector::Selector;
use crate::object::store::{LogName, MAX_LOG_BYTES, Need, Query};
use crate::object::{Id, Json, Object};

pub(super) const METADATA: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
/// Four times kubectl's, since each page waits for the one before it.
const PAGE_SIZE: usize = 2000;

const LOG_LINES: usize = 2000;
/// A log comes from a node, which may be unreachable. A report does not wait long for it, and does not ask again.
const LOG_TIMEOUT: Duration = Duration::from_secs(5);

/// A page of this many bytes is parsed on another thread, so that other answers go on arriving.
const LARGE_PAGE: usize = 128 << 10;

struct Page<T> {
    items: Vec<T>,
    metadata: Value,
}

/// Makes one object of a list into what its reader keeps.
pub(super) trait Extract<T>: Fn(Parts) -> T + Clone + Send + 'static {}

impl<T, F: Fn(Parts) -> T + Clone + Send + 'static> Extract<T> for F {}

impl<T> Page<T> {
    fn cut(cursor: &mut Cursor, keep: impl Extract<T>) -> Option<Self> {
        let mut items = Vec::new();
        let mut metadata = Value::Null;
        cursor.members(|key, cursor| {
            if key.is("items") {
                let item = |cursor: &mut Cursor| Parts::cut(cursor).map(|parts| items.push(keep(parts)));
                return cursor.eat("null").or_else(|| cursor.items(item));
            }
            let text = cursor.value()?;
            if key.is("metadata") {
                metadata = serde_json::from_str(text).ok()?;
            }
            Some(())
        })?;
        Some(Self { items, metadata })
    }
}

async fn parse_page<T: Send + 'static>(body: Bytes, keep: impl Extract<T>) -> Option<Page<T>> {
    let is_large = body.len() >= LARGE_PAGE;
    let parse = move || Cursor::read(str::from_utf8(&body).ok()?, |cursor| Page::cut(cursor, keep));
    if !is_large {
        return parse();
    }
    let (sender, receiver) = oneshot::channel();
    rayon::spawn(move || drop(sender.send(parse())));
    receiver.await.ok()?
}

impl Cluster {
    pub(super) async fn get_with<T>(&self, id: &Id, keep: impl Extract<T>) -> Result<Option<T>, Failure> {
        let parse = async |body: Bytes| Cursor::read(str::from_utf8(&body).ok()?, Parts::cut).map(&keep);
        match self.read_with(&Request::get(self.path(id)?), &parse).await {
            Err(failure) if failure.is_not_found() => Ok(None),
            result => result.map(Some),
        }
    }

    /// How many objects of a kind there are, if the server says, without reading them.
    pub(crate) async fn count(&self, kind: &Kind, namespace: &str) -> Option<usize> {
        let request = Request {
            media_type: METADATA,
            query: vec![("limit", "1".into())],
            ..Request::get(self.collection(&kind.api_version, &kind.kind, namespace).ok()?)
        };
        let (page, _): (Value, _) = self.send(&request).await.ok()?;
        let count = page["items"].items().len() + usize::try_from(page["metadata"]["remainingItemCount"].int()).ok()?;
        let list = Need::new(
            &kind.api_version,
            &kind.kind,
            namespace,
            Query::Matching(Selector::default()),
        );
        self.sizes.write().note_count(list, count);
        Some(count)
    }

    pub(crate) async fn get(&self, id: &Id) -> Result<Option<Object>, Failure> {
        let object = self.get_with(id, |parts: Parts| RawObject::from(parts)).await?;
        object
            .map(|object| object.parse(&id.api_version, &id.kind).map_err(Failure::local))
            .transpose()
    }

    pub(crate) async fn list(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        selector: &Selector,
    ) -> Result<Vec<Object>, Failure> {
        let request = self.list_request(api_version, kind, namespace, selector)?;
        let objects = self.pages(&request, |parts: Parts| RawObject::from(parts)).await?;
        objects
            .iter()
            .map(|object| object.parse(api_version, kind).map_err(Failure::local))
            .collect()
    }

    pub(super) fn list_request(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        selector: &Selector,
    ) -> Result<Request, Failure> {
        let mut request = Request::get(self.collection(api_version, kind, namespace)?);
        if !selector.is_empty() {
            request.query.push(("labelSelector", selector.to_string()));
        }
        Ok(request)
    }

    /// What `keep` makes of each object of a list, as its page arrives.
    pub(super) async fn pages<T: Send + 'static>(
        &self,
        list: &Request,
        keep: impl Extract<T>,
    ) -> Result<Vec<T>, Failure> {
        let parse = async |body| parse_page(body, keep.clone()).await;
        let mut objects = Vec::new();
        let mut token = String::new();
        let mut is_paged = true;
        loop {
            let mut request = list.clone();
            if is_paged {
                request.query.push(("limit", PAGE_SIZE.to_string()));
            }
            if !token.is_empty() {
                request.query.push(("continue", token.clone()));
            }
            match self.read_with(&request, &parse).await {
                // The token has expired. The token that comes with the refusal would mix two states of the cluster, so
                // the list starts again, without paging.
                Err(failure) if failure.code() == Some(410) && is_paged => {
                    (objects, token, is_paged) = (Vec::new(), String::new(), false)
                }
                Err(failure) => return Err(failure),
                Ok(page) => {
                    objects.extend(page.items);
                    match page.metadata["continue"].text() {
                        "" => return Ok(objects),
                        next if next == token => return Err(Failure::local("the server sent the same page again")),
                        next => token = next.into(),
                    }
                }
            }
        }
    }

    /// A custom kind's schema: from its CRD, or from OpenAPI for a user who may not read CRDs.
    pub(crate) async fn schema(&self, api_version: &str, kind: &str) -> Result<Option<Arc<Value>>, Failure> {
        let key = (api_version.to_owned(), kind.to_owned());
        if let Some(known) = self.schemas.read().get(&key) {
            return Ok(known.clone());
        }
        let Some(served) = self.catalog.find(api_version, kind).filter(|served| served.is_custom()) else {
            return Ok(None);
        };
        let schema = match self
            .get(&Id::new(
                "apiextensions.k8s.io/v1",
                "CustomResourceDefinition",
                "",
                &served.qualified(),
            ))
            .await
        {
            Ok(crd) => crd.and_then(|crd| schema_in(&crd["spec"], api_version).cloned()),
            Err(_) => {
                let document: Value = self
                    .read(&Request::get(format!("/openapi/v3{}", api_root(api_version))))
                    .await?;
                let mut schemas = document["components"]["schemas"].entries().map(|(_, schema)| schema);
                schemas
                    .find(|schema| describes_kind(schema, served.group(), kind))
                    .cloned()
            }
        };
        Ok(self.schemas.write().entry(key).or_insert(schema.map(Arc::new)).clone())
    }

    /// The last lines of a container's log, each after its time.
    pub(super) async fn log(&self, namespace: &str, name: &LogName) -> Result<Bytes, Failure> {
        let mut request = Request::get(format!(
            "{}/log",
            self.path(&Id::new("v1", "Pod", namespace, &name.pod))?
        ));
        request.query = vec![
            ("container", name.container.clone()),
            ("previous", name.is_previous.to_string()),
            ("timestamps", "true".into()),
            ("tailLines", LOG_LINES.to_string()),
            // The kubelet cuts the newest lines to keep this limit, so it is well above what is kept.
            ("limitBytes", (4 * MAX_LOG_BYTES).to_string()),
        ];
        let answer = tokio::time::timeout(LOG_TIMEOUT, self.send_for_bytes(&request)).await;
        Ok(answer.map_err(|_| Failure::timeout(LOG_TIMEOUT))??.0)
    }

    /// What tells this cluster from another behind the same address, if the user may read it.
    pub(crate) async fn identity(&self) -> Option<String> {
        Some(
            self.get(&Id::new("v1", "Namespace", "", "kube-system"))
                .await
                .ok()??
                .uid()
                .to_owned(),
        )
    }
}

fn describes_kind(schema: &Value, group: &str, kind: &str) -> bool {
    schema["x-kubernetes-group-version-kind"]
        .items()
        .iter()
        .any(|type_| type_["kind"] == kind && type_["group"] == group)
}
