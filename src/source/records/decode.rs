//! One decoder for each format of record. Whoever may write a record may craft it, so each unpacks within a limit, and
//! no error quotes the record.

use std::io::{Cursor, Read};

use base64::prelude::*;
use derive_more::Display;
use serde::Deserialize;
use serde_json::Value;

use crate::files::packed::whole_numbers;
use crate::files::read::MIB;
use crate::object::Explanation;

const MAX_RELEASE: u64 = 32 * MIB;
/// No API server takes an object of more than 3 MiB.
const MAX_OBJECT: u64 = 4 * MIB;
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

#[derive(Debug, Display, PartialEq)]
pub(crate) enum BadRecord {
    #[display("it is damaged, or in an unknown format")]
    Damaged,
    #[display("it unpacks to more than the limit of {} MiB", _0 / MIB)]
    TooLarge(u64),
}

impl Explanation for BadRecord {}

/// A JSON object, as kubectl, kapp and Metacontroller write it.
pub(crate) fn json(record: impl AsRef<[u8]>) -> Result<Value, BadRecord> {
    let mut value = serde_json::from_slice(record.as_ref())
        .ok()
        .filter(Value::is_object)
        .ok_or(BadRecord::Damaged)?;
    whole_numbers(&mut value);
    Ok(value)
}

/// The parts of a release that say what was installed. The chart's templates are not read.
#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub(crate) struct HelmRecord {
    pub namespace: String,
    pub manifest: String,
    /// The values that the user gave.
    pub config: Value,
    #[serde(deserialize_with = "chart_or_none")]
    pub chart: Chart,
    /// `ssa` for a server-side apply. Helm 3 records none.
    pub apply_method: String,
}

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub(crate) struct Chart {
    /// The chart's own `values.yaml`.
    pub values: Value,
}

/// Parses the chart, or gives an empty chart if that fails. The manifest is useful even without the chart.
fn chart_or_none<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Chart, D::Error> {
    let raw = <&serde_json::value::RawValue>::deserialize(deserializer)?;
    Ok(serde_json::from_str(raw.get()).unwrap_or_default())
}

/// A Secret's `data.release`: the API's base64, around Helm's own, around JSON that early releases did not compress.
/// <https://github.com/helm/helm/blob/main/pkg/storage/driver/util.go>
pub(crate) fn helm_release(record: &str) -> Result<HelmRecord, BadRecord> {
    helm_release_in_config_map(base64(record)?)
}

/// Decodes a release from a ConfigMap, whose data the API does not wrap in base64.
pub(crate) fn helm_release_in_config_map(record: impl AsRef<[u8]>) -> Result<HelmRecord, BadRecord> {
    let mut bytes = base64(record)?;
    if bytes.starts_with(GZIP_MAGIC) {
        bytes = read_within(flate2::read::GzDecoder::new(bytes.as_slice()), MAX_RELEASE)?;
    }
    serde_json::from_slice(&bytes).map_err(|_| BadRecord::Damaged)
}

/// k8s-objectmatcher writes base64 of a zip file with one entry. Its older releases write base64 of JSON, or plain
/// JSON.
/// <https://github.com/cisco-open/k8s-objectmatcher/blob/master/patch/annotation.go>
pub(crate) fn banzai(record: &str) -> Result<Value, BadRecord> {
    let Ok(bytes) = base64(record) else { return json(record) };
    if !bytes.starts_with(ZIP_MAGIC) {
        return json(bytes);
    }
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|_| BadRecord::Damaged)?;
    json(read_within(
        archive.by_index(0).map_err(|_| BadRecord::Damaged)?,
        MAX_OBJECT,
    )?)
}

fn base64(text: impl AsRef<[u8]>) -> Result<Vec<u8>, BadRecord> {
    BASE64_STANDARD
        .decode(text.as_ref().trim_ascii())
        .map_err(|_| BadRecord::Damaged)
}

fn read_within(reader: impl Read, limit: u64) -> Result<Vec<u8>, BadRecord> {
    let mut bytes = Vec::new();
    reader
        .take(limit + 1)
        .read_to_end(&mut bytes)
        .map_err(|_| BadRecord::Damaged)?;
    if bytes.len() as u64 > limit {
        Err(BadRecord::TooLarge(limit))
    } else {
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    const PLAIN: &[u8] = br#"{"a": 1, "manifest": "m"}"#;

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(bytes).unwrap();
        packer.finish().unwrap()
    }

    fn zip(bytes: &[u8]) -> Vec<u8> {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        archive
            .start_file("original", zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(bytes).unwrap();
        archive.finish().unwrap().into_inner()
    }

    fn twice(bytes: &[u8]) -> String {
        BASE64_STANDARD.encode(BASE64_STANDARD.encode(bytes))
    }

    #[test]
    fn each_format_reads_each_of_its_own_versions() {
        let decoded = [
            json(PLAIN),
            banzai(r#"{"a": 1}"#),
            banzai(&BASE64_STANDARD.encode(PLAIN)),
            banzai(&BASE64_STANDARD.encode(zip(PLAIN))),
        ];
        for record in [twice(PLAIN), twice(&gzip(PLAIN))] {
            assert_eq!(helm_release(&record).unwrap().manifest, "m");
        }
        for record in decoded {
            assert_eq!(record.unwrap()["a"], 1);
        }
    }

    #[test]
    fn no_format_reads_another() {
        assert_eq!(json(BASE64_STANDARD.encode(PLAIN)), Err(BadRecord::Damaged));
        assert_eq!(helm_release(&twice(&zip(PLAIN))), Err(BadRecord::Damaged));
        assert_eq!(banzai(&BASE64_STANDARD.encode(gzip(PLAIN))), Err(BadRecord::Damaged));
    }

    #[test]
    fn a_bomb_and_rubbish_are_refused() {
        let spaces = vec![b' '; 33 << 20];
        assert_eq!(
            helm_release(&twice(&gzip(&spaces))),
            Err(BadRecord::TooLarge(MAX_RELEASE))
        );
        assert_eq!(
            banzai(&BASE64_STANDARD.encode(zip(&spaces))),
            Err(BadRecord::TooLarge(MAX_OBJECT))
        );
        for record in ["", "[]", "{", "UEsDBA==", "H4sI", "not base64"] {
            assert_eq!(
                [json(record).err(), helm_release(record).err(), banzai(record).err()],
                [const { Some(BadRecord::Damaged) }; 3]
            );
        }
    }
}
