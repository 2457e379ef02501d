//! Interleaved runs of one job: bare, under omprun, bare again, and under other tools.

use std::hash::{BuildHasher, RandomState};

use omprun_tests::{Job, median};

use crate::figure;
use crate::tools::Tool;

/// By column, then by round. A tool that does not apply has no figures.
pub struct Series(Vec<Vec<f64>>);

const MEASURED: usize = 1;

impl Series {
    pub fn of(job: &Job, others: &[Option<Job>], label: Option<&str>, rounds: usize) -> Self {
        let jobs: Vec<_> = [Some(job); 3].into_iter().chain(others.iter().map(Option::as_ref)).collect();
        let mut columns = vec![Vec::new(); jobs.len()];
        let shuffling = RandomState::new();
        for round in 0..rounds {
            // A run can leave the machine warm or busy, so none may always follow the same other one.
            let mut order = Vec::from_iter(0..jobs.len());
            order.sort_by_key(|column| shuffling.hash_one((round, *column)));
            for column in order {
                let run = |job: &Job| if column == MEASURED { job.measure().outcome } else { job.bare() };
                columns[column].extend(jobs[column].map(|job| figure(label, run(job))));
            }
        }
        Self(columns)
    }

    pub fn print_heading(title: &str, others: &[Tool]) {
        let names: String = others.iter().map(|tool| format!(" {} |", tool.name)).collect();
        println!("\n| {title} | bare | added | omprun | bare again |{names}\n{}|", "|---".repeat(5 + others.len()));
    }

    /// Each run is set against the bare one of its own round, which the machine treated most alike.
    pub fn print(&self, name: &str) {
        let against_bare = |column: &[f64], relate: fn(f64, f64) -> f64| {
            median_and_margin(column.iter().zip(&self.0[0]).map(|(&figure, &bare)| relate(figure, bare)).collect())
        };
        let ratio = |column: &Vec<f64>| match column.is_empty() {
            true => " |".to_owned(),
            false => {
                let (ratio, margin) = against_bare(column, |figure, bare| figure / bare);
                format!(" {ratio:.3}x ± {margin:.3} |")
            }
        };
        let (bare, (added, _)) =
            (median(self.0[0].iter().copied()), against_bare(&self.0[MEASURED], |it, bare| it - bare));
        let decimals = if bare < 5.0 { 2 } else { 0 };
        let ratios: String = self.0[MEASURED..].iter().map(ratio).collect();
        println!("| {name} | {bare:.decimals$} | {added:+.decimals$} |{ratios}");
    }
}

/// The margin is half the width of the median's 95% confidence interval, which lies between two of the values' ranks.
fn median_and_margin(mut values: Vec<f64>) -> (f64, f64) {
    values.sort_by(f64::total_cmp);
    let count = values.len() as f64;
    let outside = (count / 2.0 - 0.98 * count.sqrt()) as usize;
    (median(values.iter().copied()), (values[values.len() - 1 - outside] - values[outside]) / 2.0)
}
