//! Twins as a source: each child as the operator itself has built it on a scratch cluster.

mod child;
mod differences;
mod excuses;
mod made_up;
mod pairing;
mod source;
#[cfg(test)]
mod tests;
mod trace;

pub(crate) use self::source::TwinSource;
