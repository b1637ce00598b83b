//! Where expectations come from. To add a source, write a file that implements [`Source`] and list it in [`all`].

mod interface;
mod look;
mod merge;
pub(crate) mod ownership;
mod pause;
pub(crate) mod profile;
pub(crate) mod records;
mod snapshot;
mod sources;

use self::interface::Source;
pub(crate) use self::interface::{IndexNeeded, SourceContext};
use self::profile::Profiles;
pub(crate) use self::sources::Sources;
use crate::object::people::People;
use crate::object::store::Store;

/// Every source, in order of precedence. `since` is an earlier state of the cluster, if the user gave one.
pub(crate) fn all<'a>(profiles: &'a Profiles, since: Option<Store>, people: &People) -> Sources<'a> {
    let sources: Vec<Box<dyn Source + 'a>> = vec![
        Box::new(pause::PauseSource),
        Box::new(profile::ProfileSource(profiles)),
        Box::new(snapshot::SnapshotSource::new(since, people)),
        Box::new(records::HelmSource),
        Box::new(records::AnnotationSource),
        Box::new(records::IgnoreListSource),
        Box::new(ownership::OwnershipSource),
        Box::new(records::InventorySource),
        Box::new(look::FirstLook::default()),
    ];
    Sources::new(sources)
}
