//! Which resources may be written at the same time as others.

use std::collections::{HashMap, HashSet};

use super::record::Action;
use super::step::Step;
use crate::object::Id;

/// How many resources are written at once. Each write passes admission and wakes an operator, so the limit is far lower
/// than for reads.
pub(crate) const AT_ONCE: usize = 12;

/// The resources whose steps disturb no pod, delete nothing that has dependents, and touch nothing that another resource's steps do.
pub(crate) fn quiet_resources<'a>(steps: impl Iterator<Item = &'a Step>) -> HashSet<Id> {
    let mut all = HashSet::new();
    let mut loud = HashSet::new();
    let mut first_toucher: HashMap<&Id, &Id> = HashMap::new();
    for step in steps {
        all.insert(&step.resource);
        if !step.is_planned() {
            continue;
        }
        let is_gentle = match step.action {
            Action::Create | Action::Patch | Action::HandBack | Action::PatchStatus => !step.impact.touches_pods,

            Action::Delete => step.object.is(&["ConfigMap", "Service"]),
            _ => false,
        };
        if !is_gentle {
            loud.insert(&step.resource);
        }
        for touched in [&step.object, &step.resource] {
            let first = *first_toucher.entry(touched).or_insert(&step.resource);
            if *first != step.resource {
                loud.extend([first, &step.resource]);
            }
        }
    }
    all.difference(&loud).map(|id| (*id).clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_goes_alone_if_it_disturbs_pods_or_shares_an_object() {
        let site = |name: &str| Id::new("example.com/v1", "Site", "shop", name);
        let service = |name: &str| Id::new("v1", "Service", "shop", name);
        let mut steps = [
            Step::new(&site("rolls"), &service("a"), Action::Patch),
            Step::new(&site("quiet"), &service("b"), Action::Create),
            Step::new(&site("recreates"), &service("c"), Action::Recreate),
            Step::new(&site("shares"), &service("d"), Action::Patch),
            Step::new(&site("shares-too"), &service("d"), Action::Patch),
            Step::new(&site("parent"), &site("nested"), Action::Patch),
            Step::new(&site("nested"), &service("e"), Action::Patch),
        ];
        steps[0].impact.touches_pods = true;
        assert_eq!(quiet_resources(steps.iter()), [site("quiet")].into());
    }
}
