//! Scales a table's rows and columns in turn until both have their sums: iterative proportional fitting.

use super::{ByPart, add, shares_of, sum};
use crate::ratio;

const MOST_ROUNDS: usize = 20;
/// A misplaced share of the time that no picture would show.
const SMALL_MISS: f64 = 0.001;

/// A time, and its shares, which add up to 1.
pub struct Row {
    pub time: f64,
    pub shares: ByPart,
}

/// Changes the shares so that the rows' time is divided as `totals` is. Without totals they stay.
pub fn fit(rows: &mut [Row], totals: &ByPart) {
    let time: f64 = rows.iter().map(|row| row.time).sum();
    let wanted = shares_of(totals).map(|share| share * time);
    if sum(&wanted) == 0.0 {
        return;
    }
    for _ in 0..MOST_ROUNDS {
        let had = column_sums(rows);
        if sum(&lacking(&had, &wanted)) < SMALL_MISS * time {
            break;
        }
        let factors: ByPart = std::array::from_fn(|part| ratio(wanted[part], had[part]));
        for row in &mut *rows {
            let scaled: ByPart = std::array::from_fn(|part| row.shares[part] * factors[part]);
            row.shares = shares_of(if sum(&scaled) > 0.0 { &scaled } else { &wanted });
        }
    }
    settle(rows, &wanted);
}

/// The rounds only approach the totals. This takes what is still over from all rows alike, for the parts that lack it.
fn settle(rows: &mut [Row], wanted: &ByPart) {
    let had = column_sums(rows);
    let takers = shares_of(&lacking(&had, wanted));
    let kept: ByPart = std::array::from_fn(|part| ratio(wanted[part], had[part]).min(1.0));
    for row in rows.iter_mut().filter(|_| sum(&takers) > 0.0) {
        row.shares = std::array::from_fn(|part| row.shares[part] * kept[part]);
        let freed = (1.0 - sum(&row.shares)).max(0.0);
        add(&mut row.shares, &takers, freed);
    }
}

fn column_sums(rows: &[Row]) -> ByPart {
    let mut sums = ByPart::default();
    rows.iter().for_each(|row| add(&mut sums, &row.shares, row.time));
    sums
}

fn lacking(had: &ByPart, wanted: &ByPart) -> ByPart {
    std::array::from_fn(|part| (wanted[part] - had[part]).max(0.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn by_part(first: &[f64]) -> ByPart {
        std::array::from_fn(|part| first.get(part).copied().unwrap_or(0.0))
    }

    fn fitted(guesses: &[(f64, &[f64])], totals: &[f64]) -> Vec<Row> {
        let mut rows = Vec::from_iter(guesses.iter().map(|&(time, shares)| Row { time, shares: by_part(shares) }));
        fit(&mut rows, &by_part(totals));
        assert!(rows.iter().all(|row| (sum(&row.shares) - 1.0).abs() < 1e-9));
        assert!(column_sums(&rows).iter().zip(by_part(totals)).all(|(had, wanted)| (had - wanted).abs() < 1e-9));
        rows
    }

    #[test]
    fn a_part_grows_where_it_was_guessed() {
        let rows = fitted(&[(10.0, &[1.0]), (10.0, &[0.9, 0.1])], &[12.0, 8.0]);
        assert!(rows[0].shares[0] > 0.99 && rows[1].shares[1] > 0.79);
    }

    #[test]
    fn the_totals_hold_even_against_every_guess() {
        let rows = fitted(&[(10.0, &[1.0]), (30.0, &[0.0, 1.0])], &[20.0, 0.0, 20.0]);
        assert!(rows[0].shares[0] > 0.99);
    }
}
