//! Applies the profiles to a resource.

use derive_more::Display;

use super::definition::{Accuracy, Binding, Profile, RuleTemplate};
use super::scope::{Scope, Stop};
use super::set::Profiles;
use super::template::Filler;
use crate::expected::child::ExpectedChild;
use crate::expected::expectations::{Basis, Expectations, Search, SpecCoverage};
use crate::expected::hold::Hold;
use crate::expected::ignore::Rule;
use crate::object::kinds::Kind;
use crate::object::{Explanation, Object};
use crate::source::interface::{IndexNeeded, Source, SourceContext};

#[derive(Debug, Display)]
#[display("--profile {name} also checks {description}")]
struct OptInProfile {
    name: String,
    description: String,
}

impl Explanation for OptInProfile {}

pub(crate) struct ProfileSource<'a>(pub &'a Profiles);

impl Source for ProfileSource<'_> {
    /// Even for a held resource, a profile can forbid taking off its finalizer.
    fn is_needed(&self, _: &Expectations) -> bool {
        true
    }

    fn expect(
        &self,
        resource: &Object,
        known: &Expectations,
        context: &SourceContext,
    ) -> Result<Expectations, IndexNeeded> {
        let id = resource.id();
        let mut answer = Expectations::default();
        let is_held = !known.restraints.holds.is_empty();
        for profile in self.0.for_kind(id.group(), &id.kind) {
            let mut scope = Scope::new(profile, resource, context.store);
            match fits(&mut scope) {
                Ok(true) => {
                    answer.coverage.profiles.push(profile.name.clone());
                    profile.resource.render_forbidden(&mut scope, &mut answer);
                    if !is_held {
                        render(&mut scope, &mut answer);
                    }
                }
                Err(stop) if !is_held => stop.add_to(&mut answer.remarks),
                Ok(false) | Err(_) => {}
            }
            answer.masker.absorb(&scope.masker);
            answer.restraints.rests_on_other_objects |= profile
                .bindings
                .iter()
                .any(|(_, binding)| matches!(binding, Binding::Read(_)));
        }
        for profile in &self.0.opt_in {
            let is_for_kind = profile.group == id.group() && profile.kind == id.kind;
            if !is_held && is_for_kind && fits(&mut Scope::new(profile, resource, context.store)).unwrap_or(false) {
                let offer = OptInProfile {
                    name: profile.name.clone(),
                    description: profile.description.clone(),
                };
                answer.remarks.offers.push(offer.into());
            }
        }
        conclude(&mut answer);
        Ok(answer)
    }

    fn usual_children(&self, kind: &Kind) -> Option<Vec<(&str, &str)>> {
        let mut profiles = self.0.for_kind(kind.group(), &kind.kind).peekable();
        profiles.peek()?;
        let children = profiles.flat_map(|profile| &profile.children);
        let usual = children
            .filter(|child| child.when.is_none() && child.for_each.is_none())
            .map(|child| &child.template);
        Some(
            usual
                .filter_map(|child| Some((child.get("apiVersion")?.literal()?, child.get("kind")?.literal()?)))
                .collect(),
        )
    }
}

