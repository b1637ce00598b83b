//! The first look: what a careful engineer sees when reading a resource and its children side by side, with nothing
//! prepared. It goes by Kubernetes' own types and by how operators usually work, and knows no operator.
//!
//! `spec_fields` finds the parts of the spec that stand for Kubernetes' own fields, and `targets` the places in the
//! children where they could be. `tie` joins the two. The `rules` compare them, and `weigh` says what a mismatch is worth.

mod config;
mod family;
mod gaps;
mod observation;
mod rules;
mod section;
mod source;
mod spec_fields;
mod targets;
#[cfg(test)]
mod tests;
mod tie;
mod weigh;

pub(crate) use self::source::FirstLook;
