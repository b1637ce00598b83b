//! Splits a string at its `${...}` expressions.

#[derive(Debug, PartialEq)]
pub(crate) enum Piece<'a> {
    Text(String),
    Expression(&'a str),
}

pub(crate) fn split(mut rest: &str) -> Result<Vec<Piece<'_>>, String> {
    let mut pieces = Vec::new();
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            text += before;
            text += "${";
            rest = after;
            continue;
        }
        text += before;
        if !text.is_empty() {
            pieces.push(Piece::Text(std::mem::take(&mut text)));
        }
        let end = closing_brace(after.as_bytes())
            .ok_or("${ is never closed; quote the whole value, or write $${ for a literal")?;
        pieces.push(Piece::Expression(&after[..end]));
        rest = &after[end + 1..];
    }
    text += rest;
    if !text.is_empty() {
        pieces.push(Piece::Text(text));
    }
    Ok(pieces)
}

fn closing_brace(source: &[u8]) -> Option<usize> {
    let mut depth = 0_usize;
    for (at, byte) in outside_strings(source) {
        match byte {
            b'{' => depth += 1,
            b'}' if depth == 0 => return Some(at),
            b'}' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// How deep brackets of any kind are nested in an expression.
pub(super) fn bracket_depth(source: &str) -> usize {
    let mut depth = 0_usize;
    let mut deepest = 0;
    for (_, byte) in outside_strings(source.as_bytes()) {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// Each byte outside string literals, with its position. The iterator ends at a literal that is never closed.
fn outside_strings(source: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        while let quote @ (b'"' | b'\'') = *source.get(at)? {
            let is_raw = at > 0 && source[at - 1].eq_ignore_ascii_case(&b'r');
            let delimiter = &[quote; 3][..if source[at..].starts_with(&[quote; 3]) { 3 } else { 1 }];
            at += delimiter.len();
            while !source.get(at..)?.starts_with(delimiter) {
                at += if *source.get(at)? == b'\\' && !is_raw { 2 } else { 1 };
            }
            at += delimiter.len();
        }
        at += 1;
        Some((at - 1, source[at - 1]))
    })
}

#[cfg(test)]
mod tests {
    use super::Piece::{Expression, Text};
    use super::*;

    #[test]
    fn braces_and_quotes_inside_an_expression_do_not_end_it() {
        for source in ["{'a': {}}", "'}'", r#""\"}""#, r"r'\' + '}'", "'''it's }'''", "''"] {
            assert_eq!(split(&format!("${{{source}}}")), Ok(vec![Expression(source)]));
        }
    }

    #[test]
    fn a_doubled_dollar_is_a_literal() {
        assert_eq!(
            split("a$${HOME}-${b}$x"),
            Ok(vec![Text("a${HOME}-".into()), Expression("b"), Text("$x".into())])
        );
    }

    #[test]
    fn an_open_expression_is_refused() {
        assert!(
            ["${a", "${'}", r"${'\", "${{}"]
                .into_iter()
                .all(|text| split(text).is_err())
        );
    }
}
