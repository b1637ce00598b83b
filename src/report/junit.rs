//! The report as JUnit XML: a suite for each cluster, and a case for each resource.

use anstream::adapter::strip_str;

use super::canvas::{self, Layout};
use super::model::{Report, ResourceReport};
use super::{text, words};
use crate::check::finding::FailOn;
use crate::check::verdict::State;
use crate::object::text::lines;

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Passed,
    Failure,
    Error,
    Skipped,
}

struct Case {
    class: String,
    name: String,
    ending: Ending,
    message: String,
    details: String,
}

pub(super) fn render(report: &Report, fail_on: FailOn, layout: Layout) -> String {
    let mut suites: Vec<(&str, Vec<Case>)> = Vec::new();
    for resources in report.resources.chunk_by(|a, b| a.context == b.context) {
        let name = match report.context_of(&resources[0]) {
            "" => "resources",
            context => context,
        };
        suites.push((name, resources.iter().map(|resource| case(resource, fail_on, layout)).collect()));
    }
    let problem = |name: String, ending, message: &String| Case {
        class: "kubectl-drift".into(),
        name,
        ending,
        message: message.clone(),
        details: String::new(),
    };
    let mut problems: Vec<Case> = Vec::new();
    for (index, error) in report.errors.iter().enumerate() {
        problems.push(problem(format!("error {}", index + 1), Ending::Error, error));
    }
    let unread = if report.is_complete() { Ending::Skipped } else { Ending::Error };
    problems.extend(report.unchecked.iter().map(|entry| problem(entry.what.clone(), unread, &entry.why)));
    if !problems.is_empty() {
        suites.push(("could not check", problems));
    }

    let all = counts(suites.iter().flat_map(|(_, cases)| cases));
    let mut xml = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"kubectl-drift\" {all}>\n");
    for (name, cases) in &suites {
        xml += &format!("  <testsuite name=\"{}\" {}>\n", escape(name), counts(cases.iter()));
        xml.extend(cases.iter().map(element));
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn case(resource: &ResourceReport, fail_on: FailOn, layout: Layout) -> Case {
    let (verdict, id) = (&resource.verdict, &resource.verdict.id);
    let first = resource.foremost().or(verdict.suspicions.first().map(|suspicion| &suspicion.finding));
    let (ending, message) = match (verdict.state, first) {
        (_, Some(first)) if resource.fails(fail_on) => (Ending::Failure, words::brief(first, id)),
        (State::Held, _) => (Ending::Skipped, "held".into()),
        (State::Unverified, _) => (Ending::Skipped, "unverified".into()),
        (State::InSync | State::Drifted, _) => (Ending::Passed, String::new()),
    };
    let details = canvas::join(text::resource(resource, Layout { width: 100, folds: false, ..layout }));
    let class = format!("{}.{}", id.kind, id.group());
    Case { class, name: super::model::place_of(id), ending, message, details: strip_str(&details).to_string() }
}

fn counts<'a>(cases: impl Iterator<Item = &'a Case> + Clone) -> String {
    let count = |ending: Ending| cases.clone().filter(|case| case.ending == ending).count();
    let [failures, errors, skipped] = [Ending::Failure, Ending::Error, Ending::Skipped].map(count);
    format!(r#"tests="{}" failures="{failures}" errors="{errors}" skipped="{skipped}""#, cases.count())
}

fn element(Case { class, name, ending, message, details }: &Case) -> String {
    let start = format!(r#"    <testcase classname="{}" name="{}""#, escape(class), escape(name));
    let tag = match ending {
        Ending::Passed => return start + "/>\n",
        Ending::Failure => "failure",
        Ending::Error => "error",
        Ending::Skipped => "skipped",
    };
    format!("{start}>\n      <{tag} message=\"{}\">{}</{tag}>\n    </testcase>\n", escape(message), escape(details))
}

/// XML cannot hold control characters or the last two of the first plane, even as references.
fn escape(text: &str) -> String {
    let text = lines(text).replace('\u{fffe}', r"\ufffe").replace('\u{ffff}', r"\uffff");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
