//! What sources tell the rest of the program: what is expected of a resource and its children, and how surely.
//!
//! Nothing here names a source. Comparing, checking and repairing see only these types.

pub(crate) mod child;
pub(crate) mod claim;
pub(crate) mod difference;
pub(crate) mod excuse;
pub(crate) mod expectations;
pub(crate) mod explained;
pub(crate) mod grounds;
pub(crate) mod hold;
pub(crate) mod ignore;
pub(crate) mod limits;
pub(crate) mod mistake;
pub(crate) mod origin;
pub(crate) mod pin;
pub(crate) mod trust;
