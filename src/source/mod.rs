//! Where expectations come from. To add a source, write a file that implements [`Source`] and list it in [`all`].

mod from_sample;
mod interface;
mod look;
mod merge;
pub(crate) mod ownership;
mod pause;
pub(crate) mod profile;
pub(crate) mod records;
mod snapshot;
mod sources;
mod twin;

use self::interface::Source;
pub(crate) use self::interface::{IndexNeeded, SourceContext};
use self::profile::Profiles;
pub(crate) use self::sources::Sources;
use crate::convention::people::People;
use crate::object::store::Store;
use crate::twin::Twin;

/// The states of a cluster that the user gave in files.
#[derive(Default)]
pub(crate) struct SavedStates {
    /// An earlier state of the same cluster.
    pub since: Option<Store>,
    pub twins: Vec<Twin>,
}

impl SavedStates {
    /// The same states, for a look at one more cluster. Their objects are shared.
    pub(crate) fn fork(&self) -> Self {
        Self {
            since: self.since.as_ref().map(Store::fork),
            twins: self.twins.clone(),
        }
    }
}

/// Every source, in the order in which it is asked. An earlier source's description of a child comes first, except
/// that `merge` puts a twin's before any that is recorded or inferred.
pub(crate) fn all<'a>(profiles: &'a Profiles, saved: SavedStates, people: &People) -> Sources<'a> {
    let sources: Vec<Box<dyn Source + 'a>> = vec![
        Box::new(pause::PauseSource),
        Box::new(profile::ProfileSource(profiles)),
        Box::new(snapshot::SnapshotSource::new(saved.since, people)),
        Box::new(records::HelmSource),
        Box::new(records::AnnotationSource),
        Box::new(records::IgnoreListSource),
        Box::new(twin::TwinSource::new(saved.twins)),
        Box::new(ownership::OwnershipSource),
        Box::new(records::InventorySource),
        Box::new(look::FirstLook::default()),
    ];
    Sources::new(sources)
}
