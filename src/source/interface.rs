//! What a source must do.

use crate::children::index::ChildIndex;
use crate::convention::people::People;
use crate::expected::expectations::{Expectations, Search};
use crate::object::kinds::Kind;
use crate::object::store::Store;
use crate::object::unread::Unchecked;
use crate::object::{Id, Object, Reason};
use crate::schema::Shapes;

/// Says what a custom resource and its children should be. A source does no I/O: it looks things up in the store, and
/// is asked again once the engine has read what was missing. One value serves a whole run, from the scan to the last
/// write.
pub(crate) trait Source: Sync {
    /// Says what `resource` and its children should be. `known` is what the earlier sources have said, and the answer
    /// is merged into `known`.
    fn expect(
        &self,
        resource: &Object,
        known: &Expectations,
        context: &SourceContext,
    ) -> Result<Expectations, IndexNeeded>;

    /// Whether to ask this source at all. By default a source is asked unless nothing would be judged.
    fn is_needed(&self, known: &Expectations) -> bool {
        known.search == Search::Wanted
    }

    /// `Some` if the source describes this kind with no search, with the apiVersion and kind of each child that every
    /// resource has. The engine then lists those ahead of time.
    fn usual_children(&self, _kind: &Kind) -> Option<Vec<(&str, &str)>> {
        None
    }

    /// The files or entries that the user gave this source, and that concern none of the `selected` resources.
    fn unused(&self, _selected: &[&Id]) -> Vec<Unchecked> {
        Vec::new()
    }

    /// Resources that the source believes to exist, each with the message to print if the resource is absent.
    fn known_resources(&self) -> Vec<(Id, Reason)> {
        Vec::new()
    }
}

/// What a source may look at.
pub(crate) struct SourceContext<'a> {
    pub store: &'a Store,
    pub shapes: &'a Shapes,
    pub people: &'a People,
    /// The index of children. Building it lists every kind, so it is `None` until a source asks for it.
    pub index: Option<&'a ChildIndex>,
}

/// The engine must build the index of children, and ask again.
#[derive(Debug)]
pub(crate) struct IndexNeeded;

impl SourceContext<'_> {
    pub(crate) fn index(&self) -> Result<&ChildIndex, IndexNeeded> {
        self.index.ok_or(IndexNeeded)
    }
}
