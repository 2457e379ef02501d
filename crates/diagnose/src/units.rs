//! Quantities as people read them.

pub fn seconds(nanoseconds: f64) -> f64 {
    nanoseconds / 1e9
}

/// Three significant digits in the unit that suits: `1.25 s`, `310 ms`, `4.20 µs`.
pub fn duration(seconds: f64) -> String {
    if seconds == 0.0 {
        return "0".into();
    }
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds.abs() >= 0.9995 * size).unwrap_or((1e-9, "ns"));
    let value = seconds / size;
    if unit == "ns" { format!("{value:.0} ns") } else { format!("{} {unit}", three_digits(value)) }
}

/// Three significant digits, in powers of 1000: `512 B`, `8.39 MB`.
pub fn bytes(bytes: f64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let Some((size, unit)) = units.into_iter().find(|(size, _)| bytes.abs() >= 0.9995 * size) else {
        return format!("{bytes:.0} B");
    };
    format!("{} {unit}", three_digits(bytes / size))
}

fn three_digits(value: f64) -> String {
    let decimals = [99.95, 9.995].iter().filter(|bound| value.abs() < **bound).count();
    format!("{value:.decimals$}")
}

/// `12,345`.
pub fn count(number: f64) -> String {
    let digits = format!("{number:.0}");
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `1 thread`, `4 threads`, `2 processes`.
pub fn counted(number: f64, noun: &str) -> String {
    let ending = match noun.ends_with('s') {
        _ if number.round() == 1.0 => "",
        true => "es",
        false => "s",
    };
    format!("{} {noun}{ending}", count(number))
}

/// In whole percent, for prose.
pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_keep_three_digits_across_units() {
        let shown = [0.0, 1234.4, 12.34, 0.9996, 0.09999, 4.2e-6, 3e-8].map(duration);
        assert_eq!(shown, ["0", "1234 s", "12.3 s", "1.00 s", "100 ms", "4.20 µs", "30 ns"]);
    }

    #[test]
    fn bytes_keep_three_digits_across_units() {
        assert_eq!([0.0, 999.0, 999_600.0, 8_388_608.0].map(bytes), ["0 B", "999 B", "1.00 MB", "8.39 MB"]);
    }

    #[test]
    fn counts_are_grouped_and_take_plurals() {
        assert_eq!([count(0.0), count(1234567.0)], ["0", "1,234,567"]);
        assert_eq!([counted(1.0, "thread"), counted(2.0, "process")], ["1 thread", "2 processes"]);
    }
}
