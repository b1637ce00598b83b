//! Finds files and decodes their text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use lzma_rust2::XzReader;

use super::dump::without_logs;

pub(crate) const MIB: u64 = 1 << 20;

/// An xz file says how much memory unpacking it takes, and may ask for 4 GiB. `xz -9` needs 65 MiB.
const MAX_XZ_MEMORY_KIB: u32 = 256 << 10;

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Text {
    /// What to call the file in a message.
    pub name: String,
    pub text: String,
}

/// What one sort of file may hold.
#[derive(Clone, Copy)]
pub(crate) struct Allowed {
    pub bytes: u64,
    /// Whether the file may hold containers' logs, as a dump of a cluster does. The logs are left out.
    pub logs: bool,
}

impl Allowed {
    pub(crate) fn up_to(bytes: u64) -> Self {
        Self { bytes, logs: false }
    }
}

/// Reads a file, the YAML and JSON files below a folder, or standard input for `-`.
pub(crate) fn read(path: &Path, allowed: Allowed) -> Result<Vec<Text>> {
    if path == Path::new("-") {
        return Ok(vec![read_from("standard input".into(), std::io::stdin(), allowed)?]);
    }
    let files = if path.is_dir() {
        find_below(path)?.files
    } else {
        vec![path.to_owned()]
    };
    files.iter().map(|file| read_file(file, allowed)).collect()
}

pub(super) const NOT_OPENED: &str =
    "it is a link or an archive within the files, and was not opened; name it in a --from of its own";

/// What lies below a folder.
#[derive(Default)]
pub(super) struct Found {
    pub files: Vec<PathBuf>,
    /// Archives, and links to folders elsewhere. They are not read, and may hold any object.
    pub closed: Vec<PathBuf>,
    /// Every other plain file, such as a log.
    pub others: Vec<PathBuf>,
}

pub(super) fn find_below(folder: &Path) -> Result<Found> {
    let mut found = Found::default();
    collect(
        folder,
        &folder
            .canonicalize()
            .with_context(|| format!("cannot read {}", folder.display()))?,
        &mut found,
    )?;
    ensure!(
        !found.files.is_empty(),
        "{} holds no .yaml, .yml or .json file",
        folder.display()
    );
    Ok(found)
}

pub(super) fn is_any_archive(path: &Path) -> bool {
    has_ending(path, &["tar", "tgz", "zip", "txz", "tbz2"]) || has_ending(&path.with_extension(""), &["tar"])
}

pub(super) fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension()
        .is_some_and(|ending| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

pub(crate) fn read_file(path: &Path, allowed: Allowed) -> Result<Text> {
    let name = path.display().to_string();
    let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
    check_size(
        &name,
        file.metadata().map_or(0, |metadata| metadata.len()),
        allowed.bytes,
    )?;
    unpack(name, file, allowed)
}

/// Reads a file, and unpacks it if its name says that it is compressed.
fn unpack(name: String, reader: impl Read, allowed: Allowed) -> Result<Text> {
    let path = Path::new(&name);
    if let Some((_, ending @ ("bz2" | "tbz2" | "zst"))) = name.rsplit_once('.') {
        bail!("{name} is packed as {ending}, which is not supported; unpack it, and give its folder");
    }
    ensure!(
        !is_any_archive(path),
        "{name} is an archive; unpack it, and give what it holds"
    );
    let content = unpacking(path, reader);
    read_from(name, content, allowed)
}

/// The content of the file at `path`, unpacked if the file's name says that it is compressed.
pub(super) fn unpacking<'a>(path: &Path, reader: impl Read + 'a) -> Box<dyn Read + 'a> {
    if has_ending(path, &["gz", "tgz"]) {
        Box::new(flate2::read::MultiGzDecoder::new(reader))
    } else if has_ending(path, &["xz", "txz"]) {
        Box::new(XzReader::new_mem_limit(BufReader::new(reader), true, MAX_XZ_MEMORY_KIB))
    } else {
        Box::new(reader)
    }
}

