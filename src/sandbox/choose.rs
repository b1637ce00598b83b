//! Picks the one operator that the sandbox runs for a resource.

use super::failure::Problem;
use crate::object::Id;
use crate::operator::install::{Install, Operators};

pub(crate) fn operator_of<'a>(resource: &Id, operators: &'a Operators) -> Result<&'a Install, Problem> {
    let mut serving: Vec<&Install> = operators
        .installs
        .iter()
        .filter(|install| operators.may_serve(install, resource))
        .collect();
    // An earlier install is often left behind with no replicas.
    if serving.iter().any(|install| !install.pods.is_empty()) {
        serving.retain(|install| !install.pods.is_empty());
    }
    if let [install] = serving.as_slice() {
        return Ok(install);
    }
    let rivals = serving.iter().map(|install| install.id()).chain(&operators.undecided);
    let names: Vec<String> = rivals.map(Id::to_string).collect();
    if !names.is_empty() {
        return Err(Problem::SeveralOperators {
            resource: resource.clone(),
            names: names.join(", "),
        });
    }
    Err(match operators.unread.first() {
        Some(unread) => Problem::CannotRead {
            what: unread.what.to_string(),
            why: unread.why.to_string(),
        },
        None => Problem::NoOperator(resource.clone()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn there_must_be_exactly_one_operator() {
        let chosen = |world: &World| {
            let id = world.objects()[0].id().clone();
            let operators = Operators::read(&id, &world.present_store());
            match operator_of(&id, &operators) {
                Ok(install) => install.id().kind.clone(),
                Err(problem) => name(&problem),
            }
        };
        let rule = "apiGroups: [example.com], resources: [sites/status], verbs: [update]";
        let one = || World::new().operator(rule, DEPLOYMENT);
        table(
            chosen,
            [
                (one(), "Deployment"),
                (World::new(), "NoOperator"),
                (one().operator(rule, &workload("StatefulSet")), "SeveralOperators"),
                (one().forbid_reading("ClusterRole"), "CannotRead"),
            ],
        );
    }
}
