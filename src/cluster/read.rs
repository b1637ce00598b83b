//! Meets a store's needs with GETs and paged LISTs, side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::{StreamExt, stream};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::connect::Cluster;
use super::failure::Failure;
use super::request::{JSON, Request, api_root};
use crate::object::kinds::{Kind, schema_in};
use crate::object::selector::Selector;
use crate::object::store::{Need, Query, Store};
use crate::object::unread::Unread;
use crate::object::{Id, Json, Object, raw};

/// Requests in flight at once.
pub(super) const WIDTH: usize = 8;
const METADATA: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
/// kubectl's size for a first page, and a larger one once the list has proved long.
const FIRST_PAGE: usize = 500;
const LATER_PAGES: usize = 2000;

#[derive(Deserialize)]
struct Page {
    items: Option<Vec<Box<RawValue>>>,
    #[serde(default)]
    metadata: Value,
}

/// Whether it asks for every object of a kind.
fn is_for_whole_kind(need: &Need) -> bool {
    need.query == Query::Metadata || need.query == Query::Matching(Selector::default())
}

/// A ConfigMap can hold a megabyte, so many are not downloaded for the sake of a few. `needs` are for one kind.
fn is_mostly_unneeded(needs: &[Need], store: &Store, namespace: &str) -> bool {
    needs[0].kind == "ConfigMap" && needs.len() * 4 < store.count_seen("v1", "ConfigMap", namespace)
}

enum Answer {
    Objects(Vec<Box<RawValue>>),
    Schema(Option<Arc<Value>>),
}

fn insert(store: &mut Store, Need { api_version, kind, query, .. }: &Need, answer: Answer) -> Result<(), Unread> {
    match answer {
        Answer::Schema(None) => {}
        Answer::Schema(Some(schema)) => store.insert_schema(api_version, kind, schema),
        Answer::Objects(objects) if *query == Query::Metadata => {
            for object in objects {
                store.insert_metadata(api_version, kind, &object);
            }
        }
        Answer::Objects(objects) => {
            for object in objects {
                store.insert(api_version, kind, object).map_err(|_| Unread::Nameless)?;
            }
        }
    }
    Ok(())
}

impl Cluster {
    /// Many needs for one kind become one list, of their namespace or of all. If that is refused, each is read alone.
    pub(crate) async fn fill(&self, store: &mut Store, needs: BTreeSet<Need>) {
        let mut by_kind: BTreeMap<Need, Vec<Need>> = BTreeMap::new();
        let mut single = Vec::new();
        for need in needs {
            // Listing Secrets would fetch values that nothing asked for.
            if matches!(need.query, Query::Schema | Query::Metadata) || need.kind == "Secret" {
                single.push(need);
            } else {
                by_kind.entry(need.widened("")).or_default().push(need);
            }
        }
        let mut wide = BTreeMap::new();
        for (everywhere, needs) in by_kind {
            let namespace = &needs[0].namespace;
            if needs.len() <= WIDTH {
                single.extend(needs);
            } else if is_mostly_unneeded(&needs, store, "") {
                for group in needs.chunk_by(|a, b| a.namespace == b.namespace) {
                    if group.len() <= WIDTH || is_mostly_unneeded(group, store, &group[0].namespace) {
                        single.extend_from_slice(group);
                    } else {
                        wide.insert(everywhere.widened(&group[0].namespace), group.to_vec());
                    }
                }
            } else if needs.iter().all(|need| need.namespace == *namespace) {
                wide.insert(everywhere.widened(namespace), needs);
            } else {
                wide.insert(everywhere, needs);
            }
        }
        let mut all: Vec<Need> = wide.keys().cloned().chain(single).collect();
        // Whole objects take longest, so they start first.
        all.sort_by_key(|need| need.query == Query::Metadata);
        let refused = self.read_into(store, all).await;
        self.read_into(store, refused.iter().filter_map(|need| wide.remove(need)).flatten().collect()).await;
    }

    /// Returns the needs that failed.
    async fn read_into(&self, store: &mut Store, needs: Vec<Need>) -> Vec<Need> {
        let mut answers =
            stream::iter(needs).map(async |need| (self.answer(&need).await, need)).buffer_unordered(WIDTH);
        let mut failed = Vec::new();
        while let Some((answer, need)) = answers.next().await {
            let result = match answer {
                Ok(answer) => insert(store, &need, answer),
                Err(failure) if failure.code() == Some(403) && is_for_whole_kind(&need) => Err(Unread::ListForbidden),
                Err(failure) => Err(failure.into_unread()),
            };
            if result.is_err() {
                failed.push(need.clone());
            }
            store.mark_tried(need, result);
        }
        failed
    }

