//! The report in Prometheus' text format, for a textfile collector or a Pushgateway. The names are an interface.

use std::collections::BTreeSet;

use super::model::{Report, ResourceReport};
use crate::check::finding::Severity;
use crate::check::verdict::State;
use crate::object::text::line;

pub(super) fn render(report: &Report) -> String {
    let state = |resource: &ResourceReport| {
        format!(
            "{{{},{}}} 1",
            labels(report, resource),
            label("state", &resource.verdict.state.to_string())
        )
    };
    let mut up: Vec<String> = report
        .contexts
        .iter()
        .map(|entry| {
            format!(
                "{{{}}} {}",
                label("context", &entry.name),
                u8::from(entry.error.is_none())
            )
        })
        .collect();
    if up.is_empty() {
        up.push(format!(
            "{{{}}} {}",
            label("context", &report.context),
            u8::from(report.was_reached)
        ));
    }
    [
        gauge(
            "resource_drifted",
            "1 if the resource has a finding.",
            &per_resource(report, "", |resource| {
                usize::from(resource.verdict.state == State::Drifted)
            }),
        ),
        gauge(
            "resource_state",
            "1 for the state that the resource is in.",
            &report.resources.iter().map(state).collect::<Vec<_>>(),
        ),
        gauge(
            "resource_findings",
            "The resource's findings.",
            &[
                finding_counts(report, Severity::Major),
                finding_counts(report, Severity::Minor),
            ]
            .concat(),
        ),
        gauge(
            "resource_suspicions",
            "The resource's suspicions.",
            &per_resource(report, "", |resource| resource.verdict.suspicions.len()),
        ),
        gauge(
            "resource_cause",
            "1 for each cause that keeps the resource's operator from acting.",
            &causes(report),
        ),
        gauge("context_up", "1 if the cluster was reached.", &up),
        gauge(
            "complete",
            "1 if there was no error, and every check could run.",
            &[format!(" {}", u8::from(report.is_complete()))],
        ),
        gauge(
            "last_run_timestamp_seconds",
            "When the report was made.",
            &[format!(" {}", jiff::Timestamp::now().as_second())],
        ),
    ]
    .concat()
}

/// One sample for each resource.
fn per_resource(report: &Report, more_labels: &str, value: impl Fn(&ResourceReport) -> usize) -> Vec<String> {
    report
        .resources
        .iter()
        .map(|resource| format!("{{{}{more_labels}}} {}", labels(report, resource), value(resource)))
        .collect()
}

fn causes(report: &Report) -> Vec<String> {
    let mut samples = Vec::new();
    for resource in &report.resources {
        let types: BTreeSet<String> = resource
            .verdict
            .diagnosis
            .causes
            .iter()
            .map(|cause| cause.kind.to_string())
            .collect();
        samples.extend(
            types
                .iter()
                .map(|kind| format!("{{{},{}}} 1", labels(report, resource), label("type", kind))),
        );
    }
    samples
}

fn finding_counts(report: &Report, severity: Severity) -> Vec<String> {
    let severity_label = format!(",{}", label("severity", &severity.to_string()));
    per_resource(report, &severity_label, |resource| {
        resource
            .findings
            .iter()
            .filter(|reported| reported.finding.severity == severity)
            .count()
    })
}

fn gauge(name: &str, help: &str, samples: &[String]) -> String {
    let name = format!("kubectl_drift_{name}");
    let samples: String = samples.iter().map(|sample| format!("{name}{sample}\n")).collect();
    format!("# HELP {name} {help}\n# TYPE {name} gauge\n{samples}")
}

fn labels(report: &Report, resource: &ResourceReport) -> String {
    let id = &resource.verdict.id;
    let all = [
        ("context", report.context_of(resource)),
        ("group", id.group()),
        ("kind", &id.kind),
        ("namespace", &id.namespace),
        ("name", &id.name),
    ];
    all.map(|(name, value)| label(name, value)).join(",")
}

fn label(name: &str, value: &str) -> String {
    format!("{name}=\"{}\"", line(value).replace('\\', r"\\").replace('"', "\\\""))
}
