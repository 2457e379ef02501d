use omprun_cct::Metric;

/// Turns costs into whole microseconds or counts. It rounds the running sum, so that the total stays right.
pub struct Rounding {
    unit: f64,
    sum: f64,
    given: u64,
}

impl Rounding {
    pub fn of(metric: Metric) -> Self {
        Self { unit: if metric.is_time() { 1000.0 } else { 1.0 }, sum: 0.0, given: 0 }
    }

    pub fn whole(&mut self, cost: f64) -> u64 {
        self.sum += cost;
        let due = (self.sum / self.unit).round() as u64;
        due - std::mem::replace(&mut self.given, due)
    }
}
