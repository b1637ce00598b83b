//! Where sandboxes run.

use super::driver::Driver;
use crate::cluster::terminal::Terminal;
use crate::engine::state::Engine;
use crate::sandbox::images::Images;

pub(crate) struct Host<'a> {
    /// The engine, whose cluster is the one being checked.
    pub live: &'a Engine<'a>,
    pub driver: &'a Driver,
    /// For the version of the cluster being checked.
    pub images: Images,
    /// It gets the warnings of a sandbox's API server.
    pub terminal: &'static dyn Terminal,
}
