//! Scores reports against labelled drift, and holds the scores to those that the manual publishes.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::plugin::Run;
use crate::{items, text};

/// The numbers in the table row of a page of the manual that starts with this title.
pub fn published(page: &str, title: &str) -> Vec<usize> {
    let page = std::fs::read_to_string(format!("{}/../../docs/{page}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let start = format!("| {title} |");
    let row = page
        .lines()
        .find_map(|line| line.strip_prefix(&start))
        .unwrap_or_else(|| panic!("the manual has no row for {title}"));
    row.split(|c: char| !c.is_ascii_digit())
        .filter_map(|number| number.parse().ok())
        .collect()
}

/// The object of a finding as labels name it: `Deployment/shop`.
pub fn object_of(finding: &Value) -> Value {
    format!(
        "{}/{}",
        text(&finding["object"]["kind"]),
        text(&finding["object"]["name"])
    )
    .into()
}

/// The scenarios of one sort, by the most that a report said of their drift.
#[derive(Debug, Default)]
pub struct Tally {
    pub findings: Vec<String>,
    pub suspicions: Vec<String>,
    pub neither: Vec<String>,
}

#[derive(Default)]
pub struct Score {
    /// By `ignored`, `deleted`, `report` or `healthy`.
    sorts: BTreeMap<String, Tally>,
    false_findings: Vec<String>,
}

impl Score {
    /// `shown` is a run of `show -o json`. A scenario that is marked `unlabelled` may have drift that is not listed.
    pub fn add(&mut self, name: &str, labels: &Value, shown: &Run) {
        let listed = items(&labels["drift"]);
        let findings = shown.findings();
        let report = shown.json();
        shown.exits_as_its_findings_say(name);
        if labels["unlabelled"].is_null() {
            let unlisted = findings
                .iter()
                .filter(|finding| listed.iter().all(|drift| drift["object"] != object_of(finding)));
            self.false_findings
                .extend(unlisted.map(|finding| format!("{name}: {finding}")));
        } else if listed.is_empty() {
            return;
        }
        let sort = if listed.is_empty() {
            "healthy"
        } else {
            labels["role"].as_str().unwrap_or("report")
        };
        let counts = |seen: &Value| listed.is_empty() || listed.iter().any(|drift| is_hit(drift, seen));
        let mut suspicions = items(&report["resources"])
            .iter()
            .flat_map(|resource| items(&resource["suspicions"]));
        let tally = self.sorts.entry(sort.into()).or_default();
        if findings.iter().any(counts) {
            tally.findings.push(name.into());
        } else if suspicions.any(counts) {
            tally.suspicions.push(name.into());
        } else {
            tally.neither.push(name.into());
        }
    }

    /// Each of `rows` is a sort, and the title of its row in the manual's table of the first look's scores.
    pub fn assert_as_published(&self, rows: &[(&str, &str)]) {
        println!("\nfirst look: {} false findings", self.false_findings.len());
        let mut measured = Vec::new();
        for (sort, title) in rows {
            let Tally {
                findings,
                suspicions,
                neither,
            } = &self.sorts[*sort];
            let counts = [findings.len(), suspicions.len(), neither.len()];
            let wrong = if *sort == "healthy" { suspicions } else { neither };
            println!(
                "first look: {title}: findings, suspicions and neither are {counts:?}; wrong: {}",
                wrong.join(" ")
            );
            measured.push([&[counts.iter().sum()], &counts[..]].concat());
        }
        assert!(self.false_findings.is_empty(), "{}", self.false_findings.join("\n"));
        let in_manual: Vec<Vec<usize>> = rows.iter().map(|(_, title)| published("tested.md", title)).collect();
        assert_eq!(measured, in_manual, "the scores are not those in docs/tested.md");
    }
}

/// Whether a finding or a suspicion names the labelled drift: the right child, and the right field of it.
fn is_hit(drift: &Value, seen: &Value) -> bool {
    // A Service that selects nothing shows that a workload is missing, and cannot name it.
    if seen["type"] == "missing" && seen["object"]["name"].is_null() {
        let kind = text(&drift["object"]).split('/').next().unwrap();
        return drift["type"] == "missing" && ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"].contains(&kind);
    }
    let is_same_thing = match text(&drift["type"]) {
        "unobserved" => false,
        "missing" | "unexpected" | "stale-pods" => seen["type"] == drift["type"],
        _ => {
            seen["path"].is_string() && text(&seen["path"]).contains(text(drift.get("field").unwrap_or(&drift["path"])))
        }
    };
    drift["object"] == object_of(seen) && is_same_thing
}
