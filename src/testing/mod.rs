//! For table tests: a small cluster in memory, and what the program makes of it, with each reason by its name.

mod ownership;
pub(crate) mod samples;
pub(crate) mod views;
mod world;

pub(crate) use self::views::table;
pub(crate) use self::world::{CONTROLLER, OPERATOR, PERSON, World, yaml};
