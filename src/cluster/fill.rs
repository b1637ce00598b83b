//! Meets a store's needs, with requests side by side.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::{Stream, StreamExt, stream};
use hyper::body::Bytes;
use serde_json::Value;

use super::batch::{Batching, Read, reads_for};
use super::connect::Cluster;
use super::failure::Failure;
use super::read::METADATA;
use super::request::{JSON, Request};
use super::slots::WIDTH;
use crate::object::Id;
use crate::object::kind_cache::CachedObject;
use crate::object::raw::Parts;
use crate::object::selector::Selector;
use crate::object::store::{LogName, Need, Query, Store};
use crate::object::unread::Unread;

enum Answer {
    /// `None` for an object that has no name.
    Objects(Vec<Option<CachedObject>>),
    Schema(Option<Arc<Value>>),
    Log(LogName, Bytes),
}

type Answered = (Result<Answer, Failure>, Read);

impl Cluster {
    pub(crate) async fn fill(&self, store: &mut Store, needs: BTreeSet<Need>, batching: Batching) {
        let reads = reads_for(needs, batching, store, &self.sizes.read());
        self.take_in(store, self.answers(reads)).await;
    }

    /// Meets `needs` while `other` works on the store. `other` has the first turn to send, and the answers to `needs` go
    /// into the store once it has ended.
    pub(crate) async fn fill_beside(
        &self,
        store: &mut Store,
        needs: BTreeSet<Need>,
        other: impl AsyncFnOnce(&mut Store),
    ) {
        let reads = reads_for(needs, Batching::Whole, store, &self.sizes.read());
        let ((), answers) = futures::join!(other(store), self.answers(reads).collect::<Vec<_>>());
        self.take_in(store, stream::iter(answers)).await;
    }

    fn answers(&self, reads: Vec<Read>) -> impl Stream<Item = Answered> + Unpin {
        let answers = stream::iter(reads).map(async |read| (self.answer(&read).await, read));
        answers.buffer_unordered(WIDTH)
    }

    /// If a shared list has failed, each of its needs is then read alone.
    async fn take_in(&self, store: &mut Store, answers: impl Stream<Item = Answered> + Unpin) {
        let left = self.insert_each(store, answers).await;
        let alone = self.answers(left.into_iter().map(Read::alone).collect());
        self.insert_each(store, alone).await;
    }

    /// Returns the needs whose shared list failed.
    async fn insert_each(&self, store: &mut Store, mut answers: impl Stream<Item = Answered> + Unpin) -> Vec<Need> {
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
                let entries: Vec<_> = entries.into_iter().collect::<Option<_>>().ok_or(Unread::Nameless)?;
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
                let object = self
                    .get_with(&Id::new(api_version, kind, namespace, name), CachedObject::of_object)
                    .await?;
                return Ok(Answer::Objects(object.into_iter().collect()));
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
        let objects = if *query == Query::Metadata {
            let (api_version, kind) = (api_version.clone(), kind.clone());
            let keep = move |parts: Parts| CachedObject::of_metadata(&api_version, &kind, parts);
            self.pages(&request, keep).await?
        } else {
            self.pages(&request, CachedObject::of_object).await?
        };
        Ok(Answer::Objects(objects))
    }
}
