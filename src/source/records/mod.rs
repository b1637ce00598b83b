//! Desired state that tools have left in the cluster. A record shows what was last written, not what the spec asks for.

mod annotation;
mod argo;
mod child;
mod decode;
mod flux;
mod helm;
mod ignore_lists;
mod inventory;
mod olm;

pub(crate) use self::annotation::AnnotationSource;
pub(crate) use self::flux::keepers;
pub(crate) use self::helm::{HelmSource, newest_release, withhold_manifest};
pub(crate) use self::ignore_lists::IgnoreListSource;
pub(crate) use self::inventory::InventorySource;
