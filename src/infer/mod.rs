//! Ties the values in a healthy resource's children to the fields that they come from.
//!
//! A wrong tie gives a false finding, and a missed one only a miss. So whatever is in doubt is left untied.

pub(crate) mod bind;
pub(crate) mod changes;
pub(crate) mod evaluate;
pub(crate) mod facts;
pub(crate) mod name;
pub(crate) mod node;
mod place;
mod relevant;
pub(crate) mod rival;
pub(crate) mod sample;
pub(crate) mod text;
pub(crate) mod untied;
