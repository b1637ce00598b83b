//! Finds files and decodes their text.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::dump::without_logs;

pub(crate) const MIB: u64 = 1 << 20;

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
    let files = if path.is_dir() { files_below(path)? } else { vec![path.to_owned()] };
    files.iter().map(|file| read_file(file, limit)).collect()
}

pub(crate) fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    collect(folder, &mut files)?;
    ensure!(!files.is_empty(), "{} holds no .yaml, .yml or .json file", folder.display());
    Ok(files)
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
fn collect(folder: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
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
            collect(&path, files)?;
        } else if is_wanted(&path) && !path.is_dir() {
            files.push(path);
        }
    }
    Ok(())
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
