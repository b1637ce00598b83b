//! Whether an operator has taken a value from the spec and reworked it.
//!
//! Example: the spec says `shop:1.4`, and the container runs `mirror.example/shop:1.4.2-alpine`.

use std::sync::LazyLock;

use derive_more::Display;
use regex::Regex;
use serde_json::Value;

use super::words::WordSet;
use crate::object::image::Image;
use crate::object::{Explanation, Json, Path};
use crate::schema::quantity::{Quantity, Rounding};

/// How a live value stands to the one that the spec asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Comparison {
    Same,
    Reworked(Rework),
    Different,
}

#[derive(Clone, Copy, Debug, Display, PartialEq)]
pub(crate) enum Rework {
    #[display("the operator has chosen an exact release, a variant or a digest for the spec's image")]
    ImageResolved,
    #[display("the operator has taken the spec's value, and added to it")]
    Extended,
    #[display("the spec's value has a placeholder for the operator to fill")]
    PlaceholderFilled,
    #[display("the operator seems to add memory for its own use")]
    Overhead,
    #[display("the operator has scaled it to zero, as it does to shut a system down")]
    ShutDown,
    #[display("a claim template cannot be changed, so the operator has grown the claims themselves")]
    ClaimsGrown,
    #[display("the application may spell the spec's value so")]
    Respelt,
}

impl Explanation for Rework {}

static VERSION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[0-9]+(?:[._][0-9]+)*").expect("a valid pattern"));

/// For two values that are not equal, in the field `path` of a child.
pub(crate) fn value(path: &Path, wanted: &Value, live: &Value) -> Option<Rework> {
    let field = path.last_field();
    let is_prefixed = field.to_lowercase().ends_with("name") && live.text().ends_with(&format!("-{}", wanted.plain()));
    let is_among_words = live.text().contains([' ', ',', '\n', ':', ';']) && holds_whole(live.text(), wanted.text());
    if has_placeholder(wanted.text()) {
        Some(Rework::PlaceholderFilled)
    } else if is_prefixed || is_among_words {
        Some(Rework::Extended)
    } else if field == "memory" && has_overhead(wanted.text(), live.text()) {
        Some(Rework::Overhead)
    } else if field == "replicas" && *live == 0 {
        Some(Rework::ShutDown)
    } else {
        None
    }
}

fn has_placeholder(text: &str) -> bool {
    ["{{", "${", "$(", "%s"].iter().any(|mark| text.contains(mark))
}

/// People write round amounts. More memory in a finer unit, as `4352Mi` for `4Gi`, is the result of a sum.
fn has_overhead(wanted: &str, live: &str) -> bool {
    let unit = |text: &str| amount(&format!("1{}", unit_of(text)));
    amount(live) > amount(wanted) && amount(wanted).is_some() && unit(live) < unit(wanted)
}

fn amount(text: &str) -> Option<f64> {
    Quantity::parse(text, Rounding::Thousandths).map(Quantity::approximate)
}

fn unit_of(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.')
}

/// Whether the text holds the value with something added: `15.2.1-ubi9` holds `15.2.1`, and `15.2.10` does not. A value
/// of four characters or fewer is found in other text by chance.
pub(crate) fn holds_whole(text: &str, value: &str) -> bool {
    value.len() > 4
        && text.match_indices(value).any(|(at, _)| {
            let after = &text[at + value.len()..];
            let goes_on = after.starts_with(char::is_alphanumeric)
                || after.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit());
            !text[..at].ends_with(char::is_numeric) && !goes_on
        })
}

/// A mirror makes no difference.
pub(crate) fn image(wanted: &str, live: &str) -> Comparison {
    let wanted = Image::parse(wanted);
    let live = Image::parse(live);
    if !wanted.digest.is_empty() && !live.digest.is_empty() {
        return if wanted.digest == live.digest {
            Comparison::Same
        } else {
            Comparison::Different
        };
    }
    if wanted.name() != live.name() {
        return Comparison::Different;
    }
    let wanted_tag = wanted.tag.trim_start_matches('v');
    let Some(addition) = live.tag.trim_start_matches('v').strip_prefix(wanted_tag) else {
        // A tag with no number, such as `stable`, stands for whichever release is current.
        let is_channel = !VERSION.is_match(wanted_tag) && VERSION.is_match(live.tag);
        let is_resolved = is_channel || live.tag.is_empty() || has_placeholder(wanted_tag);
        return if is_resolved {
            Comparison::Reworked(Rework::ImageResolved)
        } else {
            Comparison::Different
        };
    };
    // `1.4.2-rc1` and `1.4.2-3` are other releases than `1.4.2`, where `1.4.2-alpine` is a variant of it.
    let is_variant = addition
        .strip_prefix(['-', '_'])
        .is_some_and(|variant| variant.starts_with(char::is_alphabetic) && !WordSet("rc* alpha* beta*").is_in(variant));
    if addition.is_empty() {
        Comparison::Same
    } else if wanted_tag.is_empty() || addition.starts_with('.') || is_variant {
        Comparison::Reworked(Rework::ImageResolved)
    } else {
        Comparison::Different
    }
}

/// Whether two images have one name and tag, and each is pinned by a digest. The digest follows from the tag.
pub(crate) fn differ_only_in_digest(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(Image::parse);
    a.repository == b.repository && a.tag == b.tag && [a, b].iter().all(|image| image.digest.starts_with("sha256:"))
}

