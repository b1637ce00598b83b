//! Meets a store's needs, with requests side by side.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::{StreamExt, stream};
use hyper::body::Bytes;
use serde_json::Value;
use serde_json::value::RawValue;

use super::batch::{Batching, Read, reads_for};
use super::connect::Cluster;
use super::failure::Failure;
use super::read::METADATA;
use super::request::{JSON, Request};
use super::slots::WIDTH;
use crate::object::Id;
use crate::object::kind_cache::CachedObject;
use crate::object::selector::Selector;
use crate::object::store::{LogName, Need, Query, Store};
use crate::object::unread::Unread;

/// A page with this many objects is parsed on another thread, while the next page is on its way.
const LARGE_PAGE: usize = 100;

enum Answer {
    /// `None` if an object had no name.
    Objects(Option<Vec<CachedObject>>),
    Schema(Option<Arc<Value>>),
    Log(LogName, Bytes),
}

fn entries_of(need: &Need, objects: Vec<Box<RawValue>>) -> Option<Vec<CachedObject>> {
    if need.query == Query::Metadata {
        objects
            .into_iter()
            .map(|object| CachedObject::of_metadata(&need.api_version, &need.kind, &object).ok())
            .collect()
    } else {
        objects
            .into_iter()
            .map(|object| CachedObject::of_object(object).ok())
            .collect()
    }
}

impl Cluster {
    pub(crate) async fn fill(&self, store: &mut Store, needs: BTreeSet<Need>, batching: Batching) {
        let reads = reads_for(needs, batching, store, &self.sizes.read());
        let left = self.read_into(store, reads).await;
        self.read_into(store, left.into_iter().map(Read::alone).collect()).await;
    }

    /// Returns the needs whose shared list failed.
    async fn read_into(&self, store: &mut Store, reads: Vec<Read>) -> Vec<Need> {
        let mut answers = stream::iter(reads)
            .map(async |read| (self.answer(&read).await, read))
            .buffer_unordered(WIDTH);
        let mut left = Vec::new();
        while let Some((answer, read)) = answers.next().await {
            let result = match answer {
                Ok(answer) => self.insert(store, &read, answer),
                Err(failure)
                    if failure.code() == Some(403)
                        && (read.need.is_for_all() || matches!(read.need.query, Query::Where(..))) =>
                {
                    Err(Unread::ListForbidden)
                }
                Err(failure) => Err(failure.into_unread()),
            };
            for need in read.meets {
                if result.is_err() {
                    left.push(need);
                } else if !read.need.is_for_all() || !read.exclusions.is_empty() {
                    store.mark_tried(need, Ok(()));
                }
            }
            if read.exclusions.is_empty() {
                store.mark_tried(read.need, result);
            }
        }
        left
    }

    fn insert(&self, store: &mut Store, Read { need, exclusions, .. }: &Read, answer: Answer) -> Result<(), Unread> {
        match answer {
            Answer::Schema(None) => {}
            Answer::Log(name, log) => store.insert_log(&need.namespace, name, &log),
            Answer::Schema(Some(schema)) => store.insert_schema(&need.api_version, &need.kind, schema),
            Answer::Objects(entries) => {
                let entries = entries.ok_or(Unread::Nameless)?;
                if need.is_for_all() && exclusions.is_empty() {
                    self.sizes
                        .write()
                        .note(need, entries.iter().map(|entry| entry.namespace.as_str()));
                }
                if need.query == Query::Metadata {
                    store.insert_metadata(&need.api_version, &need.kind, entries);
                } else {
                    store.insert_all(&need.api_version, &need.kind, entries);
                }
            }
        }
        Ok(())
    }

    async fn answer(&self, Read { need, exclusions, .. }: &Read) -> Result<Answer, Failure> {
        let Need {
            api_version,
            kind,
            namespace,
            query,
        } = need;
        let (selector, media_type) = match query {
            Query::Schema => return Ok(Answer::Schema(self.schema(api_version, kind).await?)),
            Query::Named(name) => {
                let object = self.get_as(&Id::new(api_version, kind, namespace, name)).await?;
                return Ok(Answer::Objects(entries_of(need, object.into_iter().collect())));
            }
            Query::Log(name) => return Ok(Answer::Log(name.clone(), self.log(namespace, name).await?)),
            Query::Matching(selector) => (selector, JSON),
            Query::Where(..) => (&Selector::default(), JSON),
            Query::Metadata => (&Selector::default(), METADATA),
        };
        let mut request = Request {
            media_type,
            ..self.list_request(api_version, kind, namespace, selector)?
        };
        if let Query::Where(field, value) = query {
            request.query.push(("fieldSelector", format!("{field}={value}")));
        } else if !exclusions.is_empty() {
            request
                .query
                .push(("fieldSelector", Vec::from_iter(exclusions.iter().cloned()).join(",")));
        }
        let mut all = Vec::new();
        let expected = self
            .sizes
            .read()
            .of(need, namespace)
            .filter(|_| need.is_for_all() && kind != "ConfigMap");
        for page in self
            .pages(&request, expected, |objects| start_parsing(need, objects))
            .await?
        {
            let entries = match page {
                Page::Done(entries) => entries,
                Page::UnderWay(job) => job.await.map_err(Failure::local)?,
            };
            let Some(entries) = entries else {
                return Ok(Answer::Objects(None));
            };
            all.extend(entries);
        }
        Ok(Answer::Objects(Some(all)))
    }
}

/// Parses a small page at once, and a large page on another thread.
fn start_parsing(need: &Need, objects: Vec<Box<RawValue>>) -> Page {
    if objects.len() < LARGE_PAGE {
        return Page::Done(entries_of(need, objects));
    }
    let need = need.clone();
    Page::UnderWay(tokio::task::spawn_blocking(move || entries_of(&need, objects)))
}

enum Page {
    Done(Option<Vec<CachedObject>>),
    UnderWay(tokio::task::JoinHandle<Option<Vec<CachedObject>>>),
}
