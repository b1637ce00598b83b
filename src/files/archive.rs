//! Reads the YAML and JSON files in a tar archive, such as a support bundle, without unpacking it to disk.

use std::io::Read;
use std::path::{Component, Path};

use anyhow::{Context, Result, anyhow};

use super::read::{self, Text};
use crate::files::read::Allowed;

pub(super) fn is_archive(path: &Path) -> bool {
    read::has_ending(path, &["tgz"]) || read::has_ending(&read::unpacked_name(path), &["tar"])
}

pub(super) fn open(path: &Path) -> std::io::Result<tar::Archive<Box<dyn Read>>> {
    let file = std::fs::File::open(path)?;
    Ok(tar::Archive::new(if read::has_ending(path, &["tar"]) {
        Box::new(file)
    } else {
        Box::new(flate2::read::MultiGzDecoder::new(file))
    }))
}

/// Gives `visit` each file's name and text. Together they may not exceed `limit` bytes.
pub(super) fn each_file(
    path: &Path,
    allowed: Allowed,
    mut visit: impl FnMut(String, Result<Text>) -> Result<()>,
) -> Result<()> {
    let cannot_read = || format!("cannot read the archive {}", path.display());
    let mut archive = open(path).with_context(cannot_read)?;
    let mut total = 0u64;
    for entry in archive.entries().with_context(cannot_read)? {
        let entry = entry.with_context(cannot_read)?;
        let inner = entry.path().with_context(cannot_read)?.into_owned();
        let is_hidden = inner
            .components()
            .any(|part| matches!(part, Component::Normal(name) if read::is_hidden(name)));
        let name = format!("{}/{}", path.display(), inner.display());
        let entry_type = entry.header().entry_type();
        let is_link = entry_type.is_symlink() || entry_type.is_hard_link();
        let may_hold_objects = read::is_wanted(&inner) || inner.extension().is_none();
        if !is_hidden && ((is_link && may_hold_objects) || read::is_any_archive(&inner)) {
            visit(name, Err(anyhow!(read::NOT_OPENED)))?;
            continue;
        }
        if is_hidden || !entry_type.is_file() || !read::is_wanted(&inner) {
            continue;
        }
        let size = entry.size();
        let text = read::unpack(name.clone(), entry, allowed);
        total = total.saturating_add(text.as_ref().map_or(size, |file| file.text.len() as u64));
        read::check_size(
            &format!("the YAML and JSON in {}", path.display()),
            total,
            allowed.bytes,
        )
        .context("unpack the archive, and give its folder")?;
        visit(name, text)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_limit_is_for_all_files_together() {
        let file = tempfile::Builder::new().suffix(".tar").tempfile().unwrap();
        let mut builder = tar::Builder::new(&file);
        for name in ["a.yaml", "pod.log", "b.yaml"] {
            let mut header = tar::Header::new_gnu();
            header.set_size(4);
            builder.append_data(&mut header, name, &b"a: b"[..]).unwrap();
        }
        builder.finish().unwrap();
        let fits = |limit| super::each_file(file.path(), super::Allowed::up_to(limit), |_, _| Ok(())).is_ok();
        assert!(fits(8) && !fits(7));
    }
}
