//! Each format, on the same outcomes.

use anstream::adapter::strip_str;

use super::{PreviewFormat, PreviewReport, render};
use crate::mask::Masker;
use crate::object::{Id, Object};
use crate::preview::outcome::{Comparison, Noise, Outcome};
use crate::preview::state::State;
use crate::report::Layout;
use crate::testing::yaml;

/// A resource whose pod and Secret have this version, which is also in the Secret's value.
fn state(name: &str, version: u8) -> State {
    let head = format!("apiVersion: v1, metadata: {{name: {name}, namespace: shop, uid: {name}{version}}}");
    let pod = format!("{{{head}, kind: Pod, spec: {{containers: [{{name: app, image: 'app:{version}'}}]}}}}");
    let secret = format!(
        "{{apiVersion: v1, kind: Secret, metadata: {{name: {name}, namespace: shop}}, stringData: {{pin: PLANTED-{version}}}}}"
    );
    State::new(
        Vec::new(),
        [pod, secret].map(|text| Object::new(yaml(&text))).into(),
        &[],
    )
}

fn outcome(name: &str, next_version: u8) -> Outcome {
    let comparison = Comparison {
        before: &state(name, 1),
        after: &state(name, next_version),
        noise: &Noise::default(),
        masker: &Masker::default(),
    };
    comparison.outcome(&Id::new("example.com/v1", "Site", "shop", name), &[])
}

fn rendered(outcomes: Vec<Outcome>, format: PreviewFormat) -> String {
    let report = PreviewReport {
        context: String::new(),
        outcomes,
        errors: Vec::new(),
    };
    let layout = Layout {
        width: 80,
        folds: true,
        verbose: false,
    };
    strip_str(&render(&report, format, layout).unwrap()).to_string()
}

#[test]
fn alike_outcomes_are_shown_once_and_the_totals_come_last() {
    let text = rendered(
        vec![outcome("calm", 1), outcome("left", 2), outcome("rightmost", 2)],
        PreviewFormat::Text,
    );
    let expected = "\
Site shop/left  1 pod would restart
├─ Pod left  would be deleted and created anew
│    spec.containers[name=app].image
│      - app:1
│      + app:2
├─ Secret left  would change
│    data.pin
│      - ***
│      + ***
└─ the same for 1 more: shop/rightmost

Site shop/calm  no child would change

3 resources: 2 with children that would change
2 of 3 resources restart, 2 pods
";
    assert_eq!(text, expected);
}

#[test]
fn every_format_shows_the_change_and_hides_the_secret() {
    use PreviewFormat::*;
    for format in [Text, Diff, Json, Yaml, Markdown] {
        let text = rendered(vec![outcome("left", 2)], format);
        assert!(text.contains("app:2") && text.contains("pin"), "{text}");
        assert!(!text.contains("PLANTED") && !text.contains("UExBTlRF"), "{text}");

        let waiting = Outcome {
            incomplete: Some("it waits for a pod".into()),
            ..outcome("left", 1)
        };
        let text = rendered(vec![waiting], format);
        assert!(
            text.contains("it waits for a pod") && !text.contains("would change"),
            "{text}"
        );
    }
}

#[test]
fn markdown_fits_a_comment() {
    let unlike = (0..=u8::MAX).flat_map(|version| {
        [2, 3].map(|copy| Outcome {
            incomplete: Some(format!("reason {copy}")),
            ..outcome("site", version)
        })
    });
    let page = rendered(unlike.collect(), PreviewFormat::Markdown);
    assert!(page.len() < 65_536 && page.ends_with("has them all\n```\n"));
    assert!(page.contains("**At least 510 of 512 resources restart, 510 pods**"));
}
