//! What `show` and `fix` share: turning a scan into output and an exit status.

use std::path::PathBuf;
use std::sync::atomic::Ordering;

use clap::Args;
use jiff::Timestamp;
use rayon::prelude::*;

use super::connection::ConnectionArgs;
use super::headings;
use super::sources::SourceArgs;
use super::status::ExitStatus;
use super::ui::Ui;
use crate::check::finding::FailOn;
use crate::check::verdict::State;
use crate::config::{Config, FileRule};
use crate::engine::scan::Scan;
use crate::engine::select::Selection;
use crate::expected::excuse::Significance;
use crate::expected::ignore::Rule;
use crate::object::kinds::Catalog;
use crate::object::text::first_few;
use crate::report::commands;
use crate::report::model::{Conclusion, Report, ResourceReport, UncheckedEntry, UnusedRule};
use crate::report::render::{Format, render};
use crate::source::profile::{Profile, Profiles};

const MAX_ERRORS: usize = 10;

#[derive(Args)]
pub(crate) struct OutputArgs {
    /// The format of the report
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "text")]
    pub format: Format,

    /// Exit with 3 if a resource is not shown to be in sync, nothing is selected, or a named profile fits nothing
    #[arg(long, help_heading = headings::EXIT_STATUS, hide_short_help = true)]
    strict: bool,

    /// The least that gives exit status 1 [default: the config file's, or minor]
    #[arg(long, value_name = "LEVEL", help_heading = headings::EXIT_STATUS, hide_short_help = true)]
    fail_on: Option<FailOn>,
    /// Exit with 0 unless there is an error
    #[arg(long, help_heading = headings::EXIT_STATUS, hide_short_help = true)]
    exit_zero: bool,
}

/// The report of a scan, with no suggested commands.
pub(crate) fn bare_report(scan: Scan, context: &str, ui: &Ui) -> Report {
    let Scan {
        mut assessments,
        mut errors,
        mut unchecked,
        passed_over,
        releases_left_out,
        ..
    } = scan;
    for assessment in &mut assessments {
        let checked = &mut assessment.checked;
        checked
            .verdict
            .ignored
            .retain(|entry| ui.layout.verbose || entry.significance > Significance::Routine);
        errors.extend(checked.mistakes.drain(..).map(Into::into));
        unchecked.append(&mut checked.unchecked);
    }
    let resources = assessments.into_par_iter().map(ResourceReport::new).collect();
    let mut report = Report::new(context, resources, &unchecked, &errors);
    report.unchecked_helm_releases = releases_left_out;
    report.unchecked.extend(passed_over.iter().map(UncheckedEntry::new));
    report
}

pub(crate) fn add_commands(
    report: &mut Report,
    catalog: &Catalog,
    files: &[PathBuf],
    connection: &ConnectionArgs,
    sources: &SourceArgs,
) {
    let to_connect = connection.flags_to_repeat();
    // What came from standard input cannot be read again.
    if files.iter().all(|file| file.as_os_str() != "-") {
        let to_read = files
            .iter()
            .flat_map(|file| ["--from".into(), file.display().to_string()]);
        let flags: Vec<String> = to_connect.iter().cloned().chain(to_read).collect();
        report.to_learn = commands::learn(&report.resources, catalog, &flags);
    }
    // A sandbox needs the cluster itself.
    if files.is_empty() && !sources.sandbox {
        report.to_ask = commands::ask_operator(&report.resources, catalog, &to_connect);
    }
    let flags = [to_connect, sources.flags_to_repeat()].concat();
    report.commands = commands::suggest(&report.resources, catalog, &flags);
    for resource in &mut report.resources {
        resource.commands = commands::for_one(resource, catalog, &flags);
    }
}

/// Names the config file, and the rules in it that should have come into play and did not.
pub(crate) fn add_config(report: &mut Report, config: &Config, runs: &[(&Selection, &Catalog)]) {
    report.config = config.path.as_ref().map(|path| path.display().to_string());
    if runs.iter().any(|(selection, _)| selection.namespace.is_empty()) {
        report.excluded_namespaces.clone_from(&config.exclude_namespaces);
    }
    if !report.is_complete() {
        return;
    }
    let (held, judged): (Vec<&ResourceReport>, _) = report
        .resources
        .iter()
        .partition(|resource| resource.verdict.state == State::Held);
    let mut unused = Vec::new();
    let is_for_here = |entry: &&FileRule| entry.cluster.is_none() || entry.was_in_force.load(Ordering::Relaxed);
    for FileRule { line, rule, .. } in config
        .ignore
        .iter()
        .filter(is_for_here)
        .filter(|entry| !entry.rule.was_used.load(Ordering::Relaxed))
    {
        // The rule may be for a child of a release that was not checked.
        let may_be_for_release = report.unchecked_helm_releases > 0
            && !runs.iter().any(|(_, catalog)| applies_to_any(rule, &judged, catalog));
        if may_be_for_release {
            continue;
        }
        // A rule that has expired is noted on its resource instead, if that resource still exists.
        if runs
            .iter()
            .any(|(selection, catalog)| was_in_reach(rule, selection, catalog, &judged, &held))
            && !(rule.has_expired(Timestamp::now())
                && runs.iter().any(|(_, catalog)| applies_to_any(rule, &judged, catalog)))
        {
            unused.push(UnusedRule {
                line: *line,
                reason: rule.to_string(),
            });
        }
    }
    report.unused_rules = unused;
}

