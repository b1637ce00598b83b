//! Reads the scores that the manual publishes, so that a test fails when the manual and the product disagree.

use std::path::Path;

/// The numbers in the table row that starts with this title.
pub fn row(page: &str, title: &str) -> Vec<usize> {
    let text = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(page)).unwrap();
    let start = format!("| {title} |");
    let row = text
        .lines()
        .find_map(|line| line.strip_prefix(&start))
        .unwrap_or_else(|| panic!("{page} has no row for {title}"));
    row.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok()).collect()
}
