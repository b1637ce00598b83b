//! Kubernetes objects as JSON: identity, field paths, field ownership, masking and the store.

pub mod edit;
pub mod id;
pub mod kinds;
pub mod mask;
pub mod meta;
pub mod ownership;
pub mod path;
pub mod people;
pub mod raw;
pub mod selector;
pub mod store;
pub mod text;
pub mod time;
pub mod withhold;

pub use id::Id;
pub use meta::Json;
pub use path::{Path, Segment};
