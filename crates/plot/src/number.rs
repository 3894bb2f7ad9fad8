//! Numbers for people to read.

/// Three significant digits, or all those before the point, with a true minus sign.
pub fn short(value: impl Into<f64>) -> String {
    let value: f64 = value.into();
    let text = match value.abs() {
        0.0 => "0".to_owned(),
        size if (1e-3..1e7).contains(&size) => {
            let text = format!("{value:.*}", (2.0 - size.log10().floor()).max(0.0) as usize);
            if text.contains('.') {
                text.trim_end_matches('0').trim_end_matches('.').to_owned()
            } else {
                text
            }
        }
        _ => format!("{value:.2e}").replace(".00e", "e"),
    };
    text.replace('-', "−")
}

/// About `count` round numbers within a range, each with its text.
pub(crate) fn ticks([low, high]: [f64; 2], count: f64) -> Vec<(f64, String)> {
    let rough = (high - low) / count.max(2.0);
    let power = 10f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().find(|step| step * power >= 0.75 * rough).unwrap_or(10.0) * power;
    let size = low.abs().max(high.abs());
    let tick = |index: i64| {
        let (value, digits) = (index as f64 * step, |size: f64| (size.log10() + 1e-9).floor());
        let text = match () {
            () if index == 0 => "0".to_owned(),
            () if (1e-3..1e6).contains(&size) => format!("{value:.*}", (-digits(step)).max(0.0) as usize),
            () => format!("{value:.*e}", (digits(value.abs()) - digits(step)).max(0.0) as usize),
        };
        (value, text.replace('-', "−"))
    };
    ((low / step - 1e-6).ceil() as i64..=(high / step + 1e-6).floor() as i64).take(20).map(tick).collect()
}

/// The lowest and the highest finite value, parted if they are the same.
pub(crate) fn range(values: impl Iterator<Item = f32>) -> [f64; 2] {
    let finite = values.filter(|value| value.is_finite()).map(f64::from);
    match finite.fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)]) {
        [low, high] if low > high => [0.0, 1.0],
        [low, high] if low == high => {
            [-0.5, 0.5].map(|side| low + side * if low == 0.0 { 1.0 } else { low.abs() })
        }
        range => range,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_short() {
        assert_eq!(
            [0.0, 100.0, -0.012345, 12345.6, 2e-9].map(short),
            ["0", "100", "−0.0123", "12346", "2e−9"]
        );
    }

    #[test]
    fn ticks_are_round_and_differ() {
        let texts = |range| ticks(range, 4.0).into_iter().map(|(_, text)| text).collect::<Vec<_>>();
        assert_eq!(texts([-0.21, 0.6]), ["−0.2", "0", "0.2", "0.4", "0.6"]);
        assert_eq!(texts([1e9, 1.04e9]), ["1.00e9", "1.01e9", "1.02e9", "1.03e9", "1.04e9"]);
        assert_eq!(texts(range([7.0, f32::NAN].into_iter())), ["4", "6", "8", "10"]);
    }
}
