//! Reads the files in a tar or zip archive, such as a support bundle, without unpacking it to disk.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::read::{self, Allowed, MIB, Text};

/// An archive may unpack to this many bytes, or to [`MAX_RATIO`] times its own size if that is more. Logs are allowed
/// to be large, but even an entry that is passed over takes time to unpack.
const MAX_UNPACKED: u64 = 1024 * MIB;
const MAX_RATIO: u64 = 500;

const UNPACK_IT: &str = "unpack the archive, and give its folder";

pub(super) struct Entry<'a> {
    pub path: PathBuf,
    pub kind: EntryKind,
    /// The size that the archive states.
    pub size: u64,
    pub content: &'a mut dyn Read,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum EntryKind {
    File,
    Link,
    Other,
}

pub(super) fn is_archive(path: &Path) -> bool {
    read::has_ending(path, &["zip", "tgz", "txz"]) || read::has_ending(&read::unpacked_name(path), &["tar"])
}

/// Gives `visit` each entry, in the archive's order.
pub(super) fn each_entry(path: &Path, mut visit: impl FnMut(Entry) -> Result<()>) -> Result<()> {
    let file = File::open(path).with_context(|| cannot_read(path))?;
    let packed_size = file.metadata().with_context(|| cannot_read(path))?.len();
    let limit = MAX_UNPACKED.max(packed_size.saturating_mul(MAX_RATIO));
    let mut total = 0u64;
    let mut visit_within_limit = |entry: Entry| {
        total = total.saturating_add(entry.size);
        ensure!(
            total <= limit,
            "{} unpacks to more than the limit of {} MiB and {MAX_RATIO} times its size; {UNPACK_IT}",
            path.display(),
            MAX_UNPACKED / MIB
        );
        visit(entry)
    };
    if read::has_ending(path, &["zip"]) {
        each_zip_entry(path, file, &mut visit_within_limit)
    } else {
        // Headers and long names have no stated size, so the stream is bounded too.
        let stream = read::unpacking(path, BufReader::new(file)).take(limit.saturating_mul(2));
        each_tar_entry(path, stream, &mut visit_within_limit)
    }
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read the archive {}", path.display())
}

fn each_tar_entry(path: &Path, stream: impl Read, visit: &mut dyn FnMut(Entry) -> Result<()>) -> Result<()> {
    let mut archive = tar::Archive::new(stream);
    for entry in archive.entries().with_context(|| cannot_read(path))? {
        let mut entry = entry.with_context(|| cannot_read(path))?;
        let kind = match entry.header().entry_type() {
            tar::EntryType::Regular => EntryKind::File,
            tar::EntryType::Symlink | tar::EntryType::Link => EntryKind::Link,
            _ => EntryKind::Other,
        };
        visit(Entry {
            path: entry.path().with_context(|| cannot_read(path))?.into_owned(),
            kind,
            size: entry.size(),
            content: &mut entry,
        })?;
    }
    Ok(())
}

fn each_zip_entry(path: &Path, file: File, visit: &mut dyn FnMut(Entry) -> Result<()>) -> Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).with_context(|| cannot_read(path))?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).with_context(|| cannot_read(path))?;
        let kind = if entry.is_symlink() {
            EntryKind::Link
        } else if entry.is_dir() {
            EntryKind::Other
        } else {
            EntryKind::File
        };
        visit(Entry {
            // Windows PowerShell's Compress-Archive separates folders with backslashes.
            path: String::from_utf8_lossy(entry.name_raw()).replace('\\', "/").into(),
            kind,
            size: entry.size(),
            content: &mut entry,
        })?;
    }
    Ok(())
}

/// Gives `visit` the name and text of each YAML or JSON file. Together the files may not exceed the allowed size.
pub(super) fn each_file(
    path: &Path,
    allowed: Allowed,
    mut visit: impl FnMut(String, Result<Text>) -> Result<()>,
) -> Result<()> {
    let check_total = |total| {
        let what = format!("the YAML and JSON in {}", path.display());
        read::check_size(&what, total, allowed.bytes).context(UNPACK_IT)
    };
    let mut total = 0u64;
    each_entry(path, |entry| {
        let is_hidden = |part| matches!(part, Component::Normal(name) if read::is_hidden(name));
        if entry.path.components().any(is_hidden) {
            return Ok(());
        }
        let name = format!("{}/{}", path.display(), entry.path.display());
        let may_hold_objects = read::is_wanted(&entry.path) || entry.path.extension().is_none();
        if (entry.kind == EntryKind::Link && may_hold_objects) || read::is_any_archive(&entry.path) {
            return visit(name, Err(anyhow!(read::NOT_OPENED)));
        }
        if entry.kind != EntryKind::File || !read::is_wanted(&entry.path) {
            return Ok(());
        }
        check_total(total.saturating_add(entry.size))?;
        // The file may itself be compressed. What it unpacks to counts even if that turns out not to be text.
        let room = allowed.bytes - total + 1;
        let mut content = read::unpacking(&entry.path, entry.content).take(room);
        let text = read::read_from(name.clone(), &mut content, allowed);
        total += room - content.limit();
        check_total(total)?;
        visit(name, text)
    })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn fits(files: &[(&str, &[u8])], limit: u64) -> bool {
        let file = tempfile::Builder::new().suffix(".tar").tempfile().unwrap();
        let mut builder = tar::Builder::new(&file);
        for (name, content) in files {
            let mut header = tar::Header::new_gnu();
            header.set_size(content.len() as u64);
            builder.append_data(&mut header, name, *content).unwrap();
        }
        builder.finish().unwrap();
        each_file(file.path(), Allowed::up_to(limit), |_, _| Ok(())).is_ok()
    }

    #[test]
    fn the_limit_is_for_all_files_together() {
        let files = ["a.yaml", "pod.log", "b.yaml"].map(|name| (name, &b"a: b"[..]));
        assert!(fits(&files, 8) && !fits(&files, 7));
    }

    #[test]
    fn a_compressed_file_counts_as_what_it_unpacks_to_even_if_that_is_not_text() {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(&[0; 1000]).unwrap();
        let packed = packer.finish().unwrap();
        let files = ["a.yaml.gz", "b.yaml.gz"].map(|name| (name, packed.as_slice()));
        assert!(fits(&files, 2000) && !fits(&files, 1999));
    }
}
