//! What `show` and `fix` share: turning a scan into output and an exit status.

use std::path::PathBuf;

use clap::Args;

use super::connection::ConnectionArgs;
use super::sources::SourceArgs;
use super::status::ExitStatus;
use super::ui::Ui;
use crate::engine::scan::Scan;
use crate::engine::select::Selection;
use crate::expected::excuse::Significance;
use crate::object::kinds::Catalog;
use crate::report::commands;
use crate::report::model::{Conclusion, FailOn, Report, ResourceReport, UncheckedEntry};
use crate::report::render::Format;
use crate::source::profile::{Profile, Profiles};

const MAX_ERRORS: usize = 10;

#[derive(Args)]
pub(crate) struct OutputArgs {
    /// The format of the report
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "text")]
    pub format: Format,

    /// Exit with 3 if a resource is held or unverified, nothing is selected, or a named profile fits nothing
    #[arg(long)]
    strict: bool,

    /// The least that gives exit status 1
    #[arg(long, value_name = "LEVEL", default_value = "minor")]
    fail_on: FailOn,
    /// Exit with 0 unless there is an error
    #[arg(long)]
    exit_zero: bool,
}

pub(crate) fn report(
    scan: Scan,
    context: &str,
    catalog: &Catalog,
    files: &[PathBuf],
    connection: &ConnectionArgs,
    sources: &SourceArgs,
    ui: &Ui,
) -> Report {
    let Scan { assessments, mut errors, mut unchecked, passed_over, .. } = scan;
    let mut resources = Vec::new();
    for mut assessment in assessments {
        let checked = &mut assessment.checked;
        checked.verdict.ignored.retain(|entry| ui.layout.verbose || entry.significance != Significance::Routine);
        errors.extend(checked.mistakes.drain(..).map(Into::into));
        unchecked.append(&mut checked.unchecked);
        resources.push(ResourceReport::new(assessment));
    }
    let mut report = Report::new(context, resources, &unchecked, &errors);
    report.unchecked.extend(passed_over.iter().map(UncheckedEntry::new));
    let to_connect = connection.flags_to_repeat();
    // What came from standard input cannot be read again.
    if files.iter().all(|file| file.as_os_str() != "-") {
        let to_read = files.iter().flat_map(|file| ["--from".into(), file.display().to_string()]);
        let flags: Vec<String> = to_connect.iter().cloned().chain(to_read).collect();
        report.to_learn = commands::learn(&report.resources, catalog, &flags);
    }
    let flags = [to_connect, sources.flags_to_repeat()].concat();
    report.commands = commands::suggest(&report.resources, catalog, &flags);
    report.confirm_commands = commands::confirm(&report.resources, catalog, &flags);
    report
}

impl OutputArgs {
    /// Prints the remarks that belong on stderr, and returns the exit status.
    pub(crate) fn conclude(&self, report: &Report, selection: &Selection, profiles: &Profiles, ui: &Ui) -> ExitStatus {
        let unused = unused_profiles(report, profiles);
        if report.errors.is_empty() {
            if report.resources.is_empty() && report.unchecked.is_empty() {
                ui.remark(&match selection.namespace.as_str() {
                    "" => "No custom resources were found.".into(),
                    namespace => format!("No custom resources were found in namespace {namespace}; -A looks in all."),
                });
            }
            for Profile { name, kind, group, .. } in &unused {
                ui.warn(&format!("profile {name} (for {kind}.{group}) fits none of the selected resources"));
            }
        }
        // These formats have no place for it.
        if matches!(self.format, Format::Diff | Format::Name) {
            for entry in &report.unchecked {
                ui.warn(&format!("could not check {}: {}", entry.what, entry.why));
            }
        }
        print_errors(&report.errors, ui);

        match report.conclusion(self.fail_on) {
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

/// Those that the user named, and that fit no resource.
fn unused_profiles<'a>(report: &Report, profiles: &'a Profiles) -> Vec<&'a Profile> {
    let is_used = |name: &String| report.resources.iter().any(|resource| resource.verdict.profiles.contains(name));
    profiles.all.iter().filter(|profile| profiles.named.contains(&profile.name) && !is_used(&profile.name)).collect()
}

fn print_errors(errors: &[String], ui: &Ui) {
    let shown = if ui.layout.verbose { errors.len() } else { errors.len().min(MAX_ERRORS) };
    for error in &errors[..shown] {
        ui.error(error);
    }
    if errors.len() > shown {
        ui.remark(&format!("... {} more errors; -v shows them", errors.len() - shown));
    }
}