pub(super) fn unpacked_name(path: &Path) -> PathBuf {
    if has_ending(path, &["gz", "xz"]) {
        path.with_extension("")
    } else {
        path.to_owned()
    }
}

pub(super) fn is_wanted(path: &Path) -> bool {
    has_ending(&unpacked_name(path), &["yaml", "yml", "json"])
}

pub(super) fn is_hidden(name: &std::ffi::OsStr) -> bool {
    name.to_string_lossy().starts_with('.')
}

pub(super) fn check_size(name: &str, size: u64, limit: u64) -> Result<()> {
    ensure!(size <= limit, "{name} is larger than the limit of {} MiB", limit / MIB);
    Ok(())
}

pub(super) fn read_from(name: String, reader: impl Read, allowed: Allowed) -> Result<Text> {
    let mut bytes = Vec::new();
    reader
        .take(allowed.bytes + 1)
        .read_to_end(&mut bytes)
        .with_context(|| format!("cannot read {name}"))?;
    check_size(&name, bytes.len() as u64, allowed.bytes)?;
    // The text is UTF-8, unless a byte order mark says UTF-16, as PowerShell's `>` writes it.
    let (decoded, encoding, has_bad_bytes) = encoding_rs::UTF_8.decode(&bytes);
    let text = if allowed.logs {
        without_logs(&decoded)
    } else {
        Cow::Borrowed(&*decoded)
    };
    // A log can hold any bytes, so only the bytes outside the logs are checked.
    if let Some(at) = text.find(|c| c == '\0' || (has_bad_bytes && c == char::REPLACEMENT_CHARACTER)) {
        let line = text[..at].split('\n').count();
        bail!(
            "{name}: line {line} is not valid {} text; save the file as UTF-8, or unpack it if it is an archive",
            encoding.name()
        );
    }
    // Files that were joined with `cat` have a byte order mark wherever one of them began.
    Ok(Text {
        text: text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n"),
        name,
    })
}

/// Hidden entries are skipped, such as a mounted ConfigMap's `..data`, and so are links to folders, which may loop.
fn collect(folder: &Path, root: &Path, found: &mut Found) -> Result<()> {
    let entries = folder.read_dir().and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let mut paths: Vec<PathBuf> = entries
        .with_context(|| format!("cannot read {}", folder.display()))?
        .iter()
        .map(|entry| entry.path())
        .collect();
    paths.retain(|path| !path.file_name().is_some_and(is_hidden));
    paths.sort();
    for path in paths {
        if path.is_dir() && !path.is_symlink() {
            collect(&path, root, found)?;
        } else if is_wanted(&path) && !path.is_dir() {
            found.files.push(path);
        } else if is_any_archive(&path) || leads_out(&path, root) {
            found.closed.push(path);
        } else if path.is_file() {
            found.others.push(path);
        }
    }
    Ok(())
}

/// Whether `path` is a link to a folder outside `root`, or a broken link that may have led to a folder.
fn leads_out(path: &Path, root: &Path) -> bool {
    path.is_symlink()
        && path.canonicalize().map_or(path.extension().is_none(), |target| {
            target.is_dir() && !target.starts_with(root)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_names_the_line_of_the_bad_byte() {
        let error = read_from("f".into(), &b"a: 1\nb: \xe9\n"[..], Allowed::up_to(MIB)).unwrap_err();
        assert!(error.to_string().starts_with("f: line 2 "), "{error}");
    }

    #[test]
    fn logs_are_left_out_only_where_they_are_allowed() {
        let dump = "a: 1\n==== START logs for x\nline\n==== END logs for x\n";
        let read = |logs| {
            read_from("f".into(), dump.as_bytes(), Allowed { bytes: MIB, logs })
                .unwrap()
                .text
        };
        assert_eq!([read(true), read(false)], ["a: 1\n\n\n\n", dump]);
    }

    #[test]
    fn a_packing_that_is_not_supported_is_named_as_that() {
        let error = unpack("must-gather.tar.zst".into(), &b""[..], Allowed::up_to(MIB)).unwrap_err();
        assert!(error.to_string().contains("zst, which is not supported"), "{error}");
    }
}
