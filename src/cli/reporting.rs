//! What `show` and `fix` share: turning a scan into output and an exit status.

use clap::Args;

use super::choice::Choice;
use super::connection::Connection;
use super::sources::Sources;
use super::ui::Ui;
use crate::desired::profile::Profiles;
use crate::engine::scan::Scan;
use crate::engine::select::Selection;
use crate::object::kinds::Catalog;
use crate::report::{Format, Report, commands};

#[derive(Args)]
pub struct Reporting {
    #[command(flatten)]
    pub choice: Choice,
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
        report.to_learn = commands::learn(&report.resources, catalog, &connection.carried());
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
