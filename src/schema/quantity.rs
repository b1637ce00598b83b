//! Exact comparison of Kubernetes quantities.

/// `digits` times ten to the power `exponent`, with no trailing zeros, so that equal amounts are equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quantity {
    digits: i128,
    exponent: i32,
}

const DECIMAL: [(&str, i32); 10] =
    [("n", -9), ("u", -6), ("m", -3), ("", 0), ("k", 3), ("M", 6), ("G", 9), ("T", 12), ("P", 15), ("E", 18)];
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

impl Quantity {
    /// Rounds away from zero as the server does: to billionths, or to thousandths in a resource list.
    pub fn parse(text: &str, in_resource_list: bool) -> Option<Self> {
        let text = text.trim();
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (number, suffix) =
            unsigned.split_at(unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let mut digits: i128 = format!("{whole}{fraction}").parse().ok()?;
        let mut exponent = -i32::try_from(fraction.len()).ok()?;
        if let Some(power) = BINARY.iter().position(|binary| *binary == suffix) {
            digits = digits.checked_mul(1 << (10 * (power + 1)))?;
        } else {
            let named = DECIMAL.iter().find(|(name, _)| *name == suffix).map(|(_, power)| *power);
            exponent = exponent
                .checked_add(named.or_else(|| suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok().map(i32::from))?)?;
        }
        if digits == 0 {
            return Some(Self { digits, exponent: 0 });
        }
        let least = if in_resource_list { -3 } else { -9 };
        if exponent < least {
            digits = 10_i128.checked_pow(least.abs_diff(exponent)).map_or(1, |scale| (digits - 1) / scale + 1);
            exponent = least;
        }
        while digits % 10 == 0 {
            (digits, exponent) = (digits / 10, exponent + 1);
        }
        Some(Self { digits: if text.starts_with('-') { -digits } else { digits }, exponent })
    }

    /// Near enough to tell which of two unequal amounts is larger.
    pub fn approximate(self) -> f64 {
        self.digits as f64 * 10_f64.powi(self.exponent)
    }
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
            assert_eq!(Quantity::parse(a, false).unwrap(), Quantity::parse(b, false).unwrap(), "{a} and {b}");
        }
        assert_ne!(Quantity::parse("1G", false), Quantity::parse("1Gi", false));
    }

    #[test]
    fn only_a_resource_list_rounds_up_to_thousandths() {
        assert_eq!(Quantity::parse("100u", true), Quantity::parse("1m", true));
        assert_eq!(Quantity::parse("0.1Gi", true), Quantity::parse("107374182400m", true));
        assert_eq!(Quantity::parse("1e-300", true), Quantity::parse("1m", true));
        assert_ne!(Quantity::parse("100u", false), Quantity::parse("1m", false));
    }

    #[test]
    fn nonsense_is_no_quantity() {
        for text in ["", "Gi", ".", "1.2.3", "1 Gi", "1e", "--1", "1gi", "1e99999999999"] {
            assert_eq!(Quantity::parse(text, false), None, "{text}");
        }
    }
}
