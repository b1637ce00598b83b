//! Renders a template's value at once, and its origin only if someone reads that. The origin comes from a second
//! rendering, in which each expression gives what it gave in the first.

use std::sync::Arc;
use std::vec;

use serde_json::Value;

use super::expression::Expression;
use super::template::{Filler, Template};
use crate::expected::origin::{LazyOrigin, Origin};

/// What an expression or a condition gave. A rendering may go on after a failure.
type Answer = Result<Option<Value>, ()>;

struct Recorder<'a, F> {
    filler: &'a mut F,
    answers: Vec<Answer>,
}

struct Replay(vec::IntoIter<Answer>);

pub(super) fn render<F: Filler>(
    template: &Arc<Template>,
    filler: &mut F,
) -> Result<(Option<Value>, LazyOrigin), F::Error> {
    let answers = Vec::new();
    let mut recorder = Recorder { filler, answers };
    let value = template.render(&mut recorder, None)?;
    let mut replay = Replay(recorder.answers.into_iter());
    let template = template.clone();
    let trace = move || {
        let mut origin = Origin::default();
        let again = template.render(&mut replay, Some(&mut origin));
        debug_assert!(again.is_ok() && replay.0.len() == 0, "both renderings ask the same");
        origin
    };
    Ok((value, LazyOrigin::new(trace)))
}

impl<F: Filler> Filler for Recorder<'_, F> {
    type Error = F::Error;

    fn evaluate(&mut self, template: &Template, expression: &Expression) -> Result<Option<Value>, F::Error> {
        let answer = self.filler.evaluate(template, expression);
        self.answers.push(answer.as_ref().cloned().map_err(drop));
        answer
    }

    fn condition(&mut self, template: &Template) -> Result<bool, F::Error> {
        let answer = self.filler.condition(template);
        let as_value = answer.as_ref().map(|is_true| Some(Value::Bool(*is_true)));
        self.answers.push(as_value.map_err(drop));
        answer
    }

    fn mistake(&self, template: &Template, problem: &str) -> F::Error {
        self.filler.mistake(template, problem)
    }
}

impl Filler for Replay {
    type Error = ();

    fn evaluate(&mut self, _: &Template, _: &Expression) -> Answer {
        self.0.next().ok_or(())?
    }

    fn condition(&mut self, _: &Template) -> Result<bool, ()> {
        Ok(self.0.next().ok_or(())?? == Some(Value::Bool(true)))
    }

    fn mistake(&self, _: &Template, _: &str) {}
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::files::read::Text;
    use crate::source::profile::parse;
    use crate::testing::yaml;

    const PROFILE: &str = r#"
apiVersion: kubectl-drift/v1
kind: Profile
name: site
for: {group: example.com, kind: Site}
children:
  - template:
      apiVersion: example.com/v1
      kind: Gadget
      metadata: {name: a}
      spec:
        "key-${spec.a}": {text: "${spec.b}-${spec.c}", fixed: 1}
        list:
          - {$when: "${spec.d}", name: "${spec.e}", "${spec.f}": x, inner: {value: "${spec.g}"}}
          - $splice: "${spec.h}"
          - "${spec.i}"
        map: {a: "${spec.j}", $splice: "${spec.k}"}
"#;

    /// Gives any answer to any question.
    struct Dice(Rng);

    impl Filler for Dice {
        type Error = ();

        fn evaluate(&mut self, _: &Template, _: &Expression) -> Answer {
            let answers = ["~", "~", "~", "a", "b", "7", "{a: 1}", "[{name: c}, 2]", "failure"];
            match answers[self.0.usize(..answers.len())] {
                "failure" => Err(()),
                "~" => Ok(None),
                text => Ok(Some(yaml(text))),
            }
        }

        fn condition(&mut self, _: &Template) -> Result<bool, ()> {
            Ok(self.0.bool())
        }

        fn mistake(&self, _: &Template, _: &str) {}
    }

    #[test]
    fn a_late_origin_is_the_one_that_the_first_rendering_would_have_given() {
        let profiles = parse::profiles(&Text {
            name: "site.yaml".into(),
            text: PROFILE.into(),
        });
        let template = &profiles.unwrap()[0].children[0].template;
        let mut rendered = 0;
        for seed in 0..3000 {
            let mut origin = Origin::default();
            let at_once = template.render(&mut Dice(Rng::with_seed(seed)), Some(&mut origin));
            let late = render(template, &mut Dice(Rng::with_seed(seed)));
            rendered += usize::from(at_once.is_ok());
            assert_eq!(
                late.map(|(value, origin)| (value, format!("{:?}", *origin))),
                at_once.map(|value| (value, format!("{origin:?}")))
            );
        }
        assert!(rendered > 100, "{rendered}");
    }
}
