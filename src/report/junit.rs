//! The report as JUnit XML: a suite for each cluster, and a case for each resource.

use anstream::adapter::strip_str;
use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::canvas::{self, Layout};
use super::model::{Report, ResourceReport};
use super::resource::{self, Parts};
use super::words;
use crate::check::finding::FailOn;
use crate::check::verdict::State;
use crate::object::text::lines;

pub(super) fn render(report: &Report, fail_on: FailOn, layout: Layout) -> Result<String> {
    let mut xml = quick_junit::Report::new("kubectl-drift");
    for resources in report.resources.chunk_by(|a, b| a.context == b.context) {
        let mut suite = TestSuite::new(match report.context_of(&resources[0]) {
            "" => "resources".into(),
            context => printable(context),
        });
        suite.add_test_cases(resources.iter().map(|resource| case_of(resource, fail_on, layout)));
        xml.add_test_suite(suite);
    }
    let mut problems = TestSuite::new("could not check");
    let error = TestCaseStatus::non_success(NonSuccessKind::Error);
    for (index, message) in report.errors.iter().enumerate() {
        problems.add_test_case(case(
            "kubectl-drift",
            &format!("error {}", index + 1),
            error.clone(),
            message,
        ));
    }
    let unread = if report.is_complete() {
        TestCaseStatus::skipped()
    } else {
        error
    };
    problems.add_test_cases(
        report
            .unchecked
            .iter()
            .map(|entry| case("kubectl-drift", &entry.what, unread.clone(), &entry.why)),
    );
    // CI systems take a file with no case for a broken one.
    if report.resources.is_empty() && problems.tests == 0 {
        let why = "no custom resources were found";
        problems.add_test_case(case("kubectl-drift", "selection", TestCaseStatus::skipped(), why));
    }
    if problems.tests > 0 {
        xml.add_test_suite(problems);
    }
    Ok(xml.to_string()?)
}

fn case_of(resource: &ResourceReport, fail_on: FailOn, layout: Layout) -> TestCase {
    let verdict = &resource.verdict;
    let id = &verdict.id;
    let first = resource
        .foremost()
        .or(verdict.suspicions.first().map(|suspicion| &suspicion.finding));
    let (mut status, message) = match (verdict.state, first) {
        (_, Some(first)) if resource.fails(fail_on) => (
            TestCaseStatus::non_success(NonSuccessKind::Failure),
            words::brief(first, id),
        ),
        (State::Held | State::Unverified, _) => (TestCaseStatus::skipped(), verdict.state.to_string()),
        (State::InSync | State::Drifted, _) => (TestCaseStatus::success(), String::new()),
    };
    // A case that passes has no place for details, so its causes go where a test's output would.
    let causes: Vec<String> = verdict
        .diagnosis
        .causes
        .iter()
        .map(|cause| format!("{}: {}", cause.kind, cause.message))
        .collect();
    let details = canvas::join(resource::tree(
        resource,
        &Parts::all(resource),
        &Default::default(),
        Layout {
            width: 100,
            folds: false,
            ..layout
        },
    ));
    status.set_description(printable(&strip_str(&details).to_string()));
    let mut case = case(
        &format!("{}.{}", id.kind, id.group()),
        &super::model::place_of(id),
        status,
        &message,
    );
    if !causes.is_empty() {
        case.set_system_out(printable(&causes.join("\n")));
    }
    case
}

fn case(class: &str, name: &str, mut status: TestCaseStatus, message: &str) -> TestCase {
    status.set_message(printable(message));
    let mut case = TestCase::new(printable(name), status);
    case.set_classname(printable(class));
    case
}

/// XML cannot hold control characters, U+FFFE or U+FFFF, even as references.
fn printable(text: &str) -> String {
    lines(text)
        .replace('\u{fffe}', r"\ufffe")
        .replace('\u{ffff}', r"\uffff")
}
