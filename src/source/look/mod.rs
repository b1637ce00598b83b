//! The first look: what a careful engineer sees when reading a resource and its children side by side, with nothing
//! prepared. It goes by Kubernetes' own types and by how operators usually work, and knows no operator.

mod census;
mod config;
mod counts;
mod family;
mod fields;
mod gaps;
mod images;
mod lead;
mod leftovers;
mod pairing;
mod references;
mod section;
mod settings;
mod slots;
mod source;
#[cfg(test)]
mod tests;
mod ties;
mod weigh;
mod wishes;
mod words;

pub(crate) use self::source::FirstLook;
