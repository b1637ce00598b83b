//! Kubernetes objects as JSON: identity, field paths, field ownership, withheld values and the store.

pub(crate) mod answers;
pub(crate) mod collected;
pub(crate) mod cores;
pub(crate) mod cursor;
pub(crate) mod edit;
pub(crate) mod id;
pub(crate) mod image;
pub(crate) mod json;
pub(crate) mod kind_cache;
pub(crate) mod kinds;
pub(crate) mod managed_fields;
pub(crate) mod managers;
pub(crate) mod metadata;
pub(crate) mod path;
pub(crate) mod raw;
pub(crate) mod reason;
pub(crate) mod release;
pub(crate) mod selector;
pub(crate) mod skipped;
pub(crate) mod store;
pub(crate) mod stored;
pub(crate) mod text;
pub(crate) mod time;
pub(crate) mod unread;
pub(crate) mod walk;
pub(crate) mod withheld;

pub(crate) use self::id::Id;
pub(crate) use self::json::Json;
pub(crate) use self::path::{Path, Segment};
pub(crate) use self::reason::{Explanation, Reason};
pub(crate) use self::stored::Object;
