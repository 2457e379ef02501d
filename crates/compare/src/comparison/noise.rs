//! How far a function's change can be trusted.

use omprun_cct::ratio;

use super::subject::{Series, Sides, Subject, both, means};
use crate::Runs;
use crate::statistics::{ENOUGH_RUNS, Estimate, Interval, mean};

/// No cost repeats more closely than this share of the run.
const LEAST_DEVIATION: f64 = 0.001;
/// The part of the functions' risk that they share evenly. The rest goes by their spread.
const EVEN_RISK: f64 = 0.25;
/// The part of a function's risk that is for its computing, where its waiting and their sum are tested too.
const COMPUTING_RISK: f64 = 0.6;
/// Other code measures the machine's speed if it is this share of all computing,
const LEAST_YARDSTICK: f64 = 0.1;
/// and unless it has itself changed, as judged with this risk.
const YARDSTICK_RISK: f64 = 0.005;
/// The shares of a change at equal speed that must remain in the plain times, and with any one function left out of the
/// yardstick. Otherwise a small gain in that function would pass for a loss in this one.
const PLAIN_AGREEMENT: f64 = 0.2;
const LEAST_AGREEMENT: f64 = 0.5;

pub struct Judge<'a> {
    whole: &'a Subject,
    functions: Vec<&'a Subject>,
    run_cost: f64,
    false_alarm_rate: f64,
    /// Summed over the functions.
    spread: f64,
    /// How much more was put down to preemption on the old side. So much of its own waiting may have been hidden.
    hidden: f64,
}

impl<'a> Judge<'a> {
    pub fn new(sides: [&Runs; 2], whole: &'a Subject, functions: Vec<&'a Subject>, run_cost: f64, rate: f64) -> Self {
        let [old, new] = sides.map(|runs| runs.mean_of(|run| run.preempted));
        let spread = functions.iter().map(|function| function.spread()).sum();
        Self { whole, functions, run_cost, false_alarm_rate: rate, spread, hidden: old - new }
    }

    pub fn tests(&self) -> usize {
        self.functions.iter().chain([&self.whole]).map(|subject| subject.tests()).sum()
    }

    /// Under noise alone a spread over both sides says nothing of a test's result, so it may steer the risk to where it
    /// is needed.
    fn risk(&self, subject: &Subject) -> f64 {
        let even = self.false_alarm_rate / (1 + self.functions.len()) as f64;
        if std::ptr::eq(subject, self.whole) || self.spread == 0.0 {
            return even;
        }
        even * (EVEN_RISK + (1.0 - EVEN_RISK) * subject.spread() / self.spread * self.functions.len() as f64)
    }

    pub fn interval(&self, subject: &Subject) -> Interval {
        let risk = self.risk(subject);
        if !subject.can_pass_threshold(&subject.waiting) {
            return self.doubted(self.steadiest(&subject.total(), subject, risk), subject);
        }
        let computing = self.steadiest(&subject.computing, subject, COMPUTING_RISK * risk);
        let [waiting, total] = [&subject.waiting, &subject.total()]
            .map(|it| self.doubted(self.difference(it).interval((1.0 - COMPUTING_RISK) / 2.0 * risk), subject));
        let is_change = |it: &Interval| it.excludes_zero() && it.value.abs() > subject.threshold;
        match (computing.excludes_zero(), waiting.excludes_zero()) {
            _ if is_change(&total) => total,
            // One may only have taken the other's place.
            (true, true) if computing.value * waiting.value < 0.0 => total,
            (_, true) if is_change(&waiting) => waiting,
            _ => computing,
        }
    }

    fn least_variance(&self, series: &Series) -> f64 {
        // The clocks give the total. Samples only share it out.
        let sampling = series.counting_variance * (1.0 - ratio(mean(&series.values), self.run_cost)).max(0.0);
        sampling.max((LEAST_DEVIATION * self.run_cost).powi(2))
    }

    fn estimate(&self, series: &Series) -> Estimate {
        Estimate::of_mean(&series.values, self.least_variance(series), mean(&series.values))
    }

    fn difference(&self, [old, new]: &Sides) -> Estimate {
        self.estimate(new).minus(self.estimate(old))
    }

    /// Runs that took turns met the machine in much the same state.
    fn paired(&self, [old, new]: &Sides) -> Option<Estimate> {
        let growths: Vec<_> = old.values.iter().zip(&new.values).map(|(old, new)| new - old).collect();
        (old.values.len() == new.values.len() && growths.len() >= ENOUGH_RUNS)
            .then(|| Estimate::of_mean(&growths, self.least_variance(old) + self.least_variance(new), 0.0))
    }

    /// A busy neighbour slows many functions of a run at once, so other code's cost explains much of this one's noise:
    /// that of the rest of the run, or of one function that leans on the same part of the machine.
    fn steadiest(&self, part: &Sides, subject: &Subject, risk: f64) -> Interval {
        let narrower = |best: Interval, other: Interval| if other.width() < best.width() { other } else { best };
        let plain = self.paired(part).map(|it| it.interval(risk)).into_iter();
        let plain = plain.fold(self.difference(part).interval(risk), narrower);
        if std::ptr::eq(subject, self.whole) {
            return plain;
        }
        let less = |all: &Sides, function: &Subject| both(all, &function.computing, |all, own| all - own);
        let rest = less(&self.whole.computing, subject);
        let others = || self.functions.iter().filter(|other| !std::ptr::eq(**other, subject));
        let is_large = |yardstick: &Sides| means(yardstick)[0] > LEAST_YARDSTICK * means(&self.whole.computing)[0];
        let singles: Vec<_> = others().map(|other| &other.computing).filter(|it| is_large(it)).collect();
        // Picking the best of several would flatter it, so they share the risk.
        let yardsticks = singles.iter().map(|&single| (single, risk / singles.len() as f64)).chain([(&rest, risk)]);
        let at_equal_speed = yardsticks
            .filter(|(it, _)| is_large(it) && !self.difference(it).interval(YARDSTICK_RISK).excludes_zero())
            .filter_map(|(yardstick, risk)| Some(self.adjusted(part, yardstick)?.interval(risk)));

        let without = |other| {
            let adjusted = self.adjusted(part, &less(&rest, other)).map(|it| it.interval(risk));
            adjusted.map_or(plain, |it| narrower(plain, it)).value
        };
        let is_borne_out = |it: &Interval| {
            let mut second_opinions = others().map(|other| without(other)).peekable();
            let needed = if second_opinions.peek().is_some() { PLAIN_AGREEMENT } else { LEAST_AGREEMENT };
            plain.value / it.value > needed && second_opinions.all(|value| value / it.value > LEAST_AGREEMENT)
        };
        let credible = at_equal_speed.filter(|it| !it.excludes_zero() || is_borne_out(it));
        credible.fold(plain, narrower)
    }

    fn adjusted(&self, part: &Sides, yardstick: &Sides) -> Option<Estimate> {
        let least_variance = part.iter().map(|series| self.least_variance(series)).sum::<f64>() / 2.0;
        let [values, yardsticks] = [part, yardstick].map(|sides| sides.each_ref().map(|series| &series.values[..]));
        Estimate::adjusted(values, yardsticks, least_variance)
    }

    /// Waiting that shows on a quiet machine may have been there on the busy one too.
    fn doubted(&self, mut interval: Interval, subject: &Subject) -> Interval {
        let [old, new] = means(&subject.waiting);
        interval.low -= self.hidden.clamp(0.0, (new - old).max(0.0));
        interval.high += (-self.hidden).clamp(0.0, (old - new).max(0.0));
        interval
    }
}
