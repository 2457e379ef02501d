//! Sums over processes that overlap in time.

/// The stretches in which no process starts or ends. Running totals keep 10,000 ranks from taking 10,000² steps.
pub struct Slices {
    bounds: Vec<f64>,
    /// For each process, the positions of its start and its end among the bounds.
    spans: Vec<[usize; 2]>,
}

impl Slices {
    /// From each process's start and end.
    pub fn of(lifetimes: impl Iterator<Item = [f64; 2]> + Clone) -> Self {
        let mut bounds: Vec<_> = lifetimes.clone().flatten().collect();
        bounds.sort_by(f64::total_cmp);
        bounds.dedup();
        let position = |moment| bounds.partition_point(|bound| *bound < moment);
        Self { spans: lifetimes.map(|life| life.map(position)).collect(), bounds }
    }

    /// For each slice, the sum of the values of the processes that run in it.
    pub fn sums(&self, values: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut steps = vec![0.0; self.bounds.len()];
        for (&[start, end], value) in self.spans.iter().zip(values) {
            steps[start] += value;
            steps[end] -= value;
        }
        running_totals(steps.into_iter())
    }

    /// For each process, the sum of its slices' lengths, each times its weight.
    pub fn integrals(&self, weight: impl Fn(usize) -> f64) -> Vec<f64> {
        let weighted = self.bounds.windows(2).enumerate().map(|(slice, ends)| (ends[1] - ends[0]) * weight(slice));
        let totals = running_totals([0.0].into_iter().chain(weighted));
        self.spans.iter().map(|&[start, end]| totals[end] - totals[start]).collect()
    }
}

fn running_totals(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let add = |total: &mut f64, value| {
        *total += value;
        Some(*total)
    };
    values.scan(0.0, add).collect()
}