/// Whether `rule` is for one of `resources`, or for a child of one.
fn applies_to_any(rule: &Rule, resources: &[&ResourceReport], catalog: &Catalog) -> bool {
    let mut ids = resources.iter().flat_map(|resource| {
        resource
            .family
            .iter()
            .map(|(_, child)| child)
            .chain([&resource.verdict.id])
    });
    ids.any(|id| rule.is_for(id, catalog))
}

/// Whether a run with `selection` judged the objects that `rule` is for, and so could have used the rule.
fn was_in_reach(
    rule: &Rule,
    selection: &Selection,
    catalog: &Catalog,
    judged: &[&ResourceReport],
    held: &[&ResourceReport],
) -> bool {
    let is_for_one_object = [&rule.kind, &rule.namespace, &rule.name]
        .iter()
        .all(|word| word.as_ref().is_some_and(|word| !word.contains(['*', ','])));
    let was_judged =
        selection.spans(rule.namespace.as_deref()) || (is_for_one_object && applies_to_any(rule, judged, catalog));
    was_judged && (rule.name.is_none() || !applies_to_any(rule, held, catalog))
}

pub(crate) fn warn_of_unused_rules(report: &Report, ui: &Ui) {
    let lines = report.unused_rules.iter().map(|rule| format!("line {}", rule.line));
    let lines = first_few(lines, if ui.layout.verbose { usize::MAX } else { MAX_ERRORS });
    if let (Some(path), false) = (&report.config, lines.is_empty()) {
        ui.warn(&format!("{path}: rules that match nothing: {}", lines.join(", ")));
    }
}

impl OutputArgs {
    pub(crate) fn configure(&mut self, config: &Config) {
        self.fail_on = self.fail_on.or(config.fail_on);
    }

    fn fail_on(&self) -> FailOn {
        self.fail_on.unwrap_or(FailOn::Minor)
    }

    pub(crate) fn render(&self, report: &Report, ui: &Ui) -> anyhow::Result<String> {
        render(report, self.format, self.fail_on(), ui.layout)
    }
    /// Prints the remarks that belong on stderr, and returns the exit status.
    pub(crate) fn conclude(&self, report: &Report, namespace: &str, profiles: &Profiles, ui: &Ui) -> ExitStatus {
        let unused = unused_profiles(report, profiles);
        if report.errors.is_empty() {
            if report.resources.is_empty() && report.unchecked.is_empty() && report.unchecked_helm_releases == 0 {
                ui.remark(&match namespace {
                    "" => "No custom resources were found.".into(),
                    namespace => format!("No custom resources were found in namespace {namespace}; -A looks in all."),
                });
            }
            for Profile { name, kind, group, .. } in &unused {
                ui.warn(&format!(
                    "profile {name} (for {kind}.{group}) fits none of the selected resources"
                ));
            }
        }
        // These formats have no place for unused rules or for what was not checked.
        if matches!(
            self.format,
            Format::Diff | Format::Name | Format::Table | Format::Prometheus
        ) {
            warn_of_unused_rules(report, ui);
            if let Some(remark) = report.remark_on_releases() {
                ui.remark(&remark);
            }
            for entry in &report.unchecked {
                ui.warn(&format!("could not check {}: {}", entry.what, entry.why));
            }
        }
        print_errors(&report.errors, ui);

        match report.conclusion(self.fail_on()) {
            Conclusion::Error => ExitStatus::Error,
            _ if self.exit_zero => ExitStatus::Success,
            Conclusion::Drift => ExitStatus::Drift,
            Conclusion::Incomplete => ExitStatus::CouldNotCheck,
            Conclusion::Doubtful if self.strict => ExitStatus::CouldNotCheck,
            Conclusion::Clean if self.strict && !unused.is_empty() => ExitStatus::CouldNotCheck,
            Conclusion::Doubtful | Conclusion::Clean => ExitStatus::Success,
        }
    }
}

/// The profiles that the user named, and that fit no resource.
fn unused_profiles<'a>(report: &Report, profiles: &'a Profiles) -> Vec<&'a Profile> {
    let is_used = |name: &String| {
        report
            .resources
            .iter()
            .any(|resource| resource.verdict.profiles.contains(name))
    };
    profiles
        .all
        .iter()
        .filter(|profile| profiles.named.contains(&profile.name) && !is_used(&profile.name))
        .collect()
}

fn print_errors(errors: &[String], ui: &Ui) {
    let shown = if ui.layout.verbose {
        errors.len()
    } else {
        errors.len().min(MAX_ERRORS)
    };
    for error in &errors[..shown] {
        ui.error(error);
    }
    if errors.len() > shown {
        ui.remark(&format!("... {} more errors; -v shows them", errors.len() - shown));
    }
}
