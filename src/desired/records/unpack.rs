//! Undoes the encodings in which records are kept, within a limit: whoever may write one may craft it.

use std::io::{Cursor, Read};

use base64::prelude::*;
use serde_json::Value;

use crate::files::read::MIB;

const MAX_SIZE: u64 = 32 * MIB;

/// JSON, under any of base64, gzip and zip. No error quotes the record.
pub fn json(record: &str) -> Result<Value, String> {
    let mut bytes = record.as_bytes().to_vec();
    // A Helm release is base64 twice, and then gzip.
    for _ in 0..4 {
        bytes = match bytes.trim_ascii() {
            [b'{', ..] => break,
            [0x1f, 0x8b, ..] => limited(flate2::read::GzDecoder::new(bytes.as_slice()))?,
            [b'P', b'K', 3, 4, ..] => {
                let mut archive = zip::ZipArchive::new(Cursor::new(&bytes)).map_err(|_| DAMAGED)?;
                limited(archive.by_index(0).map_err(|_| DAMAGED)?)?
            }
            text => BASE64_STANDARD.decode(text).map_err(|_| DAMAGED)?,
        };
    }
    let mut value: Value = serde_json::from_slice(&bytes).ok().filter(Value::is_object).ok_or(DAMAGED)?;
    crate::files::syntax::whole_numbers(&mut value);
    Ok(value)
}

const DAMAGED: &str = "it is damaged, or in an unknown format";

fn limited(reader: impl Read) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    reader.take(MAX_SIZE + 1).read_to_end(&mut bytes).map_err(|_| DAMAGED)?;
    if bytes.len() as u64 > MAX_SIZE {
        return Err(format!("it unpacks to more than the limit of {} MiB", MAX_SIZE / MIB));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn gzip(bytes: &[u8]) -> String {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(bytes).unwrap();
        BASE64_STANDARD.encode(packer.finish().unwrap())
    }

    #[test]
    fn every_encoding_gives_the_same_object() {
        let plain = r#"{"a": 1}"#;
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        archive.start_file("original", zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(plain.as_bytes()).unwrap();
        let zipped = BASE64_STANDARD.encode(archive.finish().unwrap().into_inner());
        for record in
            [plain.into(), BASE64_STANDARD.encode(plain), zipped, BASE64_STANDARD.encode(gzip(plain.as_bytes()))]
        {
            assert_eq!(json(&record).unwrap()["a"], 1);
        }
    }

    #[test]
    fn a_bomb_and_rubbish_are_refused() {
        assert!(json(&gzip(&vec![b' '; 33 << 20])).unwrap_err().contains("limit of 32 MiB"));
        for record in ["", "[]", "{", "UEsDBA==", "H4sI", "not base64"] {
            assert_eq!(json(record).unwrap_err(), DAMAGED);
        }
    }
}
