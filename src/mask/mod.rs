//! Keeps Secret values and credentials out of everything that is printed or saved.

pub(crate) mod inline;
mod masker;
mod secret_values;
pub(crate) mod withholder;

pub(crate) use self::masker::{Masker, Shown, credentials_in, credentials_in_secret, is_named_credential, prepare};
