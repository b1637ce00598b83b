//! `fix --interactive`: asks once for each set of alike writes. Nothing is written until all have been answered.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::Result;
use derive_more::Display;

use super::ui::Ui;
use crate::check::finding::Finding;
use crate::engine::fix::plan::Plan;
use crate::engine::state::Engine;
use crate::expected::ignore::Rule;
use crate::object::text::count;
use crate::object::{Explanation, Id};
use crate::repair::flags::{Only, RepairFlags};
use crate::repair::offer::{self, Offer};
use crate::repair::step::{Outcome, Step};
use crate::report;
use crate::report::alike::group_by;

#[derive(Debug, Display)]
#[display("you declined it")]
struct Declined;

impl Explanation for Declined {}

enum Question {
    /// The steps that a plain `fix` has for each of some alike resources.
    Planned(Vec<Vec<Step>>),
    /// Alike writes that need `--only`, each for another resource.
    Offered(Vec<Offer>),
}

#[derive(Clone, Copy, PartialEq)]
enum Answer {
    Yes,
    No,
    All,
    Quit,
}

/// Returns the steps that it asked about.
pub(super) async fn choose(
    plan: &mut Plan,
    flags: &RepairFlags,
    engine: &Engine<'_>,
    journals: &Path,
    ui: &Ui,
) -> Result<Vec<Step>> {
    let questions = questions(plan, flags, engine);
    let answers = ask_all(&questions, ui)?;
    let mut declined = HashSet::new();
    let mut declined_offers = Vec::new();
    let mut agreed: BTreeMap<Id, RepairFlags> = BTreeMap::new();
    for (question, is_wanted) in questions.iter().zip(answers) {
        match question {
            Question::Planned(all) if !is_wanted => declined.extend(all.iter().map(|steps| &steps[0].resource)),
            Question::Offered(offers) if is_wanted => {
                for offer in offers {
                    let own = agreed.entry(offer.resource.clone()).or_insert_with(|| flags.clone());
                    for (finding, _) in &offer.writes {
                        own.agreed.push(Only::of(finding));
                        engine.scanner.settings.confirmed.write().push(rule_for(finding));
                    }
                }
            }
            Question::Offered(offers) => declined_offers.extend(offers),
            Question::Planned(_) => {}
        }
    }
    for id in declined {
        match agreed.get_mut(id) {
            Some(own) => own.only.clone_from(&own.agreed),
            None => plan.skip(id, Step::is_planned, &Declined.into()),
        }
    }
    if !agreed.is_empty() {
        ui.while_busy("planning", engine.plan_again(plan, &agreed, journals))
            .await;
    }
    // The plan would say that these need `--only`.
    for offer in declined_offers {
        let is_offered = |step: &Step| offer.writes.iter().any(|(finding, _)| step.is_about(finding));
        let is_left = |step: &Step| matches!(step.outcome, Outcome::Skipped(_)) && is_offered(step);
        plan.skip(&offer.resource, is_left, &Declined.into());
    }
    Ok(questions.iter().flat_map(Question::steps).collect())
}

fn rule_for(finding: &Finding) -> Rule {
    Rule::for_object(&finding.object, finding.path.clone(), String::new())
}

/// The planned writes come first, and the offers that "all" does not cover come last.
fn questions(plan: &Plan, flags: &RepairFlags, engine: &Engine) -> Vec<Question> {
    let steps: Vec<Step> = plan.steps().cloned().collect();
    let by_resource = steps.chunk_by(|a, b| a.resource == b.resource).map(<[Step]>::to_vec);
    let planned = by_resource.filter(|steps| steps.iter().any(Step::is_planned));
    let planned = group_by(planned, |steps| {
        steps.iter().map(report::plan::likeness).collect::<Vec<_>>()
    });
    let assessments = plan.scan.assessments.iter();
    let offers = assessments.flat_map(|assessment| offer::all(assessment, flags, &engine.cluster.catalog));
    let mut offers = group_by(offers, |offer| {
        (report::plan::likeness_of_offer(offer), offer.is_advised)
    });
    offers.sort_by_key(|offers| !offers[0].is_advised);
    let planned = planned.into_iter().map(Question::Planned);
    planned.chain(offers.into_iter().map(Question::Offered)).collect()
}

/// Whether each question was answered with yes.
fn ask_all(questions: &[Question], ui: &Ui) -> Result<Vec<bool>> {
    let mut answers = Vec::new();
    let mut left_out = 0;
    let mut last = Answer::No;
    for (index, question) in questions.iter().enumerate() {
        answers.push(match last {
            Answer::Quit => false,
            Answer::All => {
                left_out += usize::from(!question.is_advised());
                question.is_advised()
            }
            Answer::Yes | Answer::No => {
                let subject = question.show(ui);
                last = ask(&format!("Repair {subject} ({} of {})?", index + 1, questions.len()), ui)?;
                matches!(last, Answer::Yes | Answer::All)
            }
        });
    }
    if left_out > 0 {
        let these = count(left_out, "write");
        ui.remark(&format!(
            "\"all\" leaves out {these} that a report would not suggest. To be asked, run fix -i again."
        ));
    }
    Ok(answers)
}

impl Question {
    fn is_advised(&self) -> bool {
        match self {
            Self::Planned(_) => true,
            Self::Offered(offers) => offers[0].is_advised,
        }
    }

    fn steps(&self) -> Vec<Step> {
        match self {
            Self::Planned(all) => all.concat(),
            Self::Offered(offers) => offers.iter().flat_map(|offer| offer.steps.clone()).collect(),
        }
    }

    /// Prints the first resource's writes and what all the writes add up to, and returns what to call all of the resources.
    fn show(&self, ui: &Ui) -> String {
        let (text, resources): (String, Vec<&Id>) = match self {
            Self::Planned(all) => (
                report::plan::render(&all[0], ui.layout),
                all.iter().map(|steps| &steps[0].resource).collect(),
            ),
            Self::Offered(offers) => (
                report::plan::offer(&offers[0], ui.layout),
                offers.iter().map(|offer| &offer.resource).collect(),
            ),
        };
        ui.print_aside(&(text + &report::plan::same_in(&resources[1..], ui.layout)));
        if let [one] = resources.as_slice() {
            return one.to_string();
        }
        ui.print_aside(&report::plan::totals(&self.steps(), ui.layout));
        format!("these {} resources", resources.len())
    }
}

fn ask(question: &str, ui: &Ui) -> Result<Answer> {
    let answer = loop {
        match ui.ask(question, "[y]es, [N]o, [a]ll, [q]uit")?.as_deref() {
            Some("y" | "yes") => break Answer::Yes,
            Some("" | "n" | "no") => break Answer::No,
            Some("a" | "all") => break Answer::All,
            Some("q" | "quit") | None => break Answer::Quit,
            Some(_) => {}
        }
    };
    ui.print_aside("\n");
    Ok(answer)
}
