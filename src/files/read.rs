//! Finds files and decodes their text.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::dump::without_logs;

pub(crate) const MIB: u64 = 1 << 20;

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Text {
    /// What to call it in a message.
    pub name: String,
    pub text: String,
}

/// Reads a file, the YAML and JSON files below a folder, or standard input for `-`. No file may exceed `limit` bytes.
pub(crate) fn read(path: &Path, limit: u64) -> Result<Vec<Text>> {
    if path == Path::new("-") {
        return Ok(vec![read_from("standard input".into(), std::io::stdin(), limit)?]);
    }
    let files = if path.is_dir() { find_below(path)?.files } else { vec![path.to_owned()] };
    files.iter().map(|file| read_file(file, limit)).collect()
}

pub(super) const NOT_OPENED: &str =
    "it is a link or an archive within the files, and was not opened; name it in a --from of its own";

/// What lies below a folder.
#[derive(Default)]
pub(super) struct Found {
    pub(crate) files: Vec<PathBuf>,
    /// Archives, and links to folders elsewhere. Any object may be in one.
    pub(crate) closed: Vec<PathBuf>,
}

pub(super) fn find_below(folder: &Path) -> Result<Found> {
    let mut found = Found::default();
    collect(folder, &folder.canonicalize().with_context(|| format!("cannot read {}", folder.display()))?, &mut found)?;
    ensure!(!found.files.is_empty(), "{} holds no .yaml, .yml or .json file", folder.display());
    Ok(found)
}

pub(super) fn is_any_archive(path: &Path) -> bool {
    has_ending(path, &["tar", "tgz", "zip", "txz", "tbz2"]) || has_ending(&path.with_extension(""), &["tar"])
}

pub(super) fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|ending| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

pub(crate) fn read_file(path: &Path, limit: u64) -> Result<Text> {
    let name = path.display().to_string();
    let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
    check_size(&name, file.metadata().map_or(0, |metadata| metadata.len()), limit)?;
    unpack(name, file, limit)
}

/// The name tells whether it is packed.
pub(super) fn unpack(name: String, reader: impl Read, limit: u64) -> Result<Text> {
    if has_ending(Path::new(&name), &["gz"]) {
        return read_from(name, flate2::read::MultiGzDecoder::new(reader), limit);
    }
    read_from(name, reader, limit)
}

pub(super) fn unpacked_name(path: &Path) -> PathBuf {
    if has_ending(path, &["gz"]) { path.with_extension("") } else { path.to_owned() }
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

fn read_from(name: String, reader: impl Read, limit: u64) -> Result<Text> {
    let mut bytes = Vec::new();
    reader.take(limit + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
    check_size(&name, bytes.len() as u64, limit)?;
    // Logs go before decoding, since they need not be text. In a UTF-16 file they can be found only after it.
    let text = decode(&without_logs(bytes)).with_context(|| name.clone())?;
    let text = String::from_utf8(without_logs(text.into_bytes()))?;
    Ok(Text { name, text })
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
        }
    }
    Ok(())
}

/// Whether it is a link to a folder that is not read anyway, or to nothing.
fn leads_out(path: &Path, root: &Path) -> bool {
    path.is_symlink()
        && path.canonicalize().map_or(path.extension().is_none(), |target| target.is_dir() && !target.starts_with(root))
}

/// UTF-8, unless a byte order mark says UTF-16, as PowerShell's `>` writes it.
fn decode(bytes: &[u8]) -> Result<String> {
    let mut decoder = encoding_rs::UTF_8.new_decoder();
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0));
    // It stops at the first byte that is not text.
    let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    let stopped_at = (result != encoding_rs::DecoderResult::InputEmpty).then_some(text.len());
    if let Some(at) = text.find('\0').or(stopped_at) {
        let line = text[..at].split('\n').count();
        bail!(
            "line {line} is not valid {} text; save the file as UTF-8, or unpack it if it is an archive",
            decoder.encoding().name()
        );
    }
    Ok(without_marks(text))
}

/// Files that were joined with `cat` have a byte order mark wherever one of them began.
fn without_marks(text: String) -> String {
    if text.contains('\u{feff}') { text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n") } else { text }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_line_is_that_of_the_bad_byte_and_not_of_a_replacement_character() {
        let error = super::decode(&["a: \u{fffd}\nb: ".as_bytes(), b"\xe9\n"].concat()).unwrap_err();
        assert!(error.to_string().starts_with("line 2 "), "{error}");
    }
}