/// The first version in a text: `16.4` in `pg16.4-bookworm`.
pub(crate) fn version_in(text: &str) -> Option<&str> {
    VERSION.find(text).map(|found| found.as_str())
}

/// Whether the tag or the name of an image has this version. `16` is in `db:16.4` and `db-16_4:1`, and not in `db:2.16`.
pub(crate) fn has_version(image: &str, version: &str) -> bool {
    let Some(wanted) = version_in(version) else {
        return false;
    };
    let image = Image::parse(image);
    // A single digit in a name, as in `k8s` and `s3`, is no version.
    let in_name = VERSION.find_iter(image.name()).filter(|found| found.len() > 1);
    let mut found = VERSION.find_iter(image.tag).chain(in_name);
    found.any(|found| {
        found
            .as_str()
            .split(['.', '_'])
            .zip(wanted.split('.'))
            .all(|(a, b)| a == b)
    })
}

/// For a setting in an application's config. `10m` may well become `600`, and `true` may become `on`.
pub(crate) fn setting(wanted: &str, live: &str) -> Comparison {
    let wanted = wanted.to_lowercase();
    let live = live.to_lowercase();
    let is_amount = |text: &str| unit_of(text).len() < text.len().min(4);
    let is_respelt = match (as_switch(&wanted), as_switch(&live)) {
        _ if wanted == live => return Comparison::Same,
        (Some(wanted), Some(live)) => wanted == live,
        _ if is_amount(&wanted) && is_amount(&live) => {
            unit_of(&wanted) != unit_of(&live) || wanted.parse::<f64>().is_ok_and(|number| live.parse() == Ok(number))
        }
        _ if is_amount(&wanted) || is_amount(&live) => true,
        _ => {
            live.contains(&wanted)
                || wanted.contains(&live)
                || live.contains(['$', '%', '<'])
                || has_placeholder(&wanted)
        }
    };
    if is_respelt {
        Comparison::Reworked(Rework::Respelt)
    } else {
        Comparison::Different
    }
}

fn as_switch(text: &str) -> Option<bool> {
    if WordSet("true yes on 1").has(text) {
        Some(true)
    } else {
        WordSet("false no off 0").has(text).then_some(false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::views::table;
    use crate::testing::yaml;

    #[test]
    fn an_image_may_be_mirrored_pinned_or_resolved() {
        table(
            |(wanted, live): &(&str, &str)| format!("{:?}", image(wanted, live)),
            [
                (("web:1.4", "mirror.example/web:v1.4@sha256:ab"), "Same"),
                (("web:1.4", "web:1.4.2"), "Reworked(ImageResolved)"),
                (("web:1.4", "web:1.4-alpine"), "Reworked(ImageResolved)"),
                (("web:stable", "web:1.4.2"), "Reworked(ImageResolved)"),
                (("web", "web:1.4.2"), "Reworked(ImageResolved)"),
                (("web:1.4", "web:1.40"), "Different"),
                (("web:1.4", "web:1.4-rc1"), "Different"),
                (("web:1.4.2", "web:1.4"), "Different"),
                (("web:stable", "web:edge"), "Different"),
                (("web:1.4@sha256:ab", "web:1.4@sha256:cd"), "Different"),
                (("web:1.4", "api:1.4"), "Different"),
            ],
        );
    }

    #[test]
    fn a_version_is_whole_numbers_from_the_start() {
        for (image, version) in [("db:16.4", "16"), ("db:pg16", "v16.4"), ("db-5_2_9:v0.4", "5.2.9")] {
            assert!(has_version(image, version), "{image}");
        }
        for (image, version) in [
            ("db:160", "16"),
            ("db:2.16", "16"),
            ("host:16/db:2", "16"),
            ("k8s-db:7.1", "8.0"),
        ] {
            assert!(!has_version(image, version), "{image}");
        }
    }

    #[test]
    fn a_value_may_be_added_to() {
        table(
            |(field, wanted, live): &(&str, &str, &str)| {
                format!("{:?}", value(&Path::dotted(field), &yaml(wanted), &yaml(live)))
            },
            [
                (("memory", "4Gi", "4352Mi"), "Some(Overhead)"),
                (("memory", "4Gi", "8Gi"), "None"),
                (("memory", "4Gi", "3584Mi"), "None"),
                (("memory", "1536Mi", "2Gi"), "None"),
                (("value", "-Xmx1g", "-Xss1m -Xmx1g"), "Some(Extended)"),
                (("value", "host:909", "host:9092"), "None"),
                (("serviceAccountName", "reader", "shop-reader"), "Some(Extended)"),
                (("value", "'{{ name }}'", "shop"), "Some(PlaceholderFilled)"),
                (("replicas", "2", "0"), "Some(ShutDown)"),
            ],
        );
    }

    #[test]
    fn a_setting_may_be_spelt_otherwise() {
        table(
            |(wanted, live): &(&str, &str)| format!("{:?}", setting(wanted, live)),
            [
                (("INFO", "info"), "Same"),
                (("true", "on"), "Reworked(Respelt)"),
                (("10m", "600"), "Reworked(Respelt)"),
                (("true", "off"), "Different"),
                (("168", "48"), "Different"),
                (("debug", "info"), "Different"),
            ],
        );
    }
}
