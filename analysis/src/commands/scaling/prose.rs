//! What the text and the page both say.

use std::collections::BTreeMap;

use omprun_cct::ratio;
use omprun_diagnose::units::{counted, duration, percent};
use omprun_diagnose::{Limit, PAYING_DOUBLING, ScalingRun, TaskGraph};

use super::Document;

/// Of a run's time.
const LEAST_SHARE: f64 = 0.02;
const SHOWN_LIMITS: usize = 3;
const SHOWN_GRAPHS: usize = 4;
pub const SHOWN_CONTEXTS: usize = 10;

pub const UNFORESEEN: &str = "A prediction gives each thread a core as fast as these. It cannot foresee memory bandwidth \
                              and NUMA, which hold many programs back long before the limits above do. Nor does it see shared \
                              cache lines, contended atomics, larger caches, or sleep and I/O inside regions.";
pub const GROWTH_CAUSES: &str =
    "The usual causes are memory bandwidth, false sharing, and work that every thread repeats.";

pub fn source(run: &ScalingRun) -> &'static str {
    if run.predicted { "predicted" } else { "measured" }
}

pub fn limits_heading(run: &ScalingRun) -> String {
    format!(
        "At {}, {}: {}, {:.2}x",
        counted(run.threads as f64, "thread"),
        source(run),
        duration(run.elapsed_s),
        run.speedup
    )
}

/// The title and the limit.
pub fn shown_limits(limits: &[Limit], elapsed_s: f64) -> Vec<(String, &Limit)> {
    let large = limits.iter().filter(|limit| limit.cost_s >= LEAST_SHARE * elapsed_s).take(SHOWN_LIMITS);
    let title =
        |it: &Limit| format!("{} ({}) {}", percent(ratio(it.cost_s, elapsed_s)), duration(it.cost_s), it.subject());
    large.map(|limit| (title(limit), limit)).collect()
}

/// The sentence that follows the limits that are shown.
pub fn after_limits(limits: &[Limit], elapsed_s: f64, efficiency: f64) -> Option<String> {
    let shown = shown_limits(limits, elapsed_s).len();
    smaller_limits(&limits[shown..], elapsed_s).or_else(|| (shown == 0).then(|| no_limit(efficiency)))
}

fn smaller_limits(rest: &[Limit], elapsed_s: f64) -> Option<String> {
    let share = ratio(rest.iter().map(|limit| limit.cost_s).sum(), elapsed_s);
    let mut kinds = BTreeMap::<_, f64>::new();
    for limit in rest {
        *kinds.entry(limit.kind.name()).or_default() += ratio(limit.cost_s, elapsed_s);
    }
    let (kind, of_kind) = kinds.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| share >= LEAST_SHARE)?;
    let count = counted(rest.len() as f64, "smaller limit");
    let [share, of_kind] = [share, of_kind].map(percent);
    Some(format!(
        "Another {share} is in {count}, which --format json lists. The largest kind is {kind}, with {of_kind}."
    ))
}

/// Finding no limit does not make a run healthy.
fn no_limit(scaling_efficiency: f64) -> String {
    let lost = 1.0 - scaling_efficiency;
    if lost < LEAST_SHARE {
        return "No limit is large enough to be worth fixing.".into();
    }
    format!("The speed-up is {} short of perfect, but no single place was found to cause that.", percent(lost))
}

pub fn task_heading(graph: &TaskGraph) -> String {
    let [work, span] = [graph.work_s, graph.span_s].map(duration);
    format!(
        "Tasks of the region at {}: work {work}, span {span}, parallelism {:.1}",
        graph.region.place, graph.parallelism
    )
}

pub const TASK_TITLES: [&str; 6] = ["tasks", "work", "on critical path", "parallelism", "where", "function"];

pub fn task_rows(graph: &TaskGraph) -> impl Iterator<Item = [String; 6]> {
    graph.constructs.iter().map(|it| {
        [
            if it.tasks > 0 { omprun_diagnose::units::count(it.tasks as f64) } else { String::new() },
            duration(it.work_s),
            duration(it.span_s),
            it.parallelism.map_or(String::new(), |parallelism| format!("{parallelism:.1}")),
            format!("{} {}", it.kind, it.place),
            it.place.function.clone(),
        ]
    })
}

impl Document<'_> {
    pub fn has_predictions(&self) -> bool {
        self.runs.iter().any(|it| it.run.predicted)
    }

    /// Those of the run with the most threads.
    pub fn task_graphs(&self) -> impl Iterator<Item = &TaskGraph> {
        self.runs.last().into_iter().flat_map(|it| &it.run.tasks).take(SHOWN_GRAPHS)
    }

    pub fn verdict(&self) -> String {
        let (Some(last), gain) = (self.runs.last(), percent(PAYING_DOUBLING - 1.0)) else { return String::new() };
        let by = if last.run.predicted { "By the prediction, more" } else { "More" };
        match self.stops_paying_at {
            Some(threads) => {
                let next = self.runs.iter().map(|it| it.run.threads).find(|&it| it > threads).unwrap_or(threads);
                let gap = if next > 2 * threads {
                    format!(" Counts between {threads} and {next} were not tried, and may still pay.")
                } else {
                    String::new()
                };
                format!(
                    "{by} cores stop paying past {}: from there on, a doubling makes the run less than {gain} faster.{gap}",
                    counted(threads as f64, "thread")
                )
            }
            None => format!(
                "{by} cores pay up to {}, the most that was tried: on average, each doubling makes the run at least {gain} faster.",
                counted(last.run.threads as f64, "thread")
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_without_limits_is_called_healthy_only_if_it_sped_up() {
        assert!(no_limit(0.99).starts_with("No limit is large enough"));
        assert!(no_limit(0.72).starts_with("The speed-up is 28% short of perfect"));
    }
}
