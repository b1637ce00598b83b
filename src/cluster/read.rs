//! Meets a store's needs with GETs and paged LISTs, side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::{StreamExt, stream};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::request::{JSON, Request, api_root};
use super::{Cluster, Failure};
use crate::object::kinds::{Kind, schema_in};
use crate::object::selector::Selector;
use crate::object::store::{Need, Scope, Store};
use crate::object::{Id, Json};

/// Requests in flight at once.
pub(super) const WIDTH: usize = 8;
const METADATA: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
/// kubectl's size for a first page, and a larger one once the list has proved long.
const PAGE_SIZES: [usize; 2] = [500, 2000];

#[derive(Deserialize)]
struct Page {
    items: Option<Vec<Box<RawValue>>>,
    #[serde(default)]
    metadata: Value,
}

const NOT_ALLOWED: &str = "forbidden: you may not list them";

fn is_sweep(need: &Need) -> bool {
    need.scope == Scope::Metadata || need.scope == Scope::Matching(Selector::default())
}

enum Answer {
    Objects(Vec<Box<RawValue>>),
    Schema(Option<Arc<Value>>),
}

impl Cluster {
    /// Many needs for one kind become one list, of their namespace or of all. If that is refused, each is read alone.
    pub async fn fill(&self, store: &mut Store, needs: BTreeSet<Need>) {
        let mut by_kind: BTreeMap<Need, Vec<Need>> = BTreeMap::new();
        let mut single = Vec::new();
        for need in needs {
            // Listing Secrets would fetch values that nothing asked for.
            if matches!(need.scope, Scope::Schema | Scope::Metadata) || need.kind == "Secret" {
                single.push(need)
            } else {
                by_kind.entry(need.widened("")).or_default().push(need)
            }
        }
        let mut wide = BTreeMap::new();
        for (everywhere, needs) in by_kind {
            let namespace = &needs[0].namespace;
            match needs.len() {
                0..=WIDTH => single.extend(needs),
                _ if needs.iter().all(|need| need.namespace == *namespace) => {
                    drop(wide.insert(everywhere.widened(namespace), needs))
                }
                _ => drop(wide.insert(everywhere, needs)),
            }
        }
        let refused = self.read_into(store, single.into_iter().chain(wide.keys().cloned()).collect()).await;
        self.read_into(store, refused.iter().filter_map(|need| wide.remove(need)).flatten().collect()).await;
    }

    /// Returns the needs that failed.
    async fn read_into(&self, store: &mut Store, needs: Vec<Need>) -> Vec<Need> {
        let mut answers =
            stream::iter(needs).map(async |need| (self.answer(&need).await, need)).buffer_unordered(WIDTH);
        let mut failed = Vec::new();
        while let Some((answer, need)) = answers.next().await {
            let (api_version, kind) = (&need.api_version, &need.kind);
            // The same words for every kind, so that a report can say it once.
            let describe = |failure: Failure| {
                if failure.code == Some(403) && is_sweep(&need) { NOT_ALLOWED.into() } else { failure.message }
            };
            let stored = answer.map_err(describe).and_then(|answer| match answer {
                Answer::Schema(schema) => {
                    schema.into_iter().for_each(|schema| store.insert_schema(api_version, kind, schema));
                    Ok(())
                }
                Answer::Objects(objects) if need.scope == Scope::Metadata => {
                    objects.iter().for_each(|object| store.insert_metadata(api_version, kind, object));
                    Ok(())
                }
                Answer::Objects(objects) => objects
                    .into_iter()
                    .try_for_each(|object| store.insert(api_version, kind, object))
                    .map_err(|_| "the server sent an object with no name".into()),
            });
            failed.extend(stored.is_err().then(|| need.clone()));
            store.mark(need, stored.err());
        }
        failed
    }

    async fn answer(&self, need: &Need) -> Result<Answer, Failure> {
        let Need { api_version, kind, namespace, scope } = need;
        Ok(match scope {
            Scope::Named(name) => {
                Answer::Objects(self.get_as(&Id::new(api_version, kind, namespace, name)).await?.into_iter().collect())
            }
            Scope::Matching(selector) => {
                Answer::Objects(self.list_raw(api_version, kind, namespace, selector, JSON).await?)
            }
            Scope::Metadata => {
                Answer::Objects(self.list_raw(api_version, kind, namespace, &Selector::default(), METADATA).await?)
            }
            Scope::Schema => Answer::Schema(self.schema(api_version, kind).await?),
        })
    }

    async fn get_as<T: serde::de::DeserializeOwned>(&self, id: &Id) -> Result<Option<T>, Failure> {
        match self.read(&Request::get(self.path(id)?)).await {
            Err(failure) if failure.is_not_found() => Ok(None),
            result => result.map(Some),
        }
    }

    /// How many objects of a kind there are, if the server says, without reading them.
    pub async fn count(&self, kind: &Kind, namespace: &str) -> Option<usize> {
        let request = Request {
            media_type: METADATA,
            query: vec![("limit", "1".into())],
            ..Request::get(self.collection(&kind.api_version, &kind.kind, namespace).ok()?)
        };
        let (page, _): (Page, _) = self.send(&request).await.ok()?;
        Some(page.items?.len() + usize::try_from(page.metadata["remainingItemCount"].int()).ok()?)
    }

    pub async fn get(&self, id: &Id) -> Result<Option<Value>, Failure> {
        self.get_as(id).await
    }

    pub async fn list(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        selector: &Selector,
    ) -> Result<Vec<Value>, Failure> {
        let objects = self.list_raw(api_version, kind, namespace, selector, JSON).await?;
        objects.iter().map(|raw| crate::object::raw::parse(api_version, kind, raw).map_err(Failure::local)).collect()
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
            request.query.extend((!selector.is_empty()).then(|| ("labelSelector", selector.to_string())));
            request.query.extend(is_paged.then(|| ("limit", PAGE_SIZES[usize::from(!token.is_empty())].to_string())));
            request.query.extend((!token.is_empty()).then(|| ("continue", token.clone())));
            match self.read::<Page>(&request).await {
                // The token that comes with the refusal would join two moments, so the list starts again, in one piece.
                Err(failure) if failure.code == Some(410) && is_paged => {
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
    async fn schema(&self, api_version: &str, kind: &str) -> Result<Option<Arc<Value>>, Failure> {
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
    pub async fn identity(&self) -> Option<String> {
        Some(self.get(&Id::new("v1", "Namespace", "", "kube-system")).await.ok()??.uid().to_owned())
    }
}