    async fn answer(&self, need: &Need) -> Result<Answer, Failure> {
        let Need { api_version, kind, namespace, query } = need;
        Ok(match query {
            Query::Named(name) => {
                Answer::Objects(self.get_as(&Id::new(api_version, kind, namespace, name)).await?.into_iter().collect())
            }
            Query::Matching(selector) => {
                Answer::Objects(self.list_raw(api_version, kind, namespace, selector, JSON).await?)
            }
            Query::Metadata => {
                Answer::Objects(self.list_raw(api_version, kind, namespace, &Selector::default(), METADATA).await?)
            }
            Query::Schema => Answer::Schema(self.schema(api_version, kind).await?),
        })
    }

    async fn get_as<T: serde::de::DeserializeOwned>(&self, id: &Id) -> Result<Option<T>, Failure> {
        match self.read(&Request::get(self.path(id)?)).await {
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
        let (page, _): (Page, _) = self.send(&request).await.ok()?;
        Some(page.items?.len() + usize::try_from(page.metadata["remainingItemCount"].int()).ok()?)
    }

    pub(crate) async fn get(&self, id: &Id) -> Result<Option<Object>, Failure> {
        let object: Option<Box<RawValue>> = self.get_as(id).await?;
        object.map(|object| raw::parse(&id.api_version, &id.kind, &object).map_err(Failure::local)).transpose()
    }

    pub(crate) async fn list(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        selector: &Selector,
    ) -> Result<Vec<Object>, Failure> {
        let objects = self.list_raw(api_version, kind, namespace, selector, JSON).await?;
        objects.iter().map(|object| raw::parse(api_version, kind, object).map_err(Failure::local)).collect()
    }

    async fn list_raw(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        selector: &Selector,
        media_type: &'static str,
    ) -> Result<Vec<Box<RawValue>>, Failure> {
        let path = self.collection(api_version, kind, namespace)?;
        let (mut objects, mut token, mut is_paged) = (Vec::new(), String::new(), true);
        loop {
            let mut request = Request { media_type, ..Request::get(&path) };
            if !selector.is_empty() {
                request.query.push(("labelSelector", selector.to_string()));
            }
            if !token.is_empty() {
                request.query.extend([("limit", LATER_PAGES.to_string()), ("continue", token.clone())]);
            } else if is_paged {
                request.query.push(("limit", FIRST_PAGE.to_string()));
            }
            match self.read::<Page>(&request).await {
                // The token that comes with the refusal would join two moments, so the list starts again, in one piece.
                Err(failure) if failure.code() == Some(410) && is_paged => {
                    (objects, token, is_paged) = (Vec::new(), String::new(), false)
                }
                Err(failure) => return Err(failure),
                Ok(page) => {
                    objects.extend(page.items.unwrap_or_default());
                    match page.metadata["continue"].text() {
                        "" => return Ok(objects),
                        next if next == token => return Err(Failure::local("the server sent the same page again")),
                        next => token = next.into(),
                    }
                }
            }
        }
    }

    /// From the CRD, or from OpenAPI for a user who may not read CRDs.
    pub(crate) async fn schema(&self, api_version: &str, kind: &str) -> Result<Option<Arc<Value>>, Failure> {
        let key = (api_version.to_owned(), kind.to_owned());
        if let Some(known) = self.schemas.read().get(&key) {
            return Ok(known.clone());
        }
        let Some(served) = self.catalog.find(api_version, kind).filter(|served| served.is_custom()) else {
            return Ok(None);
        };
        let schema = match self
            .get(&Id::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", &served.qualified()))
            .await
        {
            Ok(crd) => crd.and_then(|crd| schema_in(&crd["spec"], api_version).cloned()),
            Err(_) => {
                let document: Value = self.read(&Request::get(format!("/openapi/v3{}", api_root(api_version)))).await?;
                let is_kind = |schema: &&Value| {
                    schema["x-kubernetes-group-version-kind"]
                        .items()
                        .iter()
                        .any(|type_| type_["kind"] == kind && type_["group"] == served.group())
                };
                document["components"]["schemas"].entries().map(|(_, schema)| schema).find(is_kind).cloned()
            }
        };
        Ok(self.schemas.write().entry(key).or_insert(schema.map(Arc::new)).clone())
    }

    /// What tells this cluster from another behind the same address, if the user may read it.
    pub(crate) async fn identity(&self) -> Option<String> {
        Some(self.get(&Id::new("v1", "Namespace", "", "kube-system")).await.ok()??.uid().to_owned())
    }
}
