//! Holds a resource that is paused, being deleted, or aimed at another cluster.

use super::interface::{IndexNeeded, Source, SourceContext};
use crate::expected::expectations::{Expectations, Search};
use crate::expected::hold;
use crate::object::Object;

pub(crate) struct PauseSource;

impl Source for PauseSource {
    fn expect(&self, resource: &Object, _: &Expectations, _: &SourceContext) -> Result<Expectations, IndexNeeded> {
        let mut answer = Expectations::default();
        if let Some(hold) = hold::on_resource(resource) {
            answer.restraints.holds.push(hold);
            answer.search = Search::Pointless;
        }
        Ok(answer)
    }
}
