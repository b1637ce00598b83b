//! How a fresh build of another spec differs, as text and as JSON.

use serde::{Serialize, Serializer};

use super::canvas::{self, BOLD, DIM, Layout, Line, PLAIN, YELLOW};
use super::values;
use crate::check::finding::{Finding, Type};
use crate::check::verdict::Preview;
use crate::mask::Shown;
use crate::object::{Id, Path};
use crate::preview::outcome::FieldChange;

pub(super) fn lines(preview: &Preview, resource: &Id, width: usize, layout: Layout) -> Vec<Line> {
    let title = "the twin is of another spec or input, so this is not drift, and fix leaves it. It shows a fresh build, \
                 which an update may not reach; kubectl drift preview shows the update";
    let mut lines = canvas::wrap(Line::new("preview: ", BOLD), title, PLAIN, width, 0);
    for change in &preview.changes {
        let place = if change.object == *resource {
            String::new()
        } else {
            format!("in {}", change.object.within(&resource.namespace))
        };
        lines.extend(values::field(
            &change.path,
            [change.live.as_ref(), change.proposed.as_ref()],
            &place,
            width,
            layout,
        ));
    }
    for effects in preview.effects.chunk_by(|a, b| a.object == b.object) {
        let verb = if effects[0].kind == Type::Missing {
            "  is new in a fresh build"
        } else {
            "  differs in a fresh build"
        };
        lines.push(Line::new(&effects[0].object.within(&resource.namespace), BOLD).and(verb, YELLOW));
        for effect in effects.iter().filter(|effect| effect.kind != Type::Missing) {
            let from: Vec<String> = effect.from.iter().map(ToString::to_string).collect();
            let cause = if from.is_empty() {
                String::new()
            } else {
                format!("from {}", from.join(", "))
            };
            let field = values::field(
                &effect.path,
                [effect.live.as_ref(), effect.desired.as_ref()],
                &cause,
                width.saturating_sub(2),
                layout,
            );
            lines.extend(canvas::indent(field, 2));
        }
    }
    if preview.effects.is_empty() {
        lines.push(Line::new("no child that the twin has differs", DIM));
    }
    if !preview.lacks.is_empty() {
        let names: Vec<String> = preview.lacks.iter().map(|id| id.within(&resource.namespace)).collect();
        lines.extend(canvas::wrap(
            Line::new("not in the twin: ", DIM),
            &names.join(", "),
            PLAIN,
            width,
            2,
        ));
    }
    lines
}

#[derive(Serialize)]
struct PreviewJson<'a> {
    changes: &'a [FieldChange],
    children: Vec<EffectJson<'a>>,
    lacks: &'a [Id],
}

#[derive(Serialize)]
struct EffectJson<'a> {
    object: &'a Id,
    /// The field that would change, or the empty path for a child that would be created.
    #[serde(skip_serializing_if = "Path::is_empty")]
    path: &'a Path,
    #[serde(skip_serializing_if = "Option::is_none")]
    live: Option<&'a Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    proposed: Option<&'a Shown>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    from: &'a [Path],
}

impl Serialize for Preview {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let children = self.effects.iter().map(
            |Finding {
                 object,
                 path,
                 live,
                 desired,
                 from,
                 ..
             }| EffectJson {
                object,
                path,
                live: live.as_ref(),
                proposed: desired.as_ref(),
                from,
            },
        );
        PreviewJson {
            changes: &self.changes,
            children: children.collect(),
            lacks: &self.lacks,
        }
        .serialize(serializer)
    }
}