fn fits(scope: &mut Scope) -> Result<bool, Stop> {
    for condition in &scope.profile.fits {
        if !scope.condition(condition)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Says how much the profiles have covered between them, and whether children still have to be searched for.
fn conclude(answer: &mut Expectations) {
    if !answer.children.is_empty() {
        answer.coverage.basis = Basis::Profile;
        let is_written = answer.children.iter().any(ExpectedChild::is_declared);
        answer.coverage.spec = if is_written {
            SpecCoverage::Whole
        } else {
            SpecCoverage::Inferred
        };
    }
    if !answer.restraints.allow_judging() || !answer.resource.outdated_crd.is_empty() {
        answer.search = Search::Pointless;
    }
}

/// Adds what one profile expects. A child that an earlier profile has described keeps that description.
fn render(scope: &mut Scope, answer: &mut Expectations) {
    let profile: &Profile = scope.profile;
    answer.restraints.wait = answer.restraints.wait.max(profile.wait);
    answer.coverage.inputs.extend(profile.inputs.iter().cloned());
    if let Accuracy::Learned(learned) = &profile.accuracy {
        answer
            .coverage
            .unaccounted
            .extend(learned.unaccounted(scope.resource, &profile.inputs));
    }
    match render_restraints(scope, answer) {
        Ok(Judging::GoesOn) => {}
        Ok(Judging::Stops) => return,
        // If a profile cannot say whether the resource is held, or what to ignore, no other profile may repair the
        // resource.
        Err(stop) => {
            answer.restraints.is_undecided = true;
            return stop.add_to(&mut answer.remarks);
        }
    }
    if let Err(stop) = profile.resource.render(scope, answer) {
        stop.add_to(&mut answer.remarks);
    }
    render_children(scope, answer);
}

enum Judging {
    GoesOn,
    Stops,
}

fn render_restraints(scope: &mut Scope, answer: &mut Expectations) -> Result<Judging, Stop> {
    let profile = scope.profile;
    profile.resource.render_outdated_crd(scope, answer)?;
    if !answer.resource.outdated_crd.is_empty() {
        return Ok(Judging::Stops);
    }
    if let Some(reason) = scope.first_reason(&profile.holds)? {
        answer.restraints.holds.push(Hold::Stated(reason.into()));
        return Ok(Judging::Stops);
    }
    for RuleTemplate { rule, name, when } in &profile.ignore {
        if scope.allows(when.as_ref())? {
            let mut rule: Rule = rule.clone();
            if name.is_some() {
                rule.name = Some(scope.text(name.as_ref())?.unwrap_or_default());
            }
            answer.restraints.ignore.push(rule);
        }
    }
    Ok(Judging::GoesOn)
}

fn render_children(scope: &mut Scope, answer: &mut Expectations) {
    let from_earlier_profiles = answer.children.len();
    for template in &scope.profile.children {
        let children = template.render(scope, &mut answer.unwanted).unwrap_or_else(|stop| {
            stop.add_to(&mut answer.remarks);
            Vec::new()
        });
        for child in children {
            match answer.children.iter().position(|known| known.id == child.id) {
                Some(index) if index < from_earlier_profiles => {}
                Some(_) => {
                    scope
                        .mistake(&template.template, &format!("it describes {} twice", child.id))
                        .add_to(&mut answer.remarks);
                }
                None => answer.children.push(child),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::store::Store;
    use crate::testing::samples::*;
    use crate::testing::views::*;
    use crate::testing::*;

    #[test]
    fn a_profile_judges_only_what_it_fits_and_can_vouch_for() {
        let missing = || World::with(SERVICE).deleted();
        let unreadable = |key: &str, rule: &str| {
            missing()
                .profile("read", "{all: {apiVersion: v1, kind: Secret}}")
                .profile(key, rule)
                .in_files()
                .forbid_reading("Secret")
        };
        table(
            findings,
            [
                (missing(), "Missing: DoesNotExist"),
                (missing().profile("fits", "['${has(spec.modern)}']"), ""),
                (missing().key("hold", "[{when: '${true}', reason: later}]"), ""),
                (unreadable("hold", "[{when: '${all.size() > 0}', reason: later}]"), ""),
            ],
        );
        let forbidden = unreadable("forbid", "[{when: '${all.size() > 0}', reason: never}]")
            .assess()
            .checked
            .restraints
            .forbidden;
        assert_eq!(name(&forbidden[0].1), "SafetyUnknown");
    }

    #[test]
    fn an_opt_in_profile_is_offered() {
        let mut profiles = Profiles::default();
        profiles.add_builtin(&[], |group| group == "infinispan.org").unwrap();
        let resource = Object::new(yaml(
            "{apiVersion: infinispan.org/v1, kind: Infinispan, metadata: {name: a}, spec: {replicas: 1}, status: {podStatus: {ready: [a-0]}, statefulSetName: a}}",
        ));
        let context = SourceContext {
            store: &Store::default(),
            shapes: &Default::default(),
            people: &Default::default(),
            index: None,
        };
        let answer = ProfileSource(&profiles)
            .expect(&resource, &Expectations::default(), &context)
            .unwrap();
        assert_eq!(names(&answer.remarks.offers), "OptInProfile");
    }
}
