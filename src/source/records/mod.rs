//! Desired state that tools have left in the cluster. A record shows what was last written, not what the spec asks for.

mod annotation;
mod child;
mod decode;
mod flux;
mod helm;

pub(crate) use self::annotation::AnnotationSource;
pub(crate) use self::helm::{HelmSource, withhold_manifest};
