//! What `show` and `fix` share: choosing resources, and turning a scan into output and an exit status.

use anyhow::Result;
use clap::Args;

use super::connection::Connection;
use super::sources::Sources;
use super::ui::Ui;
use crate::cluster::Cluster;
use crate::desired::profile::Profiles;
use crate::engine::scan::Scan;
use crate::engine::select::Selection;
use crate::object::kinds::Catalog;
use crate::object::selector::Selector;
use crate::report::{Format, Report, commands};

#[derive(Args)]
pub struct Reporting {
    /// Custom resources, or their children, named as for kubectl get [default: every custom resource]
    #[arg(value_name = "TYPE[/NAME]")]
    resources: Vec<String>,
    /// Look in every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Only resources with these labels
    #[arg(short = 'l', long)]
    selector: Option<Selector>,
    #[command(flatten)]
    pub sources: Sources,
    /// The format of the report
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub output: Format,
    /// Exit with 3 if a resource is held or unverified, nothing is selected, or a named profile fits nothing
    #[arg(long)]
    strict: bool,
    /// Exit with 0 unless there is an error
    #[arg(long)]
    exit_zero: bool,
}

const MAX_ERRORS: usize = 10;

impl Reporting {
    pub fn selection(&self, connection: &Connection) -> Result<Selection> {
        Selection::new(&self.resources, connection.namespace.as_deref(), self.all_namespaces, self.selector.clone())
    }

    /// On a cluster, no `-n` means the context's namespace. In files it means all of them.
    pub fn on_cluster(&self, selection: Selection, cluster: &Cluster) -> Selection {
        if self.all_namespaces { selection } else { selection.defaulting_to(&cluster.namespace) }
    }

    pub fn report(&self, scan: Scan, context: &str, catalog: &Catalog, connection: &Connection, ui: &Ui) -> Report {
        let Scan { assessments, mut errors, mut unchecked, passed_over } = scan;
        let mut resources = Vec::new();
        for mut assessment in assessments {
            assessment.verdict.ignored.retain(|entry| ui.layout.verbose || !entry.quiet);
            resources.push(assessment.verdict);
            errors.extend(assessment.errors);
            unchecked.extend(assessment.unchecked);
        }
        let mut report = Report::new(context, resources, unchecked, errors);
        report.unchecked.extend(passed_over);
        report.commands =
            commands::suggest(&report.resources, catalog, &[connection.carried(), self.sources.carried()].concat());
        report
    }

    /// Prints the remarks that belong on stderr, and returns the exit status.
    pub fn conclude(&self, report: &Report, selection: &Selection, profiles: &Profiles, ui: &Ui) -> u8 {
        if report.resources.is_empty() && report.errors.is_empty() && report.unchecked.is_empty() {
            ui.remark(&match selection.namespace.as_str() {
                "" => "No custom resources were found.".into(),
                namespace => format!("No custom resources were found in namespace {namespace}; -A looks in all."),
            });
        }
        let unused: Vec<&String> = profiles
            .named
            .iter()
            .filter(|name| !report.resources.iter().any(|resource| resource.profiles.contains(name)))
            .collect();
        for profile in profiles.all.iter().filter(|profile| unused.contains(&&profile.name) && report.errors.is_empty())
        {
            ui.warn(&format!(
                "profile {} (for {}.{}) fits none of the selected resources",
                profile.name, profile.kind, profile.group
            ));
        }
        if matches!(self.output, Format::Diff | Format::Name) {
            report
                .unchecked
                .iter()
                .for_each(|entry| ui.warn(&format!("could not check {}: {}", entry.what, entry.why)));
        }
        let shown = if ui.layout.verbose { usize::MAX } else { MAX_ERRORS };
        report.errors.iter().take(shown).for_each(|error| ui.error(error));
        if report.errors.len() > shown {
            ui.remark(&format!("... {} more errors; -v shows them", report.errors.len() - shown));
        }
        match report.exit_status(self.strict, self.exit_zero) {
            0 if self.strict && !self.exit_zero && !unused.is_empty() => 3,
            status => status,
        }
    }
}
