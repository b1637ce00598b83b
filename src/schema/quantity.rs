//! Exact comparison of Kubernetes quantities.

/// `digits` times ten to the power `exponent`, with no trailing zeros, so that equal amounts are equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Quantity {
    digits: i128,
    exponent: i32,
}

/// The server rounds a quantity away from zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rounding {
    Billionths,
    /// In a resource list, such as a container's `limits`.
    Thousandths,
}

const DECIMAL: [(&str, i32); 10] = [
    ("n", -9),
    ("u", -6),
    ("m", -3),
    ("", 0),
    ("k", 3),
    ("M", 6),
    ("G", 9),
    ("T", 12),
    ("P", 15),
    ("E", 18),
];
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

impl Quantity {
    pub(crate) fn parse(text: &str, rounding: Rounding) -> Option<Self> {
        let text = text.trim();
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (number, suffix) = unsigned.split_at(
            unsigned
                .find(|c: char| !c.is_ascii_digit() && c != '.')
                .unwrap_or(unsigned.len()),
        );
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        // The server takes any number of digits, so they stay text until they have been rounded.
        let mut written = format!("{whole}{fraction}");
        if written.is_empty() || fraction.contains('.') {
            return None;
        }
        let mut exponent = -i32::try_from(fraction.len()).ok()?;
        if let Some(power) = BINARY.iter().position(|binary| *binary == suffix) {
            written = multiplied(&written, 1 << (10 * (power + 1)));
        } else {
            let named = DECIMAL
                .iter()
                .find(|(name, _)| *name == suffix)
                .map(|(_, power)| *power);
            exponent = exponent
                .checked_add(named.or_else(|| suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok().map(i32::from))?)?;
        }
        let significant = written.trim_end_matches('0');
        if significant.is_empty() {
            return Some(Self { digits: 0, exponent: 0 });
        }
        exponent = exponent.checked_add(i32::try_from(written.len() - significant.len()).ok()?)?;
        let least = if rounding == Rounding::Thousandths { -3 } else { -9 };
        let mut digits: i128;
        if exponent < least {
            // The last digit is not zero, so cutting any digits off rounds the amount up.
            let kept = &significant[..significant.len().saturating_sub(least.abs_diff(exponent) as usize)];
            digits = if kept.is_empty() { 0 } else { kept.parse().ok()? };
            digits = digits.checked_add(1)?;
            exponent = least;
        } else {
            digits = significant.parse().ok()?;
        }
        while digits % 10 == 0 {
            digits /= 10;
            exponent += 1;
        }
        Some(Self {
            digits: if text.starts_with('-') { -digits } else { digits },
            exponent,
        })
    }

    /// The amount as a float, which is near enough to tell which of two unequal amounts is larger.
    pub(crate) fn approximate(self) -> f64 {
        self.digits as f64 * 10_f64.powi(self.exponent)
    }
}

/// Multiplies decimal digits of any length by a factor of at most 2^60.
fn multiplied(digits: &str, factor: u64) -> String {
    let mut low_digits = Vec::new();
    let mut carry = 0;
    for digit in digits.bytes().rev() {
        carry += u64::from(digit - b'0') * factor;
        low_digits.push(char::from(b'0' + (carry % 10) as u8));
        carry /= 10;
    }
    let mut product = carry.to_string();
    product.extend(low_digits.iter().rev());
    product
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_amount_are_equal() {
        for (a, b) in [
            ("1Gi", "1024Mi"),
            ("0.5", "500m"),
            ("3000M", "3G"),
            ("1e3", "1k"),
            ("1E", "1e18"),
            ("0", "0.0Ki"),
            ("+.5Ki", "512"),
        ] {
            assert_eq!(
                Quantity::parse(a, Rounding::Billionths).unwrap(),
                Quantity::parse(b, Rounding::Billionths).unwrap(),
                "{a} and {b}"
            );
        }
        assert_ne!(
            Quantity::parse("1G", Rounding::Billionths),
            Quantity::parse("1Gi", Rounding::Billionths)
        );
    }

    #[test]
    fn only_a_resource_list_rounds_up_to_thousandths() {
        assert_eq!(
            Quantity::parse("100u", Rounding::Thousandths),
            Quantity::parse("1m", Rounding::Thousandths)
        );
        assert_eq!(
            Quantity::parse("0.1Gi", Rounding::Thousandths),
            Quantity::parse("107374182400m", Rounding::Thousandths)
        );
        assert_eq!(
            Quantity::parse("1e-300", Rounding::Thousandths),
            Quantity::parse("1m", Rounding::Thousandths)
        );
        assert_ne!(
            Quantity::parse("100u", Rounding::Billionths),
            Quantity::parse("1m", Rounding::Billionths)
        );
    }

    #[test]
    fn a_number_may_have_more_digits_than_an_integer_holds() {
        let (zeros, nines) = ("0".repeat(50), "9".repeat(50));
        for (long, short) in [
            ("2333.01111133331111333331111111111111000".into(), "2333.011111334"),
            (format!("1.{zeros}"), "1"),
            (format!("1{zeros}"), "1e50"),
            (format!("-1.{zeros}1"), "-1000000001n"),
            (format!("0.5{zeros}Ki"), "512"),
            (format!("0.{nines}Ei"), "1Ei"),
        ] {
            let expected = Quantity::parse(short, Rounding::Billionths).unwrap();
            assert_eq!(Quantity::parse(&long, Rounding::Billionths), Some(expected), "{long}");
        }
    }

    #[test]
    fn nonsense_is_no_quantity() {
        for text in ["", "Gi", ".", "1.2.3", "1 Gi", "1e", "--1", "1gi", "1e99999999999"] {
            assert_eq!(Quantity::parse(text, Rounding::Billionths), None, "{text}");
        }
    }
}
